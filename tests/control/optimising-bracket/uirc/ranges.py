"""Value ranges for the optimiser: sound, and tighter than the language's intervals."""

import math
from functools import cache

from .intervals import FULL, full, hull
from .ir import BOOL, F32, I32, MAX, MIN


def fits(lo, hi):
    return lo >= MIN and hi <= MAX


def _span(values):
    values = list(values)
    return min(values), max(values)


def unwrapped(op, x, y):
    """The range of an i32 sum or product before it wraps."""
    (a, b), (c, d) = bounds(x), bounds(y)
    return (a + c, b + d) if op == "add" else _span((a * c, a * d, b * c, b * d))


def _div(x, y):
    (a, b), (c, d) = x, y
    if c > 0 or d < 0:
        return _span((a // c, a // d, b // c, b // d))
    return (-1, -1) if c == d else FULL


def _mod(x, y):
    (a, b), (c, d) = x, y
    if c == d != 0 and a // c == b // c:
        return a % c, b % c
    if c > 0:
        return 0, min(d - 1, b) if a >= 0 else d - 1
    if d < 0:
        return c + 1, 0
    return hull((x, (min(c + 1, 0), max(d - 1, 0))))


def _shl(x, y):
    c, d = y
    if c < 0 or d > 31:
        return FULL
    return _span(end << count for end in x for count in y)


def _xor(x, y):
    (a, b), (c, d) = x, y
    if a < 0 or c < 0:
        return FULL
    return 0, (1 << max(b, d).bit_length()) - 1


def _integer(node):
    op, src = node.op, node.src
    match op:
        case "add" | "mul":
            return unwrapped(op, *src)
        case "max" | "min":
            pick = max if op == "max" else min
            return tuple(map(pick, bounds(src[0]), bounds(src[1])))
        case "div" | "mod" | "shl" | "xor":
            return {"div": _div, "mod": _mod, "shl": _shl, "xor": _xor}[op](*map(bounds, src))
        case "cast" if src[0].dtype != F32:
            return bounds(src[0])
        case "reduce" if node.arg[0] == "max":
            return bounds(src[0])
        case "reduce" if node.arg[0] == "add":
            count = math.prod(src[0].shape[: node.arg[1]])
            lo, hi = bounds(src[0])
            return lo * count, hi * count
    return FULL


def _boolean(node):
    if node.op not in ("cmplt", "cast") or node.src[0].dtype == F32:
        return 0, 1
    a, b = bounds(node.src[0])
    if node.op == "cast":
        return (0, 1) if a <= 0 <= b else (1, 1)
    c, d = bounds(node.src[1])
    return (1, 1) if b < c else (0, 0) if a >= d else (0, 1)


@cache
def bounds(node):
    """A range that holds every element of an i32 or bool value."""
    src = node.src
    match node.op:
        case "const":
            return int(node.arg), int(node.arg)
        case "var":
            return 0, node.arg[1]
        case "param":
            return node.arg[1] or full(node.dtype)
        case "where":
            return hull(map(bounds, src[1:]))
        case "stack":
            return hull(map(bounds, src))
        case "pad":
            return hull((bounds(src[0]), (0, 0)))
        case "index" | "expand" | "reshape" | "permute" | "shrink" | "stage" | "call":
            return bounds(src[0])
        case "read" if node.arg.kind == "table":
            return _span(map(int, node.arg.data))
    if node.dtype == BOOL:
        return _boolean(node)
    found = _integer(node)
    return found if fits(*found) else FULL


def nonnegative(node):
    return bounds(node)[0] >= 0


def exact_in_f32(node):
    """Whether converting `node` to f32 never rounds."""
    if node.dtype != I32:
        return node.dtype == BOOL
    lo, hi = bounds(node)
    return lo >= -(2**24) and hi <= 2**24
