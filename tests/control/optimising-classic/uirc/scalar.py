"""Scalar arithmetic, shared by the interpreter and the constant folder."""

import math
import struct

from .errors import Fault

MIN, MAX = -(2**31), 2**31 - 1
CANONICAL_NAN = 0x7FC00000
ZERO = {"bool": False, "i32": 0, "f32": 0.0}
_FLOAT, _INT = struct.Struct("<f"), struct.Struct("<i")


def f32(x):
    try:
        return _FLOAT.unpack(_FLOAT.pack(x))[0]
    except OverflowError:
        return math.copysign(math.inf, x)


def wrap(x):
    return (x - MIN) % 2**32 + MIN


def float_bits(x):
    return CANONICAL_NAN if x != x else _INT.unpack(_FLOAT.pack(x))[0]


def identity_key(value):
    """A key that tells the two zeros apart and makes all NaNs equal."""
    return float_bits(value) if isinstance(value, float) else value


def is_negative_zero(x):
    return x == 0 and math.copysign(1, x) < 0


def truncated(a, b):
    quotient = abs(a) // abs(b)
    return quotient if (a < 0) == (b < 0) else -quotient


def div(a, b):
    if b == 0:
        raise Fault("division by zero")
    return wrap(truncated(a, b))


def mod(a, b):
    if b == 0:
        raise Fault("division by zero")
    return a - b * truncated(a, b)


def shl(a, b):
    if not 0 <= b <= 31:
        raise Fault("shift out of range")
    return wrap(a << b)


def fmax(a, b):
    if a != a or b != b:
        return math.nan
    if a == b:
        return b if is_negative_zero(a) else a
    return max(a, b)


def recip(a):
    return math.copysign(math.inf, a) if a == 0 else f32(1 / a)


def cast(a, dtype):
    if dtype == "bool":
        return a != 0
    if dtype == "f32":
        return f32(float(a))
    if not math.isfinite(a) or not MIN <= int(a) <= MAX:
        raise Fault("cast out of range")
    return int(a)


def bitcast(a, dtype):
    if isinstance(a, float):
        return a if dtype == "f32" else float_bits(a)
    return a if dtype == "i32" else _FLOAT.unpack(_INT.pack(a))[0]


def neutral(op, dtype):
    """The e for which (e op x) has exactly the bits of x."""
    if dtype == "i32":
        return {"add": 0, "mul": 1, "max": MIN}[op]
    return {"add": -0.0, "mul": 1.0, "max": -math.inf}[op]
