"""Bugs in how the C spells a literal or a primitive."""

import math

from fuzz.mutants.site import Original, Site
from oracle.render import helpers, scalars
from oracle.render.scalars import TEMPLATES


def signed_arithmetic(site: Site) -> None:
    site.set_row(TEMPLATES, "add_i32", "{0} + {1}")
    site.set_row(TEMPLATES, "mul_i32", "{0} * {1}")
    site.set_row(TEMPLATES, "shl_checked", "{0} << {1}")
    site.set_row(TEMPLATES, "shl_masked", "{0} << ({1} & 31)")


def no_min_div_guard(site: Site) -> None:
    site.set_row(TEMPLATES, "div_trunc", "{0} / {1}")
    site.set_row(TEMPLATES, "mod_trunc", "{0} % {1}")
    site.set_row(TEMPLATES, "div_floor", "div_down({0}, {1})")
    site.set_row(TEMPLATES, "mod_floor", "mod_down({0}, {1})")


def fmaxf_for_max(site: Site) -> None:
    site.set_row(TEMPLATES, "max_f32", "fmaxf({0}, {1})")
    site.set_row(helpers.HEADERS, "math.h", frozenset({"fmaxf"}))


def six_digit_floats(site: Site) -> None:
    @site.around(scalars, "_c_float")
    def c_float(original: Original, value: float) -> str:
        return f"({value:.5e}f)" if math.isfinite(value) else str(original(value))
