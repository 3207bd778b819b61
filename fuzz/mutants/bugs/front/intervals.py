"""Unsound interval rules. Like the true ones they are written over an `Arithmetic`, so Z3 can refute them."""

from collections.abc import Callable

from fuzz.mutants.site import Site
from oracle.intervals import Arithmetic, Interval, either, fit, greatest, least, mul, span
from oracle.literals import MAX, MIN


def _replace_rule(site: Site, key: str, combine: Callable[..., Interval]) -> None:
    if key in site.dialect.intervals:
        site.change_row("intervals", key, site.dialect.intervals[key]._replace(combine=combine))


def _clamped(ar: Arithmetic, exact: Interval) -> Interval:
    return Interval(*(least(ar, greatest(ar, end, MIN), MAX) for end in exact))


def overflow_clamped(site: Site) -> None:
    _replace_rule(site, "add_i32", lambda ar, a, b: _clamped(ar, Interval(a.lo + b.lo, a.hi + b.hi)))
    _replace_rule(site, "mul_i32", lambda ar, a, b: _clamped(ar, span(ar, *(x * y for x in a for y in b))))


def mod_non_negative(site: Site) -> None:
    key = site.dialect.primitives["mod", "i32", "i32"]
    sound = site.dialect.intervals[key].combine

    def mod(ar: Arithmetic, a: Interval, b: Interval) -> Interval:
        return Interval(*(greatest(ar, end, 0) for end in sound(ar, a, b)))

    _replace_rule(site, key, mod)


def mul_ends_paired(site: Site) -> None:
    _replace_rule(site, "mul_i32", lambda ar, a, b: fit(ar, span(ar, a.lo * b.lo, a.hi * b.hi)))


def counter_top_too_small(site: Site) -> None:
    _replace_rule(site, "range", lambda ar, bound: Interval(0, greatest(ar, bound.hi - 2, 0)))


def product_across_zero(site: Site) -> None:
    def product(ar: Arithmetic, a: Interval, b: Interval) -> Interval:
        flipped = fit(ar, Interval(a.hi * b.hi, a.lo * b.hi))
        return either(ar, ar.all(a.lo < 0, a.hi > 0, b.hi < 0), flipped, mul(ar, a, b))

    _replace_rule(site, "mul_i32", product)


def narrow_mod_never_wraps(site: Site) -> None:
    key = site.dialect.primitives["mod", "i32", "i32"]
    sound = site.dialect.intervals[key].combine

    def mod(ar: Arithmetic, a: Interval, b: Interval) -> Interval:
        ends = span(ar, *(end - b.lo * ar.floor_div(end, b.lo) for end in a))
        return either(ar, ar.all(b.lo == b.hi, a.hi - a.lo < b.lo), ends, sound(ar, a, b))

    _replace_rule(site, key, mod)
