"""Constant folding and algebraic simplification of elementwise ops, at any shape.

`build` is a simplifying constructor. Each rule sees operands that are already simplified, with a
constant on the right of a commutative op, and returns a better node or None.
"""

import math

from . import scalar
from .ir import BOOL, F32, I32, MAX, MIN, const, const_like, make
from .linear import linear
from .ranges import bounds, exact_in_f32, fits, unwrapped

COMMUTATIVE = frozenset({"add", "mul", "max", "min", "xor"})


def build(op, *src, dtype=None):
    """The simplest known form of an elementwise op. A Python int stands for an i32 constant."""
    shape = src[0].shape
    src = [const(x, I32, shape) if isinstance(x, int) else x for x in src]
    dtype = BOOL if op == "cmplt" else dtype or src[-1].dtype
    if all(x.is_const for x in src):
        return const(scalar.function(op, src[0].dtype, dtype)(*(x.arg for x in src)), dtype, shape)
    if op in COMMUTATIVE:
        src.sort(key=lambda x: (x.is_const, x.uid))
        identity = scalar.IDENTITY.get((op, dtype))
        if identity is not None and src[1] is const(identity, dtype, shape):
            return src[0]
    node = make(op, dtype, shape, src)
    if dtype != F32:
        lo, hi = bounds(node)
        if lo == hi:
            return const_like(lo, node)
    rule = RULES.get((op, dtype)) or RULES.get(op)
    return (rule and rule(node, *src)) or node


def _by_const(node, op):
    """(x, c) if `node` is `op x c` for a constant c, else (None, None)."""
    if node.op == op and node.src[1].is_const:
        return node.src[0], node.src[1].arg
    return None, None


def _merge_constants(node, a, b):
    """(x op c1) op c2 as x op (c1 op c2), for an associative op."""
    if b.is_const and a.op == node.op and a.src[1].is_const:
        return build(node.op, a.src[0], build(node.op, a.src[1], b))
    return None


def _recombine(form):
    """Replaces k * c * (x div c) + k * (x mod c) by k * x."""
    for atom, k in form.terms.items():
        x, c = _by_const(atom, "mod")
        if x is None:
            continue
        quotient = make("div", I32, atom.shape, atom.src)
        if form.terms.get(quotient) == scalar.wrap(k * c):
            return form.without(atom, quotient) + linear(x) * k
    return None


def _add_i32(node, a, b):
    left, right = linear(a), linear(b)
    form = left + right
    if joined := _recombine(form):
        return joined.node(node.shape)
    if len(form.terms) < len(left.terms) + len(right.terms) or (left.constant and right.constant):
        return form.node(node.shape)
    return None


def _mul_i32(node, a, b):
    if b.is_const and a.op in ("mul", "shl") and a.src[1].is_const:
        return build("mul", a.src[0], scalar.function(a.op, I32, I32)(b.arg, a.src[1].arg))
    return None


def _div(node, a, b):
    if a is b:
        lo, hi = bounds(a)
        return None if lo <= 0 <= hi else const_like(1, node)
    if not b.is_const:
        return None
    c = b.arg
    if c in (1, -1):
        return build("mul", a, b)
    if c < 0:
        return None
    x, inner = _by_const(a, "div")
    if x is not None and inner > 0 and inner * c <= MAX:
        return build("div", x, inner * c)
    form = linear(a)
    whole, rest = form.split(c)
    if whole.terms and form.exact and rest.exact:
        return build("add", whole.node(a.shape), build("div", rest.node(a.shape), b))
    return None


def _mod(node, a, b):
    if a is b:
        return const_like(0, node)
    if not b.is_const:
        return None
    c = b.arg
    if c == 0:
        return a
    lo, hi = bounds(a)
    if lo // c == hi // c:
        return build("add", a, scalar.wrap(-(lo // c) * c))
    if c < 0:
        return None
    x, inner = _by_const(a, "mod")
    if x is not None and inner % c == 0:
        return build("mod", x, b)
    form = linear(a)
    whole, rest = form.split(c)
    # Wrapping subtracts a multiple of 2^32, which a power of two does not notice.
    if whole.terms and (c & (c - 1) == 0 or (form.exact and rest.exact)):
        return build("mod", rest.node(a.shape), b)
    return None


def _shl(node, a, b):
    if not b.is_const:
        return None
    count = b.arg & 31
    if count == 0:
        return a
    x, inner = _by_const(a, "shl")
    if x is not None:
        total = count + (inner & 31)
        return build("shl", x, total) if total < 32 else const_like(0, node)
    return None


def _xor(node, a, b):
    if a is b:
        return const_like(0, node)
    for outer, other in ((a, b), (b, a)):
        if outer.op == "xor" and other in outer.src:
            return outer.src[1] if outer.src[0] is other else outer.src[0]
    if b.is_const and a.op == "cmplt" and a.src[0].dtype == I32:
        x, c = _by_const(a, "cmplt")
        if x is not None and c > MIN:
            return build("cmplt", const_like(c - 1, x), x)
    return _merge_constants(node, a, b)


def _absorb(node, a, b):
    """Rules for an idempotent, associative op."""
    if a is b or (a.op == node.op and b in a.src):
        return a
    if b.op == node.op and a in b.src:
        return b
    return _merge_constants(node, a, b)


def _extremum_i32(node, a, b):
    for low, high in ((a, b), (b, a)):
        if bounds(low)[1] <= bounds(high)[0]:
            return high if node.op == "max" else low
    return _absorb(node, a, b)


def _negated(node):
    """x if `node` is the logical negation of x, else None."""
    x, c = _by_const(node, "xor")
    return x if c else None


def _logic(node, a, b):
    """bool `mul` is and; `add` and `max` are or."""
    if b.is_const:
        return b
    if _negated(a) is b or _negated(b) is a:
        return const_like(node.op != "mul", node)
    return _absorb(node, a, b)


def _mul_f32(node, a, b):
    x, inner = _by_const(a, "mul")
    if x is None or not b.is_const:
        return None
    # A sign flip is exact. So is scaling up by a power of two, if what follows cannot undo an overflow.
    scales_up = abs(math.frexp(inner)[0]) == 0.5 and abs(inner) >= 1 and abs(b.arg) >= 1
    product = scalar.fmul(inner, b.arg)
    if inner == -1 or b.arg == -1 or (scales_up and math.isfinite(product)):
        return build("mul", x, const_like(product, node))
    return None


def _compare_with_constant(a, limit):
    """a < limit, with a's last operation moved to the other side."""
    if a.op not in ("add", "mul", "div") or not a.src[1].is_const:
        return None
    x, c = a.src[0], a.src[1].arg
    if a.op == "add" and fits(*unwrapped("add", *a.src)):
        moved = limit - c
    elif a.op == "mul" and c > 0 and fits(*unwrapped("mul", *a.src)):
        moved = -(-limit // c)
    elif a.op == "div" and c > 0:
        moved = limit * c
    else:
        return None
    return build("cmplt", x, moved) if fits(moved, moved) else None


def _cmplt(node, a, b):
    if a is b:
        return const_like(False, node)
    if a.dtype == F32 and a.op == b.op == "cast":
        x, y = a.src[0], b.src[0]
        if x.dtype == y.dtype and exact_in_f32(x) and exact_in_f32(y):
            return build("cmplt", x, y)
    if a.dtype != I32:
        return None
    left, right = linear(a), linear(b)
    if left.terms == right.terms and left.exact and right.exact:
        return const_like(left.constant < right.constant, node)
    return _compare_with_constant(a, b.arg) if b.is_const else None


def _where(node, c, a, b):
    if c.is_const:
        return a if c.arg else b
    if a is b:
        return a
    if positive := _negated(c):
        return build("where", positive, b, a)
    if a.op == "where" and a.src[0] is c:
        return build("where", c, a.src[1], b)
    if b.op == "where" and b.src[0] is c:
        return build("where", c, a, b.src[2])
    if a is const_like(1, node) and b is const_like(0, node):
        return build("cast", c, dtype=node.dtype)
    if node.dtype == I32 and c.op == "cmplt" and c.src == (b, a):
        return build("max", a, b)
    return None


def _cast(node, a):
    if a.dtype == node.dtype:
        return a
    if a.op == "cast":
        x = a.src[0]
        if x.dtype == BOOL or (a.dtype == F32 and (node.dtype == BOOL or exact_in_f32(x))):
            return build("cast", x, dtype=node.dtype)
        if a.dtype == BOOL and x.dtype == I32 and bounds(x) == (0, 1):
            return build("cast", x, dtype=node.dtype)
    return None


def _bitcast(node, a):
    if a.dtype == node.dtype:
        return a
    # The round trip through f32 is not the identity, because it rewrites NaN patterns.
    if a.op == "bitcast" and node.dtype == F32:
        return a.src[0]
    return None


RULES = {
    ("add", I32): _add_i32,
    ("mul", I32): _mul_i32,
    ("max", I32): _extremum_i32,
    ("min", I32): _extremum_i32,
    ("add", BOOL): _logic,
    ("mul", BOOL): _logic,
    ("max", BOOL): _logic,
    ("mul", F32): _mul_f32,
    ("max", F32): _absorb,
    "div": _div,
    "mod": _mod,
    "shl": _shl,
    "xor": _xor,
    "cmplt": _cmplt,
    "where": _where,
    "cast": _cast,
    "bitcast": _bitcast,
    "detach": lambda node, a: a,
}
