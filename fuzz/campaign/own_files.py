"""The campaign's comparison, on a file that the user already has."""

import zlib
from dataclasses import dataclass
from typing import NamedTuple

from fuzz.campaign.findings import Finding, describe
from fuzz.campaign.minimise import with_reference
from fuzz.campaign.settings import Settings
from fuzz.campaign.tasks import Emit
from fuzz.checks.bench import Bench
from fuzz.checks.case import Case
from fuzz.checks.examine import examine
from fuzz.checks.failure import Check
from fuzz.checks.kernels import Trial, run_trials, with_data
from fuzz.checks.oracles import cross_validate
from fuzz.checks.simplified import has_out
from fuzz.headers import changed_demand, max_ops_of
from fuzz.source import Source
from oracle.commands import Command
from oracle.diagnostics import Invalid
from oracle.dialects import get_dialect
from oracle.features import features_in, week_of
from oracle.limits import Refused
from oracle.simplify import op_count


class Checked(NamedTuple):
    findings: list[Finding]
    remarks: list[str]  # What was not demanded of the compiler, and why.
    unsupported: str | None = None


@dataclass(frozen=True)
class CheckFile:
    source: Source

    def run(self, bench: Bench, settings: Settings, emit: Emit) -> Checked:
        case = bench.case(self.source)
        try:
            remarks = _reasons_to_skip(bench, settings, case)
            commands = [] if remarks else _commands_for(settings, case)
            if not remarks and not commands:
                remarks.append("not checked: it needs a command that is not being tested")
            findings = [describe(bench, case, failure) for failure in examine(bench, "oracles", case)]
            for command in commands:
                rows = () if settings.tries_disputed else bench.disputed(case, command)
                if rows:
                    remarks.append(f"{command} not checked: it rests on {', '.join(rows)}; see --disputed")
                else:
                    findings += _findings(bench, case, command)
                    remarks += _surplus_ops(bench, case) if command == "simplify" and not findings else []
        except Refused as error:
            return Checked([], [], str(error))
        return Checked([with_reference(settings, finding) for finding in findings], remarks)


def _reasons_to_skip(bench: Bench, settings: Settings, case: Case) -> list[str]:
    week = week_of(features_in(case.source.data, bench.dialect), bench.dialect)
    if not bench.may_demand(case):
        return ["not checked: it rests on a week 1 budget or ban, and the compiler has moved on"]
    if not settings.is_outside or case.graph is None:
        return []
    if why_not := changed_demand(case.source.data):
        return [f"not checked: {why_not}"]
    if week > settings.target.week:
        return [f"not checked: it needs week {week}; demand that with --week {week}"]
    return []


def _commands_for(settings: Settings, case: Case) -> list[Command]:
    has_kernel = case.graph is None or bool(case.graph.buffers)
    wanted: dict[Command, bool] = {"run": True, "render": has_kernel, "simplify": has_out(case)}
    return [command for command, applies in wanted.items() if applies and command in settings.commands]


def _surplus_ops(bench: Bench, case: Case) -> list[str]:
    """No finding, since a compiler that simplifies less is still right, and a header may ask too much."""
    most, dialect = max_ops_of(case.source.data), get_dialect(bench.dialect.name)
    if most is None:
        return []
    try:
        left = op_count(dialect.parse(dialect.decode(bench.translate("simplify", case).stdout)), dialect)
    except Invalid:
        return []
    return [f"max_ops={most} is not demanded here, but the grader would: simplify leaves {left}"] * (
        left > most
    )


def _findings(bench: Bench, case: Case, command: Command) -> list[Finding]:
    checks: list[Check] = ["render", "text"] if command == "render" else [command]
    found = [describe(bench, case, failure) for check in checks for failure in examine(bench, check, case)]
    if command == "render" and not any(finding.failure.check == "render" for finding in found):
        found += _on_other_inputs(bench, case, "render") or _on_other_inputs(bench, case, "strict")
    return found


def _on_other_inputs(bench: Bench, case: Case, check: Check) -> list[Finding]:
    """A failure is reported on a copy of the program that holds the input as its data."""
    expected, _ = cross_validate(bench, case, seed=zlib.crc32(case.source.data))
    if case.graph is None or expected is None or (check == "strict" and not bench.target.has_strict_build):
        return []
    code = bench.translate("render", case).stdout.decode(errors="surrogateescape")
    (miss,) = run_trials(bench, [Trial(code, case.graph.buffers, expected)], strict=check == "strict")
    if miss is None:
        return []
    changed = bench.case(with_data(case.graph, expected.inputs, miss.row)) if miss.row else case
    return [describe(bench, changed, failure) for failure in examine(bench, check, changed)]
