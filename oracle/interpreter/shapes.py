"""Ops that move or combine elements. Each takes its node and its operands' arrays."""

from collections.abc import Callable

import numpy as np

from oracle.graph import Node
from oracle.interpreter.arrays import Array, to_array
from oracle.interpreter.scalars import PRIMITIVES
from oracle.program import Shape


def window(source: Array, starts: tuple[Array, ...], lengths: Shape) -> Array:
    """`lengths` elements from `starts` on the leading axes. A start out of range is moved inside."""
    if len(starts) == 1 == len(starts[0]):
        first = min(max(starts[0].item(), 0), source.shape[1] - lengths[0])
        return source[:, first : first + lengths[0]]
    extents = source.shape[1 : 1 + len(starts)]
    if all(len(start) == 1 for start in starts):
        axes = zip(starts, lengths, extents, strict=True)
        firsts = [min(max(int(start[0]), 0), extent - length) for start, length, extent in axes]
        cuts = (slice(first, first + length) for first, length in zip(firsts, lengths, strict=True))
        return source[(slice(None), *cuts)]
    grid = np.ix_(np.arange(len(source)), *(np.arange(length) for length in lengths))
    positions = [
        steps + np.minimum(np.maximum(start, 0), extent - length).reshape((-1,) + (1,) * len(lengths))
        for steps, start, length, extent in zip(grid[1:], starts, lengths, extents, strict=True)
    ]
    return np.asarray(source[(grid[0], *positions)])


def _const(node: Node) -> Array:
    assert node.literal is not None
    return to_array(node.dtype, [node.literal])


def _stack(node: Node, *parts: Array) -> Array:
    stacked = np.empty((max(map(len, parts)), *node.shape), parts[0].dtype)
    for at, part in enumerate(parts):
        stacked[:, at] = part
    return stacked


def _index(node: Node, source: Array, *positions: Array) -> Array:
    return window(source, positions, (1,) * len(positions)).reshape(-1, *node.shape)


def _expand(node: Node, source: Array) -> Array:
    ones = (1,) * (len(node.shape) + 1 - source.ndim)
    return np.broadcast_to(source.reshape(source.shape + ones), (len(source), *node.shape))


def _reduce(node: Node, source: Array) -> Array:
    items = source.reshape(len(source), -1, *node.shape)
    combine = PRIMITIVES[node.primitive]
    if isinstance(combine, np.ufunc):
        # Unlike reduce, accumulate is a left fold.
        return np.asarray(combine.accumulate(items, axis=1, dtype=items.dtype)[:, -1])
    # That leaves f32 max, whose order does not matter, so halves can be paired.
    while items.shape[1] > 1:
        half = (items.shape[1] + 1) // 2
        items = combine(items[:, :half], items[:, -half:])
    return items[:, 0]


def _permute(node: Node, source: Array) -> Array:
    assert node.attrs.order is not None
    return source.transpose(0, *(axis + 1 for axis in node.attrs.order))


def _pad(node: Node, source: Array) -> Array:
    assert node.attrs.pads is not None
    padded = np.zeros((len(source), *node.shape), source.dtype)
    axes = zip(node.attrs.pads[::2], source.shape[1:], strict=True)
    padded[(slice(None), *(slice(before, before + size) for before, size in axes))] = source
    return padded


SHAPE_OPERATIONS: dict[str, Callable[..., Array]] = {
    "const": _const,
    "stack": _stack,
    "index": _index,
    "shrink": lambda node, source, *offsets: window(source, offsets, node.shape),
    "expand": _expand,
    "reduce": _reduce,
    "stage": lambda node, source: source,
    "reshape": lambda node, source: source.reshape(len(source), *node.shape),
    "permute": _permute,
    "pad": _pad,
}
