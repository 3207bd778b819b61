"""Random i32 expressions together with their intervals, worked out here from the language's tables."""

from collections.abc import Callable
from contextlib import suppress
from operator import add, mul, sub
from typing import NamedTuple

from fuzz.generate.faults.patch import Patch, Term, Unsuitable, term_of
from oracle.literals import MAX, MIN, i32

# Wider spans would need large parents.
_WIDEST = 48
# Their extremes lie at the ends of their operands.
_MONOTONIC: dict[str, Callable[[int, int], int]] = {"mul": mul, "add": add, "sub": sub, "max": max}


class Span(NamedTuple):
    term: Term
    lo: int
    hi: int


def span(p: Patch, *, loops: bool) -> Span:
    """A narrow span. With `loops` it may depend on counters."""
    if p.has("where") and p.choices.chance(0.5):
        return _one_rule(p, loops)
    current = _signed_source(p, loops)
    for _ in range(p.choices.pick([0, 1, 1, 1, 2, 2, 3])):
        with suppress(Unsuitable):
            current = p.choices.pick(_STEPS)(p, current, loops)
    return current


def shifted(p: Patch, a: Span, by: int) -> Span:
    if not by:
        return a
    if a.lo == a.hi and not a.term.text.startswith("%"):
        return _point(a.lo + by)
    if p.has("sub") and p.choices.chance(0.2):
        return Span(p.op("sub", a.term, -by), a.lo + by, a.hi + by)
    return Span(p.op("add", *p.choices.shuffled([a.term, term_of(by)])), a.lo + by, a.hi + by)


def _point(number: int) -> Span:
    return Span(term_of(number), number, number)


def _quotient(p: Patch, a: int, b: int) -> int:
    rounds_up = not p.has_exact_intervals and (a < 0) != (b < 0)
    return -(-a // b) if rounds_up else a // b


def _source(p: Patch, loops: bool) -> Span:
    weights = {_literal: 2, _flag: 2, _choice: 3, _table: 2, _remainder: 5, _coarse_quotient: 1}
    if loops and p.has("range", "end") and not p.in_body:
        weights[_counter] = 8
    if p.has_exact_intervals:
        weights[_limited_param] = 6
    return p.choices.weighted(weights)(p)


def _signed_source(p: Patch, loops: bool) -> Span:
    """Often across zero or below it, where the ends of an interval change roles."""
    a = _source(p, loops)
    return shifted(p, a, p.choices.pick([0, 0, -a.lo - 1, -(a.lo + a.hi + 1) // 2, -a.hi - 1, -a.hi - 2]))


def _of_any_sign(p: Patch) -> Span:
    near, width = p.choices.between(0, 2), p.choices.between(1, 3)
    lo, hi = p.choices.pick([(-1 - near, width), (-1 - near - width, -1 - near)] * 2 + [(near, near + width)])
    return Span(p.op("where", p.unknown("bool"), lo, hi), lo, hi)


def _one_rule(p: Patch, loops: bool) -> Span:
    """A single op on operands below, across or above zero, so that no later op can hide a wrong end."""
    a = _of_any_sign(p)
    counts = loops and p.has("range", "end") and not p.in_body
    op = p.choices.weighted({"mul": 5, "add": 1, "max": 1, "range": 3 * counts, "index": 2, "other": 7})
    if op == "index":
        return _table(p)
    if op == "range":
        a = shifted(p, a, max(0, p.choices.between(2, 4) - a.hi))
        return Span(p.counter(a.term), 0, a.hi - 1)
    if op == "other":
        return p.choices.pick((_div, _mod, _div, _mod, _mod, _mul, _where, _through_bool))(p, a, False)
    return _monotonic(p, op, a, _of_any_sign(p))


def _literal(p: Patch) -> Span:
    return _point(p.choices.between(-2, 5))


def _flag(p: Patch) -> Span:
    return Span(p.op("cast", p.unknown("bool"), dtype="i32"), 0, 1)


def _choice(p: Patch) -> Span:
    arms = [p.choices.between(-3, 4) for _ in range(2)]
    return Span(p.op("where", p.unknown("bool"), *arms), min(arms), max(arms))


def _table(p: Patch) -> Span:
    """Its position mostly reaches every item, so that each may be the one that is out of bounds."""
    items = [p.choices.between(-2, 5) for _ in range(p.choices.between(3, 4))]
    position: Term | int = p.choices.below(len(items))
    if p.choices.chance(0.8):
        position = p.op("mod", p.op("max", p.unknown("i32"), 0), len(items))
    return Span(p.index(p.stack(items), position), min(items), max(items))


def _remainder(p: Patch) -> Span:
    top, dividend = p.choices.between(1, 5), p.unknown("i32")
    if p.choices.chance(0.4):
        return Span(p.op("mod", p.op("max", dividend, 0), top + 1), 0, top)
    if not p.has_exact_intervals:
        return Span(p.op("mod", dividend, top + 1), -top, top)
    if p.choices.chance(0.4):
        return Span(p.op("mod", dividend, -top - 1), -top, 0)
    return Span(p.op("mod", dividend, top + 1), 0, top)


def _coarse_quotient(p: Patch) -> Span:
    divisor = p.choices.pick([2**30, 2**29, -(2**30), MAX, 10**9])
    ends = [_quotient(p, end, divisor) for end in (MIN, MAX)]
    return Span(p.op("div", p.unknown("i32"), divisor), min(ends), max(ends))


def _counter(p: Patch) -> Span:
    bound = _source(p, loops=False) if p.choices.chance(0.5) else _point(p.choices.between(0, 5))
    return Span(p.counter(bound.term), 0, max(bound.hi - 1, 0))


def _limited_param(p: Patch) -> Span:
    lo = p.choices.between(-3, 3)
    hi = lo + p.choices.below(5)
    made = p.param(p.choices.between(lo, hi), limits=(i32(lo), i32(hi)))
    return Span(made if p.in_body else p.called(made), lo, hi)


def _result(p: Patch, op: str, operands: list[Span], ends: list[int]) -> Span:
    p.require(max(ends) - min(ends) <= _WIDEST)
    return Span(p.op(op, *(operand.term for operand in operands)), min(ends), max(ends))


def _monotonic(p: Patch, op: str, a: Span, b: Span) -> Span:
    return _result(p, op, [a, b], [_MONOTONIC[op](x, y) for x in a[1:] for y in b[1:]])


def _partner(p: Patch, a: Span, loops: bool) -> Span:
    if p.choices.chance(0.35):
        return _point(p.choices.pick([-3, -2, -1, 2, 3]))
    return a if p.choices.chance(0.15) else _signed_source(p, loops)


def _add(p: Patch, a: Span, loops: bool) -> Span:
    b = _partner(p, a, loops)
    if p.has("sub") and p.choices.chance(0.4):
        return _monotonic(p, "sub", a, b)
    return _monotonic(p, "add", *p.choices.shuffled([a, b]))


def _mul(p: Patch, a: Span, loops: bool) -> Span:
    return _monotonic(p, "mul", *p.choices.shuffled([a, _partner(p, a, loops)]))


def _max(p: Patch, a: Span, loops: bool) -> Span:
    return _monotonic(p, "max", *p.choices.shuffled([a, _partner(p, a, loops)]))


def _sugar(p: Patch, a: Span, _: bool) -> Span:
    op = p.pick_op("neg relu")
    return _result(p, op, [a], [-end if op == "neg" else max(end, 0) for end in a[1:]])


def _div(p: Patch, a: Span, loops: bool) -> Span:
    b = _point(p.choices.pick([-3, -2, -1, 2, 2, 3, 4]))
    if p.has_exact_intervals and p.choices.chance(0.15):
        return _result(p, "div", [a, _point(0)], [-1])
    if not p.has_exact_intervals and p.choices.chance(0.4):
        b = _source(p, loops)
        b = shifted(p, b, p.choices.pick([1 - b.lo, -1 - b.hi]))
    return _result(p, "div", [a, b], [_quotient(p, x, y) for x in a[1:] for y in b[1:]])


def _mod(p: Patch, a: Span, _: bool) -> Span:
    # Whether the operand fits in one period turns on divisors near its width.
    near_width = max(2, a.hi - a.lo + p.choices.below(3))
    divisor = near_width if p.choices.chance(0.6) else p.choices.between(2, 6)
    if not p.has_exact_intervals:
        ends = [0, min(divisor - 1, a.hi)] if a.lo >= 0 else [1 - divisor, divisor - 1]
        return _result(p, "mod", [a, _point(divisor)], ends)
    divisor *= p.choices.pick([1, 1, 1, -1, -1, 0])
    if divisor == 0:
        ends = [a.lo, a.hi]
    elif a.lo // divisor == a.hi // divisor:
        ends = [a.lo % divisor, a.hi % divisor]
    else:
        ends = [0, divisor - 1 if divisor > 0 else divisor + 1]
    return _result(p, "mod", [a, _point(divisor)], ends)


def _where(p: Patch, a: Span, loops: bool) -> Span:
    b = _partner(p, a, loops)
    ends = [*a[1:], *b[1:]]
    if p.choices.chance(0.5):
        return Span(p.op("where", p.unknown("bool"), a.term, b.term), min(ends), max(ends))
    # Only the exact table looks at the condition, and only if the intervals do not even touch.
    pivot = p.choices.pick([a.lo, a.lo + 1, a.hi, a.hi + 1])
    if p.has_exact_intervals and not a.lo < pivot <= a.hi:
        ends = ends[:2] if pivot > a.hi else ends[2:]
    return Span(p.op("where", p.op("cmplt", a.term, pivot), a.term, b.term), min(ends), max(ends))


def _through_bool(p: Patch, a: Span, _: bool) -> Span:
    flag = p.op("cast", a.term, dtype="bool")
    lo, hi = int(not a.lo <= 0 <= a.hi), int((a.lo, a.hi) != (0, 0))
    if not p.has_exact_intervals:
        lo, hi = 0, 1
    elif p.choices.chance(0.6):
        other = p.unknown("bool")
        op = p.pick_op("add max mul xor cmplt")
        flag = p.op(op, flag, other)
        lo, hi = {"mul": (0, hi), "xor": (0, 1), "cmplt": (0, 1 - lo)}.get(op, (lo, 1))
    return Span(p.op("cast", flag, dtype="i32"), lo, hi)


def _shl(p: Patch, a: Span, _: bool) -> Span:
    p.require(p.has_exact_intervals)
    count = _flag(p) if p.choices.chance(0.5) else _point(0)
    count = shifted(p, count, p.choices.pick([0, 1, 2, 32, 33, -31, -32]))
    return _result(p, "shl", [a, count], [x << (y & 31) for x in a[1:] for y in count[1:]])


def _xor(p: Patch, a: Span, _: bool) -> Span:
    p.require(p.has_exact_intervals and a.lo == a.hi)
    mask = p.choices.between(-2, 7)
    return _result(p, "xor", [a, _point(mask)], [a.lo ^ mask])


def _same(p: Patch, a: Span, _: bool) -> Span:
    if p.has_exact_intervals and p.choices.chance(0.5):
        return a._replace(term=p.op("cast", a.term, dtype="i32"))
    return a._replace(term=p.index(p.stack([a.lo, a.term]), 1))


_STEPS: tuple[Callable[[Patch, Span, bool], Span], ...] = (
    *(_add, _mul, _div, _mod) * 2,
    *(_mul, _mul, _mul, _max, _sugar, _where, _where, _through_bool, _shl, _xor, _same),
)
