"""What `fuzz prove` prints, as text and as JSON."""

import typing
from collections.abc import Mapping, Sequence
from typing import Any

from fuzz.prover.orders import Explanation, Outcome
from fuzz.prover.races import LoopSafety
from fuzz.prover.ranges import ClaimRange, Extreme
from fuzz.prover.replay import Witness
from fuzz.prover.report import Report
from fuzz.prover.rules import RuleProof, Status
from oracle.checks.nesting import named

Proofs = Mapping[str, Sequence[RuleProof]]
_STATUSES: tuple[Status, ...] = typing.get_args(Status)

_HEADINGS: dict[Outcome, str] = {
    "schedule": "one order in which it can run",
    "cycle": "no order exists, because these conflict",
    "one result": "C could run it all the same, and every order gives one result. For example",
    "orders differ": "C could run it, but the result depends on the order",
    "undecided": "undecided: Z3 did not show that all orders agree, and no two were seen to differ",
}


def rules_as_text(proofs: Proofs) -> str:
    lines = []
    for dialect, each in proofs.items():
        counts = ", ".join(f"{len(_with(status, each))} {status}" for status in _STATUSES)
        lines.append(f"{dialect} interval rules: {counts}")
        for status in ("proved", "unknown"):
            names = [proof.rule for proof in _with(status, each)]
            lines += [f"  {status}: {' '.join(names)}"] if names else []
        lines += [f"  refuted: {proof.rule}: {proof.counterexample}" for proof in _with("refuted", each)]
    return "\n".join(lines)


def rules_as_json(proofs: Proofs) -> dict[str, Any]:
    everything = [proof for each in proofs.values() for proof in each]
    rules = [
        {
            "dialect": dialect,
            "rule": rule,
            "status": status,
            "counterexample": counterexample._asdict() if counterexample else None,
        }
        for dialect, each in proofs.items()
        for rule, status, counterexample in each
    ]
    return {**{status: len(_with(status, everything)) for status in _STATUSES}, "rules": rules}


def _with(status: str, proofs: Sequence[RuleProof]) -> list[RuleProof]:
    return [proof for proof in proofs if proof.status == status]


def report_as_text(report: Report, refine: bool) -> str:
    lines = [f"rejected: {report.diagnostic}" if report.diagnostic else "passes the static rules"]
    for found in report.bounds:
        lines += ["", *_range_lines(found, refine)]
    if report.ordering is not None:
        lines += ["", *_ordering_lines(report.ordering)]
    for each in report.loops:
        lines += ["", *_loop_lines(each)]
    if not report.bounds and report.ordering is None:
        lines.append("there is no view, index or ordering to examine")
    lines += [f"our own checks disagree ({check}): {facts}" for check, facts in report.disagreements]
    return "\n".join(lines)


def _range_lines(found: ClaimRange, refine: bool) -> list[str]:
    claim = found.claim
    heading = f"line {claim.node.line}: {claim} must lie in {claim.allowed}: {found.safety}"
    if claim.value.literal is not None and not refine:
        return [heading]
    rows = {"interval": str(claim.value.interval)}
    if refine:
        rows["refined"] = f"{found.refined}{', which proves it' if claim.follows_from(found.refined) else ''}"
    if found.least is None or found.greatest is None:
        rows["range"] = "no run computes it"
    else:
        rows |= {"least": _extreme(found.least, "or more"), "greatest": _extreme(found.greatest, "or less")}
    if found.witness is not None:
        rows["breaks"] = f"at {claim.role} {found.witness.value}, on {found.witness.input}"
    return [heading, *(f"  {name:9}{text}" for name, text in rows.items())]


def _loop_lines(found: LoopSafety) -> list[str]:
    counter, storage = found.loop.counter, found.loop.accesses[0].storage
    rows = {"rule": f"{found.rule} refuses it" if found.rule else "accepts it", "race": found.race}
    if found.is_language_race:
        rows["blame"] = "the language's: the digit rule skips a term that changes from pass to pass"
    heading = f"line {counter.line}: the iterations of {named(counter)} on {storage.label}: {found.safety}"
    return [heading, *(f"  {name:9}{text}" for name, text in rows.items() if text)]


def _extreme(extreme: Extreme, beyond: str) -> str:
    if extreme.witness is None:
        return f"{extreme.bound} {beyond}; no input was seen to reach it"
    return f"{extreme.bound} exactly, on {extreme.witness.input}"


def _ordering_lines(explanation: Explanation) -> list[str]:
    if explanation.outcome == "undecided" and not explanation.lines:
        return ["ordering: undecided: it is too large for Z3 to order"]
    lines = [f"ordering: {_HEADINGS[explanation.outcome]}", *(f"  {line}" for line in explanation.lines)]
    if explanation.runs:
        lines.append(f"  from {_buffers(explanation.inputs)}")
    for run in explanation.runs:
        lines += [f"  this order leaves {_buffers(run.buffers)}", *(f"    {line}" for line in run.order)]
    return lines


def _buffers(contents: Mapping[int, str]) -> str:
    return ", ".join(f"slot {slot} = {items}" for slot, items in contents.items())


def report_as_json(report: Report, refine: bool) -> dict[str, Any]:
    ordering = report.ordering
    return {
        "rule": report.diagnostic.rule if report.diagnostic else None,
        "bounds": [_range_json(found, refine) for found in report.bounds],
        "ordering": ordering and {**ordering._asdict(), "runs": [run._asdict() for run in ordering.runs]},
        "loops": [_loop_json(each) for each in report.loops],
        "language_races": [_loop_json(each) for each in report.loops if each.is_language_race],
        "disagreements": [disagreement._asdict() for disagreement in report.disagreements],
    }


def _range_json(found: ClaimRange, refine: bool) -> dict[str, Any]:
    claim = found.claim
    return {
        "line": claim.node.line,
        "name": claim.node.name or None,
        "kind": claim.kind,
        "allowed": claim.allowed,
        "interval": claim.value.interval,
        **({"refined": found.refined} if refine else {}),
        "least": _extreme_json(found.least),
        "greatest": _extreme_json(found.greatest),
        "class": found.safety,
        "counterexample": _witness_json(found.witness),
    }


def _loop_json(found: LoopSafety) -> dict[str, Any]:
    counter, race = found.loop.counter, found.race
    return {
        "line": counter.line,
        "name": counter.name,
        "axis": counter.attrs.axis,
        "storage": found.loop.accesses[0].storage.name,
        "rule": found.rule,
        "class": found.safety,
        "race": race
        and {
            "cell": race.cell,
            "accesses": [
                {"line": access.node.line, "is_write": access.is_write, "iteration": iteration}
                for access, iteration in (race.first, race.second)
            ],
            "buffers": race.inputs,
        },
    }


def _extreme_json(extreme: Extreme | None) -> dict[str, Any] | None:
    if extreme is None:
        return None
    return {"bound": extreme.bound, "exact": bool(extreme.witness), "input": _witness_json(extreme.witness)}


def _witness_json(witness: Witness | None) -> dict[str, Any] | None:
    if witness is None:
        return None
    return {
        "value": witness.value,
        "buffers": {slot: list(map(str, items)) for slot, items in witness.buffers.items()},
        "params": {slot: list(map(str, items)) for slot, items in witness.params.items()},
        "counters": witness.counters,
    }
