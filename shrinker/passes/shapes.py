"""Shorter axes and fewer of them. Shapes must agree, so each edit goes through the whole program."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from oracle.literals import Literal, i32
from oracle.program import Attrs, Statement
from shrinker import spell
from shrinker.edit import Edit, change, forward, with_operand
from shrinker.passes.memory import contents_of
from shrinker.snapshot import Snapshot

Item = TypeVar("Item")

# Up to this length every single element is tried. Longer axes are halved first.
SHORT = 4
MOST_LENGTHS = 8


class Cut(NamedTuple):
    """Axes of length `old` keep `new` elements, from `start` on."""

    old: int
    new: int
    start: int = 0
    scales: bool = False  # Whether multiples of `old`, as a reshape makes them, shrink in proportion.

    def length(self, length: int) -> int:
        is_affected = length == self.old or (self.scales and length % self.old == 0)
        return length // self.old * self.new if is_affected else length

    def items(self, items: Sequence[Item]) -> tuple[Item, ...]:
        length = self.length(len(items))
        start = 0 if length == len(items) else self.start * (len(items) // self.old)
        return tuple(items[start : start + length])


def shorten_axes(snapshot: Snapshot) -> Iterator[Edit]:
    lengths = {length for node in snapshot.graph.nodes for length in node.shape if length > 1}
    for old in sorted(lengths, reverse=True)[:MOST_LENGTHS]:
        has_multiples = any(length > old and length % old == 0 for length in lengths)
        for new, start in _windows(old):
            for scales in (False, True) if has_multiples else (False,):
                cut = Cut(old, new, start, scales)
                edited = ((s, _cut(snapshot, s, cut)) for s in snapshot.program)
                yield {before.name: (after,) for before, after in edited if after != before}


def _windows(length: int) -> list[tuple[int, int]]:
    half = (length + 1) // 2
    singles = [(1, start) for start in range(length if length <= SHORT else 1)]
    windows = [*singles, (2, 0), (half, 0), (half, length - half), (length * 3 // 4, 0), (length - 1, 0)]
    return [(new, start) for new, start in dict.fromkeys(windows) if new < length]


def _cut(snapshot: Snapshot, statement: Statement, cut: Cut) -> Statement:
    attrs, operands = statement.attrs, statement.operands
    if attrs.shape is not None:
        attrs = attrs._replace(shape=tuple(map(cut.length, attrs.shape)))
    if attrs.size is not None and cut.length(attrs.size) != attrs.size:
        data = contents_of(snapshot, statement)
        attrs = attrs._replace(
            size=cut.length(attrs.size), data=data and cut.items(data), url=None, sha256=None
        )
    if statement.op in ("stack", "list"):
        operands = cut.items(operands)
    elif statement.op == "range" and operands == (i32(cut.old),):
        operands = (i32(cut.new),)
    elif (
        statement.op in ("index", "shrink")
        and operands
        and (parent := snapshot.node(operands[0])) is not None
    ):
        offsets = list(operands[1:])
        for axis, (offset, length) in enumerate(zip(offsets, parent.shape, strict=False)):
            if isinstance(offset, Literal) and offset.dtype == "i32" and cut.length(length) != length:
                width = attrs.shape[axis] if attrs.shape and axis < len(attrs.shape) else 1
                overshoot = max(offset.bits - length + 1, 0)
                offsets[axis] = i32(
                    max(min(offset.bits - cut.start, cut.length(length) - width), 0) + overshoot
                )
        operands = (operands[0], *offsets)
    return statement._replace(operands=operands, attrs=attrs)


def drop_axes(snapshot: Snapshot) -> Iterator[Edit]:
    """Make single elements scalars, or take one axis of length 1 out of every value of some rank."""
    yield {s.name: new for s in snapshot.program if (new := _as_scalar(snapshot, s)) is not None}
    for rank in sorted(
        {len(node.shape) for node in snapshot.graph.nodes if len(node.shape) > 1}, reverse=True
    ):
        for axis in range(rank):
            yield {s.name: (_without_axis(snapshot, s, rank, axis),) for s in snapshot.program}


def _as_scalar(snapshot: Snapshot, statement: Statement) -> spell.Statements | None:
    name, op, operands = statement[:3]
    node = snapshot.node(name)
    if node is not None and node.is_view and node.shape == (1,):
        return change(statement, shape=())[name]
    if node is None or not node.args or node.args[0].size > 1 or node.size > 1:
        return (
            change(statement, shape=None)[name] if op == "param" and statement.attrs.shape == (1,) else None
        )
    if op in ("load", "store") and node.args[0].shape and not node.args[0].is_view:
        cell = spell.first_cell(snapshot.fresh(str(operands[0]), "only"), operands[0])
        return cell, with_operand(statement, 0, cell.name)
    moves = ("stack", "list", "index", "expand", "reshape", "permute", "pad", "reduce", "shrink")
    if op == "matmul":
        return (statement._replace(op="mul"),)
    return (forward(name, operands[0]),) if op in moves and node.kind == "value" else None


def _without_axis(snapshot: Snapshot, statement: Statement, rank: int, axis: int) -> Statement:
    attrs, operands = statement.attrs, statement.operands
    node = snapshot.node(statement.name)
    if node is None or not node.args:
        return statement
    if attrs.shape is not None and len(attrs.shape) == rank:
        attrs = attrs._replace(shape=attrs.shape[:axis] + attrs.shape[axis + 1 :])
    if len(node.args[0].shape) == rank:
        attrs = _attrs_without_axis(attrs, axis)
        if statement.op in ("index", "shrink"):
            operands = operands[: axis + 1] + operands[axis + 2 :]
        if (statement.op == "index" and len(operands) == 1) or attrs.pop == 0:
            return forward(statement.name, operands[0])
    elif statement.op in ("stack", "list") and len(node.shape) == rank and axis == 0:
        return forward(statement.name, operands[0])
    return statement._replace(operands=operands, attrs=attrs)


def _attrs_without_axis(attrs: Attrs, axis: int) -> Attrs:
    if attrs.order is not None:
        return attrs._replace(order=tuple(item - (item > axis) for item in attrs.order if item != axis))
    if attrs.pads is not None:
        return attrs._replace(pads=attrs.pads[: 2 * axis] + attrs.pads[2 * axis + 2 :])
    if attrs.op is not None and axis < (attrs.pop or 1):
        return attrs._replace(pop=(attrs.pop or 1) - 1)
    return attrs


def simplify_attributes(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    """Lower one number of one statement, for where the shapes around it have room or follow by themselves."""
    attrs = statement.attrs
    if attrs.pop is not None:
        yield change(statement, pop=None)
    for key, least in (("shape", 1), ("pads", 0)):
        items = getattr(attrs, key) or ()
        for axis, item in enumerate(items):
            for lower in dict.fromkeys((least, least + 1)):
                if lower < item:
                    yield change(statement, **{key: (*items[:axis], lower, *items[axis + 1 :])})
    if attrs.size is not None and attrs.url is None:
        for size in dict.fromkeys((1, 2, attrs.size // 2, attrs.size - 1)):
            if 0 < size < attrs.size:
                yield change(statement, size=size, data=attrs.data and attrs.data[:size])
