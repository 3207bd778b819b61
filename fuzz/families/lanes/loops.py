"""A lane kernel as scalar code: one lane for each iteration, or for each copy of an unrolled body."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import prod
from typing import NamedTuple

from fuzz.families.body import Instruction
from fuzz.families.indexing import affine, bounded, clamped, plus, strides, times, unravelled
from fuzz.families.lanes.derivatives import lane_shares
from fuzz.families.lanes.description import COUNT, MAP, MASK, Coordinate, Read, components_of, gradient_name
from fuzz.families.lanes.launch import Lowering, all_hold, if_live
from fuzz.families.lowering import write_body
from fuzz.families.writer import Index, Memory, Value, Writer, value_of
from oracle.program import Shape


class Lane(NamedTuple):
    flat: Index
    coordinates: Sequence[Index]
    is_launched: Value | None  # None if every iteration is.


def offset_in(w: Writer, shape: Shape, coordinates: Sequence[Index]) -> Index:
    """The row-major index over the axes along which a plane varies."""
    factors = [stride if size > 1 else 0 for size, stride in zip(shape, strides(shape), strict=True)]
    return affine(w, coordinates, factors)


def accumulate(w: Writer, total: Memory, at: Index, share: Value, live: Value | None) -> None:
    old = w.reload(total, at, used_with=share)
    w.store(total, at, if_live(w, live, w.op("add", old, share), old))


class LoopLowering(Lowering):
    """The `bounded` form stops a loop at the extent or the count. The others run on, storing old values."""

    def write(self) -> None:
        for name in self.kernel.signature.gradients:
            self._clear(gradient_name(name))
        for lane in self._whole_grid() if self.kernel.signature.index_set is None else self._listed_lanes():
            self._run(lane)

    def _rows(self, sizes: Shape, limit: Value | None) -> Iterator[tuple[tuple[Index, ...], Value | None]]:
        """The counters of a nest whose first axis counts only below `limit`, and whether it does."""
        for counters in self.w.nest(sizes, limit if self.form == "bounded" else None):
            yield counters, None if limit is None else self.w.op("cmplt", counters[0], limit)

    def _clear(self, name: str) -> None:
        w, slot, total = self.w, self.layout[name], self.w.buffers[name]
        if self.extent is None or slot.shape[0] == 1:
            w.store(total, 0, w.stack([0.0] * slot.size))
            return
        sizes = (slot.shape[0], prod(slot.shape[1:]))
        for counters, is_inside in self._rows(sizes, self.extent):
            for component in components_of(slot.components):
                at = affine(w, counters, strides(sizes), slot.start_of(component))
                self._put(total, at, value_of(0.0), None if self.form == "bounded" else is_inside)

    def _whole_grid(self) -> Iterator[Lane]:
        for counters, is_inside in self._rows(self.capacity, self.extent):
            yield Lane(affine(self.w, counters, strides(self.capacity)), counters, is_inside)

    def _listed_lanes(self) -> Iterator[Lane]:
        w, lanes = self.w, prod(self.capacity)
        has_map = self.kernel.signature.index_set == "map"
        positions = self.layout[MAP].size if has_map else lanes
        for (position,), is_listed in self._rows((positions,), self.loaded_limit(COUNT, positions)):
            flat = bounded(w, w.load(w.buffers[MAP], position), lanes) if has_map else position
            yield Lane(flat, unravelled(w, flat, self.capacity), is_listed)

    def _offset(self, place: Read, lane: Lane) -> Index:
        slot = self.layout[place.name]
        within = lane.flat if slot.shape == self.capacity else offset_in(self.w, slot.shape, lane.coordinates)
        return plus(self.w, within, slot.start_of(place.component))

    def _read(self, lane: Lane, instruction: Instruction, operands: list[Value]) -> Value:
        w, leaf = self.w, instruction.leaf
        if isinstance(leaf, Coordinate):
            return value_of(lane.coordinates[leaf.axis])
        assert isinstance(leaf, Read)
        if operands:
            lanes = times(w, self.extent or self.capacity[0], prod(self.capacity[1:]))
            last = lanes - 1 if isinstance(lanes, int) else w.op("max", plus(w, lanes, -1), 0)
            lane = lane._replace(flat=clamped(w, operands[0], last))
        load = w.reload if leaf in self.kernel.writes else w.load
        return load(w.buffers[leaf.name], self._offset(leaf, lane))

    def _put(self, memory: Memory, at: Index, value: Value, live: Value | None) -> None:
        self.w.store(memory, at, if_live(self.w, live, value, self.w.reload(memory, at)))

    def _run(self, lane: Lane) -> None:
        w, kernel = self.w, self.kernel
        launched = [] if lane.is_launched is None else [lane.is_launched]
        running = []
        if kernel.signature.is_masked:
            running.append(w.op("xor", w.reload(w.buffers[MASK], lane.flat), True))
        # Even under a bound, an op that ignores the counter runs before a loop of no iterations.
        may_fault = all_hold(w, launched + running)
        live = all_hold(w, running) if self.form == "bounded" else may_fault
        values = write_body(w, kernel.body, partial(self._read, lane), may_fault)
        for place, root in kernel.writes.items():
            self._put(w.buffers[place.name], self._offset(place, lane), values[root], live)
        for place, share in lane_shares(w, kernel, values).items():
            accumulate(w, w.buffers[gradient_name(place.name)], self._offset(place, lane), share, live)
        if kernel.finish is not None:
            self._put(w.buffers[MASK], lane.flat, values[kernel.finish], live)
