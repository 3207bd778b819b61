"""The models' own arithmetic, from the manuals. It works in 64 bits and narrows once for each op."""

from collections.abc import Callable

import numpy as np

from fuzz.families.arrays import STORED_AS, Array
from fuzz.families.body import Body, Instruction
from fuzz.families.refusal import Refusal
from fuzz.families.target import primitive_of
from oracle.dialect import Dialect
from oracle.literals import MAX, MIN, NAN_BITS, DType, Literal

_F = np.float32
_QUARTER_TURN = _F(1.5707964)
_HALF_TURN = _F(3.1415927)
_EXP2 = (1.5252734e-05, 0.0001540353, 0.0013333558, 0.009618129, 0.05550411, 0.2402265, 0.6931472, 1.0)
_LOG2 = (0.3205989, 0.41219857, 0.57707804, 0.9617967, 2.88539)
_SIN = (1.6059044e-10, -2.5052108e-08, 2.7557319e-06, -0.0001984127, 0.008333334, -0.16666667, 1.0)


def _polynomial(t: Array, coefficients: tuple[float, ...]) -> Array:
    total = np.full_like(t, coefficients[0])
    for coefficient in coefficients[1:]:
        total = total * t + _F(coefficient)
    return total


def _exp2(x: Array) -> Array:
    clamped = np.clip(x.astype(_F), _F(-150), _F(128))
    whole = np.floor(clamped + _F(0.5))
    power = np.nan_to_num(whole).astype(np.int32)
    half = np.trunc(power / 2).astype(np.int32)
    return np.asarray(np.ldexp(np.ldexp(_polynomial(clamped - whole, _EXP2), half), power - half))


def _log2(x: Array) -> Array:
    fraction, exponent = np.frexp(x.astype(_F))
    is_low = fraction * _F(2) <= _F(1.4142135)
    mantissa = np.where(is_low, fraction * _F(2), fraction)
    ratio = (mantissa - _F(1)) * (_F(1) / (mantissa + _F(1)))
    ordinary = (exponent - is_low).astype(_F) + ratio * _polynomial(ratio * ratio, _LOG2)
    return np.select([x == np.inf, x == 0, x < 0], [_F(np.inf), _F(-np.inf), _F(np.nan)], ordinary)


def _sqrt(wide: Array) -> Array:
    x = wide.astype(_F)
    guess = _exp2(_log2(x) * _F(0.5))
    return np.where((x == 0) | (x == np.inf), x, (guess + x * (_F(1) / guess)) * _F(0.5))


def sine(wide: Array) -> Array:
    x = wide.astype(_F)
    turns = np.floor(x * _F(0.15915494) + _F(0.5))
    rest = (x + turns * _F(-6.28125)) + turns * _F(-0.0019353072)
    folded = np.where(np.abs(rest) > _QUARTER_TURN, np.copysign(_HALF_TURN, rest) - rest, rest)
    angle = np.clip(folded, -_QUARTER_TURN, _QUARTER_TURN)
    return np.where(np.isinf(x), _F(np.nan), angle * _polynomial(angle * angle, _SIN))


def _greater_float(a: Array, b: Array) -> Array:
    return np.where(np.isnan(a) | (a > b) | ((a == b) & np.signbit(b)), a, b)


def _forbid(is_fault: Array, fault: str) -> None:
    if is_fault.any():
        raise Refusal("body", f"it {fault} on this data, which is a fault in this dialect")


def _toward_zero(a: Array, b: Array) -> Array:
    _forbid(b == 0, "divides by zero")
    return np.asarray(np.abs(a) // np.abs(b) * np.sign(a) * np.sign(b))


def _downward(a: Array, b: Array) -> Array:
    return np.where(b == 0, -1, np.floor(a / b)).astype(np.int64)


def _checked_shift(a: Array, b: Array) -> Array:
    _forbid(b // 32 != 0, "shifts by less than 0 or more than 31")
    return np.asarray(a * 2**b)


def _checked_integer(a: Array) -> Array:
    whole = np.trunc(a)
    _forbid(np.isnan(a) | (whole < MIN) | (whole > MAX), "casts an f32 that no i32 holds")
    return np.asarray(whole)


def float_bits(a: Array) -> Array:
    """The unsigned pattern of each f32, with every NaN alike."""
    return np.where(np.isnan(a), NAN_BITS, a.astype("<f4").view("<u4").astype(np.int64))


_PRIMITIVES: dict[str, Callable[..., Array]] = {
    **dict.fromkeys(("add_i32", "add_f32"), lambda a, b: a + b),
    **dict.fromkeys(("mul_i32", "mul_f32", "and"), lambda a, b: a * b),
    **dict.fromkeys(("max_i32", "or"), lambda a, b: a + (b - a) * (a < b)),
    **dict.fromkeys(("cmplt_i32", "cmplt_f32", "cmplt_bool"), lambda a, b: a < b),
    **dict.fromkeys(("xor_i32", "xor_bool"), lambda a, b: (a | b) - (a & b)),
    # Narrowing is all that these do.
    **dict.fromkeys(("identity", "cast_same", "bool_to_i32", "bool_to_f32"), lambda a: a),
    **dict.fromkeys(("i32_to_f32", "i32_to_bool", "f32_to_bool"), lambda a: a),
    "max_f32": _greater_float,
    "where": lambda condition, a, b: np.choose(condition, [b, a]),
    "div_trunc": _toward_zero,
    "mod_trunc": lambda a, b: a - b * _toward_zero(a, b),
    "div_floor": _downward,
    "mod_floor": lambda a, b: a - b * _downward(a, b),
    "shl_checked": _checked_shift,
    "shl_masked": lambda a, b: a * 2 ** (b % 32),
    "f32_to_i32_checked": _checked_integer,
    "f32_to_i32_clamped": lambda a: np.select([a > MAX, a < MIN, a == a], [MAX, MIN, np.trunc(a)], 0),
    "bits_to_f32": lambda a: a.astype("<i4").view("<f4"),
    "f32_to_bits": float_bits,
    "recip": lambda a: 1 / a,
    "exp2": _exp2,
    "log2": _log2,
    "sqrt": _sqrt,
    "sin": sine,
}
_WIDE: dict[DType, type] = {"bool": np.int64, "i32": np.int64, "f32": np.float64}


def evaluate(
    body: Body, dialect: Dialect, count: int, read: Callable[[Instruction, list[Array]], Array]
) -> list[Array]:
    """Each instruction's value at `count` points. `read` gives a family's leaf, from its operands' values."""
    values: list[Array] = []
    with np.errstate(all="ignore"):
        for instruction in body.instructions:
            operands: list[Array] = [
                values[at].astype(_WIDE[body.instructions[at].dtype]) for at in instruction.args
            ]
            if isinstance(instruction.leaf, Literal):
                value = np.full(count, instruction.leaf.value)
            elif instruction.leaf is not None:
                value = read(instruction, operands)
            else:
                value = _PRIMITIVES[primitive_of(dialect, body.signature(instruction))](*operands)
            values.append(value.astype(STORED_AS[instruction.dtype]))
    return values
