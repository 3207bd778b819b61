"""Ops on whole tensors. One that would change nothing is not written, which keeps rank 1 within week 4."""

from collections.abc import Sequence
from math import prod

from fuzz.families.writer import Index, Value, Writer, value_of
from oracle.program import Shape

VECTOR_FEATURES = ("vector-arithmetic", "expand", "reduce", "stack")
TENSOR_FEATURES = (*VECTOR_FEATURES, "higher-rank", "expand-axes", "pop", "reshape", "permute")


def reshaped(w: Writer, x: Value, shape: Shape) -> Value:
    return x if x.shape == shape else w.emit("reshape", [x], x.dtype, shape)


def flat(w: Writer, x: Value) -> Value:
    return reshaped(w, x, (prod(x.shape),))


def spread(w: Writer, x: Value, compact: Shape, full: Shape) -> Value:
    """`x` read as `compact`, with its axes of size 1 repeated."""
    return w.filled(reshaped(w, x, compact) if x.shape else x, full)


def along(w: Writer, items: Value, axis: int, shape: Shape) -> Value:
    """A vector laid along one axis, and repeated along the others."""
    return spread(w, items, tuple(size if at == axis else 1 for at, size in enumerate(shape)), shape)


def coordinates(w: Writer, axis: int, shape: Shape) -> Value:
    return along(w, w.stack(range(shape[axis])), axis, shape)


def permuted(w: Writer, x: Value, order: Sequence[int]) -> Value:
    if list(order) == sorted(order):
        return x
    return w.emit("permute", [x], x.dtype, tuple(x.shape[axis] for axis in order), order=tuple(order))


def reduced(w: Writer, x: Value, op: str, axes: Sequence[int]) -> Value:
    """Folded over `axes` in row-major order."""
    if not axes:
        return x
    fronted = permuted(w, x, [*axes, *(axis for axis in range(len(x.shape)) if axis not in axes)])
    pop = len(axes) if len(axes) > 1 else None
    return w.emit("reduce", [fronted], x.dtype, fronted.shape[len(axes) :], op=op, pop=pop)


def sliced(w: Writer, x: Value, starts: Sequence[Index], shape: Shape) -> Value:
    if shape == x.shape:
        return x
    return w.emit("shrink", [x, *map(value_of, starts)], x.dtype, shape)


def padded(w: Writer, x: Value, pads: tuple[int, ...]) -> Value:
    shape = tuple(size + pads[2 * axis] + pads[2 * axis + 1] for axis, size in enumerate(x.shape))
    return w.emit("pad", [x], x.dtype, shape, pads=pads)


def staged(w: Writer, x: Value) -> Value:
    return w.emit("stage", [x], x.dtype, x.shape)
