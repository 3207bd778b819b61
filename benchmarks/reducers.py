"""Our shrinker against Hypothesis's own and picire, from the same failures of mutants.

Hypothesis finds each failure, since it can shrink only what it drew. All three then share one predicate,
and each distinct text that it is asked about counts as one compiler call.
"""

import statistics
import time
from contextlib import suppress
from typing import NamedTuple

import click
import hypothesis
import picire
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis import strategies as st

from benchmarks.measure import at_least, at_most
from fuzz.checks.fairness import Demands
from fuzz.checks.harness import Harness, Target
from fuzz.generate import Sample, broken_programs, near_misses, programs
from fuzz.mutants import Mutant, applied
from fuzz.mutants.score import choose
from fuzz.source import Source
from oracle.limits import Refused
from oracle.verdict import judge
from shrinker import count_statements, shrink

# These show in a verdict, so no C is built.
_STAGES = ("parse", "check", "intervals", "evaluate", "math", "gradient")
_RIVALS = ("Hypothesis", "picire")


class Reduced(NamedTuple):
    statements: int
    calls: int
    is_cut_short: bool = False


class _OutOfTime(BaseException):
    """Not an Exception, which Hypothesis would take for a failure."""


class Predicate:
    """Holds on to the first firm failure that it sees, and counts the calls after it."""

    def __init__(self, mutant: Mutant, harness: Harness) -> None:
        self._mutant, self._harness = mutant, harness
        self._signature: tuple[object, ...] | None = None
        self._answers: dict[bytes, bool] = {}
        self.start: bytes | None = None

    def __call__(self, data: bytes) -> bool:
        if data in self._answers:
            return self._answers[data]
        signature = self._signature_of(data)
        if self.start is not None:
            self._answers[data] = signature == self._signature
        elif signature is not None:
            self.start, self._signature, self._answers = data, signature, {data: True}
        return self._answers.get(data, False)

    def _signature_of(self, data: bytes) -> tuple[object, ...] | None:
        case = self._harness.case(Source(data))
        try:
            right = case.judgement
        except Refused:
            return None
        with applied(self._mutant.name, case.dialect, "run") as dialect:
            try:
                answer: str = judge(data, dialect).verdict
            except Exception as error:
                answer = type(error).__name__
        if answer == right.verdict or case.disputed_rows("run"):
            return None
        return right.verdict, right.rule, answer

    def conclude(self, result: bytes, is_cut_short: bool = False) -> Reduced:
        """Score one reducer, and start afresh for the next."""
        assert self.start is not None and self(result)
        calls, self._answers = len(self._answers) - 1, {self.start: True}
        return Reduced(count_statements(result, self._harness.dialect), calls, is_cut_short)


def with_hypothesis(mutant: Mutant, fails: Predicate, seed: int, seconds: float) -> Reduced | None:
    """It has `seconds` to find a failure, and as long again to shrink it."""
    kinds = (programs, near_misses, broken_programs)
    failing: list[bytes] = []
    deadline = time.monotonic() + seconds

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=100_000,
        phases=[Phase.generate, Phase.shrink],
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @hypothesis.given(st.one_of([kind(mutant.week, mutant.dialect) for kind in kinds]))
    def agrees(sample: Sample) -> None:
        nonlocal deadline
        if time.monotonic() > deadline:
            raise _OutOfTime
        if not sample.source.files and fails(sample.source.data):
            deadline = deadline if failing else time.monotonic() + seconds
            failing.append(sample.source.data)
            raise AssertionError

    with suppress(AssertionError, _OutOfTime):
        agrees()
    return fails.conclude(failing[-1], time.monotonic() > deadline) if failing else None


def with_picire(start: bytes, fails: Predicate) -> Reduced:
    """By lines, which is its default and takes it the fewest calls."""
    lines = start.splitlines(keepends=True)

    def text(kept: list[int]) -> bytes:
        return b"".join(lines[at] for at in kept)

    reducer = picire.DD(lambda kept, _: picire.Outcome.FAIL if fails(text(kept)) else picire.Outcome.PASS)
    return fails.conclude(text(reducer(list(range(len(lines))))))


def compare(mutant: Mutant, seed: int, seconds: float) -> dict[str, Reduced] | None:
    with Harness(Target(mutant.dialect, mutant.week, Demands(("run",)))) as harness:
        fails = Predicate(mutant, harness)
        theirs = with_hypothesis(mutant, fails, seed, seconds)
        if theirs is None or fails.start is None:
            return None
        ours = shrink(fails.start, harness.dialect, lambda candidates: map(fails, candidates))
        return {
            "start": Reduced(count_statements(fails.start, harness.dialect), 0),
            "ours": fails.conclude(ours.source),
            "Hypothesis": theirs,
            "picire": with_picire(fails.start, fails),
        }


def _show_totals(rows: list[dict[str, Reduced]]) -> None:
    for name in ("start", "ours", *_RIVALS):
        size = statistics.median(row[name].statements for row in rows)
        print(f"{name}: median {size:g} statements, {sum(row[name].calls for row in rows):,} calls in all")
    for rival in _RIVALS:
        larger = sum(row["ours"].statements > row[rival].statements for row in rows)
        at_most(f"results larger than {rival}'s", larger, 0)
        ours, theirs = (sum(row[name].calls for row in rows) for name in ("ours", rival))
        at_most(f"our calls over {rival}'s", ours / max(1, theirs), 0.2)
    cut_short = sum(row["Hypothesis"].is_cut_short for row in rows)
    if cut_short:
        print(f"Hypothesis was cut short {cut_short} time(s), which raises its sizes and lowers its calls")


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@click.option("--failures", default=20, show_default=True)
@click.option("--seconds", default=60.0, show_default=True, help="For Hypothesis to find, and to shrink.")
@click.option("--seed", default=1, show_default=True)
def main(names: tuple[str, ...], failures: int, seconds: float, seed: int) -> None:
    mutants = [each for each in choose(names, None, None) if each.stage in _STAGES and not each.large]
    mutants = [each for each in mutants if "run" in each.commands]
    rows: list[dict[str, Reduced]] = []
    print("statements/calls; * marks a shrink that was cut short")
    # Each mutant gives one failure before any gives a second.
    for mutant, each_seed in [(mutant, seed + more) for more in range(3) for mutant in mutants]:
        row = compare(mutant, each_seed, seconds)
        cells = [f"{name} {r.statements}/{r.calls}{'*' * r.is_cut_short}" for name, r in (row or {}).items()]
        print(f"{mutant.name:32}{''.join(f'{cell:20}' for cell in cells) or 'not found'}", flush=True)
        rows += [row] if row else []
        if len(rows) >= failures:
            break
    at_least("\nfailures", len(rows), 20)
    if rows:
        _show_totals(rows)


if __name__ == "__main__":
    main()
