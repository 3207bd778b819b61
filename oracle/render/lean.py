"""The shorter C that a primitive can have where its operands' intervals make a guard needless."""

import typing
from collections.abc import Callable
from typing import NamedTuple

from oracle.graph import Node
from oracle.intervals import Interval
from oracle.literals import MAX, MIN

OmissionKind = typing.Literal["minus-one-guard", "unsigned-casts"]


class Omission(NamedTuple):
    """A claim about every element of `node`.

    Without the guard, its divisor is never -1. Without the casts, its exact result fits in an i32, and a
    `shl` never shifts a negative value.
    """

    node: Node
    kind: OmissionKind


class LeanForm(NamedTuple):
    kind: OmissionKind
    template: str
    is_safe: Callable[[Interval, Interval], bool]


def _fits(*results: int) -> bool:
    return all(MIN <= result <= MAX for result in results)


def _sum_fits(a: Interval, b: Interval) -> bool:
    return _fits(a.lo + b.lo, a.hi + b.hi)


def _product_fits(a: Interval, b: Interval) -> bool:
    return _fits(*(left * right for left in a for right in b))


def _shift_fits(a: Interval, count: Interval) -> bool:
    return a.lo >= 0 and count.lo >= 0 and count.hi <= 31 and _fits(a.hi << count.hi)


def _never_minus_one(_: Interval, divisor: Interval) -> bool:
    return not divisor.lo <= -1 <= divisor.hi


LEAN_FORMS: dict[str, LeanForm] = {
    "add_i32": LeanForm("unsigned-casts", "{0} + {1}", _sum_fits),
    "mul_i32": LeanForm("unsigned-casts", "{0} * {1}", _product_fits),
    "shl_checked": LeanForm("unsigned-casts", "{0} << {1}", _shift_fits),
    "shl_masked": LeanForm("unsigned-casts", "{0} << ({1} & 31)", _shift_fits),
    "div_trunc": LeanForm("minus-one-guard", "{0} / {1}", _never_minus_one),
    "mod_trunc": LeanForm("minus-one-guard", "{0} % {1}", _never_minus_one),
    "div_floor": LeanForm("minus-one-guard", "div_down({0}, {1})", _never_minus_one),
    "mod_floor": LeanForm("minus-one-guard", "mod_down({0}, {1})", _never_minus_one),
}


def lean_form(node: Node) -> LeanForm | None:
    form = LEAN_FORMS.get(node.primitive)
    if form is None or node.op == "reduce":
        return None
    return form if form.is_safe(*(operand.interval for operand in node.args)) else None
