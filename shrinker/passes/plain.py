"""Where any dtype or any op will do, settle on i32 and add, so that one bug has one reproducer."""

import math
from collections.abc import Iterator

from oracle.graph import Type
from oracle.literals import Literal, i32
from oracle.program import Operand, Statement
from shrinker.edit import Edit, forward
from shrinker.size import OTHER_ARITHMETIC
from shrinker.snapshot import Snapshot

# A sum of counters first differs from its last term on the third trip.
TELLING_TRIPS = 3
SMALL = 1000


def use_integers(snapshot: Snapshot) -> Iterator[Edit]:
    for dtype in ("f32", "bool", "i8"):
        edited = ((s, _retyped(snapshot, s, dtype)) for s in snapshot.program)
        edit = {before.name: (after,) for before, after in edited if after != before}
        if edit:
            yield edit


def _retyped(snapshot: Snapshot, statement: Statement, dtype: str) -> Statement:
    def retyped(operand: Operand) -> Operand:
        return _as_integer(operand) if isinstance(operand, Literal) and operand.dtype == dtype else operand

    attrs, operands = statement.attrs, tuple(map(retyped, statement.operands))
    if attrs.dtype == dtype:
        data, limits = (items and tuple(map(_as_integer, items)) for items in (attrs.data, attrs.limits))
        attrs = attrs._replace(dtype="i32", data=data, limits=limits)
    node = snapshot.node(statement.name)
    if statement.op == "cast" and node is not None and {node.dtype, node.args[0].dtype} == {"i32", dtype}:
        return forward(statement.name, operands[0])
    return statement._replace(operands=operands, attrs=attrs)


def _as_integer(item: Literal) -> Literal:
    """Unequal values mostly stay unequal, and only zero becomes zero."""
    value = item.value
    if not math.isfinite(value) or abs(value) > SMALL:
        return i32(item.bits % SMALL + 1)
    return i32(int(math.copysign(math.ceil(abs(value)), value)))


def use_add(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    if statement.op in OTHER_ARITHMETIC:
        added = statement._replace(op="add")
    elif statement.attrs.op not in (None, "add"):
        added = statement._replace(attrs=statement.attrs._replace(op="add"))
    else:
        return
    yield {statement.name: (added,)}
    if longer := _longer_loops(snapshot):
        yield {statement.name: (added,), **longer}


def use_cast(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    """For a `const` with a dtype, which a compiler mostly converts with the same code."""
    if statement.op == "const" and statement.attrs.dtype:
        yield {statement.name: (statement._replace(op="cast"),)}


def use_counter(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    """Put a loop's counter for a value that only has to change from trip to trip."""
    node = snapshot.node(statement.name)
    if node is not None and statement.op != "range" and node.type == Type("value", "i32"):
        for counter in sorted(node.open, key=lambda counter: counter.id):
            yield {statement.name: (forward(statement.name, counter.name),), **_longer_loops(snapshot)}


def _longer_loops(snapshot: Snapshot) -> Edit:
    short = [s for s in snapshot.program if s.op == "range" and s.operands == (i32(TELLING_TRIPS - 1),)]
    return {s.name: (s._replace(operands=(i32(TELLING_TRIPS),)),) for s in short}
