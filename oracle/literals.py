"""Scalar dtypes and literals, with the number syntax that every dialect shares."""

import math
import re
import struct
import typing
from functools import lru_cache
from typing import NamedTuple

from oracle import limits

DType = typing.Literal["bool", "i32", "f32", "i8"]
# Those that have literals and arithmetic. An i8 is only stored, moved and cast, and its data is i32 literals.
DTYPES: tuple[DType, ...] = ("bool", "i32", "f32")
NUMBERS: tuple[DType, ...] = ("i32", "f32")
ELEMENT_BYTES: dict[DType, int] = {"bool": 1, "i32": 4, "f32": 4, "i8": 1}

MIN = -(2**31)
MAX = 2**31 - 1
NAN_BITS = 0x7FC00000

_INTEGER = re.compile(r"-?[0-9]+")
FLOAT = re.compile(r"-?(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|-?[0-9]+[eE][-+]?[0-9]+|-?inf|nan")


class Literal(NamedTuple):
    """A constant. `bits` is the signed value of an i32, 0 or 1 for a bool, and the IEEE pattern of an f32."""

    dtype: DType
    bits: int

    @property
    def value(self) -> bool | int | float:
        if self.dtype == "f32":
            return float(struct.unpack("<f", struct.pack("<I", self.bits))[0])
        return bool(self.bits) if self.dtype == "bool" else self.bits

    def __str__(self) -> str:
        if self.dtype == "f32":
            return _shortest_decimal(self)
        return str(self.value).lower()


def f32(value: float) -> Literal:
    """The nearest f32. Every NaN becomes the same one, since the language cannot tell them apart."""
    if math.isnan(value):
        return Literal("f32", NAN_BITS)
    try:
        packed = struct.pack("<f", value)
    except OverflowError:
        packed = struct.pack("<f", math.copysign(math.inf, value))
    return Literal("f32", int.from_bytes(packed, "little"))


def i32(value: int) -> Literal:
    return Literal("i32", value)


def literal(dtype: DType, value: float) -> Literal:
    """`value` as a literal of `dtype`."""
    if dtype == "f32":
        return f32(float(value))
    return Literal(dtype, int(bool(value)) if dtype == "bool" else int(value))


def as_literal(value: Literal | float) -> Literal:
    """A Python bool, int or float is a bool, an i32 or an f32."""
    if isinstance(value, Literal):
        return value
    if isinstance(value, bool):
        return Literal("bool", int(value))
    return i32(value) if isinstance(value, int) else f32(value)


def wrap(value: int) -> int:
    """The i32 that is congruent to `value` modulo 2^32."""
    return (value - MIN) % 2**32 + MIN


def parse_literal(token: str) -> Literal | None:
    """The literal that `token` spells, if any. The caller checks that an i32 is in range."""
    if _INTEGER.fullmatch(token):
        return i32(parse_integer(token))
    if FLOAT.fullmatch(token):
        limits.DIGITS.enforce(len(token))
        return f32(float(token))
    if token in ("true", "false"):
        return Literal("bool", int(token == "true"))
    return None


def parse_integer(digits: str) -> int:
    limits.DIGITS.enforce(len(digits))
    return int(digits)


def pack(dtype: DType, items: typing.Sequence[Literal]) -> bytes:
    """Elements as a data file holds them."""
    code = {"bool": "B", "i32": "i", "f32": "I", "i8": "b"}[dtype]
    return struct.pack(f"<{len(items)}{code}", *(item.bits for item in items))


@lru_cache(maxsize=4096)
def _shortest_decimal(number: Literal) -> str:
    value = number.value
    # Nine digits always identify an f32.
    candidates = (float(f"{value:.{digits}g}") for digits in (1, 6, 7, 8, 9))
    return repr(next((short for short in candidates if f32(short) == number), value))
