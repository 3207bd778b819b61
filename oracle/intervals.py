"""Interval analysis: the parts that dialects share.

A rule is written over an `Arithmetic`, never with `if`, `min` or `//`. The checker runs it on integers and
the prover runs the very same function on Z3 terms.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

from oracle.literals import MAX, MIN, DType

if TYPE_CHECKING:
    from oracle.graph import Node

# An unbounded integer or a truth value, of whichever arithmetic is in use. Has + - * and comparisons.
Term = Any


class Interval(NamedTuple):
    lo: Term
    hi: Term

    def __str__(self) -> str:
        return f"[{self.lo}, {self.hi}]"


FULL: dict[DType, Interval] = {
    "i8": Interval(-128, 127),
    "bool": Interval(0, 1),
    "i32": Interval(MIN, MAX),
    "f32": Interval(MIN, MAX),
}


class Arithmetic:
    """What a rule needs beside Python's operators. These work on integers, and the prover overrides them.

    Both arms of `choose` are evaluated, so every operation has to be total.
    """

    def choose(self, condition: Term, yes: Term, no: Term) -> Term:
        return yes if condition else no

    def all(self, *conditions: Term) -> Term:
        return all(conditions)

    def any(self, *conditions: Term) -> Term:
        return any(conditions)

    def floor_div(self, a: Term, b: Term) -> Term:
        """Rounded down. Anything at all if b is 0."""
        return a // b if b else 0

    def xor(self, a: Term, b: Term) -> Term:
        """Of two i32 values."""
        return a ^ b

    def shift(self, a: Term, count: Term) -> Term:
        """a * 2^count without wrapping, for a count in 0..31."""
        return a << count


INTEGERS = Arithmetic()


def operand_intervals(node: "Node") -> Sequence[Interval]:
    return [operand.interval for operand in node.args]


class IntervalRule(NamedTuple):
    """`gather` picks the intervals that the rule reads, or None where it does not apply to the node.

    `combine(arithmetic, *intervals)` gives the result. Tables key rules by primitive, else by op.
    """

    combine: Callable[..., Interval]
    gather: Callable[["Node"], Sequence[Interval] | None] = operand_intervals


def interval_of(node: "Node", rules: Mapping[str, IntervalRule]) -> Interval:
    rule = rules.get(node.op if node.op == "reduce" else node.primitive or node.op)
    if rule is not None and node.dtype != "f32" and node.kind == "value":
        operands = rule.gather(node)
        if operands is not None:
            return rule.combine(INTEGERS, *operands)
    return FULL[node.dtype]


def least(ar: Arithmetic, *terms: Term) -> Term:
    return min(terms) if ar is INTEGERS else reduce(lambda a, b: ar.choose(a <= b, a, b), terms)


def greatest(ar: Arithmetic, *terms: Term) -> Term:
    return max(terms) if ar is INTEGERS else reduce(lambda a, b: ar.choose(a >= b, a, b), terms)


def span(ar: Arithmetic, *terms: Term) -> Interval:
    return Interval(least(ar, *terms), greatest(ar, *terms))


def either(ar: Arithmetic, condition: Term, yes: Interval, no: Interval) -> Interval:
    return Interval(ar.choose(condition, yes.lo, no.lo), ar.choose(condition, yes.hi, no.hi))


def fit(ar: Arithmetic, exact: Interval, dtype: DType = "i32") -> Interval:
    """`exact` if no value in it wraps, else every value of the dtype."""
    full = FULL[dtype]
    return either(ar, ar.all(exact.lo >= full.lo, exact.hi <= full.hi), exact, full)


def hull(ar: Arithmetic, *parts: Interval) -> Interval:
    """For a node whose value is that of one of the parts."""
    if len(parts) == 1:
        return parts[0]
    lows, highs = zip(*parts, strict=True)
    return Interval(least(ar, *lows), greatest(ar, *highs))


def add(ar: Arithmetic, a: Interval, b: Interval) -> Interval:
    return fit(ar, Interval(a.lo + b.lo, a.hi + b.hi))


def mul(ar: Arithmetic, a: Interval, b: Interval) -> Interval:
    return fit(ar, span(ar, a.lo * b.lo, a.lo * b.hi, a.hi * b.lo, a.hi * b.hi))


def maximum(ar: Arithmetic, a: Interval, b: Interval) -> Interval:
    return Interval(greatest(ar, a.lo, b.lo), greatest(ar, a.hi, b.hi))


def counter(ar: Arithmetic, bound: Interval) -> Interval:
    return Interval(0, greatest(ar, bound.hi - 1, 0))


def _own_value(node: "Node") -> Sequence[Interval]:
    assert node.literal is not None
    return [Interval(node.literal.bits, node.literal.bits)]


COMMON_RULES: dict[str, IntervalRule] = {
    "const": IntervalRule(hull, _own_value),
    "add_i32": IntervalRule(add),
    "mul_i32": IntervalRule(mul),
    "max_i32": IntervalRule(maximum),
    "range": IntervalRule(counter),
}
