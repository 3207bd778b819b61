"""Z3 behind a cache, in a process that can be killed."""

import hashlib
import time
from collections import Counter, OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from fuzz.process import Worker, WorkerLost
from oracle.smt.script import Answer, Query
from oracle.smt.solver import Solver

CACHE_ENTRIES = 20_000
_START_SECONDS = 60.0


class Disagreement(NamedTuple):
    """Two of our own statements of meaning differ. That is our bug, and never a finding."""

    check: str
    facts: str


class Effort(NamedTuple):
    """What one query may cost. Z3 can overrun its rlimit, so a clock stands behind it."""

    rlimit: int
    seconds: float


# For every program of a campaign.
QUICK = Effort(100_000, 3.0)
# For a person who waits for one answer.
THOROUGH = Effort(3_000_000, 10.0)


class Prover:
    """Answers SMT queries. `stats` counts its work, and a campaign's JSON gives those counts as `z3`."""

    def __init__(self, effort: Effort = QUICK) -> None:
        self.effort = effort
        self.stats: Counter[Any] = Counter()
        self._worker = Worker(Solver())
        self._cache: OrderedDict[bytes, Answer] = OrderedDict()
        self._is_timing = False

    def __enter__(self) -> "Prover":
        return self

    def __exit__(self, *exception: object) -> None:
        self._worker.kill()

    def take_stats(self) -> Counter[Any]:
        stats, self.stats = self.stats, Counter()
        return stats

    @contextmanager
    def timed(self) -> Iterator[None]:
        """Count this process's CPU time too, for encoding and replaying."""
        was_timing, self._is_timing = self._is_timing, True
        started = time.process_time()
        try:
            yield
        finally:
            self._is_timing = was_timing
            if not was_timing:
                self._spend(time.process_time() - started)

    def ask(self, query: Query, effort: Effort | None = None) -> Answer:
        return self.ask_all([query], effort)[0]

    def ask_all(self, queries: Sequence[Query], effort: Effort | None = None) -> list[Answer]:
        """One round trip at most, unless a query overruns."""
        effort = effort or self.effort
        keys = [hashlib.blake2b(repr((query, effort)).encode(), digest_size=16).digest() for query in queries]
        new = {key: query for key, query in zip(keys, queries, strict=True) if key not in self._cache}
        if new:
            self._cache.update(zip(new, self._solve(list(new.values()), effort), strict=True))
        answers = [self._cache[key] for key in keys]
        for key in keys:
            self._cache.move_to_end(key)
        while len(self._cache) > CACHE_ENTRIES:
            self._cache.popitem(last=False)
        self.stats["queries"] += len(queries)
        self.stats["cache_hits"] += len(queries) - len(new)
        self.stats["unknown"] += sum(answer.status == "unknown" for answer in answers)
        return answers

    def _solve(self, queries: list[Query], effort: Effort) -> list[Answer]:
        started = time.monotonic()
        try:
            if not self._worker.is_running:
                # Loading Z3 must not count against the first query's time.
                self._worker.call(([], 0), _START_SECONDS)
            answers, seconds = self._worker.call((queries, effort.rlimit), effort.seconds)
        except WorkerLost:
            # The worker took its own clock with it.
            self._spend(time.monotonic() - started)
            if len(queries) > 1:
                return [self._solve([query], effort)[0] for query in queries]
            self.stats["killed"] += 1
            return [Answer("unknown")]
        self._spend(seconds)
        return answers

    def _spend(self, seconds: float) -> None:
        self.stats.update({"seconds": seconds})
