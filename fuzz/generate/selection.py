"""Choosing the tests that show most between them."""

import heapq
from collections import Counter
from collections.abc import Collection, Hashable, Sequence


def most_telling(shows: Sequence[Collection[Hashable]], count: int) -> list[int]:
    """The positions of up to `count` tests, given what each shows. Ties go to the earlier one.

    A thing is worth half as much each time that it is shown again, so all are covered once before any is
    covered often. A test that shows just what a chosen one does is left out while there are others.
    """
    seen: Counter[Hashable] = Counter()
    alike: set[frozenset[Hashable]] = set()

    def rank(at: int) -> tuple[bool, int, int]:
        # In whole numbers, so that the order of a set cannot change a sum.
        return frozenset(shows[at]) in alike, -sum(2**20 >> seen[item] for item in shows[at]), at

    chosen: list[int] = []
    waiting = sorted(map(rank, range(len(shows))))
    while waiting and len(chosen) < count:
        # A test's worth only falls, so one that is still ahead when it is counted afresh is the best.
        best = heapq.heappushpop(waiting, now := rank(heapq.heappop(waiting)[-1]))
        if best is not now:
            heapq.heappush(waiting, best)
            continue
        chosen.append(now[-1])
        seen.update(shows[now[-1]])
        alike.add(frozenset(shows[now[-1]]))
    return chosen
