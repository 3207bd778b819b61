"""Random kernels of either family, as programs with many inputs and the model's outputs for each."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fuzz.choices import Choices
from fuzz.families.arrays import Array
from fuzz.families.asserting import assert_outputs
from fuzz.families.ingredients import ROWS, Data
from fuzz.families.lanes.drawing import DrawnLanes, draw_lanes
from fuzz.families.refusal import Refusal
from fuzz.families.streams.drawing import DrawnStreams, draw_streams
from fuzz.families.target import Target
from oracle.dialect import Dialect
from oracle.program import Program

# Beyond a little more than this, a campaign runs a kernel on its own data only.
MOST_STEPS = 1200
_MOST_STATEMENTS = 190
# A kernel that is too large is drawn again with less room. With none, it is always small enough.
_ROOMS = (4, 3, 2, 1, 0)

_MEMORY = ("buffer", "alloc", "shrink", "load", "store", "after", "stack", "assert")
_SHARED = (*_MEMORY, "add", "mul", "max", "div", "mod", "xor", "cmplt", "where", "cast")
_NEEDS = {"lanes": _SHARED, "streams": (*_SHARED, "shl")}
_DRAWERS: dict[str, Callable[..., DrawnLanes | DrawnStreams]] = {"lanes": draw_lanes, "streams": draw_streams}
FAMILIES = tuple(_NEEDS)


class Modelled(NamedTuple):
    """For each buffer in slot order, an array of shape (rows, size). Row 0 is the program's own data.

    The program ends with asserts of row 0's outputs, and is a passing test in either dialect.
    """

    program: Program
    inputs: list[Array]
    outputs: list[Array]


def is_available(family: str, dialect: Dialect, features: frozenset[str]) -> bool:
    if family not in _NEEDS:
        raise Refusal("family", f"there is no family {family!r}; choose from {', '.join(FAMILIES)}")
    return all(op in features and op in dialect.ops for op in _NEEDS[family])


def require_available(family: str, target: Target) -> None:
    if not is_available(family, *target):
        missing = ", ".join(op for op in _NEEDS[family] if op not in target.features)
        raise Refusal("family", f"{family} needs {missing}; choose a later week, or skip fewer ops")


def draw_kernel(choices: Choices, family: str, dialect: Dialect, features: frozenset[str]) -> Modelled:
    target = Target(dialect, features)
    require_available(family, target)
    data = Data.drawn(choices)
    for room in _ROOMS:
        drawn = _DRAWERS[family](choices, target, room)
        own = drawn.row(data)
        writer = drawn.write(own.inputs)
        if writer.steps() <= MOST_STEPS and len(writer.program()) <= _MOST_STATEMENTS:
            break
    assert_outputs(writer, own.outputs)
    rows = [own, *(drawn.row(data._replace(row=row)) for row in range(1, ROWS))]
    inputs = [np.stack([row.inputs[name] for row in rows]) for name in own.inputs]
    outputs = [np.stack([row.outputs[name] for row in rows]) for name in own.outputs]
    return Modelled(writer.program(), inputs, outputs)
