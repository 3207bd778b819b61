"""`simplify`: what it printed, against the program that it was given."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fuzz.checks.answers import acceptance_failure
from fuzz.checks.case import Case
from fuzz.checks.command import Command, Result, alone
from fuzz.checks.failure import Failure, abnormal_end
from fuzz.checks.harness import Harness, Mode
from fuzz.checks.headers import MAX_OPS
from fuzz.checks.outcome import NotJudged, Outcome, Passed
from fuzz.compilers.replies import read_exit
from fuzz.process import Finished
from fuzz.prover import Equivalence, compare_outputs, sample_outputs
from fuzz.source import Source
from fuzz.text import printable
from oracle.check import read
from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.dialects import get_dialect
from oracle.graph import Graph
from oracle.limits import Refused
from oracle.literals import Literal
from oracle.program import spell_list
from oracle.simplify import op_count

_OUTPUT_FILE = "simplified.txt"
_MOST_ELEMENTS_SHOWN = 8


class Simplify(Command):
    """The printed program is valid, and its `%out` has the same type and the same bits on every input."""

    name = answer = "simplify"
    checks = ("simplify",)
    # No op count is demanded of the tests that we write.
    header = b"# simplify: max_ops=100000\n"
    header_pattern = MAX_OPS
    product = "a program"
    start_of_output = re.compile(rb"\s*[%#]")
    sign_of_output = b"%out"

    def trivial(self, dialect: Dialect) -> Source:
        return Source(b"%out = add 1 2\n")

    def applies_to(self, case: Case) -> bool:
        """Whether the program defines a `%out` that the grader could call."""
        out = case.graph.names.get("out") if case.graph else None
        return out is not None and out.kind == "value" and not out.has_memory and not out.open

    def has_no_answer(self, case: Case) -> NotJudged | None:
        if case.graph is None or "out" not in case.graph.names or self.applies_to(case):
            return None
        return NotJudged("no_result", "a simplify test defines a value %out that is free of memory and loops")

    def _check(self, harness: Harness, cases: Sequence[Case], mode: Mode) -> Iterator[Result]:
        outputs = mode.map(lambda case: harness.translate(self.name, case, mode), cases)
        for case, finished in zip(cases, outputs, strict=True):
            try:
                with harness.timing("simplify"):
                    outcome = self._outcome(harness, case, finished, mode)
            except Refused as error:
                outcome = NotJudged("too_large", str(error))
            yield Result([case], outcome)
            if mode.stops_at_limit and finished.exceeded:
                return

    def _outcome(self, harness: Harness, case: Case, finished: Finished, mode: Mode) -> Outcome:
        if case.graph is not None and "out" not in case.graph.names:
            return alone(case, _unrefused(finished))
        failure = acceptance_failure("simplify", case, finished)
        if failure is not None or case.graph is None:
            return alone(case, failure)
        is_later_mode = harness.target.demands.accepts_later_weeks
        dialect = get_dialect(case.dialect.name) if is_later_mode else case.dialect
        try:
            output = read(finished.stdout, dialect, case.folder)
        except Invalid as error:
            failure = _bad_output(error.diagnostic.rule, f"what simplify printed is invalid: {error}")
        else:
            failure = _difference(harness, case.graph, output, len(case.source.data) <= mode.most_z3_bytes)
            if failure is None or failure.is_hidden:
                failure = self._surplus_ops(harness, case, output) or failure
            if failure is None:
                return Passed()
        printed = [f"it printed: {line}" for line in printable(finished.stdout, 600).splitlines()[:8]]
        evidence = {_OUTPUT_FILE: finished.stdout}
        return alone(case, replace(failure, notes=(*failure.notes, *printed), evidence=evidence))

    def _surplus_ops(self, harness: Harness, case: Case, output: Graph) -> Failure | None:
        headers, left = self.headers_of(harness.target, case), op_count(output.program, output.dialect)
        if headers is None or headers.most_ops is None or left <= headers.most_ops:
            return None
        summary = f"simplify leaves {left:,} ops, and the header says max_ops={headers.most_ops:.0f}"
        return Failure("simplify", "missed-target", "max_ops", summary, cause="max_ops")


def _unrefused(finished: Finished) -> Failure | None:
    verdict = read_exit(finished).verdict
    if verdict != "pass":
        return None if verdict == "invalid" else abnormal_end("simplify", finished, "exit 2")
    return Failure(
        "simplify",
        "broken-contract",
        "no-out",
        "it exits 0 on a program with no %out",
        expected="exit 2",
        actual="exit 0",
        rule="simplify exits 2 if there is no %out",
        cause="no-out",
        is_hidden=True,
    )


def _bad_output(detail: str, summary: str) -> Failure:
    return Failure("simplify", "bad-simplify", detail, summary, cause=f"simplify {detail}")


def _difference(harness: Harness, graph: Graph, output: Graph, asks_z3: bool) -> Failure | None:
    wanted, out = graph.names["out"], output.names.get("out")
    if out is None or out.type != wanted.type or out.has_memory or out.open:
        return _bad_output("type", f"%out was {wanted.type}, and is now {out.type if out else 'missing'}")
    result = compare_outputs(graph, output, harness.prover) if asks_z3 else sample_outputs(graph, output)
    return _wrong_value(result) if result.status == "different" else None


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


def _wrong_value(result: Equivalence) -> Failure:
    arguments = sorted((result.arguments or {}).items())
    given = ", ".join(f"slot {slot} = {_spelled(items)}" for slot, items in arguments)
    expected, actual = _spelled(result.expected), result.fault or _spelled(result.actual)
    difference = _first_difference(result) or f"%out should be {expected}, and after simplify is {actual}"
    summary = f"with {given}: {difference}" if given else difference
    return Failure(
        "simplify",
        "wrong-simplify",
        "",
        summary,
        expected=expected,
        actual=actual,
        is_hidden=not result.seen_by_grader,
        notes=() if result.seen_by_grader else ("the grader's samples miss this input",),
    )
