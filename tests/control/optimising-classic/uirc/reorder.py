"""Interchange and tiling of rectangular loop pairs."""

from . import ir
from .depend import Region, conflicts, earlier, later
from .linear import linear
from .loops import Loop, Store, loop, substitute, transform_loops

TILE = 8


def interchange_loops(block):
    return transform_loops(block, _interchange)


def tile_loops(block):
    return transform_loops(block, _tile)


def _permutable_inner(outer):
    """The inner loop, if the two form a perfect nest whose iterations may run in either order."""
    inner = outer.body[0] if len(outer.body) == 1 else None
    if not isinstance(inner, Loop) or not outer.trips or not inner.trips:
        return None
    if not all(isinstance(s, Store) for s in inner.body):
        return None
    region = Region([outer])
    distances = {outer.var: later(outer.var), inner.var: earlier(inner.var)}
    if any(region.may_meet(a, b, distances) for a, b in conflicts(region, region)):
        return None
    return inner


def _jumps(block, var):
    """How many accesses leave their neighbourhood when `var` steps. A write counts double."""
    region = Region(block)
    accesses = [*region.reads, *region.writes, *region.writes]
    return sum(abs(linear(a.args[0]).terms.get(var, 0)) > 1 for a in accesses)


def _interchange(outer):
    inner = _permutable_inner(outer)
    if inner and _jumps(inner.body, outer.var) < _jumps(inner.body, inner.var):
        return [inner._replace(body=[outer._replace(body=inner.body)])]
    return None


def _strips(trips, make_body):
    """A loop over tiles. `make_body` gets a tile's first position and its length."""

    def strip(number):
        first = ir.mul(number, TILE)
        return make_body(first, ir.minimum(ir.add(ir.mul(first, -1), trips), TILE))

    return [loop(-(-trips // TILE), strip)]


def _tile(outer):
    inner = _permutable_inner(outer)
    if not inner or min(outer.trips, inner.trips) <= TILE or not _jumps(inner.body, inner.var):
        return None

    def tile(top, height, left, width):
        def cell(i, j):
            return substitute(inner.body, {outer.var: ir.add(top, i), inner.var: ir.add(left, j)})

        return [loop(height, lambda i: [loop(width, lambda j: cell(i, j))])]

    def band(top, height):
        return _strips(inner.trips, lambda left, width: tile(top, height, left, width))

    return _strips(outer.trips, band)
