"""Scalar arithmetic, bit for bit as the language defines it."""

import math
import operator
import struct

from .ir import BOOL, F32, I32, MAX, MIN

CANONICAL_NAN = 2143289344


def wrap(value):
    return (value - MIN) % 2**32 + MIN


def f32(value):
    try:
        return struct.unpack("<f", struct.pack("<f", value))[0]
    except OverflowError:
        return math.copysign(math.inf, value)


def fadd(a, b):
    return f32(a + b)


def fmul(a, b):
    return f32(a * b)


def fmax(a, b):
    if math.isnan(a) or math.isnan(b):
        return math.nan
    if a == b:
        return b if math.copysign(1, a) < 0 else a
    return max(a, b)


def recip(a):
    return math.copysign(math.inf, a) if a == 0 else f32(1 / a)


def div(a, b):
    return wrap(a // b) if b else -1


def mod(a, b):
    return a % b if b else a


def truncate(a):
    return 0 if math.isnan(a) else int(min(max(a, MIN), MAX))


def float_bits(a):
    return CANONICAL_NAN if math.isnan(a) else struct.unpack("<i", struct.pack("<f", a))[0]


def bits_float(a):
    return struct.unpack("<f", struct.pack("<i", a))[0]


EXP2_POLY = (1.5252734e-05, 0.0001540353, 0.0013333558, 0.009618129, 0.05550411, 0.2402265, 0.6931472, 1.0)
LOG2_POLY = (0.3205989, 0.41219857, 0.57707804, 0.9617967, 2.88539)
SIN_POLY = (1.6059044e-10, -2.5052108e-08, 2.7557319e-06, -0.0001984127, 0.008333334, -0.16666667, 1.0)


def poly(t, coefficients):
    p = f32(coefficients[0])
    for c in coefficients[1:]:
        p = fadd(fmul(p, t), f32(c))
    return p


def exp2(x):
    if math.isnan(x):
        return x
    c = min(max(x, -150.0), 128.0)
    n = math.floor(fadd(c, 0.5))
    h = int(n / 2)
    return fmul(fmul(poly(fadd(c, -n), EXP2_POLY), 2.0**h), 2.0 ** (n - h))


def log2(x):
    if math.isnan(x) or x < 0:
        return math.nan
    if x == 0 or x == math.inf:
        return x or -math.inf
    m, e = math.frexp(x)
    if m * 2 <= f32(1.4142135):
        m, e = m * 2, e - 1
    s = fmul(fadd(m, -1.0), recip(fadd(m, 1.0)))
    return fadd(e, fmul(s, poly(fmul(s, s), LOG2_POLY)))


def sqrt(x):
    if math.isnan(x) or x < 0:
        return math.nan
    if x == 0 or x == math.inf:
        return x
    y = exp2(fmul(log2(x), 0.5))
    return fmul(fadd(y, fmul(x, recip(y))), 0.5)


def sin(x):
    if not math.isfinite(x):
        return math.nan
    quarter, half = f32(1.5707964), f32(3.1415927)
    k = float(math.floor(fadd(fmul(x, f32(0.15915494)), 0.5)))
    r = fadd(fadd(x, fmul(k, -6.28125)), fmul(k, f32(-0.0019353072)))
    if r > quarter:
        r = fadd(half, -r)
    elif r < -quarter:
        r = fadd(-half, -r)
    r = min(max(r, -quarter), quarter)
    return fmul(r, poly(fmul(r, r), SIN_POLY))


_FUNCTIONS = {
    BOOL: {"add": operator.or_, "max": operator.or_, "mul": operator.and_, "xor": operator.xor},
    I32: {
        "add": lambda a, b: wrap(a + b),
        "mul": lambda a, b: wrap(a * b),
        "shl": lambda a, b: wrap(a << (b & 31)),
        "xor": operator.xor,
        "max": max,
        "min": min,
        "div": div,
        "mod": mod,
    },
    F32: {
        "add": fadd,
        "mul": fmul,
        "max": fmax,
        "recip": recip,
        "exp2": exp2,
        "log2": log2,
        "sqrt": sqrt,
        "sin": sin,
    },
}

# Exact left identities of the associative ops. For f32 sums it is -0.0, since 0.0 + -0.0 is 0.0.
IDENTITY = {
    ("add", I32): 0,
    ("mul", I32): 1,
    ("max", I32): MIN,
    ("xor", I32): 0,
    ("add", F32): -0.0,
    ("mul", F32): 1.0,
    ("max", F32): -math.inf,
    ("add", BOOL): False,
    ("mul", BOOL): True,
    ("max", BOOL): False,
    ("xor", BOOL): False,
}


def function(op, source, target):
    """The Python function of an elementwise op whose first operand has dtype `source`."""
    if op == "where":
        return lambda c, a, b: a if c else b
    if op == "cmplt":
        return operator.lt
    if op == "detach" or (op in ("cast", "bitcast") and source == target):
        return lambda a: a
    if op == "bitcast":
        return float_bits if target == I32 else bits_float
    if op == "cast":
        return {BOOL: bool, I32: truncate, F32: f32}[target]
    return _FUNCTIONS[source][op]
