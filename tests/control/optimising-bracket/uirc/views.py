"""Simplifying constructors for movement ops and reductions: chains of views merge or cancel."""

import math

from .algebra import build
from .ir import I32, ZERO, const, make


def reshape(x, shape):
    shape = tuple(shape)
    if x.op == "reshape":
        x = x.src[0]
    if x.shape == shape:
        return x
    if x.is_const:
        return const(x.arg, x.dtype, shape)
    if x.op == "expand" and x.src[0].size == 1 and shape:
        return expand(reshape(x.src[0], ()), shape)
    return make("reshape", x.dtype, shape, (x,))


def permute(x, order):
    if x.op == "permute":
        return permute(x.src[0], [x.arg[axis] for axis in order])
    shape = [x.shape[axis] for axis in order]
    moved = [axis for axis in order if x.shape[axis] != 1]
    if x.is_const or moved == sorted(moved):
        return reshape(x, shape)
    if x.op == "pad":
        return pad(permute(x.src[0], order), [x.arg[axis] for axis in order])
    return make("permute", x.dtype, shape, (x,), tuple(order))


def expand(x, shape):
    if x.op == "expand":
        x = x.src[0]
    if x.is_const:
        return const(x.arg, x.dtype, shape)
    if x.size == math.prod(shape):
        return reshape(x, shape)
    return make("expand", x.dtype, shape, (x,))


def pad(x, pairs):
    if x.op == "pad":
        return pad(x.src[0], [(a + c, b + d) for (a, b), (c, d) in zip(x.arg, pairs, strict=False)])
    shape = tuple(n + before + after for n, (before, after) in zip(x.shape, pairs, strict=False))
    if shape == x.shape:
        return x
    if x is const(0, x.dtype, x.shape):
        return const(0, x.dtype, shape)
    return make("pad", x.dtype, shape, (x,), tuple(pairs))


def _shrink_padded(x, starts, shape):
    """A window of a padded value, as padding around a window of the value itself."""
    inner = x.src[0]
    offsets, lengths, pairs = [], [], []
    for start, length, extent, (before, _) in zip(starts, shape, inner.shape, x.arg, strict=False):
        lo, hi = max(start, before), min(start + length, before + extent)
        if lo >= hi:
            return const(ZERO[x.dtype], x.dtype, shape)
        offsets.append(const(lo - before))
        lengths.append(hi - lo)
        pairs.append((lo - start, start + length - hi))
    return pad(shrink(inner, offsets, lengths), pairs)


def shrink(x, offsets, shape):
    shape = tuple(shape)
    if shape == x.shape:
        return x
    if x.is_const:
        return const(x.arg, x.dtype, shape)
    if x.op == "shrink":
        return shrink(x.src[0], [build("add", a, b) for a, b in zip(x.src[1:], offsets, strict=False)], shape)
    if all(offset.is_const for offset in offsets):
        starts = [offset.arg for offset in offsets]
        if x.op == "pad":
            return _shrink_padded(x, starts, shape)
        if x.op == "stack" and shape[1:] == x.shape[1:]:
            return stack(x.src[starts[0] : starts[0] + shape[0]])
    return make("shrink", x.dtype, shape, (x, *offsets))


def _unstacked(items):
    """x if `items` are all of x's slices in order, else None."""
    if items[0].op != "index":
        return None
    x = items[0].src[0]
    if x.shape[0] != len(items):
        return None
    in_order = all(item.op == "index" and item.src == (x, const(j)) for j, item in enumerate(items))
    return x if in_order else None


def stack(items):
    first = items[0]
    shape = (len(items), *first.shape)
    if first.is_const and all(item is first for item in items):
        return const(first.arg, first.dtype, shape)
    return _unstacked(items) or make("stack", first.dtype, shape, items)


def index(x, indices):
    if not indices:
        return x
    count = len(indices)
    shape = x.shape[count:]
    if x.is_const:
        return const(x.arg, x.dtype, shape)
    inner = x.src[0] if x.src else None
    if x.op == "index":
        return index(inner, [*x.src[1:], *indices])
    if x.op == "stack" and indices[0].is_const:
        return index(x.src[indices[0].arg], indices[1:])
    if x.op == "expand":
        picked = index(inner, [j if n > 1 else const(0) for j, n in zip(indices, inner.shape, strict=False)])
        return expand(picked, shape) if shape else picked
    if x.op == "permute" and not shape:
        return index(inner, [indices[x.arg.index(axis)] for axis in range(count)])
    if x.op == "shrink" and shape == inner.shape[count:]:
        return index(inner, [build("add", j, offset) for j, offset in zip(indices, x.src[1:], strict=False)])
    return make("index", x.dtype, shape, (x, *indices))


def _reduce_broadcast(x, op, pop):
    """A reduction over axes that only repeat one slice."""
    inner, shape = x.src[0], x.shape[pop:]
    if math.prod(inner.shape[:pop]) != 1:
        return None
    single = reshape(inner, inner.shape[pop:])
    single = expand(single, shape) if shape else single
    if op == "max":
        return single
    if op == "add" and x.dtype == I32:
        return build("mul", single, math.prod(x.shape[:pop]))
    return None


def reduce(x, op, pop):
    shape = x.shape[pop:]
    if math.prod(x.shape[:pop]) == 1:
        return reshape(x, shape)
    if x.op == "expand" and (folded := _reduce_broadcast(x, op, pop)):
        return folded
    # f32 sums and products round at each step, so their order is fixed.
    reorderable = x.dtype == I32 or op == "max"
    if reorderable and x.op == "reduce" and x.arg[0] == op:
        return reduce(x.src[0], op, x.arg[1] + pop)
    if reorderable and x.op == "permute" and x.arg[pop:] == tuple(range(pop, len(x.shape))):
        return reduce(x.src[0], op, pop)
    if x.op == "pad" and x.dtype == I32 and op == "add":
        return pad(reduce(x.src[0], op, pop), x.arg[pop:])
    return make("reduce", x.dtype, shape, (x,), (op, pop))
