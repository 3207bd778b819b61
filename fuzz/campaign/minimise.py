"""Shrinks a finding against the compiler, holding its signature fixed."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from fuzz.campaign.confirm import is_fair
from fuzz.campaign.findings import Finding, describe, with_header
from fuzz.campaign.leaks import leak_into, smallest_earlier, smallest_pair
from fuzz.campaign.settings import Settings
from fuzz.campaign.suspects import Suspect, Triggers
from fuzz.campaign.tasks import Emit
from fuzz.checks.batches import earlier_files
from fuzz.checks.bench import Bench
from fuzz.checks.case import Case
from fuzz.checks.examine import examine, screen
from fuzz.checks.failure import COMMAND_OF, Failure
from fuzz.checks.spellings import traits
from fuzz.source import Source, without_header
from oracle.features import features_in
from oracle.limits import Refused
from shrinker import shrink

_MOST_CALLS = 500
# Every candidate that still fails costs a whole time limit.
_SLOW_KINDS = ("timeout", "kernel-timeout", "out-of-memory")
_MOST_SLOW_SUCCESSES = 12
_KINDS_OF_A_RUN = ("wrong-output", "undefined-behaviour")
_RECENT_CASES = 16
_REPEATS = 2
_REPEATS_IF_FLAKY = 10


@dataclass(frozen=True)
class Minimise:
    """Emits each smaller finding, and a suspect for each other failure that it meets."""

    finding: Finding
    seconds: float | None = None
    threads: int = 1
    # The features of a known bug's forms. The shrink stops once the program has those of one, and no others.
    familiar: tuple[Triggers, ...] = ()

    def run(self, bench: Bench, settings: Settings, emit: Emit) -> Finding:
        bench.threads = self.threads
        try:
            failure, case = self.finding.failure, bench.case(self.finding.source)
            unoptimised = _unoptimised(bench, failure, case)
            unset = _as_unset_memory(bench, self.finding, case, unoptimised)
            if unset is None:
                return self._shrunk(bench, settings, self.finding, emit, is_quick=unoptimised is not None)

            def firm(event: Finding | Suspect) -> None:
                emit(_seen_by_grader(event, failure) if isinstance(event, Finding) else event)

            return _seen_by_grader(self._shrunk(bench, settings, unset, firm, is_quick=False), failure)
        finally:
            bench.threads = 1

    def _shrunk(
        self, bench: Bench, settings: Settings, start: Finding, emit: Emit, is_quick: bool
    ) -> Finding:
        deadline = None if self.seconds is None else time.monotonic() + self.seconds
        search = _Search(bench, settings, start, emit, deadline, self.familiar)
        is_over = search.run(is_quick)
        if search.is_familiar:
            return search.history[-1]
        finding = _verified(bench, settings, search.history, is_over)
        if is_quick and is_over and not finding.is_minimal and finding.repeats == finding.repeats_failed:
            # It drifted to what only unoptimised C shows, such as an unset variable.
            search = _Search(bench, settings, finding, emit, deadline)
            finding = _verified(bench, settings, search.history, search.run(is_quick=False))
        return finding


def _unoptimised(bench: Bench, model: Failure, case: Case) -> Failure | None:
    """The same failure in a quick build, if it shows there."""
    if model.check != "render" or model.kind not in _KINDS_OF_A_RUN:
        return None
    with bench.screening(quickly=True):
        return _same(model, screen(bench, model.check, [case])[0])


def _as_unset_memory(
    bench: Bench, finding: Finding, case: Case, unoptimised: Failure | None
) -> Finding | None:
    """An output that is another in each build is what lay in memory. Only the strict build holds it still."""
    seen = {failure.summary for failure in (finding.failure, unoptimised) if failure is not None}
    is_steady = unoptimised is not None and len(seen) == 1
    if finding.failure.kind != "wrong-output" or is_steady or not bench.target.has_strict_build:
        return None
    for failure in screen(bench, "strict", [case])[0]:
        if failure.kind == "uninitialised-memory" and failure.summary not in seen:
            return replace(describe(bench, case, failure), original=finding.original or finding)
    return None


def _seen_by_grader(finding: Finding, first: Failure) -> Finding:
    notes = (*finding.failure.notes, f"before shrinking, the grader's build failed too: {first.summary}")
    return replace(finding, failure=replace(finding.failure, is_hidden=False, notes=notes))


def failures_of(bench: Bench, model: Failure, case: Case, *, is_final: bool = True) -> list[Failure]:
    """How `case` fails the check that `model` came from."""
    if model.check == "batch":
        failure = leak_into(bench, earlier_files(dict(model.evidence)), case)
        return [failure] if failure else []
    return examine(bench, model.check, case) if is_final else screen(bench, model.check, [case])[0]


def _same(model: Failure, failures: Sequence[Failure]) -> Failure | None:
    return next((failure for failure in failures if failure.signature == model.signature), None)


class _Search:
    def __init__(
        self,
        bench: Bench,
        settings: Settings,
        start: Finding,
        emit: Emit,
        deadline: float | None,
        familiar: tuple[Triggers, ...] = (),
    ) -> None:
        self.bench, self.settings, self.start, self.emit = bench, settings, start, emit
        self.history = [start]  # Ever smaller.
        self._deadline, self._familiar = deadline, familiar
        own = features_in(start.source.data, bench.dialect)
        self._barred = settings.barred_from(COMMAND_OF[start.failure.check]) - own
        self._calls = 0
        # The filter, the test and the report of one candidate share the oracle's work.
        self._case = lru_cache(_RECENT_CASES)(self._new_case)
        self._failed: dict[bytes, Failure] = {}
        self._other_signatures: set[str] = set()

    def run(self, is_quick: bool) -> bool:
        """Whether the shrinker came to its end."""
        bench, model = self.bench, self.start.failure
        if model.check == "oracles" and not failures_of(bench, model, bench.case(self.start.source)):
            # It depended on the generator's inputs or predictions, which a file does not hold.
            return False
        limit = bench.target.search_seconds
        builds_c = model.check in ("render", "strict") and model.kind not in (
            "wrong-verdict",
            "crash",
            "timeout",
        )
        seconds = round(limit / 2, 1) if model.kind == "timeout" else limit
        with bench.allowing(seconds), bench.screening(quickly=is_quick):
            if model.check == "batch":
                self._shrink_as_a_pair()
            result = shrink(
                without_header(self.history[-1].source.data),
                bench.dialect,
                self._test_together if builds_c else self._test_in_turn,
                command=COMMAND_OF[model.check],
                folder=bench.case(self.start.source).folder,
                allowed=self._is_allowed,
                should_stop=self._is_spent,
                on_progress=self._improved,
                batch_size=max(4, bench.threads),
                # A build costs the same for two small kernels as for one.
                least_batch=max(bench.threads, 2 if builds_c else 1),
            )
            if model.check == "batch":
                self._shrink_earlier_files()
        bench.counts["shrink_calls"] += result.calls
        return result.finished

    def _shrink_as_a_pair(self) -> None:
        earlier = earlier_files(dict(self.start.failure.evidence))
        pair = len(earlier) == 1 and smallest_pair(self.bench, earlier[0], self._is_allowed, self._is_spent)
        if pair:
            self._take_leak([pair[0]], pair[1])

    def _shrink_earlier_files(self) -> None:
        last = self.history[-1]
        case, earlier = self.bench.case(last.source), earlier_files(dict(last.failure.evidence))
        self._take_leak(smallest_earlier(self.bench, earlier, case, self._is_allowed, self._is_spent), case)

    def _take_leak(self, earlier: list[Source], case: Case) -> None:
        failure = leak_into(self.bench, earlier, case)
        if failure is not None:
            self._failed[case.source.data] = failure
            self._improved(case.source.data)

    def _new_case(self, data: bytes) -> Case:
        return self.bench.case(Source(data, self.start.source.files).without_unnamed_files())

    def _is_allowed(self, data: bytes) -> bool:
        """A firm finding never drifts into a disputed one, nor into what the compiler need not know."""
        case, check = self._case(data), self.start.failure.check
        try:
            if self._barred and features_in(data, case.dialect) & self._barred:
                return False
            if self.settings.is_outside and not self.start.disputed_rows:
                return self.bench.may_demand(case) and not self.bench.disputed(case, COMMAND_OF[check])
            return is_fair(self.bench, self.settings, case, check)
        except Refused:
            return False

    @property
    def is_familiar(self) -> bool:
        own = self.history[-1].triggers
        return any(known <= own for known in self._familiar) and own <= frozenset().union(*self._familiar)

    def _is_spent(self) -> bool:
        if self.is_familiar:
            return True
        is_slow = self.start.failure.kind in _SLOW_KINDS
        if self._calls >= _MOST_CALLS or (is_slow and len(self.history) > _MOST_SLOW_SUCCESSES):
            return True
        return self._deadline is not None and time.monotonic() > self._deadline

    def _test_together(self, candidates: Sequence[bytes]) -> list[bool]:
        cases, model = [self._case(data) for data in candidates], self.history[-1].failure
        if model.check == "batch":
            return [self._note(case, failures_of(self.bench, model, case)) for case in cases]
        return [self._note(*pair) for pair in zip(cases, screen(self.bench, model.check, cases), strict=True)]

    def _test_in_turn(self, candidates: Sequence[bytes]) -> Iterable[bool]:
        for at in range(0, len(candidates), self.bench.threads):
            yield from self._test_together(candidates[at : at + self.bench.threads])

    def _note(self, case: Case, failures: list[Failure]) -> bool:
        self._calls += 1
        same = _same(self.start.failure, failures)
        if same is not None:
            self._failed[case.source.data] = same
        for other in failures:
            if same is None and other.signature not in self._other_signatures:
                self._other_signatures.add(other.signature)
                self.emit(Suspect(other, case.source, traits(case.source.data, case.dialect)))
        return same is not None

    def _improved(self, data: bytes) -> None:
        failure = self._failed.get(data, self.start.failure)
        failure = replace(failure, cause=failure.cause or self.start.failure.cause)
        self._failed.clear()
        finding = replace(
            describe(self.bench, self._case(data), failure), original=self.start.original or self.start
        )
        self.history.append(finding)
        self.emit(finding)


def _verified(bench: Bench, settings: Settings, history: list[Finding], is_minimal: bool) -> Finding:
    """The smallest that still fails the grader's way, which is more patient than the search."""
    start = history[0]
    # Steps back double, since each try may cost a whole time limit.
    steps_back = [0, *(2**power for power in range(len(history).bit_length()))]
    for finding in [history[-1 - back] for back in steps_back if back < len(history) - 1] + [start]:
        case = bench.case(with_header(bench.case(finding.source), finding.failure))
        tries = 1 if start.failure.kind in _SLOW_KINDS else 3
        attempts = (_same(start.failure, failures_of(bench, finding.failure, case)) for _ in range(tries))
        failure = next(filter(None, attempts), None)
        if failure is not None:
            final = replace(describe(bench, case, failure), original=start.original or start)
            final = final.shrunk_to_the_end() if is_minimal and finding is history[-1] else final
            return with_reference(settings, _with_repeats(bench, case, final))
    # It failed when it was confirmed, and no longer does.
    return replace(start, repeats=tries + 1, repeats_failed=1)


def _with_repeats(bench: Bench, case: Case, finding: Finding) -> Finding:
    if finding.failure.kind in _SLOW_KINDS:
        return finding
    outcomes: list[bool] = []
    while len(outcomes) < (_REPEATS if all(outcomes) else _REPEATS_IF_FLAKY):
        outcomes.append(bool(failures_of(bench, finding.failure, case, is_final=False)))
    return replace(finding, repeats=len(outcomes) + 1, repeats_failed=sum(outcomes) + 1)


def with_reference(settings: Settings, finding: Finding) -> Finding:
    if settings.reference is None:
        return finding
    failure = finding.failure
    bench = Bench(replace(settings.target, compiler=settings.reference))
    with bench.working(), bench.prover:
        theirs = failures_of(bench, failure, bench.case(finding.source))
    same = _same(failure, theirs)
    if same is not None and same.actual == failure.actual:
        note = "the reference compiler sides with yours here, against the written rules"
    elif theirs:
        note = f"the reference compiler fails here too, in another way: {theirs[0].summary}"
    else:
        note = "confirmed: the reference compiler gives the expected answer"
    return replace(finding, failure=replace(failure, notes=(*failure.notes, note)))
