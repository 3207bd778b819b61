"""Fewer stores, views and buffers, and shorter buffers."""

from collections.abc import Iterator

from oracle.graph import Node
from oracle.interpreter.arrays import to_literals
from oracle.literals import Literal, i32, literal
from oracle.ops import WRITING_OPS
from oracle.program import Operand, Statement
from shrinker import spell
from shrinker.edit import Edit, change, forward, with_operand
from shrinker.search import BULKY, Search
from shrinker.snapshot import Snapshot

# The most elements that a data file may bring into the text.
LONGEST_INLINE = 4096


def splice_stores(search: Search) -> None:
    """Take stores out of their chains by halves, while there are many."""
    parts = 2
    while parts <= 4:
        snapshot = search.snapshot
        stores = [statement.name for statement in snapshot.program if statement.op in WRITING_OPS]
        length = len(stores) // parts
        if length < 2:
            return
        groups = [stores[start : start + length] for start in range(0, len(stores), length)]
        if not search.attempt(dict.fromkeys(group, ()) for group in groups):
            parts *= 2


def splice_store(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    node = snapshot.node(statement.name)
    if statement.op not in WRITING_OPS:
        return
    if node is not None and node.version.op == "after" and node.version.open:
        # The loop must go on listing the store before this one.
        earlier = node.version.args[1].name
        ends = [user for user in snapshot.users[statement.name] if user.op == "end"]
        relisted = {
            end.name: (with_operand(end, end.operands.index(statement.name), earlier),) for end in ends
        }
        yield {statement.name: (), **relisted}
    else:
        yield {statement.name: ()}
    # A loop goes with the last store that is observed, unless its after turns to another of its stores.
    for end in snapshot.users[statement.name]:
        if node is not None and end.op == "end" and (loop := snapshot.node(end.name)) is not None:
            afters = [s for s in snapshot.users[end.name] if s.operands == (node.version.name, end.name)]
            for other in loop.stores if afters else ():
                if other.storage is not node.storage:
                    turned = with_operand(afters[0], 0, other.version.name)
                    yield {statement.name: (), turned.name: (turned,)}


def simplify_view(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    node = snapshot.node(statement.name)
    if node is None or statement.op != "shrink" or not node.is_view:
        return
    parent, offset = node.args
    if parent.is_view:
        outer = parent.args[1].literal
        if outer and offset.literal:
            start: Operand = i32(outer.bits + offset.literal.bits)
        else:
            start = statement.operands[1] if offset.literal is None else outer or parent.args[1].name
        yield {statement.name: (statement._replace(operands=(parent.args[0].name, start)),)}
    if parent.op == "after":
        yield {statement.name: (with_operand(statement, 0, parent.args[0].name),)}


def simplify_storage(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    node = snapshot.node(statement.name)
    if node is None or statement.op not in ("buffer", "alloc"):
        return
    yield from _compacted(snapshot, statement, node)
    if statement.op == "alloc":
        yield change(statement._replace(op="buffer"), slot=snapshot.free_slot)
    elif statement.attrs.url is not None:
        if node.size <= LONGEST_INLINE:
            yield change(statement, url=None, sha256=None, data=contents_of(snapshot, statement))
        yield change(statement, url=None, sha256=None)


def contents_of(snapshot: Snapshot, statement: Statement) -> tuple[Literal, ...] | None:
    """A buffer's data, whether inline or from its file."""
    if statement.attrs.url is not None and snapshot.values(statement.name):
        return to_literals(snapshot.values(statement.name)[0])
    return statement.attrs.data


def _direct_views(snapshot: Snapshot, storage: Node) -> list[tuple[Statement, Node]]:
    nodes = ((s, snapshot.node(s.name)) for s in snapshot.program if s.op == "shrink")
    views = ((s, node) for s, node in nodes if node is not None and node.is_view)
    return [(s, node) for s, node in views if node.storage is storage and not node.args[0].is_view]


def _compacted(snapshot: Snapshot, statement: Statement, storage: Node) -> Iterator[Edit]:
    """Keep only the cells that views can reach."""
    views = _direct_views(snapshot, storage)
    if storage.size > LONGEST_INLINE**2:
        return
    reached: set[int] = set()
    for _, view in views:
        low, high = view.args[1].interval
        start = 0 if view.args[1].literal is None else max(low, 0)
        reached.update(range(start, min(high + view.size, storage.size)))
    cells = sorted(reached) or [0]
    data = contents_of(snapshot, statement)
    if len(cells) == storage.size or (data is not None and len(data) != storage.size):
        return
    kept = None if data is None else tuple(data[cell] for cell in cells)
    edit = dict(change(statement, size=len(cells), data=kept, url=None, sha256=None))
    places = {cell: place for place, cell in enumerate(cells)}
    for written, view in views:
        offset = view.args[1].literal
        if offset is not None:
            place = places.get(offset.bits, min(offset.bits, len(cells)))
            edit[written.name] = (with_operand(written, 1, i32(place)),)
    yield edit


def merge_buffers(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    """Append a buffer to an earlier one, if literal offsets are the only way into it."""
    node = snapshot.node(statement.name)
    if node is None or statement.op != "buffer" or len(snapshot.program) > BULKY:
        return
    views = _direct_views(snapshot, node)
    if not views or any(view.args[1].literal is None for _, view in views):
        return
    for other in snapshot.program[: snapshot.positions[statement.name]]:
        if other.op == "buffer" and other.attrs.dtype == node.dtype and other.attrs.size:
            data = _all_data(snapshot, other) + _all_data(snapshot, statement)
            edit: dict[str, spell.Statements] = {
                **change(other, size=len(data), data=data, url=None, sha256=None),
                statement.name: (forward(statement.name, other.name),),
            }
            for written, view in views:
                offset = i32(view.args[1].interval[0] + other.attrs.size)
                edit[written.name] = (with_operand(written, 1, offset),)
            yield edit
            return


def _all_data(snapshot: Snapshot, statement: Statement) -> tuple[Literal, ...]:
    zero = literal(statement.attrs.dtype or "i32", 0)
    return contents_of(snapshot, statement) or (zero,) * min(statement.attrs.size or 0, LONGEST_INLINE)
