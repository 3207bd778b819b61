"""What `simplify` printed, against the program that it was given."""

from fuzz.checks.bench import Bench
from fuzz.checks.case import Case
from fuzz.checks.failure import Failure, abnormal_end
from fuzz.checks.verdicts import acceptance_failure
from fuzz.compilers.replies import read_exit
from fuzz.process import Finished, printable
from fuzz.prover import Equivalence, compare_outputs, sample_outputs
from oracle.check import read
from oracle.diagnostics import Invalid
from oracle.dialects import get_dialect
from oracle.literals import Literal
from oracle.program import spell_list

_OUTPUT_FILE = "simplified.txt"
_MOST_ELEMENTS_SHOWN = 8


def has_out(case: Case) -> bool:
    """Whether the program defines a `%out` that the grader could call."""
    out = case.graph.names.get("out") if case.graph else None
    return out is not None and out.kind == "value" and not out.has_memory and not out.open


def lacks_out(case: Case) -> bool:
    return case.graph is not None and "out" not in case.graph.names


def _unrefused(finished: Finished) -> Failure | None:
    verdict = read_exit(finished).verdict
    if verdict != "pass":
        return None if verdict == "invalid" else abnormal_end("simplify", finished, "exit 2")
    summary, rule = "it exits 0 on a program with no %out", "simplify exits 2 if there is no %out"
    return Failure("simplify", "broken-contract", "no-out", summary, "exit 2", "exit 0", rule, "no-out")


def simplify_failure(bench: Bench, case: Case, finished: Finished, *, asks_z3: bool = True) -> Failure | None:
    if lacks_out(case):
        return _unrefused(finished)
    failure = acceptance_failure("simplify", case, finished)
    if failure is not None or case.graph is None:
        return failure
    shown = tuple(f"it printed: {line}" for line in printable(finished.stdout, 600).splitlines()[:8])
    evidence = {_OUTPUT_FILE: finished.stdout}

    def bad_output(detail: str, summary: str) -> Failure:
        rule = "simplify prints a valid program whose %out has the same dtype and shape"
        cause = f"simplify {detail}"
        return Failure(
            "simplify", "bad-simplify", detail, summary, "", "", rule, cause, False, shown, "", evidence
        )

    try:
        dialect = get_dialect(bench.target.dialect_name) if bench.target.has_moved_on else bench.dialect
        output = read(finished.stdout, dialect, case.folder)
    except Invalid as error:
        return bad_output(error.diagnostic.rule, f"what simplify printed is invalid: {error}")
    wanted, out = case.graph.names["out"], output.names.get("out")
    if out is None or out.type != wanted.type or out.has_memory or out.open:
        return bad_output("type", f"%out was {wanted.type}, and is now {out.type if out else 'missing'}")
    result = (
        compare_outputs(case.graph, output, bench.prover) if asks_z3 else sample_outputs(case.graph, output)
    )
    return _wrong_value(result, shown, evidence) if result.status == "different" else None


def _spelled(items: tuple[Literal, ...] | None) -> str:
    return "no value" if items is None else str(items[0]) if len(items) == 1 else spell_list(items)


def _first_difference(result: Equivalence) -> str | None:
    """None unless %out is too long to compare by eye."""
    if result.expected is None or result.actual is None or len(result.expected) <= _MOST_ELEMENTS_SHOWN:
        return None
    for at, (expected, actual) in enumerate(zip(result.expected, result.actual, strict=True)):
        if str(expected) != str(actual):
            return f"element {at} of %out should be {expected}, and after simplify is {actual}"
    return None


def _wrong_value(result: Equivalence, shown: tuple[str, ...], evidence: dict[str, bytes]) -> Failure:
    given = ", ".join(
        f"slot {slot} = {_spelled(items)}" for slot, items in sorted((result.arguments or {}).items())
    )
    expected, actual = _spelled(result.expected), result.fault or _spelled(result.actual)
    difference = _first_difference(result) or f"%out should be {expected}, and after simplify is {actual}"
    summary = f"with {given}: {difference}" if given else difference
    notes = shown if result.seen_by_grader else ("the grader's samples miss this input", *shown)
    return Failure(
        "simplify",
        "wrong-simplify",
        "",
        summary,
        expected,
        actual,
        "simplify keeps every bit of %out, on every input on which the original does not fault",
        is_hidden=not result.seen_by_grader,
        notes=notes,
        evidence=evidence,
    )
