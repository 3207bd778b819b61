"""Scalar arithmetic. An f32 is a Python float that holds a binary32 value."""

import math
import struct

from .ir import MAX, MIN

ZERO = {"i32": 0, "f32": 0.0, "bool": False}


def wrap(value):
    """Reduce an integer to the i32 range."""
    return (value - MIN) % 2**32 + MIN


def round_f32(value):
    try:
        return struct.unpack("<f", struct.pack("<f", value))[0]
    except OverflowError:
        return math.copysign(math.inf, value)


def int_op(op, a, b):
    if op == "add":
        return wrap(a + b)
    if op == "mul":
        return wrap(a * b)
    if op == "max":
        return max(a, b)
    if op == "xor":
        return a ^ b
    if op == "shl":
        return wrap(a << (b & 31))
    if op == "div":
        if b == 0:
            return -1
        return wrap(a // b)
    if b == 0:
        return a
    return a % b


def bool_op(op, a, b):
    if op in ("add", "max"):
        return a or b
    if op == "mul":
        return a and b
    return a != b


def float_max(a, b):
    if math.isnan(a) or math.isnan(b):
        return math.nan
    if a == b:
        return b if math.copysign(1.0, a) < 0 else a
    return a if a > b else b


def float_op(op, a, b):
    if op == "add":
        return round_f32(a + b)
    if op == "mul":
        return round_f32(a * b)
    return float_max(a, b)


def recip(a):
    if a == 0:
        return math.copysign(math.inf, a)
    return round_f32(1.0 / a)


def cast(value, dtype):
    if dtype == "bool":
        return value != 0
    if dtype == "f32":
        return round_f32(float(value))
    if math.isnan(value):
        return 0
    return int(min(max(value, MIN), MAX))


def apply(op, dtype, args):
    """One element of an elementwise op whose result has this dtype."""
    if op == "where":
        return args[1] if args[0] else args[2]
    if op == "cast":
        return cast(args[0], dtype)
    if op == "recip":
        return recip(args[0])
    if op == "cmplt":
        return args[0] < args[1]
    if dtype == "i32":
        return int_op(op, *args)
    if dtype == "bool":
        return bool_op(op, *args)
    return float_op(op, *args)


def equal(a, b):
    """Equality as `assert` sees it."""
    return a == b or (a != a and b != b)
