"""Bugs in the index arithmetic of movement ops."""

from collections.abc import Callable

from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Original, Site
from oracle.graph import Node
from oracle.render.elements import MOVEMENTS, Elements
from oracle.render.index import Index, Position


def _skip_movement(site: Site, op: str, looks_idle: Callable[[Node, Node], bool]) -> None:
    move = MOVEMENTS[op]

    def move_unless_idle(c: Elements, node: Node, position: Position) -> Position:
        return position if looks_idle(node.args[0], node) else move(c, node, position)

    site.set_row(MOVEMENTS, op, move_unless_idle)


@mutant("classic", 5, "rangeify")
def same_rank_reshape_skipped(site: Site) -> None:
    """a reshape that keeps the rank leaves the indices alone"""
    _skip_movement(site, "reshape", lambda source, result: len(source.shape) == len(result.shape))


@mutant("classic", 5, "rangeify", coincidence=True)
def square_permute_skipped(site: Site) -> None:
    """a permute that keeps the shape leaves the indices alone"""
    _skip_movement(site, "permute", lambda source, result: source.shape == result.shape)


@mutant("bracket", 5, "rangeify")
def pad_mask_too_wide(site: Site) -> None:
    """a pad's mask lets in one element beyond the end"""
    site.around(Elements, "is_inside")(lambda original, c, index, size: original(c, index, size + 1))


@mutant("classic", 5, "rangeify", hidden=True)
def pad_read_unclamped(site: Site) -> None:
    """a masked element is read from outside its array"""

    @site.around(Elements, "clamp")
    def clamp(original: Original, c: Elements, index: Index, size: int) -> object:
        return index if index.terms and size > 1 else original(c, index, size)
