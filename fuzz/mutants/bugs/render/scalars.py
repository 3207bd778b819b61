"""Bugs in how the C spells a literal or a primitive."""

import math
from collections.abc import Sequence

from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Original, Site
from oracle.graph import Node
from oracle.render import helpers, scalars
from oracle.render.elements import Elements
from oracle.render.scalars import TEMPLATES


@mutant("classic", 2, "render")
def signed_arithmetic(site: Site) -> None:
    """add, mul and shl are signed in the C"""
    site.set_row(TEMPLATES, "add_i32", "{0} + {1}")
    site.set_row(TEMPLATES, "mul_i32", "{0} * {1}")
    site.set_row(TEMPLATES, "shl_checked", "{0} << {1}")
    site.set_row(TEMPLATES, "shl_masked", "{0} << ({1} & 31)")


@mutant("classic", 2, "render")
def no_min_div_guard(site: Site) -> None:
    """the C divides MIN by -1"""
    site.set_row(TEMPLATES, "div_trunc", "{0} / {1}")
    site.set_row(TEMPLATES, "mod_trunc", "{0} % {1}")
    site.set_row(TEMPLATES, "div_floor", "div_down({0}, {1})")
    site.set_row(TEMPLATES, "mod_floor", "mod_down({0}, {1})")


@mutant("classic", 2, "render")
def fmaxf_for_max(site: Site) -> None:
    """f32 max is fmaxf, which drops a NaN"""
    site.set_row(TEMPLATES, "max_f32", "fmaxf({0}, {1})")
    site.set_row(helpers.HEADERS, "math.h", frozenset({"fmaxf"}))


@mutant("classic", 2, "render")
def six_digit_floats(site: Site) -> None:
    """f32 constants are printed with six digits"""

    @site.around(scalars, "_c_float")
    def c_float(original: Original, value: float) -> str:
        return f"({value:.5e}f)" if math.isfinite(value) else str(original(value))


def _edit_helper(site: Site, name: str, old: str, new: str) -> None:
    assert old in helpers.HELPERS[name]
    site.set_row(helpers.HELPERS, name, helpers.HELPERS[name].replace(old, new))


@mutant("bracket", 2, "render")
def cast_of_nan_unguarded(site: Site) -> None:
    """a cast to i32 clamps, but hands NaN to C"""
    _edit_helper(site, "clamp_to_i32", "  if (a != a) return 0;\n", "")


@mutant("bracket", 6, "math", coincidence=True)
def log2_ignores_subnormals(site: Site) -> None:
    """log2 reads a subnormal's exponent as if it were normal"""
    _edit_helper(site, "log2_f32", "x < 0x1p-126f", "false")


@mutant("classic", 2, "render", coincidence=True)
def div_as_shift(site: Site) -> None:
    """div by a power of two is a shift, which rounds down"""

    @site.around(Elements, "apply")
    def apply(original: Original, c: Elements, node: Node, operands: Sequence[str]) -> object:
        divisor = node.args[1].literal if node.op == "div" else None
        if divisor is not None and divisor.bits > 0 and divisor.bits.bit_count() == 1:
            return f"{operands[0]} >> {divisor.bits.bit_length() - 1}"
        return original(c, node, operands)


@mutant("classic", 6, "math", coincidence=True)
def exp2_scaled_in_one_step(site: Site) -> None:
    """exp2 multiplies by 2^n at once, which overflows or vanishes too early"""
    halves = "from_bits((h + 127) << 23) * from_bits((rest + 127) << 23)"
    _edit_helper(site, "exp2_f32", halves, f"({halves})")
