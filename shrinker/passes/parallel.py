"""Axes, block sizes and tiles. The rules tie them together, so most change in several places at once."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from oracle.accesses import accesses, term_range
from oracle.checks.nesting import block_size
from oracle.graph import Node, Type
from oracle.interpreter.arrays import NUMPY_DTYPES, to_literals
from oracle.literals import i32
from oracle.ops import PHASE_AXES, TILE, WARP
from oracle.program import Attrs, Operand, Statement
from shrinker import spell
from shrinker.edit import Edit, change, forward, with_operand
from shrinker.passes.memory import contents_of
from shrinker.snapshot import Snapshot

_SCALAR = Type("value", "i32")
_KERNEL_AXES = ("global", *PHASE_AXES)
# How deep each parallel axis lies in a nest.
_DEPTHS: dict[str | None, int] = {"device": 0, "thread": 0, "global": 1, "local": 2, "warp": 2}


def _ranges_on(snapshot: Snapshot, *axes: str) -> list[Statement]:
    """With no axes, all ranges that have one."""
    ranges = (s for s in snapshot.program if s.op == "range" and s.attrs.axis and len(s.operands) == 1)
    return [s for s in ranges if not axes or s.attrs.axis in axes]


def make_loops_plain(snapshot: Snapshot) -> Iterator[Edit]:
    """All of them, then the kernels with their phases, then one at a time."""
    every = _ranges_on(snapshot)
    alone = ([each] for each in every if each.attrs.axis not in _KERNEL_AXES)
    for group in filter(None, (every, _ranges_on(snapshot, *_KERNEL_AXES), *alone)):
        yield {name: new for each in group for name, new in change(each, axis=None).items()}


def shrink_blocks(snapshot: Snapshot) -> Iterator[Edit]:
    """Give each kernel one block, and all phases of one size fewer threads."""
    yield {s.name: (with_operand(s, 0, i32(1)),) for s in _ranges_on(snapshot, "global")}
    phases = [(s, node) for s in _ranges_on(snapshot, *PHASE_AXES) if (node := snapshot.node(s.name))]
    for size in dict.fromkeys(block_size(node) for _, node in phases):
        for fewer in dict.fromkeys((1, 2, 3, WARP, WARP + 1, size // 2)):
            alike = [s for s, node in phases if block_size(node) == size]
            bounds = [fewer // WARP if s.attrs.axis == "warp" else fewer for s in alike]
            if 0 < fewer < size and all(bounds):
                edit: Edit = {
                    s.name: (with_operand(s, 0, i32(n)),) for s, n in zip(alike, bounds, strict=True)
                }
                yield edit
                if fewer == 1 and (moved := _telling_cells_first(snapshot)):
                    yield {**edit, **moved}


def _telling_cells_first(snapshot: Snapshot) -> Edit:
    """Start each buffer's data at its last cell that is not 0, so that the first thread meets that one."""
    edit: dict[str, tuple[Statement, ...]] = {}
    for statement in (each for each in snapshot.program if each.op == "buffer"):
        data = contents_of(snapshot, statement) or ()
        if start := max((at for at, item in enumerate(data) if item.bits), default=0):
            edit |= change(statement, data=data[start:] + data[:start], url=None, sha256=None)
    return edit


def _counters_by_nearness(snapshot: Snapshot, node: Node) -> list[str]:
    """Its own ranges, and then those that its users have."""
    users = filter(None, (snapshot.node(user.name) for user in snapshot.users[node.name]))
    others = [each for user in users for each in sorted(user.open, key=lambda counter: -counter.id)]
    return [each.name for each in dict.fromkeys([*sorted(node.open, key=lambda each: -each.id), *others])]


def use_axis(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    """Put a range for an integer. A kernel cannot lose its loops, and each needs a use of its range."""
    node = snapshot.node(statement.name)
    if node and node.type == _SCALAR and statement.op != "range" and snapshot.graph.has_axes:
        yield from (
            {node.name: (forward(node.name, each),)} for each in _counters_by_nearness(snapshot, node)
        )


class _Steps(list[Statement]):
    """New statements that serve the statement `name`."""

    def __init__(self, snapshot: Snapshot, name: str) -> None:
        self._snapshot, self._name = snapshot, name

    def add(self, op: str, *operands: Operand, attrs: Attrs = Attrs()) -> str:  # noqa: B008
        self.append(Statement(self._snapshot.fresh(self._name, f"step{len(self)}"), op, operands, attrs))
        return self[-1].name

    def add_offset(self, counters: Sequence[Node], size: int, *, is_tile: bool) -> tuple[str, int]:
        """Row-major, for `size` cells in each iteration. With it comes the length of the whole."""
        offset, extent = "", TILE * TILE if is_tile else size
        for counter in reversed(counters):
            # The digit rule does not mind the coefficient of a range that is always 0.
            is_bare = extent == 1 or (counter.interval.hi == 0 and counter.attrs.axis in _KERNEL_AXES)
            term = counter.name if is_bare and not is_tile else self.add("mul", counter.name, i32(extent))
            offset = self.add("add", term, offset) if offset else term
            extent *= int(counter.interval.hi) + 1
        return offset, extent


def compute_from_axis(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    """Put a range plus a literal for a loaded scalar. A bare literal would move its users to the host."""
    node = snapshot.node(statement.name)
    if node is None or statement.op != "load" or node.shape or not snapshot.graph.has_axes:
        return
    seen = snapshot.values(statement.name)
    values = dict.fromkeys(to_literals(each)[0] for each in (*seen[-1:], *seen[:1]))
    for counter, value in itertools.product(_counters_by_nearness(snapshot, node)[:2], values):
        steps = _Steps(snapshot, statement.name)
        if node.dtype == "bool":
            steps.add("cmplt", counter, i32(value.bits))
        elif node.dtype == "i8":
            steps.add("cast", steps.add("add", counter, i32(value.bits)), attrs=Attrs(dtype="i8"))
        else:
            zero = (
                counter if node.dtype == "i32" else steps.add("cast", counter, attrs=Attrs(dtype=node.dtype))
            )
            steps.add("add", zero, value)
        yield {statement.name: (*steps[:-1], steps[-1]._replace(name=statement.name))}


def _layouts(counters: Iterable[Node]) -> list[tuple[Node, ...]]:
    """The ranges that an offset has to tell apart, and then all of them. The outermost comes first."""
    nest = sorted(counters, key=lambda each: (_DEPTHS.get(each.attrs.axis, len(_DEPTHS)), each.id))
    parallel = tuple(each for each in nest if each.attrs.axis in _DEPTHS)
    return [*dict.fromkeys(filter(None, (parallel, tuple(nest))))]


def plain_layout(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    """Give a view the row-major offset of its ranges, and its storage the room for that."""
    view = snapshot.node(statement.name)
    if view is None or not view.is_view or not snapshot.graph.has_axes:
        return
    is_tile = any(user.op == "mma" for user in snapshot.users[statement.name])
    for counters in _layouts(view.open):
        steps = _Steps(snapshot, statement.name)
        offset, extent = steps.add_offset(counters, view.size, is_tile=is_tile)
        edit = {statement.name: (*steps, statement._replace(operands=(view.version.name, offset)))}
        roomier = change(
            snapshot.statements[view.storage.name], size=extent, data=None, url=None, sha256=None
        )
        yield edit if extent <= view.storage.size else {**edit, **roomier}


def observe_in_loops(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    """Make one scalar or one mma of a parallel nest the only output, which spares the phases after it."""
    node, root = snapshot.node(statement.name), snapshot.statements[snapshot.roots[-1]]
    if node is None or snapshot.standing.is_broken or not snapshot.graph.has_axes or root.op != "after":
        return
    is_tile = node.op == "mma"
    if not is_tile and (node.kind != "value" or node.shape or node.op == "range"):
        return
    home = snapshot.homes.get(node, ())
    phases = [each for each in snapshot.homes if each.attrs.axis == "local"]
    if home and home[-1].attrs.axis == "global":
        home += tuple(phases[-1:])
    for counters in _layouts(home)[-1:]:
        steps, dtype = _Steps(snapshot, root.name), "i32" if is_tile else node.dtype
        offset, size = steps.add_offset(counters, 1, is_tile=is_tile)
        # A cell that is left alone must show, so the buffer does not start as zeros.
        out = spell.as_buffer(
            snapshot, snapshot.fresh(root.name, "out"), np.ones(size, NUMPY_DTYPES[dtype]), root.name
        )
        view = steps.add("shrink", out.name, offset, attrs=Attrs(shape=()))
        if is_tile:
            effect = steps.add("mma", view, *statement.operands[1:], attrs=statement.attrs._replace(ldc=TILE))
        else:
            effect = steps.add("store", view, node.name)
        for counter in reversed(home):
            effect = steps.add("end", effect, counter.name)
        old = {each.name: () for each in snapshot.program if each.name in snapshot.roots}
        yield {**old, root.name: (out, *steps, Statement(root.name, "after", (out.name, effect)))}


def merge_ranges(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    """Drop a loop, and use a kernel's range for its own. A literal would move its users out to the host."""
    counter = snapshot.node(statement.name)
    if counter is None or statement.op != "range" or counter.attrs.axis in _KERNEL_AXES:
        return
    ends = [each for each in snapshot.users[counter.name] if each.op == "end"]
    dissolved = {end.name: (with_operand(end, len(end.operands) - 1, i32(0)),) for end in ends}
    for other in _ranges_on(snapshot, "global", "local"):
        # In a phase, the same cell for all threads keeps a load from moving out.
        zero = Statement(statement.name, "mod", (other.name, i32(1)))
        stand_in = forward(statement.name, other.name) if other.attrs.axis == "global" else zero
        if snapshot.positions[other.name] < snapshot.positions[statement.name]:
            yield {**dissolved, statement.name: (stand_in,)}
        else:
            yield {**dissolved, statement.name: (other, stand_in), other.name: ()}


def mma_to_store(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    """Where any write will do, each thread stores its block's index in its own cell."""
    node = snapshot.node(statement.name)
    by_axis = {each.attrs.axis: each for each in node.open} if node and node.op == "mma" else {}
    if node and by_axis.keys() >= {"global", "warp"} and node.storage.op == "alloc":
        warp, steps = snapshot.statements[by_axis["warp"].name], _Steps(snapshot, statement.name)
        threads = with_operand(warp, 0, i32(block_size(by_axis["warp"])))
        view = steps.add("shrink", node.version.name, warp.name, attrs=Attrs(shape=()))
        store = Statement(statement.name, "store", (view, by_axis["global"].name))
        yield {**change(threads, axis="local"), statement.name: (*steps, store)}


def simplify_mma(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    node = snapshot.node(statement.name)
    if node is None or node.op != "mma":
        return
    yield change(statement, lda=TILE, ldb=TILE, ldc=TILE)
    yield from (change(statement, **{key: TILE}) for key in ("lda", "ldb", "ldc"))
    # The two inputs often share a view, which goes only if both leave it.
    bare = (statement.operands[0], *(operand.version.name for operand in node.args[1:]))
    yield {statement.name: (statement._replace(operands=bare),)}
    for position, operand in enumerate(node.args):
        yield {statement.name: (with_operand(statement, position, operand.version.name),)}
        if position:
            yield {statement.name: (with_operand(statement, position, statement.operands[3 - position]),)}


def cut_tails(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    """End a storage at the last cell that an access can reach, which for a tile lies beyond its view."""
    storage = snapshot.node(statement.name)
    if storage is None or statement.op not in ("buffer", "alloc") or not snapshot.graph.has_axes:
        return
    own = [each for node in snapshot.graph.nodes for each in accesses(node) if each.storage is storage]
    size = max((term_range(each.terms)[1] + each.size for each in own), default=1)
    if 0 < size < storage.size:
        data = contents_of(snapshot, statement)
        yield change(statement, size=size, data=data and data[:size], url=None, sha256=None)
