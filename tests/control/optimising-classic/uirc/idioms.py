"""Loops that are really a memcpy or a memset."""

from typing import NamedTuple

from . import ir
from .depend import Region
from .linear import linear
from .loops import replace
from .simplify import simplify


class BlockOperation(NamedTuple):
    target: ir.Node  # the first element written
    source: ir.Node | None  # the first element read, or None to write zero bytes
    count: int


def _first_of_run(source, place):
    """The first element, if the loop steps `place` through consecutive elements."""
    terms, region = linear(place.args[0]).terms, Region([source])
    if terms.get(source.var) != 1 or place.attr.size < source.trips:
        return None
    if not all(atom is source.var or region.is_fixed(atom) for atom in terms):
        return None
    return simplify(replace(place, {source.var: ir.i32(0)}))


def block_operation(source):
    s = source.only
    if not s or (source.trips or 0) < 2 or not (target := _first_of_run(source, s.target)):
        return None
    if s.value is ir.like(s.value, 0):
        return BlockOperation(target, None, source.trips)
    if s.value.op == "read" and s.value.attr is not s.array and (origin := _first_of_run(source, s.value)):
        return BlockOperation(target, origin, source.trips)
    return None
