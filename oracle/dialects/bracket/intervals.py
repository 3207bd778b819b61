"""The bracket dialect's interval table. It is exact: a tighter or looser one changes verdicts."""

from collections.abc import Sequence

from oracle.graph import Node
from oracle.intervals import (
    COMMON_RULES,
    FULL,
    Arithmetic,
    Interval,
    IntervalRule,
    Term,
    either,
    fit,
    hull,
    maximum,
    mul,
    span,
)


def _point(value: Term) -> Interval:
    return Interval(value, value)


def _floor_mod(ar: Arithmetic, a: Term, b: Term) -> Term:
    return a - b * ar.floor_div(a, b)


def to_bool(ar: Arithmetic, a: Interval) -> Interval:
    never_zero = ar.any(a.lo > 0, a.hi < 0)
    return Interval(ar.choose(never_zero, 1, 0), ar.choose(ar.all(a.lo == 0, a.hi == 0), 0, 1))


def div(ar: Arithmetic, a: Interval, b: Interval) -> Interval:
    quotients = fit(ar, span(ar, ar.floor_div(a.lo, b.lo), ar.floor_div(a.hi, b.lo)))
    return either(ar, b.lo == b.hi, either(ar, b.lo == 0, _point(-1), quotients), FULL["i32"])


def mod(ar: Arithmetic, a: Interval, b: Interval) -> Interval:
    divisor = b.lo
    one_period = ar.floor_div(a.lo, divisor) == ar.floor_div(a.hi, divisor)
    shifted = Interval(_floor_mod(ar, a.lo, divisor), _floor_mod(ar, a.hi, divisor))
    whole_period = either(ar, divisor > 0, Interval(0, divisor - 1), Interval(divisor + 1, 0))
    remainders = either(ar, divisor == 0, a, either(ar, one_period, shifted, whole_period))
    return either(ar, b.lo == b.hi, remainders, FULL["i32"])


def xor_i32(ar: Arithmetic, a: Interval, b: Interval) -> Interval:
    return either(ar, ar.all(a.lo == a.hi, b.lo == b.hi), _point(ar.xor(a.lo, b.lo)), FULL["i32"])


def xor_bool(ar: Arithmetic, a: Interval, b: Interval) -> Interval:
    return either(ar, ar.all(a.lo == a.hi, b.lo == b.hi), _point(ar.choose(a.lo == b.lo, 0, 1)), FULL["bool"])


def shl(ar: Arithmetic, a: Interval, b: Interval) -> Interval:
    # Counts that pass a multiple of 32 include both 31 and 0. The extremes lie at the extreme counts.
    counts = mod(ar, b, _point(32))
    return fit(ar, span(ar, *(ar.shift(value, count) for value in a for count in counts)))


def cmplt(ar: Arithmetic, a: Interval, b: Interval) -> Interval:
    return Interval(ar.choose(a.hi < b.lo, 1, 0), ar.choose(a.lo >= b.hi, 0, 1))


def where(ar: Arithmetic, condition: Interval, a: Interval, b: Interval) -> Interval:
    return either(ar, condition.lo == 1, a, either(ar, condition.hi == 0, b, hull(ar, a, b)))


def _first_operand(node: Node) -> Sequence[Interval]:
    return [node.args[0].interval]


def _limits(param: Node) -> Sequence[Interval] | None:
    limits = param.attrs.limits
    return [Interval(limits[0].bits, limits[1].bits)] if limits else None


INTERVALS: dict[str, IntervalRule] = {
    **COMMON_RULES,
    "param": IntervalRule(hull, _limits),
    "call": IntervalRule(hull, _first_operand),
    "index": IntervalRule(hull, _first_operand),
    "stack": IntervalRule(hull),
    "cast_same": IntervalRule(hull),
    "bool_to_i32": IntervalRule(hull),
    "i32_to_bool": IntervalRule(to_bool),
    "i32_to_i8": IntervalRule(lambda ar, a: fit(ar, a, "i8")),
    "i8_to_i32": IntervalRule(hull),
    "or": IntervalRule(maximum),
    "and": IntervalRule(mul),
    "div_floor": IntervalRule(div),
    "mod_floor": IntervalRule(mod),
    "xor_i32": IntervalRule(xor_i32),
    "xor_bool": IntervalRule(xor_bool),
    "shl_masked": IntervalRule(shl),
    "cmplt_i32": IntervalRule(cmplt),
    "cmplt_bool": IntervalRule(cmplt),
    "where": IntervalRule(where),
}
