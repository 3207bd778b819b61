"""The buffers that a parallel nest reads and writes, and where it may touch each."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from fuzz.generate import memory
from fuzz.generate.draft import Draft, Place, Storage
from fuzz.generate.parallel.layouts import Layout, count, digit_layout, place_of, scaled, wandering
from oracle.graph import Node
from oracle.literals import DType


@dataclass
class Region:
    """One outermost parallel loop under construction. `slicer` is its range, if the slice rule checks it."""

    draft: Draft
    slicer: Node | None = None
    # For each buffer touched so far, the stride of its slices. None if some read has left them.
    strides: dict[Storage, int | None] = field(default_factory=dict)
    sliced_writes: set[Storage] = field(default_factory=set)
    # Those of the kernel being built. It touches a buffer that it writes through one place alone.
    read: set[Storage] = field(default_factory=set)
    written: set[Storage] = field(default_factory=set)

    @property
    def slices(self) -> int:
        return count(self.slicer) if self.slicer else 1

    def next_kernel(self) -> None:
        self.read, self.written = set(), set()

    def _buffers(self, dtype: DType) -> list[Storage]:
        usable = (each for each in self.draft.storages if each.node not in self.draft.reserved)
        return [each for each in usable if each.node.dtype == dtype and each not in self.written]

    def in_slice(self, storage: Storage, terms: Sequence[Node]) -> Place:
        stride = self.strides.get(storage)
        own = [scaled(self.draft, self.slicer, stride)] if self.slicer and stride else []
        return place_of(self.draft, storage, [*own, *terms])

    def new_sliced(self, dtype: DType, extent: int, *, has_data: bool = True) -> Storage:
        """A buffer with `extent` cells for each iteration of the slicer."""
        size = self.slices * extent + self.draft.choices.weighted({0: 6, 1: 1, 3: 1})
        storage = (memory.new_input if has_data else memory.new_buffer)(self.draft, dtype, size)
        self.strides[storage] = extent
        self.read.add(storage)
        return storage

    def new_replica(self, dtype: DType, size: int) -> Storage:
        storage = memory.new_input(self.draft, dtype, size)
        self.strides[storage] = None
        self.read.add(storage)
        return storage

    def output(self, dtype: DType, layout: Layout, unit: int = 1) -> Place:
        """Cells that no other iteration touches. Each slice starts at a multiple of `unit`."""
        choices = self.draft.choices
        stride = -(-layout.extent // unit) * unit + unit * choices.chance(0.15)

        def fits(storage: Storage) -> bool:
            if storage not in self.strides or not self.slicer:
                return storage.node.size >= self.slices * stride
            own = self.strides[storage] or 0
            return own >= layout.extent and own % unit == 0 and storage.node.size >= self.slices * own

        earlier = [each for each in self._buffers(dtype) if each not in self.read and fits(each)]
        if earlier and choices.chance(0.5):
            storage = choices.pick(earlier)
            self.strides.setdefault(storage, stride)
        else:
            storage = self.new_sliced(dtype, stride, has_data=choices.chance(0.7))
        self.written.add(storage)
        self.sliced_writes.add(storage)
        return self.in_slice(storage, layout.terms)

    def input(self, dtype: DType, counters: Sequence[Node]) -> Place:
        """A cell of a buffer that this kernel only reads: in the iteration's slice, or anywhere."""
        draft, choices, earlier = self.draft, self.draft.choices, self._buffers(dtype)
        if not earlier or choices.chance(0.4):
            return self._new_input(dtype, digit_layout(draft, counters))
        storage = choices.pick(earlier[-3:])
        self.read.add(storage)
        size = storage.node.size
        stride = self.strides.setdefault(storage, size // self.slices or None)
        if self.slicer and stride and (storage in self.sliced_writes or choices.chance(0.6)):
            last = min(stride, size - (self.slices - 1) * stride) - 1
            return self.in_slice(storage, [wandering(draft, counters, last)])
        self.strides[storage] = None
        if self.slicer and stride and stride > 1 and choices.chance(0.3):
            # Two strides each keep to slices, and yet no shard serves both.
            own = scaled(draft, self.slicer, stride - 1)
            return place_of(
                draft,
                storage,
                [own, wandering(draft, counters, min(stride - 2, size - 1 - int(own.interval.hi)))],
            )
        return storage.at(wandering(draft, counters, size - 1))

    def _new_input(self, dtype: DType, layout: Layout) -> Place:
        draft = self.draft
        way = draft.choices.weighted({"sharded": 5, "replicated": 3, "overlapping": 1, "short": 1})
        if self.slicer is None or way == "sharded":
            return self.in_slice(self.new_sliced(dtype, layout.extent), layout.terms)
        if way != "replicated":
            # Neither can be sharded: the slices of one overlap, and the last slice of the other is cut short.
            stride = max(1, layout.extent - 1) if way == "overlapping" else layout.extent + 1
            layout = layout.shifted(scaled(draft, self.slicer, stride))
        return place_of(draft, self.new_replica(dtype, layout.extent), layout.terms)
