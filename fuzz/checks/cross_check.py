"""Our own statements of meaning against each other. Any failure here is a bug in uirfuzz."""

import zlib
from collections.abc import Iterable, Iterator, Sequence

from fuzz.checks.case import Case, Expected
from fuzz.checks.command import Command, Result
from fuzz.checks.failure import Failure
from fuzz.checks.harness import Harness, Mode, Target
from fuzz.checks.judges import interpret
from fuzz.checks.outcome import Failed, NotJudged, Outcome, Passed
from fuzz.generate.inputs import EXTRA_ROWS, input_rows
from fuzz.prover import Disagreement, IntervalWatcher, cross_check
from oracle.interpreter.arrays import Array
from oracle.limits import Refused

DISAGREEMENT = "disagreement"
# A large program gets fewer extra inputs, so that all its values on them have at most so many elements.
_MOST_ELEMENTS = 2_000_000


class CrossCheck(Command):
    """The checker, the interpreter and Z3 agree on the case. No compiler is called, so every case is fair.

    It has the form of a command so that a disagreement is shrunk and replayed like any other failure.
    """

    name = answer = "run"
    checks = ("oracles",)

    def why_not(self, target: Target, case: Case) -> NotJudged | None:
        return None

    def _check(self, harness: Harness, cases: Sequence[Case], mode: Mode) -> Iterator[Result]:
        for case in cases:
            try:
                case.expected, failures = on_many_inputs(case, zlib.crc32(case.source.data))
                failures += against_z3(harness, case)
                outcome: Outcome = Failed(tuple(failures), case.source) if failures else Passed()
            except Refused as error:
                outcome = NotJudged("too_large", str(error))
            yield Result([case], outcome)


CROSS_CHECK = CrossCheck()


def disagreement(check: str, facts: str) -> Failure:
    return Failure("oracles", DISAGREEMENT, check, facts, cause=f"oracles {check}")


def is_our_bug(target: Target, failure: Failure) -> bool:
    return failure.kind == DISAGREEMENT or target.compiler.is_built_in


def as_failures(found: Iterable[Disagreement]) -> list[Failure]:
    return [disagreement(*each) for each in found]


def on_many_inputs(
    case: Case, seed: int, inputs: list[Array] | None = None
) -> tuple[Expected | None, list[Failure]]:
    """The outputs on many inputs, and a disagreement for each value that left its interval on the way."""
    if case.flat is None or not case.flat.graph.buffers:
        return interpret(case), []
    graph, watcher = case.flat.graph, IntervalWatcher(case.flat)
    extra = min(EXTRA_ROWS, _MOST_ELEMENTS // max(1, sum(node.size for node in graph.nodes)))
    expected = interpret(case, inputs or (input_rows(graph, seed, extra) if extra else None), watcher)
    return expected, as_failures(watcher.disagreements())


def against_z3(harness: Harness, case: Case) -> list[Failure]:
    inputs = case.expected.inputs if case.graph and case.graph.buffers and case.expected else None
    data, judgement = case.source.data, case.judgement
    return as_failures(cross_check(data, judgement, case.dialect, inputs, harness.prover, case.folder))
