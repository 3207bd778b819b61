"""Our own statements of meaning against each other. Any failure here is our bug."""

from collections.abc import Iterable

from fuzz.checks.bench import Bench
from fuzz.checks.case import Case
from fuzz.checks.failure import Failure
from fuzz.checks.kernels import Expected, expect
from fuzz.families.drawing import Modelled
from fuzz.generate.inputs import input_rows
from fuzz.prover import Disagreement, IntervalWatcher, cross_check
from oracle.interpreter.arrays import Array, bits_of

DISAGREEMENT = "disagreement"


def disagreement(check: str, facts: str) -> Failure:
    rule = "the checker, the interpreter, Z3 and the built-in C agree; this is a bug in uirfuzz"
    return Failure("oracles", DISAGREEMENT, check, facts, rule=rule, cause=f"oracles {check}")


def as_failures(found: Iterable[Disagreement]) -> list[Failure]:
    return [disagreement(*each) for each in found]


def watched_run(
    case: Case, seed: int, inputs: list[Array] | None = None
) -> tuple[Expected | None, list[Failure]]:
    """Run the program on many inputs while watching its intervals."""
    if case.flat is None or not case.flat.graph.buffers:
        return None, []
    watcher = IntervalWatcher(case.flat)
    expected = expect(case, inputs or input_rows(case.flat.graph, seed), watcher)
    return expected, as_failures(watcher.disagreements())


def against_model(case: Case, expected: Expected | None, modelled: Modelled) -> list[Failure]:
    if case.judgement.verdict != "pass":
        why = case.judgement.diagnostic or f"%{case.judgement.failed} does not hold"
        return [disagreement("model", f"a lowered kernel fails the asserts of its NumPy model: {why}")]
    if same_outputs(Expected(modelled.inputs, modelled.outputs, len(modelled.inputs[0])), expected):
        return []
    return [disagreement("model", "on one of its other inputs, a lowered kernel and its NumPy model differ")]


def against_z3(bench: Bench, case: Case, expected: Expected | None) -> list[Failure]:
    inputs = expected.inputs if expected else None
    data, judgement = case.source.data, case.judgement
    return as_failures(cross_check(data, judgement, bench.dialect, inputs, bench.prover, case.folder))


def cross_validate(bench: Bench, case: Case, seed: int) -> tuple[Expected | None, list[Failure]]:
    expected, failures = watched_run(case, seed)
    return expected, failures + against_z3(bench, case, expected)


def same_outputs(a: Expected, b: Expected | None) -> bool:
    if b is None or a.rows != b.rows:
        return False
    return all((bits_of(x) == bits_of(y)).all() for x, y in zip(a.outputs, b.outputs, strict=True))
