"""The interval analysis behind the bounds proofs. One interval covers all elements of a value."""

from .ir import MAX, MIN

FULL = (MIN, MAX)


def full(dtype):
    return (0, 1) if dtype == "bool" else FULL


def fit(dtype, lo, hi):
    """Turn exact bounds into an interval of the dtype."""
    if dtype == "bool":
        if lo == hi == 0:
            return (0, 0)
        return (0, 1) if lo <= 0 <= hi else (1, 1)
    if lo < MIN or hi > MAX:
        return FULL
    return (lo, hi)


def span(values):
    return (min(values), max(values))


def div_interval(a, b, divisor):
    if divisor == 0:
        return (-1, -1)
    return fit("i32", *span([a // divisor, b // divisor]))


def mod_interval(a, b, divisor):
    if divisor == 0:
        return (a, b)
    if a // divisor == b // divisor:
        return (a % divisor, b % divisor)
    if divisor > 0:
        return (0, divisor - 1)
    return (divisor + 1, 0)


def shl_interval(a, b, c, d):
    # 32 consecutive amounts already give every shift.
    shifts = {t & 31 for t in range(c, min(d, c + 31) + 1)}
    return fit("i32", *span([end << k for end in (a, b) for k in shifts]))


def binary_interval(node):
    (a, b), (c, d) = node.src[0].interval, node.src[1].interval
    op = node.op
    if op == "add":
        return fit(node.dtype, a + c, b + d)
    if op == "mul":
        return fit(node.dtype, *span([a * c, a * d, b * c, b * d]))
    if op == "max":
        return (max(a, c), max(b, d))
    if op == "shl":
        return shl_interval(a, b, c, d)
    if op == "cmplt":
        if b < c:
            return (1, 1)
        return (0, 0) if a >= d else (0, 1)
    if op == "xor" and a == b and c == d:
        return (a ^ c, a ^ c)
    if op == "div" and c == d:
        return div_interval(a, b, c)
    if op == "mod" and c == d:
        return mod_interval(a, b, c)
    return full(node.dtype)


def interval_of(node):
    """The interval of a typed value whose operands have theirs."""
    op, src = node.op, node.src
    if node.dtype == "f32":
        return FULL
    if op == "const":
        return (int(node.value), int(node.value))
    if op == "param" and len(src) == 2:
        return tuple(int(limit.value) for limit in src[1].src)
    if op in ("call", "index"):
        return src[0].interval
    if op == "stack":
        return span([end for item in src for end in item.interval])
    if op == "cast" and src[0].dtype != "f32":
        return fit(node.dtype, *src[0].interval)
    if op == "where":
        if src[0].interval == (1, 1):
            return src[1].interval
        if src[0].interval == (0, 0):
            return src[2].interval
        return span(src[1].interval + src[2].interval)
    if op == "range":
        return (0, max(src[0].interval[1] - 1, 0))
    if op in ("add", "mul", "max", "shl", "cmplt", "xor", "div", "mod"):
        return binary_interval(node)
    return full(node.dtype)
