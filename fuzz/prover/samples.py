"""Arguments of the kind on which the course's grader compares a simplified program with its original."""

import itertools
import math
import random
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from oracle.interpreter.arrays import NUMPY_DTYPES, Array, to_array
from oracle.intervals import FULL, Interval
from oracle.literals import MAX, MIN, DType, Literal, literal
from oracle.program import Shape

RANDOM_VALUES = 8
VARIED_ROWS = 400
_MOST_CONSTANTS = 200
_EDGES: dict[DType, tuple[float, ...]] = {
    "bool": (0, 1),
    "i32": (0, 1, -1, 2, -2, 3, 7, -7, 31, 32, 255, 65536, MAX, MIN, MAX - 1, MIN + 1),
    "f32": (
        *(0.0, -0.0, 1.0, -1.0, 0.5, 2.0, -2.5, 0.1),
        *(math.inf, -math.inf, math.nan, 1e-45, 1.1754944e-38, 3.4028235e38, -3.4028235e38, 16777216.0),
    ),
}


class Slot(NamedTuple):
    dtype: DType
    shape: Shape
    limits: Interval


def sample_arguments(slots: Mapping[int, Slot]) -> dict[int, Array]:
    """Rows for each slot: all combinations for up to two slots, and a rotation for more."""
    values = [_values(slot, random.Random(number)) for number, slot in slots.items()]
    if len(values) <= 2:
        picks = np.array(list(itertools.product(*(range(len(each)) for each in values))))
    else:
        turns = np.arange(max(map(len, values)))
        picks = np.concatenate([turns[:, None] + step * np.arange(len(values)) for step in (0, 1, 5)])
    arguments = {}
    for column, (number, slot) in enumerate(slots.items()):
        elements = picks[:, column, None] + np.arange(math.prod(slot.shape))
        arguments[number] = values[column][elements % len(values[column])].reshape(-1, *slot.shape)
    return arguments


def varied_arguments(slots: Mapping[int, Slot]) -> dict[int, Array]:
    """More rows than the grader tries, of every magnitude but mostly small, each element by itself."""
    rng = np.random.default_rng(0)
    arguments = {}
    for number, (dtype, shape, (lo, hi)) in slots.items():
        size = (VARIED_ROWS, *shape)
        numbers = rng.uniform(-1, 1, size) * 2.0 ** rng.choice([0, 1, 2, 3, 4, 6, 9, 16, 24, 31], size)
        if dtype != "f32":
            whole = np.floor(numbers).astype(np.int64)
            numbers = (whole - lo) % (hi - lo + 1) + lo
        arguments[number] = numbers.astype(NUMPY_DTYPES[dtype])
    return arguments


def aimed_arguments(slots: Mapping[int, Slot], constants: Iterable[Literal]) -> dict[int, Array]:
    """Rows at, beside and opposite a program's own constants, where a wrong rewrite often hides."""
    known = sorted({x.value for x in constants if x.dtype != "bool" and abs(x.value) <= 2**31})[
        :_MOST_CONSTANTS
    ]
    numbers = np.array([sign * x + step for x in known for sign in (1, -1) for step in (0, 1, -1)], float)
    arguments = {}
    for number, (dtype, shape, (lo, hi)) in slots.items():
        fitting = numbers if dtype == "f32" else np.clip(numbers, lo, hi)
        arguments[number] = (
            np.repeat(fitting, math.prod(shape)).reshape(-1, *shape).astype(NUMPY_DTYPES[dtype])
        )
    return arguments


def _values(slot: Slot, rng: random.Random) -> Array:
    numbers = list(_EDGES[slot.dtype])
    lo, hi = slot.limits
    if slot.dtype == "f32":
        numbers += [rng.uniform(-1, 1) * 10 ** rng.randint(-3, 6) for _ in range(RANDOM_VALUES)]
    else:
        if slot.limits != FULL[slot.dtype]:
            numbers += [lo, hi, lo + 1, hi - 1, (lo + hi) // 2]
        numbers += [rng.randint(lo, hi) for _ in range(RANDOM_VALUES)]
        numbers = [number for number in numbers if lo <= number <= hi]
    items: list[Literal] = list(dict.fromkeys(literal(slot.dtype, number) for number in numbers))
    return to_array(slot.dtype, items)
