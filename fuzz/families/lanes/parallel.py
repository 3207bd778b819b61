"""A lane kernel as thread loops or as GPU kernels, with one iteration for each cell that it writes."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from math import prod
from typing import NamedTuple

from fuzz.families.indexing import affine, plus, strides, times, unravelled
from fuzz.families.lanes.derivatives import lane_shares
from fuzz.families.lanes.description import COUNT, MASK, Read, components_of, gradient_name
from fuzz.families.lanes.launch import all_hold, if_live
from fuzz.families.lanes.layout import Slot
from fuzz.families.lanes.loops import Lane, LoopLowering
from fuzz.families.lowering import write_body
from fuzz.families.refusal import Refusal
from fuzz.families.writer import Index, Value, value_of
from oracle.ops import MOST_THREADS
from oracle.program import Shape


class _Cell(NamedTuple):
    """One element of a buffer."""

    offset: Index
    component: Index  # Row-major.
    coordinates: Sequence[Index]


class ParallelLowering(LoopLowering):
    """The rules on races let an iteration touch a written buffer in one place, so each shape of result has a
    launch of its own. The planes of scalars come last, since the other launches may read their old values.
    """

    def write(self) -> None:
        kernel = self.kernel
        if kernel.signature.index_set == "map":
            raise Refusal("form", f"no rule can show that a map's lanes differ, so {self.form} takes no map")
        for leaf in (each.leaf for each in kernel.body.instructions):
            if isinstance(leaf, Read) and leaf.components and leaf in kernel.writes:
                raise Refusal(leaf.name, f"the {self.form} form cannot both read and write its components")
        for name in kernel.signature.gradients:
            self._sum_shares(name)
        for name in dict.fromkeys(place.name for place in kernel.writes if place.components):
            self._write_planes([name])
        scalars = [place.name for place in kernel.writes if not place.components]
        if last := scalars + [MASK] * (kernel.finish is not None):
            self._write_planes(last)

    def _cells(self, slot: Slot) -> Iterator[_Cell]:
        """On a GPU the last axis lies on consecutive threads. On a CPU each task has a row of the first."""
        w, sizes = self.w, (prod(slot.components), *slot.shape)
        if self.form == "thread":
            for task, *inner in w.nest((prod(sizes[:2]), *sizes[2:]), axes=("thread",)):
                component, row = self._digits(task, sizes[:2])
                yield _Cell(affine(w, (task, *inner), strides(sizes)[1:]), component, (row, *inner))
            return
        threads = max(n for n in range(1, min(sizes[-1], MOST_THREADS) + 1) if sizes[-1] % n == 0)
        of_blocks = (*sizes[:-1], sizes[-1] // threads)
        for block, thread in w.nest((prod(of_blocks), threads), axes=("global", "local")):
            component, *outer, part = self._digits(block, of_blocks)
            column = plus(w, times(w, part, threads), thread)
            yield _Cell(plus(w, times(w, block, threads), thread), component, (*outer, column))

    def _digits(self, counter: Index, sizes: Shape) -> list[Index]:
        moving = [size for size in sizes if size > 1]
        digits = iter(unravelled(self.w, counter, moving) if len(moving) > 1 else [counter])
        return [next(digits) if size > 1 else 0 for size in sizes]

    def _body(self, lane: Lane) -> tuple[list[Value], Value | None]:
        """The values of one lane, and whether it runs. A kernel has to load its own limits."""
        w, signature, running = self.w, self.kernel.signature, []
        if label := signature.grid.run_time_label:
            self.extent = self.loaded_limit(label, self.capacity[0])
            running.append(w.op("cmplt", lane.coordinates[0], self.extent))
        if signature.index_set == "prefix":
            running.append(w.op("cmplt", lane.flat, self.loaded_limit(COUNT, prod(self.capacity))))
        if signature.is_masked:
            running.append(w.op("xor", w.load(w.buffers[MASK], lane.flat), True))
        return write_body(w, self.kernel.body, partial(self._read, lane)), all_hold(w, running)

    def _of_component(self, cell: _Cell, options: Sequence[Value]) -> Value:
        chosen = options[-1]
        for at in reversed(range(len(options) - 1)):
            chosen = self.w.op("where", self.w.op("cmplt", cell.component, at + 1), options[at], chosen)
        return chosen

    def _lane_at(self, coordinates: Sequence[Index]) -> Lane:
        return Lane(affine(self.w, coordinates, strides(self.capacity)), coordinates, None)

    def _write_planes(self, names: Sequence[str]) -> None:
        kernel, slot = self.kernel, self.layout[names[0]]
        for cell in self._cells(slot):
            lane = self._lane_at(cell.coordinates)
            values, live = self._body(lane if slot.components else lane._replace(flat=cell.offset))
            for name in names:
                roots = [root for place, root in kernel.writes.items() if place.name == name]
                options = [values[root] for root in roots or [kernel.finish or 0]]
                self._put(self.w.buffers[name], cell.offset, self._of_component(cell, options), live)

    def _sum_shares(self, name: str) -> None:
        """The lanes that share a cell of an input are a plain loop, so they add their parts in order."""
        w, slot, total = self.w, self.layout[name], self.w.buffers[gradient_name(name)]
        shared = [axis for axis, size in enumerate(slot.shape) if size < self.capacity[axis]]
        places = [Read(name, slot.components, each) for each in components_of(slot.components)]
        for cell in self._cells(slot):
            for counters in w.nest([self.capacity[axis] for axis in shared]):
                moving = dict(zip(shared, counters, strict=True))
                lane = self._lane_at([moving.get(axis, own) for axis, own in enumerate(cell.coordinates)])
                values, live = self._body(lane)
                shares = lane_shares(w, self.kernel, values)
                share = self._of_component(cell, [shares.get(place, value_of(0.0)) for place in places])
                old, so_far = w.load(total, cell.offset), value_of(0.0)
                if counters:
                    so_far = w.op("where", w.op("cmplt", reduce(partial(plus, w), counters), 1), so_far, old)
                new = if_live(w, live, w.op("add", so_far, share), so_far)
                if self.extent is not None and slot.shape[0] > 1:
                    new = w.op("where", w.op("cmplt", cell.coordinates[0], self.extent), new, old)
                w.store(total, cell.offset, new)
