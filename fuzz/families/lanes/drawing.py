"""Random lane kernels, and arguments that respect their preconditions."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from fuzz.choices import Choices
from fuzz.families.arrays import Array
from fuzz.families.body import Expr
from fuzz.families.ingredients import ROWS, Bodies, Data, FormRow, Row, draw_form
from fuzz.families.lanes.binding import Binding, bind
from fuzz.families.lanes.description import (
    COUNT,
    MAP,
    Axis,
    Grid,
    IndexSet,
    Kernel,
    Plane,
    components_of,
    matvec,
    plane,
)
from fuzz.families.lanes.layout import Layout, layout_of, pack
from fuzz.families.lanes.lowering import PARALLEL_FORMS, Form, write_kernel
from fuzz.families.lanes.model import run_model
from fuzz.families.movement import TENSOR_FEATURES, VECTOR_FEATURES
from fuzz.families.target import Target
from fuzz.families.writer import Writer
from oracle.literals import DType
from oracle.program import Shape

_FORMS: dict[Form, FormRow] = {
    "bounded": FormRow(("range", "end"), 8, 6),
    "masked": FormRow(("range", "end"), 5, 6),
    "tensor": FormRow(VECTOR_FEATURES, 10, 12),
    "gradient": FormRow((*VECTOR_FEATURES, "gradient", "f32"), 10, 12),
    "unrolled": FormRow((), 1, 1),
    "thread": FormRow(("range", "end", "thread"), 8, 6),
    "gpu": FormRow(("range", "end", "global", "local"), 24, 6),
}

# Where unrolling stops and vector widths end.
_LONG_AXES = (8, 16, 17, 32, 33, 48)

# For each of a plane's own axes, which are the grid's last ones, whether it varies.
Pattern = tuple[bool, ...]


class DrawnLanes(NamedTuple):
    """A drawn lane kernel, for which any number of inputs can be drawn."""

    target: Target
    kernel: Kernel
    form: Form
    patterns: dict[str, Pattern]
    map_length: int
    layout: Layout

    def binding(self, data: Data, extent: int | None = None) -> Binding:
        """By default, the rows after the first go through every extent in turn."""
        signature = self.kernel.signature
        shape, label = signature.grid.capacity, signature.grid.run_time_label
        given: dict[str, Array | int] = {}
        if label is not None:
            extent = extent or shape[0] - (data.row % shape[0] if data.row else data.below(shape[0] // 2 + 1))
            shape, given[label] = (extent, *shape[1:]), extent
        for name, dtype, components, _ in signature.planes:
            given[name] = data.values(dtype, components + _own_shape(self.patterns[name], shape))
        if signature.index_set is not None:
            most = min(prod(shape), self.map_length)
            count = given[COUNT] = most - data.below(most + 1 if data.row else (most + 1) // 2)
            if signature.index_set == "map":
                ignored = data.values("i32", (self.map_length - count,))
                given[MAP] = np.concatenate([data.random.permutation(prod(shape))[:count], ignored])
        return bind(self.kernel, **given)

    def row(self, data: Data) -> Row:
        binding = self.binding(data)
        # What lies beyond the extent must be left alone, so it is not zeros.
        junk = {name: data.values(slot.dtype, (slot.size,)) for name, slot in self.layout.items()}
        inputs = pack(self.layout, binding.arguments.arrays, junk)
        return Row(inputs, pack(self.layout, run_model(binding, self.target.dialect), inputs))

    def write(self, inputs: Mapping[str, Array]) -> Writer:
        return write_kernel(self.target, self.kernel, self.layout, inputs, self.form)


def _own_shape(pattern: Pattern, lanes: Shape) -> Shape:
    sizes = lanes[len(lanes) - len(pattern) :]
    return tuple(size if varies else 1 for size, varies in zip(sizes, pattern, strict=True))


def draw_lanes(choices: Choices, target: Target, room: int) -> DrawnLanes:
    """`room` is from 0, for the smallest kernels, to 4."""
    form = draw_form(choices, target, _FORMS)
    is_tensor = form in ("tensor", "gradient")
    most_rank = 1 if is_tensor and not target.has(*TENSOR_FEATURES) else 4
    grid = _grid(choices, max(2, room * _FORMS[form].size_per_room), most_rank)
    kernel = _kernel(Bodies(choices, target), grid, form, room // 2 if form == "unrolled" else room)
    rank, lanes = len(grid.axes), prod(grid.capacity)
    patterns = {
        each.name: _pattern(choices, rank) if each.role == "input" else (True,) * rank
        for each in kernel.signature.planes
    }
    map_length = choices.between(2, lanes + 1) if kernel.signature.index_set == "map" else lanes
    drawn = DrawnLanes(target, kernel, form, patterns, map_length, {})
    widest = drawn.binding(Data.drawn(choices), grid.capacity[0])
    return drawn._replace(layout=layout_of(kernel.signature, widest.arguments))


def _grid(choices: Choices, lanes: int, most_rank: int) -> Grid:
    sizes: list[int] = []
    for _ in range(min(choices.weighted({2: 8, 1: 2, 3: 5, 4: 1}), most_rank)):
        # A square grid is where an axis can be taken for another unnoticed.
        size = sizes[-1] if sizes and choices.chance(0.3) else choices.pick((2, 3, 4, 2, 3, 1, 5, 8))
        sizes.append(min(size, lanes // prod(sizes)))
    if len(sizes) == 1 and choices.chance(0.4):
        sizes = [min(lanes, choices.pick(_LONG_AXES))]
    is_dynamic = max(sizes) <= ROWS and choices.chance(0.5)
    labelled = enumerate(zip("rckl", choices.shuffled(sizes), strict=False))
    return Grid(*(Axis(label, size, is_dynamic and not at) for at, (label, size) in labelled))


def _pattern(choices: Choices, rank: int) -> Pattern:
    if choices.chance(0.3):
        return (True,) * rank
    own_rank = rank if choices.chance(0.4) else choices.between(0 if choices.chance(0.4) else 1, rank)
    return tuple(choices.chance(0.55 if own_rank == rank else 0.85) for _ in range(own_rank))


def _kernel(bodies: Bodies, grid: Grid, form: Form, room: int) -> Kernel:
    choices, has_floats = bodies.choices, bodies.target.has("f32")
    is_tensor = form in ("tensor", "gradient")
    differentiates = form == "gradient" or (has_floats and choices.chance(0.4))
    dtype: DType = "f32" if differentiates or (has_floats and choices.chance(0.5)) else "i32"
    if room > 1 and choices.chance(0.25):
        inputs, writes = _with_components(bodies, dtype, room)
    else:
        inputs = [plane(name, dtype) for name in "xwv"[: choices.between(2, 3 if room > 1 else 2)]]
        output = plane("y", dtype)
        leaves = [*inputs, *(_other_leaves(bodies, grid, output, is_tensor) if room else [])]
        writes = {output: [bodies.over(leaves, dtype, choices.below(room + 1))]}
    result = next(iter(writes.values()))[0]
    if room > 2 and choices.chance(0.25):
        first = inputs[0][components_of(inputs[0].leaf.components)[0]]
        second = choices.pick(("i32", "bool", dtype))
        writes[plane("z", second)] = [bodies.over([result, first], second, 1)]
    index_sets: dict[IndexSet | None, int] = {
        None: 6,
        "prefix": 1,
        "map": 0 if is_tensor or form in PARALLEL_FORMS else 3,
    }
    return Kernel(
        grid,
        writes,
        gradients=choices.shuffled(inputs)[: choices.between(1, 2)] if differentiates else (),
        masked=choices.chance(0.3),
        finish=bodies.converted(result, "bool") if choices.chance(0.2) else None,
        index_set=choices.weighted(index_sets),
    )


def _other_leaves(bodies: Bodies, grid: Grid, output: Plane, is_tensor: bool) -> list[Expr]:
    choices = bodies.choices
    chances: dict[Expr, float] = {
        output: 0.2,
        grid.coordinate(choices.pick(grid.axes).label): 0.15,
        grid.lane(): 0.08,
        plane("n", choices.pick(("i32", "bool"))): 0.2,
    }
    if not is_tensor:
        neighbour = grid.lane() + choices.pick((1, -1, 2))
        chances[plane("g", output.dtype).at(plane("at", "i32") if choices.chance(0.4) else neighbour)] = 0.2
    return [leaf for leaf, chance in chances.items() if choices.chance(chance)]


def _with_components(
    bodies: Bodies, dtype: DType, room: int
) -> tuple[list[Plane], dict[Plane, Sequence[Expr]]]:
    choices = bodies.choices
    length = choices.between(2, 3 if room > 3 else 2)
    vector = plane("v", dtype, (length,))
    if choices.chance(0.5):
        rows = choices.pick((2, 1))
        matrix = plane("M", dtype, (rows, length))
        return [vector, matrix], {plane("y", dtype, (rows,)): matvec(matrix, vector)}
    scale = plane("w", dtype)
    scaled = [
        bodies.over([vector[at], scale], dtype, choices.below(2)) for at in choices.shuffled(range(length))
    ]
    return [vector, scale], {plane("y", dtype, (length,)): scaled}
