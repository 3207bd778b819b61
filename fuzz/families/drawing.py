"""Random kernels of either family, as programs with many inputs and the model's outputs for each."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fuzz.choices import Choices
from fuzz.families.arrays import Array
from fuzz.families.asserting import assert_outputs
from fuzz.families.ingredients import ROWS, Data, DrawnKernel, Row
from fuzz.families.lanes.drawing import draw_lanes
from fuzz.families.refusal import Refusal
from fuzz.families.streams.drawing import draw_streams
from fuzz.families.target import Target
from fuzz.families.writer import Writer
from oracle.dialect import Dialect
from oracle.program import Program

# Beyond a little more than this, a campaign runs a kernel on its own data only.
MOST_STEPS = 1200
_MOST_STATEMENTS = 190
# A kernel that is too large is drawn again with less room. With none, it is always small enough.
_ROOMS = (4, 3, 2, 1, 0)

_MEMORY = ("buffer", "alloc", "shrink", "load", "store", "after", "stack", "assert")
_SHARED = (*_MEMORY, "add", "mul", "max", "div", "mod", "xor", "cmplt", "where", "cast")


class _Family(NamedTuple):
    needs: tuple[str, ...]
    draw: Callable[[Choices, Target, int], DrawnKernel]


_TABLE = {"lanes": _Family(_SHARED, draw_lanes), "streams": _Family((*_SHARED, "shl"), draw_streams)}
FAMILIES = tuple(_TABLE)


class Modelled(NamedTuple):
    """For each buffer in slot order, an array of shape (rows, size). Row 0 is the program's own data.

    The program ends with asserts of row 0's outputs, and is a passing test in either dialect.
    """

    program: Program
    inputs: list[Array]
    outputs: list[Array]


def is_available(family: str, dialect: Dialect, features: frozenset[str]) -> bool:
    if family not in _TABLE:
        raise Refusal("family", f"there is no family {family!r}; choose from {', '.join(FAMILIES)}")
    return all(op in features and op in dialect.ops for op in _TABLE[family].needs)


def require_available(family: str, target: Target) -> None:
    if not is_available(family, *target):
        missing = ", ".join(op for op in _TABLE[family].needs if op not in target.features)
        raise Refusal("family", f"{family} needs {missing}; choose a later week, or skip fewer ops")


def draw_kernel(choices: Choices, family: str, dialect: Dialect, features: frozenset[str]) -> Modelled:
    target = Target(dialect, features)
    require_available(family, target)
    data = Data.drawn(choices)
    for room in _ROOMS:
        drawn = _TABLE[family].draw(choices, target, room)
        own = drawn.row(data)
        writer = drawn.write(own.inputs)
        if _fits(writer):
            break
    assert_outputs(writer, own.outputs)
    rows: list[Row] = [own, *(drawn.row(data._replace(row=row)) for row in range(1, ROWS))]
    inputs, outputs = _stacked([row.inputs for row in rows]), _stacked([row.outputs for row in rows])
    return Modelled(writer.program(), inputs, outputs)


def _fits(writer: Writer) -> bool:
    return writer.steps() <= MOST_STEPS and len(writer.program()) <= _MOST_STATEMENTS


def _stacked(rows: Sequence[Mapping[str, Array]]) -> list[Array]:
    return [np.stack([row[name] for row in rows]) for name in rows[0]]
