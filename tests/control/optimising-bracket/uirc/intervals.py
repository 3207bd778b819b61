"""The language's own intervals. They decide validity, so they must be neither tighter nor looser."""

from functools import cache

from .ir import BOOL, F32, MAX, MIN

FULL = (MIN, MAX)


def full(dtype):
    return (0, 1) if dtype == BOOL else FULL


def fit(dtype, values):
    lo, hi = min(values), max(values)
    if dtype != BOOL:
        return (lo, hi) if lo >= MIN and hi <= MAX else FULL
    if lo == hi == 0:
        return 0, 0
    return (0, 1) if lo <= 0 <= hi else (1, 1)


def hull(spans):
    spans = list(spans)
    return min(lo for lo, _ in spans), max(hi for _, hi in spans)


def _binary(op, dtype, x, y):
    (a, b), (c, d) = x, y
    if op == "add":
        return fit(dtype, (a + c, b + d))
    if op == "mul":
        return fit(dtype, (a * c, a * d, b * c, b * d))
    if op == "max":
        return max(a, c), max(b, d)
    if op == "cmplt":
        return (1, 1) if b < c else (0, 0) if a >= d else (0, 1)
    if op == "shl":
        counts = {t & 31 for t in range(c, min(d, c + 31) + 1)}
        return fit(dtype, [end << k for k in counts for end in x])
    if c != d:
        return full(dtype)
    if op == "xor":
        return (a ^ c, a ^ c) if a == b else full(dtype)
    if op == "div":
        return fit(dtype, (a // c, b // c)) if c else (-1, -1)
    if c == 0:
        return x
    if a // c == b // c:
        return a % c, b % c
    return (0, c - 1) if c > 0 else (c + 1, 0)


@cache
def interval(node):
    op, src = node.op, node.src
    if node.dtype == F32:
        return FULL
    if op == "const":
        return int(node.arg), int(node.arg)
    if op == "param":
        return node.arg[1] or full(node.dtype)
    if op in ("call", "index"):
        return interval(src[0])
    if op == "stack":
        return hull(map(interval, src))
    if op == "cast" and src[0].dtype != F32:
        return fit(node.dtype, interval(src[0]))
    if op == "where":
        lo, hi = interval(src[0])
        return hull(map(interval, src[1:])) if lo != hi else interval(src[1 if lo else 2])
    if op == "range":
        return 0, max(interval(src[0])[1] - 1, 0)
    if op in ("add", "mul", "max", "cmplt", "shl", "xor", "div", "mod"):
        return _binary(op, node.dtype, interval(src[0]), interval(src[1]))
    return full(node.dtype)
