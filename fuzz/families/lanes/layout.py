"""Where a kernel's arguments lie in its buffers: one flat buffer each, compact, sized for the capacity."""

from collections.abc import Mapping
from math import prod
from typing import NamedTuple

import numpy as np

from fuzz.families.arrays import STORED_AS, Array
from fuzz.families.lanes.binding import Arguments
from fuzz.families.lanes.description import Signature, components_of, gradient_name
from oracle.literals import DType
from oracle.program import Shape


class Slot(NamedTuple):
    dtype: DType
    components: Shape
    # For a plane, one size for each axis of the grid: its capacity, or 1 where it does not vary.
    shape: Shape

    @property
    def size(self) -> int:
        return prod(self.components + self.shape)

    def start_of(self, component: Shape) -> int:
        return components_of(self.components).index(component) * prod(self.shape)


# By name, in slot order. Two bindings with equal layouts share one build.
Layout = dict[str, Slot]


def aligned(own: Shape, rank: int) -> Shape:
    return (1,) * (rank - len(own)) + own


def layout_of(signature: Signature, arguments: Arguments) -> Layout:
    capacity = signature.grid.capacity
    layout: Layout = {}
    for name, dtype, components, _ in signature.planes:
        own = arguments.arrays[name].shape[len(components) :]
        sizes = aligned(own, len(capacity))
        # At an extent of 1, only the exact lane shape says that a plane follows the first axis.
        first = capacity[0] if sizes[0] > 1 or own == arguments.shape else 1
        layout[name] = Slot(dtype, components, (first, *sizes[1:]))
    layout.update({gradient_name(name): layout[name] for name in signature.gradients})
    for name in filter(None, (signature.grid.run_time_label, *signature.launch_arguments)):
        layout[name] = Slot("i32", (), (arguments.arrays[name].size,))
    return layout


def pack(
    layout: Layout, arrays: Mapping[str, Array], onto: Mapping[str, Array] | None = None
) -> dict[str, Array]:
    """The flat buffers. What `arrays` do not cover is taken from `onto`, or is zero."""
    buffers = {}
    for name, slot in layout.items():
        buffers[name] = np.zeros(slot.size, STORED_AS[slot.dtype]) if onto is None else onto[name].copy()
        if name in arrays:
            own = arrays[name].shape[len(slot.components) :]
            shape = slot.components + aligned(own, len(slot.shape))
            room = buffers[name].reshape(slot.components + slot.shape)
            room[tuple(map(slice, shape))] = arrays[name].reshape(shape)
    return buffers
