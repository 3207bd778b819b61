"""Bugs in the index arithmetic of movement ops."""

from collections.abc import Callable

from fuzz.mutants.site import Original, Site
from oracle.graph import Node
from oracle.render.elements import MOVEMENTS, Elements
from oracle.render.index import Index, Position


def _skip_movement(site: Site, op: str, looks_idle: Callable[[Node, Node], bool]) -> None:
    move = MOVEMENTS[op]

    def move_unless_idle(c: Elements, node: Node, position: Position) -> Position:
        return position if looks_idle(node.args[0], node) else move(c, node, position)

    site.set_row(MOVEMENTS, op, move_unless_idle)


def same_rank_reshape_skipped(site: Site) -> None:
    _skip_movement(site, "reshape", lambda source, result: len(source.shape) == len(result.shape))


def square_permute_skipped(site: Site) -> None:
    _skip_movement(site, "permute", lambda source, result: source.shape == result.shape)


def pad_mask_too_wide(site: Site) -> None:
    site.around(Elements, "is_inside")(lambda original, c, index, size: original(c, index, size + 1))


def pad_read_unclamped(site: Site) -> None:
    @site.around(Elements, "clamp")
    def clamp(original: Original, c: Elements, index: Index, size: int) -> object:
        return index if index.terms and size > 1 else original(c, index, size)
