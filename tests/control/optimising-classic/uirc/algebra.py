"""Rewrite rules for elementwise ops. Operands are already simplified, with constants on the right."""

import math

from . import ir
from .ir import add, apply, constant, less, like, mul, where
from .linear import collect_terms, split_multiples
from .ranges import always_finite, exact_as_float, never_negative_zero, never_wraps, value_range
from .scalar import MAX, MIN, f32, is_negative_zero, wrap


def with_constant(node, op):
    """(x, c) if `node` is `op x c` for a constant c, otherwise (None, None)."""
    if node.op == op and (c := constant(node.args[1])) is not None:
        return node.args[0], c
    return None, None


def converted(node, dtype):
    """The operand of `node` if it is a cast from `dtype`."""
    return node.args[0] if node.op == "cast" and node.args[0].dtype == dtype else None


def int_add(node, a, b):
    c = constant(b)
    x, inner = with_constant(a, "add")
    if c is not None:
        return a if c == 0 else x and add(x, wrap(inner + c))
    if x:
        return add(add(x, b), inner)
    y, inner = with_constant(b, "add")
    return add(add(a, y), inner) if y else collect_terms(a, b)


def int_mul(node, a, b):
    c = constant(b)
    if c is None:
        return None
    if c == 1:
        return a
    x, inner = with_constant(a, "mul")
    if x:
        return mul(x, wrap(inner * c))
    x, inner = with_constant(a, "add")
    return x and add(mul(x, c), wrap(inner * c))


def int_shl(node, a, b):
    c = constant(b)
    return mul(a, wrap(1 << c)) if c is not None and 0 <= c <= 31 else None


def int_div(node, a, b):
    if a is b:
        return like(node, 1)
    c = constant(b)
    if c in (1, -1):
        return mul(a, c)
    if c is None or c <= 0:
        return None
    x, inner = with_constant(a, "div")
    if x and inner > 0 and inner * c <= MAX:
        return apply("div", x, inner * c)
    x, inner = with_constant(a, "mul")
    if x and inner > 0 and c % inner == 0 and never_wraps(a):
        return apply("div", x, c // inner)
    parts = split_multiples(a, c)
    return parts and add(parts[0], apply("div", parts[1], c))


def int_mod(node, a, b):
    if a is b:
        return like(node, 0)
    c = constant(b)
    if not c or c == MIN:
        return None
    if c < 0:
        return apply("mod", a, -c)
    lo, hi = value_range(a)
    if -c < lo and hi < c:
        return a
    if lo >= 0 and lo // c == hi // c:
        return add(a, -(lo // c) * c)
    x, inner = with_constant(a, "mod")
    if x and inner and inner % c == 0:
        return apply("mod", x, c)
    parts = split_multiples(a, c)
    return parts and apply("mod", parts[1], c)


def any_max(node, a, b):
    if a is b or (a.op == "max" and b in a.args):
        return a
    if b.op == "max" and a in b.args:
        return b
    x, _ = with_constant(a, "max")
    if x and constant(b) is not None:
        return apply("max", x, apply("max", a.args[1], b))
    if node.dtype == "f32":
        return a if constant(b) == -math.inf else None
    (a_lo, a_hi), (b_lo, b_hi) = value_range(a), value_range(b)
    return a if a_lo >= b_hi else b if b_lo >= a_hi else None


def float_add(node, a, b):
    c = constant(b)
    if c == 0 and (is_negative_zero(c) or never_negative_zero(a)):
        return a
    if a is b:
        return mul(a, 2.0)
    for x, other in ((a, b), (b, a)):
        if with_constant(other, "mul") == (x, -1) and always_finite(x):
            return like(node, 0.0)
    return None


def _scales_up(c):
    """Whether multiplying by c is exact short of overflow."""
    return abs(math.frexp(c)[0]) == 0.5 and abs(c) >= 1


def float_mul(node, a, b):
    c = constant(b)
    if c == 1:
        return a
    x, inner = with_constant(a, "mul")
    if x and c is not None:
        if inner == -1 or c == -1:
            return mul(x, inner * c)
        if _scales_up(inner) and _scales_up(c) and math.isfinite(f32(inner * c)):
            return mul(x, inner * c)
    y, other = with_constant(b, "mul")
    return mul(x, y) if inner == other == -1 else None


def compare(node, a, b):
    if a is b:
        return like(node, False)
    return _compare_floats(node, a, b) if a.dtype == "f32" else _compare_ints(node, a, b)


def _compare_floats(node, a, b):
    if constant(b) == -math.inf or constant(a) == math.inf:
        return like(node, False)
    x, y = converted(a, "i32"), converted(b, "i32")
    if x and y and exact_as_float(x) and exact_as_float(y):
        return less(x, y)
    (x, c), (y, d) = with_constant(a, "mul"), with_constant(b, "mul")
    return less(y, x) if c == d == -1 else None


def _compare_ints(node, a, b):
    (a_lo, a_hi), (b_lo, b_hi) = value_range(a), value_range(b)
    if a_hi < b_lo or a_lo >= b_hi:
        return like(node, a_hi < b_lo)
    limit = constant(b)
    if limit is None:
        return None
    x, c = with_constant(a, "add")
    if x and never_wraps(a):
        return less(x, limit - c)
    x, c = with_constant(a, "mul")
    if x and c > 0 and never_wraps(a):
        return less(x, -(-limit // c))
    x, c = with_constant(a, "div")
    if x and c > 0 and 0 < limit * c <= MAX:
        return less(x, limit * c)
    return None


def any_xor(node, a, b):
    if a is b:
        return like(node, 0)
    c = constant(b)
    if c == 0:
        return a
    for outer, other in ((a, b), (b, a)):
        if outer.op == "xor" and other in outer.args:
            return outer.args[1 - outer.args.index(other)]
    if c is None:
        return None
    x, inner = with_constant(a, "xor")
    if x:
        return apply("xor", x, inner ^ c)
    x, limit = with_constant(a, "cmplt")
    if x and x.dtype == "i32" and limit > MIN:
        return less(limit - 1, x)
    return None


def select(node, condition, a, b):
    if (c := constant(condition)) is not None:
        return a if c else b
    if a is b:
        return a
    inverted, _ = with_constant(condition, "xor")
    if inverted:
        return where(inverted, b, a)
    if a.op == "where" and a.args[0] is condition:
        return where(condition, a.args[1], b)
    if b.op == "where" and b.args[0] is condition:
        return where(condition, a, b.args[2])
    if a is like(node, 1) and b is like(node, 0):
        return ir.cast(condition, node.dtype)
    if node.dtype == "bool" and constant(a) is False and constant(b) is True:
        return ir.invert(condition)
    if node.dtype == "i32" and condition.op == "cmplt" and condition.args == (b, a):
        return apply("max", a, b)
    return None


def convert(node, a):
    if a.dtype == node.dtype:
        return a
    if x := converted(a, "bool"):
        return ir.cast(x, node.dtype)
    x = converted(a, "i32")
    if x and a.dtype == "f32" and (node.dtype == "bool" or exact_as_float(x)):
        return ir.cast(x, node.dtype)
    if a.dtype == "i32" and node.dtype == "bool":
        lo, hi = value_range(a)
        if lo > 0 or hi < 0:
            return like(node, True)
    return None


def reinterpret(node, a):
    if a.dtype == node.dtype:
        return a
    # The other round trip is no identity: it replaces the bits of every NaN.
    return a.args[0] if a.op == "bitcast" and node.dtype == "f32" else None


def reciprocal(node, a):
    x, c = with_constant(a, "mul")
    return mul(apply("recip", x), c) if c == -1 else None


RULES = {
    ("add", "i32"): int_add,
    ("mul", "i32"): int_mul,
    ("add", "f32"): float_add,
    ("mul", "f32"): float_mul,
    "shl": int_shl,
    "div": int_div,
    "mod": int_mod,
    "max": any_max,
    "cmplt": compare,
    "xor": any_xor,
    "where": select,
    "cast": convert,
    "bitcast": reinterpret,
    "recip": reciprocal,
    "detach": lambda node, a: a,
}
