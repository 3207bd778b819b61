"""Scalar arithmetic on concrete values, and on i32 intervals."""

import math
import struct
from typing import NamedTuple

from .graph import I32_MAX, I32_MIN, DType, Fault, Op

ZERO = {DType.BOOL: False, DType.I32: 0, DType.F32: 0.0}


def wrap(n):
    return (n - I32_MIN) % 2**32 + I32_MIN


def to_f32(x):
    try:
        return struct.unpack("<f", struct.pack("<f", x))[0]
    except OverflowError:
        return math.copysign(math.inf, x)


def fit(dtype, x):
    return to_f32(x) if dtype is DType.F32 else wrap(x)


def quotient(a, b):
    q = abs(a) // abs(b)
    return q if (a < 0) == (b < 0) else -q


def maximum(dtype, a, b):
    if dtype is DType.F32:
        if math.isnan(a) or math.isnan(b):
            return math.nan
        if a == b:
            return b if math.copysign(1.0, a) < 0 else a
    return max(a, b)


def shift_left(dtype, a, b):
    if not 0 <= b <= 31:
        raise Fault(f"shift by {b}")
    return wrap(a << b)


def divide(dtype, a, b):
    if b == 0:
        raise Fault("division by zero")
    return wrap(quotient(a, b))


def remainder(dtype, a, b):
    if b == 0:
        raise Fault("modulo by zero")
    return a - b * quotient(a, b)


def reciprocal(dtype, a):
    if a == 0:
        return math.copysign(math.inf, a)
    return to_f32(1.0 / a)


def convert(dtype, a):
    if dtype is DType.BOOL:
        return a != 0
    if dtype is DType.F32:
        return to_f32(float(a))
    if not math.isfinite(a) or not I32_MIN <= int(a) <= I32_MAX:
        raise Fault(f"{a} does not fit an i32")
    return int(a)


# Each entry takes the result dtype and then the operands.
ALU = {
    Op.ADD: lambda dtype, a, b: fit(dtype, a + b),
    Op.MUL: lambda dtype, a, b: fit(dtype, a * b),
    Op.MAX: maximum,
    Op.CMPLT: lambda dtype, a, b: a < b,
    Op.XOR: lambda dtype, a, b: a ^ b,
    Op.SHL: shift_left,
    Op.DIV: divide,
    Op.MOD: remainder,
    Op.WHERE: lambda dtype, c, a, b: a if c else b,
    Op.CAST: convert,
    Op.RECIP: reciprocal,
}


class Span(NamedTuple):
    lo: int
    hi: int

    @staticmethod
    def around(values):
        values = list(values)
        return Span(min(values), max(values))


FULL = Span(I32_MIN, I32_MAX)


class Intervals:
    """The interval of each i32 node. Nodes are added operands first."""

    def __init__(self):
        self.known = {}

    def __getitem__(self, node):
        return self.known.get(node, FULL)

    def add(self, node):
        rule = getattr(self, "of_" + node.op.value, None)
        if rule is None or node.dtype is not DType.I32:
            return
        span = rule(node, *(self[s] for s in node.src))
        if span.lo < I32_MIN or span.hi > I32_MAX:
            span = FULL
        self.known[node] = span

    def of_const(self, node):
        return Span(node.arg, node.arg)

    def of_add(self, node, a, b):
        return Span(a.lo + b.lo, a.hi + b.hi)

    def of_mul(self, node, a, b):
        return Span.around(x * y for x in a for y in b)

    def of_max(self, node, a, b):
        return Span(max(a.lo, b.lo), max(a.hi, b.hi))

    def of_div(self, node, a, b):
        if b.lo > 0 or b.hi < 0:
            return Span.around(quotient(x, y) for x in a for y in b)
        return FULL

    def of_mod(self, node, a, b):
        if node.src[1].op is not Op.CONST or b.lo <= 0:
            return FULL
        if a.lo >= 0:
            return Span(0, min(b.lo - 1, a.hi))
        return Span(1 - b.lo, b.lo - 1)

    def of_where(self, node, c, a, b):
        return Span.around(a + b)

    def of_cast(self, node, a):
        return Span(0, 1) if node.src[0].dtype is DType.BOOL else FULL

    def of_range(self, node, n):
        return Span(0, max(n.hi - 1, 0))

    def of_index(self, node, *spans):
        vector = node.src[0]
        if vector.op is not Op.STACK:
            return FULL
        return Span.around(end for item in vector.src for end in self[item])
