"""The Python function behind each elementwise op, including the four math routines."""

import math
import operator

from . import scalar
from .scalar import f32, recip, wrap

EXP2_POLY = (1.5252734e-05, 0.0001540353, 0.0013333558, 0.009618129, 0.05550411, 0.2402265, 0.6931472, 1.0)
LOG2_POLY = (0.3205989, 0.41219857, 0.57707804, 0.9617967, 2.88539)
SIN_POLY = (1.6059044e-10, -2.5052108e-08, 2.7557319e-06, -0.0001984127, 0.008333334, -0.16666667, 1.0)
HALF_PI, PI = f32(1.5707964), f32(3.1415927)


def poly(t, coefficients):
    p = f32(coefficients[0])
    for c in coefficients[1:]:
        p = f32(f32(p * t) + f32(c))
    return p


def exp2(x):
    if x != x:
        return x
    c = min(max(x, -150.0), 128.0)
    n = math.floor(f32(c + 0.5))
    h = scalar.truncated(n, 2)
    return f32(f32(poly(f32(c - n), EXP2_POLY) * 2.0**h) * 2.0 ** (n - h))


def log2(x):
    if x != x or x < 0:
        return math.nan
    if x == 0 or x == math.inf:
        return x if x else -math.inf
    m, e = math.frexp(x)
    m, e = m * 2, e - 1
    if m > f32(1.4142135):
        m, e = m / 2, e + 1
    s = f32(f32(m - 1) * recip(f32(m + 1)))
    return f32(e + f32(s * poly(f32(s * s), LOG2_POLY)))


def sqrt(x):
    if x != x or x < 0:
        return math.nan
    if x == 0 or x == math.inf:
        return x
    y = exp2(f32(log2(x) * 0.5))
    return f32(f32(y + f32(x * recip(y))) * 0.5)


def sin(x):
    if not math.isfinite(x):
        return math.nan
    k = float(math.floor(f32(f32(x * f32(0.15915494)) + 0.5)))
    r = f32(f32(x + f32(k * -6.28125)) + f32(k * f32(-0.0019353072)))
    if r > HALF_PI:
        r = f32(PI - r)
    elif r < -HALF_PI:
        r = f32(-PI - r)
    r = min(max(r, -HALF_PI), HALF_PI)
    return f32(r * poly(f32(r * r), SIN_POLY))


_TYPED = {
    ("add", "i32"): lambda a, b: wrap(a + b),
    ("mul", "i32"): lambda a, b: wrap(a * b),
    ("max", "i32"): max,
    ("add", "f32"): lambda a, b: f32(a + b),
    ("mul", "f32"): lambda a, b: f32(a * b),
    ("max", "f32"): scalar.fmax,
}
_UNTYPED = {
    "cmplt": operator.lt,
    "xor": operator.xor,
    "shl": scalar.shl,
    "div": scalar.div,
    "mod": scalar.mod,
    "where": lambda c, a, b: a if c else b,
    "detach": lambda a: a,
    "recip": recip,
    "exp2": exp2,
    "log2": log2,
    "sqrt": sqrt,
    "sin": sin,
}


def function(op, dtype):
    """The scalar function of `op` whose result has type `dtype`."""
    if op == "cast":
        return lambda a: scalar.cast(a, dtype)
    if op == "bitcast":
        return lambda a: scalar.bitcast(a, dtype)
    return _TYPED.get((op, dtype)) or _UNTYPED[op]
