"""Loop fusion, interchange and tiling. Each reorders iterations, so each asks the dependence test first."""

from .algebra import build
from .depend import EARLIER, LATER, depends
from .ir import const, counter, inputs
from .linear import linear
from .loops import Loop, accesses, changing, replace, rewrite_loops, written

TILE = 8


def _fused(first, second):
    if first.bound is not second.bound or inputs(second.bound) & written(first.body):
        return None
    body = replace(second.body, {second.var: first.var})
    # Fusion runs an iteration of the second loop before all later iterations of the first.
    if depends(accesses(first.body), accesses(body), {first.var: LATER}, changing([first, second])):
        return None
    return first.with_body(first.body + body)


def fuse(block):
    merged = []
    for statement in block:
        adjacent = merged and isinstance(merged[-1], Loop) and isinstance(statement, Loop)
        if adjacent and (loop := _fused(merged[-1], statement)):
            merged[-1] = loop
        else:
            merged.append(statement)
    return [s.with_body(fuse(s.body)) if isinstance(s, Loop) else s for s in merged]


def _permutable_inner(outer):
    """The inner loop of a perfect nest whose two loops may run in either order, else None."""
    if len(outer.body) != 1 or not isinstance(outer.body[0], Loop):
        return None
    inner, varying = outer.body[0], changing([outer])
    if varying & (inputs(outer.bound) | inputs(inner.bound)):
        return None
    touched = accesses(inner.body)
    return None if depends(touched, touched, {outer.var: EARLIER, inner.var: LATER}, varying) else inner


def _strided(loop, var):
    """How many accesses jump through memory as `var` steps."""
    return sum(abs(linear(access.index).terms.get(var, 0)) > 1 for access in accesses(loop.body))


def _interchange(outer):
    inner = _permutable_inner(outer)
    if inner is None or _strided(inner, inner.var) <= _strided(inner, outer.var):
        return None
    return [inner.with_body([outer.with_body(inner.body)])]


def interchange(block):
    return rewrite_loops(block, _interchange)


def _strip_mine(loop):
    """An empty loop over tiles, an empty loop within a tile, and the old counter in terms of theirs."""
    count = -(-loop.trips // TILE)
    which, step = counter(count), counter(TILE)
    start = build("mul", which, TILE)
    length = build("min", build("add", build("mul", start, -1), loop.trips), TILE)
    return Loop(which, const(count), []), Loop(step, length, []), build("add", start, step)


def _tile(outer):
    inner = _permutable_inner(outer) if (outer.trips or 0) > TILE else None
    if inner is None or (inner.trips or 0) <= TILE or not _strided(inner, inner.var):
        return None
    row_tiles, rows, i = _strip_mine(outer)
    column_tiles, columns, j = _strip_mine(inner)
    body = replace(inner.body, {outer.var: i, inner.var: j})
    for loop in (columns, rows, column_tiles, row_tiles):
        body = [loop.with_body(body)]
    return body


def tile(block):
    return rewrite_loops(block, _tile)
