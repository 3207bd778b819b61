"""The owner of the predicate, its cache, the budget and the best case so far."""

import hashlib
from collections.abc import Callable, Iterable, Sequence

from oracle.dialect import Dialect
from shrinker.size import count_statements, parse, size_of

Test = Callable[[Sequence[bytes]], Iterable[bool]]
Filter = Callable[[bytes], bool]


class Stopped(Exception):
    """The budget has run out."""


class Problem:
    """`best` always failed the test, or is the source."""

    def __init__(
        self,
        source: bytes,
        dialect: Dialect,
        test: Test,
        admits: Filter,
        should_stop: Callable[[], bool] | None = None,
        on_progress: Callable[[bytes], object] | None = None,
        batch_size: int = 1,
        least_batch: int = 1,
    ) -> None:
        self.best = source
        self.dialect = dialect
        self.calls = 0
        self.batch_size = max(1, batch_size)
        self.least_batch = min(max(1, least_batch), self.batch_size)
        self._test = test
        self._admits = admits
        self._should_stop = should_stop
        self._on_progress = on_progress
        self._best_rank = self._rank(source)
        self._outcomes = {_digest(source): True}
        self._admitted: dict[bytes, bool] = {}

    def rehearsal(self) -> "Problem":
        """The same problem, as if every candidate that the filters admit failed the test."""
        return Problem(self.best, self.dialect, lambda _: [True], self.admits, self._should_stop)

    def check_budget(self) -> None:
        if self._should_stop is not None and self._should_stop():
            raise Stopped

    def admits(self, candidate: bytes) -> bool:
        """Whether the candidate is worth a test: the filters pass it, and it is not known to be fine."""
        digest = _digest(candidate)
        if digest in self._outcomes:
            return self._outcomes[digest]
        if digest not in self._admitted:
            self.check_budget()
            self._admitted[digest] = self._admits(candidate)
        return self._admitted[digest]

    def is_smaller(self, candidate: bytes) -> bool:
        return self._rank(candidate) < self._best_rank

    def fails(self, candidate: bytes) -> bool:
        return self.admits(candidate) and self.first_failing([candidate]) is not None

    def first_failing(self, candidates: Sequence[bytes]) -> int | None:
        """The position of the first of these admitted candidates that still fails."""
        self.check_budget()
        unknown: list[bytes] = []
        for candidate in dict.fromkeys(candidates):
            outcome = self._outcomes.get(_digest(candidate))
            if outcome:
                break
            if outcome is None:
                unknown.append(candidate)
        if unknown:
            self._run(unknown)
        for position, candidate in enumerate(candidates):
            if self._outcomes.get(_digest(candidate)):
                if self.is_smaller(candidate):
                    self._take(candidate)
                return position
        return None

    def outcomes(self, candidates: Sequence[bytes]) -> list[bool]:
        """Which of these admitted candidates still fail. None of them is taken."""
        self.check_budget()
        while unknown := [each for each in dict.fromkeys(candidates) if _digest(each) not in self._outcomes]:
            self._run(unknown)
        return [*map(self.is_known_to_fail, candidates)]

    def is_known_to_fail(self, candidate: bytes) -> bool:
        return self._outcomes.get(_digest(candidate), False)

    def prefer(self, candidate: bytes) -> bool:
        """Whether the candidate fails. If so it is taken, however it is spelled, unless it is larger."""
        if not self.fails(candidate):
            return False
        if self._rank(candidate)[0] <= self._best_rank[0] and candidate != self.best:
            self._take(candidate)
        return True

    def _run(self, candidates: list[bytes]) -> None:
        outcomes = self._test(candidates)
        is_lazy = not isinstance(outcomes, Sequence)
        for candidate, outcome in zip(candidates, outcomes, strict=False):
            self.calls += 1
            self._outcomes[_digest(candidate)] = bool(outcome)
            if is_lazy and outcome:
                return
            if is_lazy:
                self.check_budget()

    def _take(self, candidate: bytes) -> None:
        self.best, self._best_rank = candidate, self._rank(candidate)
        if self._on_progress is not None:
            self._on_progress(candidate)

    def _rank(self, text: bytes) -> tuple[tuple[int, ...], int]:
        program = parse(text, self.dialect)
        return (count_statements(text, self.dialect),) if program is None else size_of(program), len(text)


def _digest(text: bytes) -> bytes:
    return hashlib.sha256(text).digest()
