"""Where an element of a moved value comes from. Elements are numbered in row-major order."""

from collections.abc import Callable, Sequence

from oracle.graph import Node
from oracle.program import Shape


def coordinates(element: int, shape: Shape) -> list[int]:
    found = []
    for size in reversed(shape):
        element, coordinate = divmod(element, size)
        found.append(coordinate)
    return found[::-1]


def element_at(place: Sequence[int], shape: Shape) -> int:
    element = 0
    for coordinate, size in zip(place, shape, strict=True):
        element = element * size + coordinate
    return element


def _expand(node: Node, element: int) -> int:
    old = node.args[0].shape
    place = coordinates(element, node.shape)
    return element_at([at if size > 1 else 0 for at, size in zip(place, old, strict=False)], old)


def _permute(node: Node, element: int) -> int:
    assert node.attrs.order is not None
    by_old_axis = sorted(zip(node.attrs.order, coordinates(element, node.shape), strict=True))
    return element_at([at for _, at in by_old_axis], node.args[0].shape)


def _pad(node: Node, element: int) -> int | None:
    assert node.attrs.pads is not None
    old = node.args[0].shape
    padded = coordinates(element, node.shape)
    place = [at - before for at, before in zip(padded, node.attrs.pads[::2], strict=True)]
    is_inside = all(0 <= at < size for at, size in zip(place, old, strict=True))
    return element_at(place, old) if is_inside else None


# The operand's element, or None for padding.
SOURCES: dict[str, Callable[[Node, int], int | None]] = {
    "expand": _expand,
    "permute": _permute,
    "pad": _pad,
    "reshape": lambda node, element: element,
    "stage": lambda node, element: element,
}
