"""The intervals that the language fixes for bounds checks. The optimiser's sharper ones are in ranges.py."""

from . import ir
from .scalar import MAX, MIN, truncated

FULL = (MIN, MAX)


def hull(spans):
    lows, highs = zip(*spans, strict=False)
    return min(lows), max(highs)


def corners(function, a, b):
    results = [function(x, y) for x in a for y in b]
    return min(results), max(results)


def fits(span):
    return span[0] >= MIN and span[1] <= MAX


def provably_within(offset, room):
    lo, hi = interval(offset)
    return lo >= 0 and hi <= room


@ir.per_node
def interval(node):
    span = _unbounded(node)
    return span if fits(span) else FULL


def _unbounded(node):
    op, args = node.op, node.args
    if op == "const":
        return node.attr, node.attr
    if op == "where":
        return hull(map(interval, args[1:]))
    if op == "cast" and args[0].dtype == "bool":
        return 0, 1
    if op == "range":
        return 0, max(interval(args[0])[1] - 1, 0)
    if op == "index" and args[0].op == "stack":
        return hull(map(interval, args[0].args))
    if op not in ("add", "mul", "max", "div", "mod"):
        return FULL
    a, b = map(interval, args)
    if op == "add":
        return a[0] + b[0], a[1] + b[1]
    if op == "mul":
        return corners(int.__mul__, a, b)
    if op == "max":
        return max(a[0], b[0]), max(a[1], b[1])
    if op == "div" and (b[0] > 0 or b[1] < 0):
        return corners(truncated, a, b)
    if op == "mod" and args[1].op == "const" and b[0] > 0:
        return (0, min(b[0] - 1, a[1])) if a[0] >= 0 else (1 - b[0], b[0] - 1)
    return FULL
