"""Shrinks a finding against the compiler, holding its signature fixed."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from fuzz.checks.case import Case
from fuzz.checks.commands import RENDER, without_header
from fuzz.checks.cross_check import DISAGREEMENT
from fuzz.checks.failure import KINDS, Failure
from fuzz.checks.harness import Emit, Harness, HarnessTask, Mode
from fuzz.checks.headers import LIMIT_LINE
from fuzz.checks.outcome import NotJudged, Outcome, Passed, failures_in
from fuzz.findings.bystanders import without_fault
from fuzz.findings.finding import Finding, UnconfirmedFailure, describe
from fuzz.findings.judged import shrink_judged
from fuzz.findings.leaks import leak_into, smallest_earlier, smallest_pair
from fuzz.findings.records import earlier_files
from fuzz.findings.repeating import (
    check_again,
    same_failure,
    with_judges_word,
    with_rate,
    with_reference,
    with_repeats,
)
from fuzz.findings.triggers import Triggers, triggers_of
from fuzz.source import Source
from shrinker import shrink

_MOST_CALLS = 600
# For a slow kind of failure, every candidate that still fails costs a whole time limit.
_MOST_SLOW_SUCCESSES = 12
_RECENT_CASES = 16
_HANG = "kernel-timeout"


@dataclass(frozen=True)
class Minimise(HarnessTask[Finding]):
    """The task of shrinking one finding. It emits each smaller one, and each other failure that it meets."""

    finding: Finding
    seconds: float = math.inf
    threads: int = 1
    # For a second look at a known bug: the triggers of its variants. See `_Search.is_familiar`.
    familiar: tuple[Triggers, ...] = ()

    def work(self, harness: Harness, emit: Emit) -> Finding:
        finding = self.finding
        if not KINDS[finding.failure.kind].can_shrink:
            return finding
        if not (finding.disputed_rows or harness.target.compiler.is_built_in):
            # A firm finding never drifts into a disputed one, even under --disputed.
            harness.target = harness.target.demanding(includes_disputed=False)
        if finding.is_by_chance:
            finding = with_repeats(harness, finding)
            if 2 * finding.repeats_failed < finding.repeats:
                # The shrinker would take nearly every candidate for a pass.
                return with_rate(harness, finding, emit)
        if finding.judged_as is not None:
            history, is_over = (
                ([finding], False)
                if finding.failure.check == "batch"
                else shrink_judged(harness, finding, emit, self.seconds)
            )
            smallest = with_judges_word(harness, _verified(harness, history, is_over, harness.target.final()))
            return smallest if isinstance(smallest, Finding) else finding
        case, deadline = harness.case(finding.source), time.monotonic() + self.seconds
        if finding.failure.kind == DISAGREEMENT and not _fails_alike(harness, finding.failure, case):
            # It rests on the generator's inputs or predictions, which a file does not hold.
            return finding
        kind = KINDS[finding.failure.kind]
        is_in_a_build = finding.failure.check == "render" and (
            kind.may_be_optimisers or finding.failure.kind == _HANG
        )
        is_steady = finding.repeats == finding.repeats_failed
        quick = harness.target.repeating(is_optimised=False, is_warm=is_steady, threads=self.threads)
        # With a copy for each thread, their servers start side by side, and not one by one in the search.
        copies = [case, *(harness.case(case.source) for _ in range(1, self.threads))]
        outcome = check_again(harness, finding.failure, copies, quick)[0] if is_in_a_build else Passed()
        if hang := next((each for each in failures_in(outcome) if each.kind == _HANG), None):
            return self._shrunk_as_a_hang(harness, finding, hang, emit, deadline)
        unoptimised = same_failure(finding.failure, outcome)
        unset = _as_unset_memory(harness, finding, case, unoptimised)
        if unset is None:
            return self._shrunk(harness, finding, emit, deadline, is_optimised=unoptimised is None)

        def emit_as_firm(event: Finding | UnconfirmedFailure) -> None:
            emit(_seen_by_grader(event, finding.failure) if isinstance(event, Finding) else event)

        smallest = self._shrunk(harness, unset, emit_as_firm, deadline, is_optimised=True)
        return _seen_by_grader(smallest, finding.failure)

    def _shrunk_as_a_hang(
        self, harness: Harness, finding: Finding, hang: Failure, emit: Emit, deadline: float
    ) -> Finding:
        """A runaway loop keeps the grader's build for seconds, and then times out, overflows or crashes.

        It is shrunk as what does not finish at once, and reported as whatever the grader makes of the result.
        """
        start = replace(finding, failure=hang)
        hasty = harness.with_target(harness.target.in_haste())
        search = _Search(hasty, start, emit, deadline, self.threads, self.familiar)
        is_over, case = search.run(is_optimised=False), harness.case(search.history[-1].source)
        harness.counts.update(hasty.counts)
        if search.is_familiar:
            return search.history[-1]
        (outcome,) = check_again(harness, hang, [case], harness.target.final(doubts_optimiser=False))
        for failure in failures_in(outcome):
            return _concluded(harness, case, failure, start, is_over, self.threads)
        return self._shrunk(harness, finding, emit, deadline, is_optimised=True)

    def _shrunk(
        self, harness: Harness, start: Finding, emit: Emit, deadline: float, is_optimised: bool
    ) -> Finding:
        search = _Search(harness, start, emit, deadline, self.threads, self.familiar)
        is_over = search.run(is_optimised)
        if search.is_familiar:
            return search.history[-1]
        # What goes wrong in an unoptimised build is not the optimiser's doing.
        final = harness.target.final(threads=self.threads)
        finding = _verified(harness, search.history, is_over, replace(final, doubts_optimiser=is_optimised))
        if is_over and not (is_optimised or finding.is_minimal or finding.repeats > finding.repeats_failed):
            # It drifted to what only unoptimised C shows, such as an unset variable.
            search = _Search(harness, finding, emit, deadline, self.threads)
            finding = _verified(harness, search.history, search.run(is_optimised=True), final)
        # A wrong value, or a loop that runs wrongly, can keep a compiler from ever meeting a fault.
        is_another_assert = not start.failure.cause
        sound = without_fault(harness, finding) or (
            without_fault(harness, start) if is_another_assert else None
        )
        if sound is not None:
            sound = replace(sound, original=start.original or start)
            return self._shrunk(harness, sound, emit, deadline, is_optimised)
        is_rare = finding.is_by_chance and finding.repeats_failed == 1
        return with_rate(harness, finding, emit) if is_rare else finding


def _fails_alike(harness: Harness, model: Failure, case: Case) -> Failure | None:
    return same_failure(model, check_again(harness, model, [case], harness.target.repeating())[0])


def _as_unset_memory(
    harness: Harness, finding: Finding, case: Case, unoptimised: Failure | None
) -> Finding | None:
    """A wrong value that changes between builds may be unset memory, which the strict build holds still."""
    seen = {failure.summary for failure in (finding.failure, unoptimised) if failure is not None}
    is_wrong_c = finding.failure.kind == "wrong-output" and finding.command is RENDER
    if not is_wrong_c or (unoptimised is not None and len(seen) == 1):
        return None
    for failure in failures_in(RENDER.outcome(harness, case, harness.target.search(checks=("strict",)))):
        if failure.kind == "uninitialised-memory" and failure.summary not in seen:
            return replace(describe(harness.target, case, failure), original=finding.original or finding)
    return None


def _seen_by_grader(finding: Finding, first: Failure) -> Finding:
    notes = (*finding.failure.notes, f"before shrinking, the grader's build failed too: {first.summary}")
    return replace(finding, failure=replace(finding.failure, is_hidden=False, notes=notes))


class _Search:
    """One run of the shrinker: its predicate, its budget, and the ever smaller findings in `history`."""

    def __init__(
        self,
        harness: Harness,
        start: Finding,
        emit: Emit,
        deadline: float,
        threads: int,
        familiar: tuple[Triggers, ...] = (),
    ) -> None:
        self.history = [start]
        self._harness, self._start, self._emit = harness, start, emit
        self._deadline, self._familiar = deadline, familiar
        self._mode = harness.target.search(threads=threads, is_warm=start.repeats == start.repeats_failed)
        self._calls = 0
        # The headers of the user's own test hold for each candidate too.
        self._limits = b"".join(line[0] for line in LIMIT_LINE.finditer(start.source.data))
        # The filter, the test and the report of one candidate share the oracle's work.
        self._case = lru_cache(_RECENT_CASES)(self._new_case)
        self._failed: dict[bytes, Failure] = {}
        self._other_signatures: set[str] = set()

    def run(self, is_optimised: bool) -> bool:
        """Whether the shrinker came to its end."""
        harness, model, threads = self._harness, self._start.failure, self._mode.threads
        seconds = round(self._mode.seconds / 2, 1) if model.kind == "timeout" else self._mode.seconds
        self._mode = replace(
            self._mode,
            seconds=seconds,
            is_optimised=is_optimised,
            checks=self._start.command.cheapest_checks(model),
        )
        builds_c = KINDS[model.kind].shows_in_a_build
        is_mostly_building = builds_c and harness.is_warm([self._start.command.name], self._mode)
        if model.check == "batch":
            self._shrink_as_a_pair()
        result = shrink(
            LIMIT_LINE.sub(b"", without_header(self.history[-1].source.data)),
            harness.dialect,
            self._test_together if builds_c else self._test_in_turn,
            command=self._start.command.answer,
            folder=harness.case(self._start.source).folder,
            allowed=lambda data: self._start.command.may_run(harness.target, self._case(data)),
            should_stop=self._is_spent,
            on_progress=self._improved,
            batch_size=max(8 if is_mostly_building else 4, threads),
            # A build costs the same for a few small kernels as for one.
            least_batch=max(threads, 3 if is_mostly_building else 2 if builds_c else 1),
        )
        if model.check == "batch":
            last = self.history[-1]
            earlier = earlier_files(last.failure.evidence)
            self._take_leak(smallest_earlier(harness, earlier, last.source, self._is_spent), last.source)
        harness.counts["shrink_calls"] += result.calls
        return result.finished

    @property
    def is_familiar(self) -> bool:
        """Whether the program has come down to a known bug's triggers, so that going on would be idle."""
        own = self.history[-1].triggers
        return any(known <= own for known in self._familiar) and own <= frozenset().union(*self._familiar)

    def _shrink_as_a_pair(self) -> None:
        earlier = earlier_files(self._start.failure.evidence)
        if pair := len(earlier) == 1 and smallest_pair(self._harness, earlier[0], self._is_spent):
            self._take_leak([pair[0]], pair[1])

    def _take_leak(self, earlier: list[Source], source: Source) -> None:
        if failure := leak_into(self._harness, earlier, source):
            self._failed[self._case(source.data).source.data] = failure
            self._improved(source.data)

    def _new_case(self, data: bytes) -> Case:
        source = Source(self._limits + data, self._start.source.files).without_unnamed_files()
        is_own_test = self._harness.target.demands.obeys_headers
        return self._harness.case(self._start.command.with_header(source) if is_own_test else source)

    def _is_spent(self) -> bool:
        toolchain = self._harness.target.toolchain
        is_slow = KINDS[self._start.failure.kind].is_slow and not (toolchain and toolchain.is_hasty)
        is_costly = self._calls >= _MOST_CALLS or (is_slow and len(self.history) > _MOST_SLOW_SUCCESSES)
        return self.is_familiar or is_costly or time.monotonic() > self._deadline

    def _test_together(self, candidates: Sequence[bytes]) -> list[bool]:
        cases = [self._case(data) for data in candidates]
        outcomes = check_again(self._harness, self.history[-1].failure, cases, self._mode)
        return [self._still_fails(*pair) for pair in zip(cases, outcomes, strict=True)]

    def _test_in_turn(self, candidates: Sequence[bytes]) -> Iterable[bool]:
        for at in range(0, len(candidates), self._mode.threads):
            yield from self._test_together(candidates[at : at + self._mode.threads])

    def _still_fails(self, case: Case, outcome: Outcome) -> bool:
        self._calls += 1
        if same := same_failure(self._start.failure, outcome):
            self._failed[case.source.data] = same
            return True
        for other in failures_in(outcome):
            if other.signature not in self._other_signatures:
                self._other_signatures.add(other.signature)
                self._emit(UnconfirmedFailure(other, case.source, triggers_of(case.source, case.dialect)))
        return False

    def _improved(self, data: bytes) -> None:
        failure = self._failed.get(self._case(data).source.data, self._start.failure)
        failure = replace(failure, cause=failure.cause or self._start.failure.cause)
        self._failed.clear()
        finding = describe(self._harness.target, self._case(data), failure)
        self.history.append(replace(finding, original=self._start.original or self._start))
        self._emit(self.history[-1])


def _verified(harness: Harness, history: list[Finding], is_minimal: bool, mode: Mode) -> Finding:
    """The smallest that still fails the grader's way, which is more patient than the search."""
    start = history[0]
    tries = 1 if KINDS[start.failure.kind].is_slow else 3
    # Steps back double, since each try may cost a whole time limit.
    steps_back = [0, *(2**power for power in range(len(history).bit_length()))]
    for finding in [history[-1 - back] for back in steps_back if back < len(history) - 1] + [start]:
        case, passes = harness.case(finding.source), 0
        for _ in range(tries):
            (outcome,) = check_again(harness, finding.failure, [case], mode)
            if failure := same_failure(finding.failure, outcome):
                is_last = is_minimal and finding is history[-1]
                return _concluded(harness, case, failure, start, is_last, mode.threads)
            passes += not isinstance(outcome, NotJudged)
    # It failed when it was confirmed, and no longer does.
    return replace(start, repeats=passes + 1, repeats_failed=1)


def _concluded(
    harness: Harness, case: Case, failure: Failure, start: Finding, is_minimal: bool, threads: int
) -> Finding:
    """What `start` has been shrunk to, once that has failed the grader's way."""
    final = replace(describe(harness.target, case, failure), original=start.original or start)
    final = final.shrunk_to_the_end() if is_minimal else final
    return with_reference(harness, with_repeats(harness, final, threads))
