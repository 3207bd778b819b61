"""Rewrite rules that merge and cancel movement ops, stacks and reductions."""

import functools
import math

from . import ir
from .ir import add, constant
from .scalar import wrap


def _broadcast(x):
    """The scalar that fills all of x, if x is an expanded scalar."""
    return x.args[0] if x.op == "expand" and not x.args[0].shape else None


def _fill(value, shape):
    return ir.expand(value, shape) if shape else value


def fold_reshape(node, x):
    if x.shape == node.shape:
        return x
    if value := _broadcast(x):
        return _fill(value, node.shape)
    if not x.shape:
        return ir.expand(x, node.shape)
    return ir.reshape(x.args[0], node.shape) if x.op == "reshape" else None


def fold_permute(node, x):
    order = node.attr
    moved = [k for k in order if x.shape[k] > 1]
    if moved == sorted(moved) or _broadcast(x):
        return ir.reshape(x, node.shape)
    if x.op == "permute":
        return ir.permute(x.args[0], [x.attr[k] for k in order])
    return None


def fold_expand(node, x):
    if x.shape == node.shape:
        return x
    return ir.expand(x.args[0], node.shape) if x.op == "expand" else None


def fold_pad(node, x):
    if x.shape == node.shape:
        return x
    if x is ir.like(x, 0):
        return ir.like(node, 0)
    if x.op == "pad":
        return ir.pad(x.args[0], [(a + c, b + d) for (a, b), (c, d) in zip(x.attr, node.attr, strict=False)])
    return None


def fold_shrink(node, x, *offsets):
    if x.shape == node.shape:
        return x
    if value := _broadcast(x):
        return _fill(value, node.shape)
    if x.op == "shrink":
        return ir.shrink(x.args[0], map(add, x.args[1:], offsets), node.shape)
    starts = [constant(o) for o in offsets]
    if None in starts:
        return None
    if x.op == "pad":
        return _shrink_padding(node, x, starts)
    if x.op == "stack" and x.shape[1:] == node.shape[1:]:
        return ir.stack(x.args[starts[0] : starts[0] + node.shape[0]])
    return None


def _shrink_padding(node, padded, starts):
    """Cut the window out of the unpadded tensor first, then add what padding is still visible."""
    inner = padded.args[0]
    offsets, sizes, pads = [], [], []
    for start, size, (before, _), d in zip(starts, node.shape, padded.attr, inner.shape, strict=False):
        lo, hi = max(start, before), min(start + size, before + d)
        if lo >= hi:
            return ir.like(node, 0)
        offsets.append(ir.i32(lo - before))
        sizes.append(hi - lo)
        pads.append((lo - start, start + size - hi))
    return ir.pad(ir.shrink(inner, offsets, sizes), pads)


def _index(x, coordinates):
    return ir.index(x, coordinates) if coordinates else x


def fold_index(node, x, *coordinates):
    m, first = len(coordinates), constant(coordinates[0])
    if value := _broadcast(x):
        return _fill(value, node.shape)
    if x.op == "index":
        return ir.index(x.args[0], x.args[1:] + coordinates)
    if x.op == "stack" and first is not None and 0 <= first < len(x.args):
        return _index(x.args[first], coordinates[1:])
    if x.op == "shrink" and x.args[0].shape[m:] == node.shape:
        return ir.index(x.args[0], list(map(add, x.args[1:], coordinates)))
    if x.op == "permute" and not node.shape:
        return ir.index(x.args[0], [coordinates[x.attr.index(k)] for k in range(m)])
    if x.op == "expand":
        inner = x.args[0]
        kept = [j if d > 1 else ir.i32(0) for j, d in zip(coordinates, inner.shape, strict=False)]
        return _fill(ir.index(inner, kept), node.shape)
    return None


def fold_stack(node, *items):
    first = items[0]
    if not first.shape and all(item is first for item in items):
        return ir.expand(first, node.shape)
    if first.op == "index" and first.args[0].shape == node.shape:
        source = first.args[0]
        if all(item is ir.index(source, [ir.i32(k)]) for k, item in enumerate(items)):
            return source
    return None


def reassociates(op, dtype):
    """Whether a reduction gives the same bits in any order."""
    return dtype == "i32" or op == "max"


def fold_reduce(node, x):
    op, pop = node.attr
    count = math.prod(x.shape[:pop])
    if count == 1:
        return ir.reshape(x, node.shape)
    if x.op == "stack" and len(x.shape) == 1 and (count <= 3 or None not in map(constant, x.args)):
        return functools.reduce(functools.partial(ir.apply, op), x.args)
    if not reassociates(op, node.dtype):
        return None
    if x.op == "reduce" and x.attr[0] == op:
        return ir.reduce(x.args[0], op, x.attr[1] + pop)
    if x.op == "permute" and list(x.attr[pop:]) == list(range(pop, len(x.shape))):
        return ir.reduce(x.args[0], op, pop)
    if x.op == "pad" and op == "add" and x.args[0].shape[pop:] == node.shape:
        return ir.reduce(x.args[0], op, pop)
    if (value := _broadcast(x)) and op != "mul":
        return _fill(value if op == "max" else ir.mul(value, wrap(count)), node.shape)
    if x.op == "mul" and op == "add" and (value := _broadcast(x.args[1])):
        return ir.mul(ir.reduce(x.args[0], op, pop), _fill(value, node.shape))
    return None


MOVEMENT_RULES = {
    "reshape": fold_reshape,
    "permute": fold_permute,
    "expand": fold_expand,
    "pad": fold_pad,
    "shrink": fold_shrink,
    "index": fold_index,
    "stack": fold_stack,
    "reduce": fold_reduce,
}
