"""Recognising matrix products under any chain of movement ops, and a blocked kernel for them."""

from . import ir
from .ir import add, i32, mul
from .loops import assign, loop, read, store
from .scalar import neutral
from .view import View

ROW_BLOCK = 2


def strided(node):
    """(base, view) such that `node` is that view of the row-major elements of `base`."""
    if node.op in ("reshape", "permute", "expand", "shrink"):
        base, view = strided(node.args[0])
        if node.op == "reshape":
            view = view.reshape(node.shape)
        elif node.op == "permute":
            view = view.permute(node.attr)
        elif node.op == "expand":
            view = view.expand(node.shape)
        else:
            starts = [ir.constant(o) for o in node.args[1:]]
            view = None if None in starts else view.shrink(starts, node.shape)
        if view:
            return base, view
    return node, View.dense(node.shape)


def match(node):
    """The two factors, as views of shape [K M N], if the `reduce` node is a matrix product."""
    product = node.args[0]
    if node.attr != ("add", 1) or product.op != "mul" or len(product.shape) != 3 or 1 in product.shape:
        return None
    factors = [strided(a) for a in product.args]
    for left, right in (factors, factors[::-1]):
        if left[1].strides[2] == 0 and right[1].strides[1] == 0:
            return left, right
    return None


def emit(result, left, right):
    """Accumulate whole rows at a time. Each cell still receives its products in order of k."""
    (a, a_view), (b, b_view) = left, right
    depth, rows, columns = a_view.shape

    def update(i, k, j):
        cell = read(result, add(mul(i, columns), j))
        x = read(a, add(add(mul(k, a_view.strides[0]), mul(i, a_view.strides[1])), a_view.offset))
        y = read(b, add(add(mul(k, b_view.strides[0]), mul(j, b_view.strides[2])), b_view.offset))
        return assign(cell, add(cell, mul(x, y)))

    def panel(first, height):
        def along_row(k):
            return [loop(columns, lambda j: [update(add(first, r), k, j) for r in range(height)])]

        return [loop(depth, along_row)]

    start = ir.const(neutral("add", result.dtype), result.dtype)
    blocks, spare = divmod(rows, ROW_BLOCK)
    statements = [
        loop(result.size, lambda cell: [store(result, cell, start)]),
        loop(blocks, lambda block: panel(mul(block, ROW_BLOCK), ROW_BLOCK)),
    ]
    return statements + (panel(i32(blocks * ROW_BLOCK), spare) if spare else [])
