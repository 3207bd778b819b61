"""What each primitive computes, element by element. NumPy's warnings must be off around these."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from oracle.interpreter import transcendental
from oracle.interpreter.arrays import Array
from oracle.literals import MAX, MIN, NAN_BITS


class Hazard(NamedTuple):
    """The fault that a primitive can meet, and where in its operands."""

    rule: str
    where: Callable[..., Array]


def _max_f32(a: Array, b: Array) -> Array:
    # np.maximum passes NaN on, but picks either zero. Equal values have the same bits apart from that sign.
    equal = (a.view(np.int32) & b.view(np.int32)).view(np.float32)
    return np.where(a == b, equal, np.maximum(a, b))


def _wide_divisor(b: Array) -> Array:
    """64 bits, so that MIN / -1 does not overflow, and never zero."""
    return np.where(b == 0, 1, b).astype(np.int64)


def _mod_trunc(a: Array, b: Array) -> Array:
    return np.asarray(np.fmod(a, _wide_divisor(b))).astype(np.int32)


def _div_trunc(a: Array, b: Array) -> Array:
    divisor = _wide_divisor(b)
    return np.asarray((a - np.fmod(a, divisor)) // divisor).astype(np.int32)


def _shl(a: Array, b: Array) -> Array:
    return np.asarray(a.astype(np.int64) << (b & 31)).astype(np.int32)


def _f32_to_i32(a: Array) -> Array:
    return np.asarray(np.clip(np.where(np.isnan(a), 0.0, a.astype(np.float64)), MIN, MAX)).astype(np.int32)


PRIMITIVES: dict[str, Callable[..., Array]] = {
    "add_i32": np.add,
    "add_f32": np.add,
    "mul_i32": np.multiply,
    "mul_f32": np.multiply,
    "max_i32": np.maximum,
    "max_f32": _max_f32,
    "cmplt_i32": np.less,
    "cmplt_f32": np.less,
    "cmplt_bool": lambda a, b: ~a & b,
    "xor_i32": np.bitwise_xor,
    "xor_bool": np.not_equal,
    "or": np.logical_or,
    "and": np.logical_and,
    "shl_checked": _shl,
    "shl_masked": _shl,
    "div_trunc": _div_trunc,
    "mod_trunc": _mod_trunc,
    "div_floor": lambda a, b: np.where(b == 0, -1, a // _wide_divisor(b)).astype(np.int32),
    "mod_floor": lambda a, b: np.where(b == 0, a, a % _wide_divisor(b)).astype(np.int32),
    "where": np.where,
    "cast_same": lambda a: a,
    "identity": lambda a: a,
    "bool_to_i32": lambda a: a.astype(np.int32),
    "i32_to_i8": lambda a: a.astype(np.int8),
    "i8_to_i32": lambda a: a.astype(np.int32),
    "bool_to_f32": lambda a: a.astype(np.float32),
    "i32_to_f32": lambda a: a.astype(np.float32),
    "i32_to_bool": lambda a: a != 0,
    "f32_to_bool": lambda a: a != 0,
    "f32_to_i32_checked": _f32_to_i32,
    "f32_to_i32_clamped": _f32_to_i32,
    "bits_to_f32": lambda a: a.view(np.float32),
    "f32_to_bits": lambda a: np.where(np.isnan(a), np.int32(NAN_BITS), a.view(np.int32)),
    "recip": lambda a: np.float32(1) / a,
    "exp2": transcendental.exp2,
    "log2": transcendental.log2,
    "sqrt": transcendental.sqrt,
    "sin": transcendental.sin,
}

HAZARDS: dict[str, Hazard] = {
    "div_trunc": Hazard("division-by-zero", lambda a, b: b == 0),
    "mod_trunc": Hazard("division-by-zero", lambda a, b: b == 0),
    "shl_checked": Hazard("shift-out-of-range", lambda a, b: (b < 0) | (b > 31)),
    "f32_to_i32_checked": Hazard("cast-out-of-range", lambda a: ~((a >= -(2.0**31)) & (a < 2.0**31))),
}
