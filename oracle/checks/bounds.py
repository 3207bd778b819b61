"""Bounds proofs: the positions that a node reads, and whether their intervals keep it inside."""

from typing import NamedTuple

from oracle.dialect import NodeRule
from oracle.graph import Node


class Window(NamedTuple):
    """One axis of a view, a value shrink or an index: `length` elements at `offset`, out of `extent`."""

    node: Node
    offset: Node
    length: int
    extent: int

    @property
    def last(self) -> int:
        """The greatest offset that stays inside."""
        return self.extent - self.length

    @property
    def is_proven(self) -> bool:
        return bool(self.offset.interval.lo >= 0 and self.offset.interval.hi <= self.last)

    def __str__(self) -> str:
        return (
            f"offset {self.offset.label} is in {self.offset.interval}, "
            f"the length is {self.length}, and {self.node.args[0].label} has {self.extent}"
        )


def windows(node: Node) -> list[Window]:
    """Empty for a node that is neither a shrink nor an index."""
    if node.op not in ("shrink", "index"):
        return []
    source, *offsets = node.args
    if node.is_view:
        return [Window(node, offsets[0], node.size, source.size)]
    lengths = node.shape if node.op == "shrink" else (1,) * len(offsets)
    return [Window(node, *axis) for axis in zip(offsets, lengths, source.shape, strict=False)]


def unproven(node: Node) -> str | None:
    return next((str(access) for access in windows(node) if not access.is_proven), None)


SHRINK_RULES: dict[str, NodeRule] = {
    "view-out-of-bounds": NodeRule(
        frozenset({"shrink"}), lambda node: unproven(node) if node.is_view else None
    ),
    "slice-out-of-bounds": NodeRule(
        frozenset({"shrink"}), lambda node: None if node.is_view else unproven(node)
    ),
}
