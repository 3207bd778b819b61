"""Other ways to write the same number."""

import math
from collections.abc import Callable
from decimal import Decimal

from fuzz.generate.spelling.words import Speller
from oracle.literals import Literal, f32

_INFINITIES = ("1e39", "3.5e38", "3.4028236e38", "1e309", "1e999", "1" + "0" * 40 + ".0")
_ZEROS = ("0.", ".0", "0e0", "00.00", "0e99", "1e-46", "7e-46", "1e-400", "0." + "0" * 50 + "1")


def natural(w: Speller, number: int) -> str:
    return "0" * w.choices.pick([1, 1, 2, 12]) + str(number) if w.does("leading zeros") else str(number)


def spell_literal(w: Speller, number: Literal, *, has_hex: bool) -> str:
    if number.dtype == "i32":
        return _integer(w, number.bits, has_hex)
    if number.dtype == "f32" and not math.isnan(number.value) and w.does("float forms"):
        sign = "-" if number.bits >> 31 else ""
        return sign + _magnitude(w, Literal("f32", number.bits & 0x7FFFFFFF))
    return str(number)


def _integer(w: Speller, number: int, has_hex: bool) -> str:
    if has_hex and number >= 0 and w.does("hex"):
        return "0x" + format(number, w.choices.pick(["x", "X", "08x", "010X"]))
    is_negative = number < 0 or (number == 0 and w.does("minus zero"))
    return "-" * is_negative + natural(w, abs(number))


def _magnitude(w: Speller, number: Literal) -> str:
    if math.isinf(number.value):
        return w.choices.pick(_INFINITIES)
    if number.value == 0:
        return w.choices.pick(_ZEROS)
    spelling = w.choices.pick(_FLOAT_FORMS)(w, number)
    return spelling if f32(float(spelling)) == number else str(number)


def _positional(number: Decimal) -> str:
    digits = format(number, "f")
    return digits if "." in digits else f"{digits}."


def _bare_point(_: Speller, number: Literal) -> str:
    """`.5` and `5.`"""
    return _positional(Decimal(str(number))).strip("0")


def _padded(w: Speller, number: Literal) -> str:
    return "0" * w.choices.below(3) + _positional(Decimal(str(number))) + "0" * w.choices.pick([1, 3, 25])


def _with_exponent(w: Speller, number: Literal) -> str:
    _, figures, power = Decimal(str(number)).normalize().as_tuple()
    digits = "".join(map(str, figures))
    point = w.choices.between(0, len(digits))
    mantissa = f"{digits[:point]}.{digits[point:]}"
    if w.choices.chance(0.5):
        point, mantissa = len(digits), digits
    exponent = format(int(power) + len(digits) - point, w.choices.pick(["d", "+d", "+04d"]))
    return mantissa + w.choices.pick("eE") + exponent


def _exact(_: Speller, number: Literal) -> str:
    return _positional(Decimal(number.value))


def _past_the_midpoint(_: Speller, number: Literal) -> str:
    """Rounds to the midpoint as a double, and from there to even. Rounded only once, it is the next f32."""
    midpoint = (number.value + Literal("f32", number.bits + 1).value) / 2
    return _positional(Decimal(midpoint)) + "0" * 20 + "1" if math.isfinite(midpoint) else str(number)


_FLOAT_FORMS: tuple[Callable[[Speller, Literal], str], ...] = (
    _bare_point,
    _bare_point,
    _padded,
    _with_exponent,
    _with_exponent,
    _exact,
    _past_the_midpoint,
)
