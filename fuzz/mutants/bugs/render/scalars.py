"""Bugs in how the C spells a literal or a primitive."""

import math
from collections.abc import Sequence

from fuzz.mutants.site import Original, Site
from oracle.graph import Node
from oracle.render import helpers, scalars
from oracle.render.elements import Elements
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


def _edit_helper(site: Site, name: str, old: str, new: str) -> None:
    assert old in helpers.HELPERS[name]
    site.set_row(helpers.HELPERS, name, helpers.HELPERS[name].replace(old, new))


def cast_of_nan_unguarded(site: Site) -> None:
    _edit_helper(site, "clamp_to_i32", "  if (a != a) return 0;\n", "")


def log2_ignores_subnormals(site: Site) -> None:
    _edit_helper(site, "log2_f32", "x < 0x1p-126f", "false")


def div_as_shift(site: Site) -> None:
    @site.around(Elements, "apply")
    def apply(original: Original, c: Elements, node: Node, operands: Sequence[str]) -> object:
        divisor = node.args[1].literal if node.op == "div" else None
        if divisor is not None and divisor.bits > 0 and divisor.bits.bit_count() == 1:
            return f"{operands[0]} >> {divisor.bits.bit_length() - 1}"
        return original(c, node, operands)


def exp2_scaled_in_one_step(site: Site) -> None:
    halves = "from_bits((h + 127) << 23) * from_bits((rest + 127) << 23)"
    _edit_helper(site, "exp2_f32", halves, f"({halves})")
