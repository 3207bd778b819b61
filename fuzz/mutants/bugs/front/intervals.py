"""Unsound interval rules. Like the true ones they are written over an `Arithmetic`, so Z3 can refute them."""

from collections.abc import Callable

from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Site
from oracle.intervals import Arithmetic, Interval, either, fit, greatest, least, mul, span
from oracle.literals import MAX, MIN


def _replace_rule(site: Site, key: str, combine: Callable[..., Interval]) -> None:
    if key in site.dialect.intervals:
        site.change_row("intervals", key, site.dialect.intervals[key]._replace(combine=combine))


def _clamped(ar: Arithmetic, exact: Interval) -> Interval:
    return Interval(*(least(ar, greatest(ar, end, MIN), MAX) for end in exact))


@mutant("bracket", 1, "intervals")
def overflow_clamped(site: Site) -> None:
    """a sum or product that may wrap is clamped to the i32 range"""
    _replace_rule(site, "add_i32", lambda ar, a, b: _clamped(ar, Interval(a.lo + b.lo, a.hi + b.hi)))
    _replace_rule(site, "mul_i32", lambda ar, a, b: _clamped(ar, span(ar, *(x * y for x in a for y in b))))


@mutant("classic", 2, "intervals")
def mod_non_negative(site: Site) -> None:
    """a remainder is taken never to be negative"""
    key = site.dialect.primitives["mod", "i32", "i32"]
    sound = site.dialect.intervals[key].combine

    def mod(ar: Arithmetic, a: Interval, b: Interval) -> Interval:
        return Interval(*(greatest(ar, end, 0) for end in sound(ar, a, b)))

    _replace_rule(site, key, mod)


@mutant("bracket", 1, "intervals")
def mul_ends_paired(site: Site) -> None:
    """a product pairs only low with low and high with high"""
    _replace_rule(site, "mul_i32", lambda ar, a, b: fit(ar, span(ar, a.lo * b.lo, a.hi * b.hi)))


@mutant("classic", 3, "intervals")
def counter_top_too_small(site: Site) -> None:
    """a counter is taken to stop one short of its last value"""
    _replace_rule(site, "range", lambda ar, bound: Interval(0, greatest(ar, bound.hi - 2, 0)))


@mutant("bracket", 2, "intervals", coincidence=True)
def product_across_zero(site: Site) -> None:
    """across zero times a negative, only the factor nearest 0 counts"""

    def product(ar: Arithmetic, a: Interval, b: Interval) -> Interval:
        flipped = fit(ar, Interval(a.hi * b.hi, a.lo * b.hi))
        return either(ar, ar.all(a.lo < 0, a.hi > 0, b.hi < 0), flipped, mul(ar, a, b))

    _replace_rule(site, "mul_i32", product)


@mutant("bracket", 3, "intervals", coincidence=True)
def narrow_mod_never_wraps(site: Site) -> None:
    """an interval narrower than its divisor is taken to stay in one period"""
    key = site.dialect.primitives["mod", "i32", "i32"]
    sound = site.dialect.intervals[key].combine

    def mod(ar: Arithmetic, a: Interval, b: Interval) -> Interval:
        ends = span(ar, *(end - b.lo * ar.floor_div(end, b.lo) for end in a))
        return either(ar, ar.all(b.lo == b.hi, a.hi - a.lo < b.lo), ends, sound(ar, a, b))

    _replace_rule(site, key, mod)
