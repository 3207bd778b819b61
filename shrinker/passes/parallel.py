"""Axes, block sizes and tiles. The rules tie them together, so most change in several places at once."""

from collections.abc import Iterator

from oracle.accesses import accesses, term_range
from oracle.checks.nesting import block_size
from oracle.graph import Node, Type
from oracle.literals import i32
from oracle.ops import PHASE_AXES, TILE, WARP
from oracle.program import Operand, Statement
from shrinker.edit import Edit, change, forward, with_operand
from shrinker.passes.memory import contents_of
from shrinker.snapshot import Snapshot

_SCALAR = Type("value", "i32")


def _ranges_on(snapshot: Snapshot, *axes: str) -> list[Statement]:
    """With no axes, all ranges that have one."""
    ranges = (s for s in snapshot.program if s.op == "range" and s.attrs.axis and len(s.operands) == 1)
    return [s for s in ranges if not axes or s.attrs.axis in axes]


def make_loops_plain(snapshot: Snapshot) -> Iterator[Edit]:
    """All of them, then the kernels with their phases, then one at a time."""
    every = _ranges_on(snapshot)
    alone = ([each] for each in every if each.attrs.axis not in ("global", *PHASE_AXES))
    for group in filter(None, (every, _ranges_on(snapshot, "global", *PHASE_AXES), *alone)):
        yield {name: new for each in group for name, new in change(each, axis=None).items()}


def shrink_blocks(snapshot: Snapshot) -> Iterator[Edit]:
    """Give all phases of one size fewer threads."""
    phases = [(s, node) for s in _ranges_on(snapshot, *PHASE_AXES) if (node := snapshot.node(s.name))]
    for size in dict.fromkeys(block_size(node) for _, node in phases):
        for fewer in dict.fromkeys((1, 2, 3, WARP, WARP + 1, size // 2)):
            alike = [s for s, node in phases if block_size(node) == size]
            bounds = [fewer // WARP if s.attrs.axis == "warp" else fewer for s in alike]
            if 0 < fewer < size and all(bounds):
                yield {s.name: (with_operand(s, 0, i32(n)),) for s, n in zip(alike, bounds, strict=True)}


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


def rewire_store(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    """Share a store's ranges out anew between its offset and its value, so that they need fewer sums."""
    node = snapshot.node(statement.name)
    if node is None or node.op != "store" or not node.args[0].is_view or not snapshot.graph.has_axes:
        return
    view, value = snapshot.statements[node.args[0].name], node.args[1]
    counters = sorted(node.open, key=lambda each: -each.id)
    version, total = node.version.name, snapshot.fresh(statement.name, "sum")
    for offset in counters:
        rest: list[Operand] = [each.name for each in counters if each is not offset]
        moved = {view.name: (view._replace(operands=(version, offset.name)),)}
        yield moved
        if value.type == _SCALAR and len(rest) == 1:
            yield moved | {statement.name: (with_operand(statement, 1, *rest),)}
        elif value.type == _SCALAR and len(rest) == 2:
            added = Statement(total, "add", tuple(rest))
            yield moved | {statement.name: (added, with_operand(statement, 1, total))}


def simplify_mma(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    node = snapshot.node(statement.name)
    if node is None or node.op != "mma":
        return
    yield change(statement, lda=TILE, ldb=TILE, ldc=TILE)
    yield from (change(statement, **{key: TILE}) for key in ("lda", "ldb", "ldc"))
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
