"""Our own statements of meaning against each other. Any failure here is our bug."""

from collections.abc import Iterable

from fuzz.checks.bench import Bench
from fuzz.checks.case import Case
from fuzz.checks.failure import Failure
from fuzz.checks.kernels import Expected, expect
from fuzz.generate.inputs import input_rows
from fuzz.prover import Disagreement, IntervalWatcher, cross_check
from oracle.interpreter.arrays import Array, bits_of

DISAGREEMENT = "disagreement"


def disagreement(check: str, facts: str) -> Failure:
    rule = "the checker, the interpreter, Z3 and the built-in C agree; this is a bug in uirfuzz"
    return Failure("oracles", DISAGREEMENT, check, facts, rule=rule, cause=f"oracles {check}")


def as_failures(found: Iterable[Disagreement]) -> list[Failure]:
    return [disagreement(*each) for each in found]


def cross_validate(bench: Bench, case: Case, seed: int) -> tuple[Expected | None, list[Failure]]:
    """Run the program on many inputs while watching its intervals, and then ask Z3 about it."""
    expected, found = None, []
    inputs: list[Array] | None = None
    if case.flat is not None and case.flat.graph.buffers:
        watcher = IntervalWatcher(case.flat)
        expected = expect(case, input_rows(case.flat.graph, seed), watcher)
        inputs = expected.inputs if expected else None
        found += watcher.disagreements()
    found += cross_check(case.source.data, case.judgement, bench.dialect, inputs, bench.prover, case.folder)
    return expected, as_failures(found)


def same_outputs(a: Expected, b: Expected | None) -> bool:
    if b is None or a.rows != b.rows:
        return False
    return all((bits_of(x) == bits_of(y)).all() for x, y in zip(a.outputs, b.outputs, strict=True))
