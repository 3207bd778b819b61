"""Shorter axes and fewer of them. Shapes must agree, so each edit goes through the whole program."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

from oracle.graph import Node, users_of
from oracle.literals import Literal, i32
from oracle.program import Attrs, Statement
from shrinker import spell
from shrinker.edit import Edit, apply, change, forward, with_operand
from shrinker.passes.memory import LONGEST_INLINE, contents_of
from shrinker.search import BULKY
from shrinker.snapshot import Snapshot

Item = TypeVar("Item")
Axis = tuple[Node, int]
Positions = frozenset[int]
# The positions that stay, in rising order: for one axis of a node, or for every axis of some length.
Cut = Mapping[Axis | int, Sequence[int]]

# Up to this length every single element is tried. Longer axes are halved first.
SHORT = 4
MOST_LENGTHS = 8
# Each misfit costs a check of the whole program.
MOST_MISFITS = 4


def shorten_axes(snapshot: Snapshot) -> Iterator[Edit]:
    """Cut all axes of one length alike, and then one axis at a time where the graph can be followed."""
    nodes = snapshot.graph.nodes
    is_large = len(snapshot.program) > BULKY or any(node.size > LONGEST_INLINE for node in nodes)
    can_follow = not (is_large or snapshot.standing.is_broken)
    lengths = {length for node in nodes for length in node.shape if length > 1}
    for old in sorted(lengths, reverse=True)[:MOST_LENGTHS]:
        for window in _windows(old):
            if not can_follow or window in (range(1), range(2)):
                yield _cut_all(snapshot, {old: window})
    tried: set[tuple[Axis, Positions]] = set()
    # The highest ranks go first, since a flat list hides which of its elements belong together.
    for node in sorted(nodes, key=lambda node: -len(node.shape)) if can_follow else ():
        for axis, length in enumerate(node.shape):
            for window in _windows(length):
                start = (node, axis), frozenset(range(length)).difference(window)
                if start not in tried and (gone := _spread(snapshot, *start)):
                    tried.update(gone.items())
                    yield _cut_all(snapshot, {at: _others(at, lost) for at, lost in gone.items()})


def _others(axis: Axis, positions: Iterable[int]) -> list[int]:
    return sorted(set(range(axis[0].shape[axis[1]])).difference(positions))


def _windows(length: int) -> list[range]:
    half = (length + 1) // 2
    singles = [(1, start) for start in range(length if length <= SHORT else 1)]
    most = [(length * 3 // 4, 0), (length - 1, 0), (length - 1, 1)]
    windows = [*singles, (2, 0), (half, 0), (half, length - half), *most]
    return [range(start, start + new) for new, start in dict.fromkeys(windows) if 0 < new < length]


def _spread(snapshot: Snapshot, start: Axis, positions: Positions) -> dict[Axis, Positions]:
    """The positions that each axis loses along with these. Empty if some value cannot lose them."""
    users, names = users_of(snapshot.graph.nodes), snapshot.graph.names
    # A gradient has the shape of its variable, though no edge of the graph need join the two.
    gradients = [s for s in snapshot.program if s.op == "gradient" and s.name in names]
    twins = [{names[s.name], snapshot.node(s.operands[-1])} for s in gradients]
    gone: dict[Axis, Positions] = {}
    pending = [(*start, positions)]
    # Nearest first: a buffer that is both read and written is reached by two ways, which may disagree.
    for node, axis, positions in pending:
        if not positions or (node, axis) in gone:
            continue
        if len(positions) == node.shape[axis]:
            return {}
        gone[node, axis] = positions
        pending += [(twin, axis, positions) for pair in twins if node in pair for twin in pair if twin]
        for user in (node, *users.get(node, ())):
            for other in dict.fromkeys((user, *user.args)):
                if other is not node and other.shape:
                    pending += [(other, *found) for found in _follow(user, node, other, axis, positions)]
    return gone


def _follow(
    user: Node, node: Node, other: Node, axis: int, gone: Positions
) -> Iterator[tuple[int, Positions]]:
    """Where positions of `node` are in `other`. Each of the two is `user` or one of its operands."""
    at = axis + len(other.shape) - len(node.shape)
    if user.op == "reshape":
        lost = np.isin(np.indices(node.shape)[axis], list(gone)).reshape(other.shape)
        for at, places in enumerate(np.nonzero(lost)):
            if len(set(places)) * other.size == len(places) * other.shape[at]:
                yield at, frozenset(places.tolist())
    elif order := user.attrs.order:
        yield order[axis] if node is user else order.index(axis), gone
    elif (shift := _shift(user, axis)) is not None:
        moved = frozenset(position + (-shift if node is user else shift) for position in gone)
        yield axis, moved.intersection(range(other.shape[axis]))
    elif at >= 0 and other.shape[at] == node.shape[axis]:
        yield at, gone


def _shift(node: Node, axis: int) -> int | None:
    """How far a pad, or a shrink at a literal offset, moves its operand's elements."""
    if node.op == "shrink" and (offset := node.args[axis + 1].literal):
        return -offset.bits
    return node.attrs.pads[2 * axis] if node.attrs.pads else None


def _cut_all(snapshot: Snapshot, cut: Cut) -> Edit:
    edited = ((s, _cut(snapshot, s, cut)) for s in snapshot.program)
    return {before.name: (after,) for before, after in edited if after != before}


def _cut(snapshot: Snapshot, statement: Statement, cut: Cut) -> Statement:
    attrs, operands, node = statement.attrs, statement.operands, snapshot.node(statement.name)
    parent = snapshot.node(operands[0]) if operands else None

    def staying(owner: Node | None, axis: int, length: int) -> Sequence[int]:
        """Empty if the axis is not cut."""
        return (owner and cut.get((owner, axis))) or cut.get(length, ())

    def kept(items: Sequence[Item]) -> tuple[Item, ...]:
        return tuple(items[at] for at in staying(node, 0, len(items))) or tuple(items)

    if attrs.shape is not None:
        shape = (len(staying(node, axis, length)) or length for axis, length in enumerate(attrs.shape))
        attrs = attrs._replace(shape=tuple(shape))
    if attrs.size is not None and (stay := staying(node, 0, attrs.size)):
        data = contents_of(snapshot, statement)
        attrs = attrs._replace(size=len(stay), data=data and kept(data), url=None, sha256=None)
    if statement.op in ("stack", "list"):
        operands = kept(operands)
    elif statement.op == "range" and operands and isinstance(trips := operands[0], Literal):
        operands = (i32(len(stay)),) if (stay := cut.get(trips.bits, ())) else operands
    elif statement.op in ("index", "shrink") and parent is not None:
        offsets = list(operands[1:])
        for axis, (offset, length) in enumerate(zip(offsets, parent.shape, strict=False)):
            stay = staying(parent, axis, length)
            if stay and isinstance(offset, Literal) and offset.dtype == "i32":
                width = attrs.shape[axis] if attrs.shape and axis < len(attrs.shape) else 1
                overshoot = max(offset.bits - length + 1, 0)
                place = min(bisect_left(stay, offset.bits), len(stay) - width)
                offsets[axis] = i32(max(place, 0) + overshoot)
        operands = (operands[0], *offsets)
    elif attrs.pads and node is not None and parent is not None:
        pads: list[int] = []
        for axis, (before, length) in enumerate(zip(attrs.pads[::2], parent.shape, strict=True)):
            stay = staying(node, axis, node.shape[axis]) or range(node.shape[axis])
            pads += bisect_left(stay, before), len(stay) - bisect_left(stay, before + length)
        attrs = attrs._replace(pads=tuple(pads))
    return statement._replace(operands=operands, attrs=attrs)


def drop_axes(snapshot: Snapshot) -> Iterator[Edit]:
    """Make single elements scalars, or take one axis of length 1 out of every value of some rank."""
    yield {s.name: new for s in snapshot.program if (new := _as_scalar(snapshot, s)) is not None}
    for rank in sorted(
        {len(node.shape) for node in snapshot.graph.nodes if len(node.shape) > 1}, reverse=True
    ):
        for axis in range(rank):
            edit = {s.name: (_without_axis(snapshot, s, rank, axis),) for s in snapshot.program}
            yield _without_misfits(snapshot, edit)


def _without_misfits(snapshot: Snapshot, edit: Edit) -> Edit:
    """The edit, with a bypass of each reduce or index that it leaves with no axis to work on."""
    for _ in range(MOST_MISFITS):
        edited = Snapshot(apply(snapshot, edit), snapshot.standing)
        misfit = next((s for s in edited.program if edited.node(s.name) is None), None)
        if misfit is None or misfit.op not in ("reduce", "index") or snapshot.node(misfit.name) is None:
            break
        edit = {**edit, misfit.name: (forward(misfit.name, misfit.operands[0]),)}
    return edit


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
        if attrs.data and len(attrs.data) > attrs.size + 1:
            yield change(statement, data=attrs.data[: attrs.size + 1])
        for size in dict.fromkeys((1, 2, attrs.size // 2, attrs.size - 1)):
            if 0 < size < attrs.size:
                yield change(statement, size=size, data=attrs.data and attrs.data[:size])
