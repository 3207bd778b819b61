"""Recognises matrix products and gives them a cache-friendly loop nest."""

from .algebra import build
from .ir import const, counter
from .loops import Loop, Store, read
from .scalar import IDENTITY

DEPTH_BLOCK = 8


def match_matmul(node):
    """The [K M 1] and [K 1 N] factors if `node` sums their broadcast product over K, else None."""
    product = node.src[0]
    if node.arg != ("add", 1) or product.op != "mul" or len(product.shape) != 3:
        return None
    if any(factor.op != "expand" for factor in product.src):
        return None
    k, m, n = product.shape
    a, b = (factor.src[0] for factor in product.src)
    for left, right in ((a, b), (b, a)):
        if left.shape == (k, m, 1) and right.shape == (k, 1, n):
            return left, right
    return None


def blocked_matmul(result, left, right, element):
    """Walks K in blocks, and rows of `right` contiguously. Each sum still takes its terms in rising k."""
    (depth, rows, _), columns = left.shape, right.shape[2]
    blocks = -(-depth // DEPTH_BLOCK)
    cell, i, j = counter(result.size), counter(rows), counter(columns)
    block, step = counter(blocks), counter(min(depth, DEPTH_BLOCK))
    start = build("mul", block, DEPTH_BLOCK)
    length = build("min", build("add", build("mul", start, -1), depth), DEPTH_BLOCK)
    k = build("add", start, step)
    term = build("mul", element(left, (k, i, const(0))), element(right, (k, const(0), j)))
    position = build("add", build("mul", i, columns), j)
    update = Store(result, position, build("add", read(result, position), term))
    row = Loop(step, length, [Loop(j, const(columns), [update])])
    clear = Store(result, cell, const(IDENTITY["add", result.dtype], result.dtype))
    product = Loop(block, const(blocks), [Loop(i, const(rows), [row])])
    return [Loop(cell, const(result.size), [clear]), product]
