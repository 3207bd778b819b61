"""The classic dialect's interval table."""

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
    least,
    operand_intervals,
    span,
)


def _trunc_div(ar: Arithmetic, a: Term, b: Term) -> Term:
    signs_differ = ar.any(ar.all(a < 0, b > 0), ar.all(a > 0, b < 0))
    return ar.choose(signs_differ, -ar.floor_div(-a, b), ar.floor_div(a, b))


def div(ar: Arithmetic, a: Interval, b: Interval) -> Interval:
    quotients = span(ar, *(_trunc_div(ar, top, bottom) for top in a for bottom in b))
    return either(ar, ar.any(b.lo > 0, b.hi < 0), fit(ar, quotients), FULL["i32"])


def mod(ar: Arithmetic, a: Interval, b: Interval) -> Interval:
    top = b.lo - 1
    remainders = either(ar, a.lo >= 0, Interval(0, least(ar, top, a.hi)), Interval(-top, top))
    return either(ar, ar.all(b.lo == b.hi, b.lo > 0), remainders, FULL["i32"])


def _if_divisor_is_literal(node: Node) -> Sequence[Interval] | None:
    return operand_intervals(node) if node.args[1].literal is not None else None


def _if_source_is_stack(node: Node) -> Sequence[Interval] | None:
    return operand_intervals(node.args[0]) if node.args[0].op == "stack" else None


INTERVALS: dict[str, IntervalRule] = {
    **COMMON_RULES,
    "div_trunc": IntervalRule(div),
    "mod_trunc": IntervalRule(mod, _if_divisor_is_literal),
    "where": IntervalRule(lambda ar, condition, a, b: hull(ar, a, b)),
    "bool_to_i32": IntervalRule(lambda ar, flag: Interval(0, 1)),
    "index": IntervalRule(hull, _if_source_is_stack),
}
