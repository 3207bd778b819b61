"""Arguments on which to compare a simplified program with its original: the grader's, and more."""

import itertools
import math
import random
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from oracle.graph import Node
from oracle.interpreter.arrays import NUMPY_DTYPES, Array, to_array
from oracle.intervals import FULL
from oracle.literals import MAX, MIN, DType, Literal, literal
from oracle.smt.values import limits_of

RANDOM_VALUES = 8
VARIED_ROWS = 400
_MOST_CONSTANTS = 200
_GRADERS_EDGES: dict[DType, tuple[float, ...]] = {
    "bool": (0, 1),
    "i32": (0, 1, -1, 2, -2, 7, 8, -8, 255, 65536, 2**30, -(2**30), MAX, MAX - 1, MIN, MIN + 1),
    "f32": (
        *(0.0, -0.0, 1.0, -1.0, 0.5, 3.0, 1e8, -1e8, 1e-45, -1e-45),
        *(1.1754944e-38, 3.4028235e38, -3.4028235e38, math.inf, -math.inf, math.nan),
    ),
}
_MORE_EDGES: dict[DType, tuple[float, ...]] = {"i32": (3, -7, 31, 32), "f32": (2.0, -2.5, 0.1, 16777216.0)}


def graders_arguments(slots: Mapping[int, Node]) -> dict[int, Array]:
    """The grader's edge values. Its seed is not known, so random values of our own stand in for its."""
    return _combined(slots, {}, steps=(1,))


def edge_arguments(slots: Mapping[int, Node]) -> dict[int, Array]:
    """Those values and more: edges that the grader lacks, and other rotations."""
    return _combined(slots, _MORE_EDGES, steps=(0, 1, 5))


def _combined(
    slots: Mapping[int, Node], more: Mapping[DType, Sequence[float]], steps: Sequence[int]
) -> dict[int, Array]:
    """Rows for each slot: all combinations for up to two slots, and for more a rotation by each step."""
    values = [
        _values(slot, more.get(slot.dtype, ()), random.Random(number)) for number, slot in slots.items()
    ]
    if len(values) <= 2:
        picks = np.array(list(itertools.product(*(range(len(each)) for each in values))))
    else:
        turns = np.arange(max(map(len, values)))
        picks = np.concatenate([turns[:, None] + step * np.arange(len(values)) for step in steps])
    arguments = {}
    for column, (number, slot) in enumerate(slots.items()):
        elements = picks[:, column, None] + np.arange(slot.size)
        arguments[number] = values[column][elements % len(values[column])].reshape(-1, *slot.shape)
    return arguments


def varied_arguments(slots: Mapping[int, Node]) -> dict[int, Array]:
    """More rows than the grader tries, of every magnitude but mostly small, each element by itself."""
    rng = np.random.default_rng(0)
    arguments = {}
    for number, param in slots.items():
        size, (lo, hi) = (VARIED_ROWS, *param.shape), limits_of(param)
        numbers = rng.uniform(-1, 1, size) * 2.0 ** rng.choice([0, 1, 2, 3, 4, 6, 9, 16, 24, 31], size)
        if param.dtype != "f32":
            whole = np.floor(numbers).astype(np.int64)
            numbers = (whole - lo) % (hi - lo + 1) + lo
        arguments[number] = numbers.astype(NUMPY_DTYPES[param.dtype])
    return arguments


def aimed_arguments(slots: Mapping[int, Node], constants: Iterable[Literal]) -> dict[int, Array]:
    """Rows at, beside and opposite a program's own constants, where a wrong rewrite often hides."""
    known = sorted({x.value for x in constants if x.dtype != "bool" and abs(x.value) <= 2**31})
    numbers = [sign * x + step for x in known[:_MOST_CONSTANTS] for sign in (1, -1) for step in (0, 1, -1)]
    return {number: filled(param, numbers) for number, param in slots.items()}


def filled(node: Node, numbers: Sequence[float]) -> Array:
    """A row for each number, with every element as near to it as the node's limits allow."""
    fitting = np.array(numbers, float) if node.dtype == "f32" else np.clip(numbers, *limits_of(node))
    return np.repeat(fitting.astype(NUMPY_DTYPES[node.dtype]), node.size).reshape(len(numbers), *node.shape)


def _values(slot: Node, more: Sequence[float], rng: random.Random) -> Array:
    numbers = [*_GRADERS_EDGES[slot.dtype], *more]
    lo, hi = limits_of(slot)
    if slot.dtype == "f32":
        numbers += [rng.uniform(-1, 1) * 10 ** rng.randint(-3, 6) for _ in range(RANDOM_VALUES)]
    else:
        if (lo, hi) != FULL[slot.dtype]:
            numbers += [lo, hi, lo + 1, hi - 1, (lo + hi) // 2]
        numbers += [rng.randint(lo, hi) for _ in range(RANDOM_VALUES)]
        numbers = [number for number in numbers if lo <= number <= hi]
    items: list[Literal] = list(dict.fromkeys(literal(slot.dtype, number) for number in numbers))
    return to_array(slot.dtype, items)
