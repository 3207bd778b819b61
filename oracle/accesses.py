"""What each node reads and writes. A load and a store have one access, and an mma has three."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from oracle.graph import Home, Node
from oracle.ops import PRIVATE_AXES, TILE


class Access(NamedTuple):
    """One read or write of a version, or of a view of one."""

    node: Node
    memory: Node
    is_write: bool
    row_stride: int | None = None  # Only for a tile of an mma.

    @property
    def storage(self) -> Node:
        return self.memory.storage

    @property
    def size(self) -> int:
        """From its first cell to its last."""
        return self.memory.size if self.row_stride is None else (TILE - 1) * self.row_stride + TILE

    def cells(self, start: int) -> Iterator[int]:
        if self.row_stride is None:
            return iter(range(start, start + self.size))
        return (start + row * self.row_stride + column for row in range(TILE) for column in range(TILE))

    @property
    def terms(self) -> dict[Node, int]:
        """The nodes whose sum is its offset into the storage, each with how often it is summed."""
        counts: dict[Node, int] = {}
        view = self.memory
        while view.is_view:
            counts[view.args[1]] = counts.get(view.args[1], 0) + 1
            view = view.args[0]
        # The latest sum first, so that one which is shared is split only once.
        while sums := [term for term in counts if term.op == "add"]:
            total = max(sums, key=lambda term: term.id)
            times = counts.pop(total)
            for operand in total.args:
                counts[operand] = counts.get(operand, 0) + times
        return counts

    def __str__(self) -> str:
        return f"{self.node.label}'s {'write to' if self.is_write else 'read of'} {self.storage.label}"


def accesses(node: Node) -> list[Access]:
    if node.op == "mma":
        attrs, (c, a, b) = node.attrs, node.args
        return [
            Access(node, c, True, attrs.ldc),
            Access(node, a, False, attrs.lda),
            Access(node, b, False, attrs.ldb),
        ]
    return [Access(node, node.args[0], node.op == "store")] if node.op in ("load", "store") else []


def versions_read(node: Node) -> tuple[Node, ...]:
    """Those that must not be overwritten before it runs."""
    if node.op == "mma":
        return node.args[1].version, node.args[2].version
    return (node.version,) if node.op == "load" else ()


def term_range(terms: Mapping[Node, int]) -> tuple[int, int]:
    """The sums of the ends of their intervals."""
    lo, hi = (sum(term.interval[end] * times for term, times in terms.items()) for end in (0, 1))
    return lo, hi


def accesses_by_loop(homes: Mapping[Node, Home], axes: Iterable[str]) -> dict[Node, list[Access]]:
    """For the range of each loop on one of `axes`, the accesses inside it, at any depth."""
    wanted = frozenset(axes)
    inside: dict[Node, list[Access]] = {}
    for node, home in homes.items():
        for counter in home:
            if counter.attrs.axis in wanted:
                inside.setdefault(counter, []).extend(accesses(node))
    return inside


def private_allocs(homes: Mapping[Node, Home]) -> dict[Node, list[Node]]:
    """For each thread loop or kernel that has any, the allocs that none of these nodes touches outside it."""
    loops: dict[Node, set[Node]] = {}
    for node, home in homes.items():
        for access in accesses(node):
            if access.storage.op == "alloc":
                around = {counter for counter in home if counter.attrs.axis in PRIVATE_AXES}
                loops[access.storage] = loops.get(access.storage, around) & around
    private: dict[Node, list[Node]] = {}
    for alloc, around in loops.items():
        for counter in around:
            private.setdefault(counter, []).append(alloc)
    return private
