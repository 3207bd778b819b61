"""What one iteration does: it reads inputs and scratch memory, and writes its own cells."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from fuzz.generate import memory
from fuzz.generate.draft import Draft, Place, Storage
from fuzz.generate.loops import looping, with_counters
from fuzz.generate.parallel import values
from fuzz.generate.parallel.layouts import Layout, count, digit_layout, place_of, scaled, total, wandering
from fuzz.generate.parallel.region import Region
from oracle.accesses import Access
from oracle.graph import Node
from oracle.literals import DType
from oracle.ops import PHASE_AXES, TILE

# A tile of i8 starts at a multiple of so many cells.
_BYTE_TILE_UNIT = 32
_VAST_STRIDE = 10**8


@dataclass
class Body:
    """The inside of one kernel or one thread loop, with the allocs that are private to it."""

    region: Region
    first: int  # The place of its own loop among the draft's counters.
    private: list[Storage] = field(default_factory=list)
    # For an alloc that has a run of cells for each thread, the length of that run.
    runs: dict[Storage, int] = field(default_factory=dict)
    busy: set[Storage] = field(default_factory=set)  # Written by this phase, and so read only where written.
    unread: set[Storage] = field(default_factory=set)  # Written, and not read since.
    # Written alike in every block. No later store could start from the version that the kernel's end names.
    frozen: set[Storage] = field(default_factory=set)
    carried: list[Node] = field(default_factory=list)  # Values from between the phases.

    @property
    def draft(self) -> Draft:
        return self.region.draft

    @property
    def counters(self) -> list[Node]:
        return self.draft.counters[self.first :]

    @property
    def thread(self) -> Node | None:
        return next((each for each in self.counters if each.attrs.axis in PHASE_AXES), None)

    def new_private(self, dtype: DType, size: int) -> Storage:
        node = self.draft.emit("alloc", size=size, dtype=dtype)
        self.private.append(Storage(node, node, owner=self.counters[0]))
        return self.private[-1]

    def roomy(self, size: int, dtype: DType | None = None) -> list[Storage]:
        """The private allocs that this phase may write `size` cells of."""
        free = (each for each in self.private if each not in self.busy | self.frozen)
        return [each for each in free if each.node.size >= size and dtype in (None, each.node.dtype)]

    @contextmanager
    def inner_loops(self) -> Iterator[None]:
        """Mostly none."""
        choices = self.draft.choices
        with ExitStack() as stack:
            for _ in range(choices.weighted({0: 12, 1: 7, 2: 1})):
                stack.enter_context(
                    looping(self.draft, choices.weighted({2: 8, 3: 5, 1: 1, 4: 2, 0: 1, -1: 1}))
                )
            yield

    def read_private(self, storage: Storage) -> Node:
        """A thread's own cell, which a compiler may keep in a register, or else anyone's."""
        draft, thread, run = self.draft, self.thread, self.runs.get(storage)
        self.unread.discard(storage)
        if thread and run and draft.choices.chance(0.45):
            return memory.load(draft, place_of(draft, storage, self._own_terms(thread, run)))
        return memory.load(draft, storage.at(wandering(draft, self.counters, storage.node.size - 1)))

    def _own_terms(self, thread: Node, run: int) -> Sequence[Node]:
        """A term that is no digit may span the whole run, as long as the thread's own is above it."""
        inner = self.counters[self.counters.index(thread) + 1 :]
        # In a block of one thread, the stride is not bound by the length of the storage.
        stride = _VAST_STRIDE if count(thread) == 1 and run == 2 else run
        if inner and run > 1:
            return [scaled(self.draft, thread, stride), self._within(inner[-1], run)]
        within = self.draft.choices.below(run)
        return [scaled(self.draft, thread, stride), *[self.draft.constant("i32", within)] * bool(within)]

    def _within(self, counter: Node, run: int) -> Node:
        return counter if count(counter) <= run else self.draft.emit("mod", counter, run)

    def source(self) -> Node:
        draft, choices = self.draft, self.draft.choices
        readable = [each for each in self.private if each not in self.busy]
        weights = {"input": 5, "counter": 3, "private": 5 * bool(readable), "carried": 6 * bool(self.carried)}
        if draft.has("reduce", "reshape", "index") and choices.chance(0.007):
            return self._from_sums()
        kind = choices.weighted(weights)
        if kind == "input" and choices.chance(0.08):
            return self._gathered()
        if kind == "input":
            return memory.load(draft, self.region.input(values.storage_dtype(draft), self.counters))
        if kind == "private":
            return self.read_private(choices.pick(readable))
        if kind == "carried":
            return choices.pick(self.carried)
        return self.index()

    def _from_sums(self) -> Node:
        """A compiler may refuse sums from outside the kernel. If it takes them, each thread needs its own."""
        draft, length = self.draft, self.draft.choices.between(2, 4)
        storage = self.region.new_replica(draft.any_dtype(numeric=True), 2 * length)
        rows = draft.emit("reshape", memory.load(draft, storage.whole), shape=(2, length))
        sums = draft.emit("reduce", rows, op="add")
        return draft.emit("index", sums, wandering(draft, self.counters, length - 1))

    def index(self) -> Node:
        """A range, or a sum with one. Negative numbers show an index that is unsigned."""
        draft, choices = self.draft, self.draft.choices
        counter, slicer = choices.pick(self.counters), self.region.slicer
        other = (
            self._of_slicer(slicer) if slicer and choices.chance(0.4) else choices.pick((None, None, -1, -2))
        )
        return counter if other is None else draft.emit("add", counter, other)

    def _of_slicer(self, slicer: Node) -> Node:
        """Sums and products of a device's index are the host's to compute, and to pass to the kernel."""
        draft, made = self.draft, [slicer]
        for _ in range(draft.choices.weighted({0: 3, 1: 2, 2: 2, 3: 1})):
            other = draft.choices.pick((*made, draft.constant("i32", draft.choices.pick((-1, 3, 2**30)))))
            made.append(
                draft.emit(draft.choices.pick(("add", "mul")), *draft.choices.shuffled((made[-1], other)))
            )
        return made[-1]

    def _gathered(self) -> Node:
        """From a position that is loaded too."""
        draft, size = self.draft, self.draft.choices.between(2, 6)
        position = memory.load(draft, self.region.input("i32", self.counters))
        table = self.region.new_replica(values.storage_dtype(draft), size)
        return memory.load(draft, table.at(draft.emit("mod", position, size)))

    def write(self, place: Place, *, reads_all: bool = False) -> None:
        """Stores something that depends on every loop, and often on what the cell held."""
        draft = self.draft
        value = values.computed(draft, self.source)
        for storage in [each for each in self.private if each in self.unread and each not in self.busy]:
            if reads_all or draft.choices.chance(0.7):
                value = values.combined(draft, value, self.read_private(storage))
        for carried in [each for each in self.carried if each not in draft.used]:
            value = values.combined(draft, value, carried)
        self.put(place, value, accumulates=draft.choices.chance(0.35))

    def put(self, place: Place, value: Node, *, accumulates: bool = False) -> None:
        draft, dtype = self.draft, place.storage.node.dtype
        outside = [each for each in draft.counters if each.attrs.axis == "device"]
        opened = memory.view(draft, place).open
        value = with_counters(draft, values.computable(draft, value), [*outside, *opened])
        if accumulates:
            value = values.combined(draft, memory.load(draft, self._respelled(place)), value)
        memory.store(draft, place, values.as_dtype(draft, value, dtype))
        if place.storage in self.private:
            self.unread.add(place.storage)

    def _respelled(self, place: Place) -> Place:
        """Half of the time, the same terms in another order: one cell, through another node."""
        view = memory.view(self.draft, place)
        terms = [term for term, times in Access(view, view, False).terms.items() for _ in range(times)]
        if len(terms) < 2 or self.draft.choices.chance(0.5):
            return place
        return place.storage.at(total(self.draft, self.draft.choices.shuffled(terms)))

    def own_counters(self, *, of_block: bool) -> list[Node]:
        """Those that an offset has to tell apart, and most of the plain ones. The others accumulate."""
        wanted = (*PHASE_AXES, "global") if of_block else PHASE_AXES
        plain = (None, "loop", "upcast")
        return [
            each
            for each in self.counters
            if each.attrs.axis in wanted or (each.attrs.axis in plain and self.draft.choices.chance(0.65))
        ]

    def output_layout(self) -> Layout:
        draft = self.draft
        layout = digit_layout(draft, self.own_counters(of_block=True))
        fixed = [each for each in self.private if not memory.current_version(draft, each).open]
        fixed = [each for each in fixed if each.version is not each.node and each not in self.busy]
        if fixed and draft.choices.chance(0.6):
            # An offset that is loaded, and the same for all threads: the digit rule skips it.
            loaded = memory.load(draft, draft.choices.pick(fixed).at(draft.constant("i32", 0)))
            return layout.shifted(draft.emit("mod", values.as_dtype(draft, loaded, "i32"), 2))
        if self.thread is None and len(self.counters) > 1 and draft.choices.chance(0.25):
            # The slice rule takes any term whose interval fits.
            return layout.shifted(wandering(draft, self.counters[1:], draft.choices.between(1, 3)))
        return layout

    def private_place(self) -> Place:
        """Cells of a private alloc, new or not, that no other thread of this phase touches."""
        draft, choices, thread = self.draft, self.draft.choices, self.thread
        with_runs = [each for each in self.runs if each not in self.busy]
        if thread and choices.chance(0.55):
            if with_runs and choices.chance(0.6):
                storage = choices.pick(with_runs)
            else:
                run = choices.weighted({1: 5, 2: 3, 3: 1})
                storage = self.new_private(values.storage_dtype(draft), run * count(thread))
                self.runs[storage] = run
            terms = self._own_terms(thread, self.runs[storage])
        else:
            terms, extent, _ = digit_layout(draft, self.own_counters(of_block=False))
            roomy = self.roomy(extent)
            is_new = not roomy or choices.chance(0.4)
            size = extent + choices.weighted({0: 3, 1: 1, extent: 1, 2 * extent + 3: 1})
            storage = self.new_private(values.storage_dtype(draft), size) if is_new else choices.pick(roomy)
            if thread is None and (not terms or choices.chance(0.4)):
                terms = (wandering(draft, self.counters, storage.node.size - 1),)
        self.busy.add(storage)
        return place_of(draft, storage, terms)

    def multiply_tiles(self, *, into_private: bool) -> None:
        draft, choices = self.draft, self.draft.choices
        layout = digit_layout(draft, self.own_counters(of_block=not into_private), is_tiled=True)
        if into_private:
            roomy = self.roomy(layout.extent, "i32")
            storage = choices.pick(roomy) if roomy else self.new_private("i32", layout.extent)
            c = place_of(draft, storage, layout.terms)
            self.unread.add(storage)
        else:
            c = self.region.output("i32", layout, unit=TILE // 2)
        views = [memory.view(draft, c)]
        missing = [
            each for each in draft.counters if each not in views[0].open and each.attrs.axis != "device"
        ]
        (a, lda), (b, ldb) = self._tile(missing), self._tile([])
        views += [memory.view(draft, a), memory.view(draft, a if choices.chance(0.1) and lda >= ldb else b)]
        memory.note_effect(
            draft, c.storage, draft.emit("mma", *views, lda=lda, ldb=ldb, ldc=layout.row_stride)
        )

    def _tile(self, needed: list[Node]) -> tuple[Place, int]:
        """An operand of i8 whose offset depends on the `needed` counters, and its row stride."""
        draft, choices = self.draft, self.draft.choices
        stride = choices.weighted({TILE: 4, 2 * TILE: 2, 3 * TILE: 1})
        staged = [e for e in self.private if e.node.dtype == "i8" and e.node.size >= TILE * TILE]
        moving = dict.fromkeys([*needed, *(each for each in self.counters if choices.chance(0.5))])
        if staged and choices.chance(0.8):
            storage = choices.pick(staged)
            self.unread.discard(storage)
            stride = stride if storage.node.size >= TILE * stride else TILE
            room = storage.node.size - (TILE - 1) * stride - TILE
            step = _BYTE_TILE_UNIT * (room >= _BYTE_TILE_UNIT * sum(count(each) - 1 for each in moving))
            return place_of(draft, storage, [draft.emit("mul", each, step) for each in moving]), stride
        layout = Layout((), (TILE - 1) * stride + TILE)
        for counter in moving:
            layout = layout.shifted(scaled(draft, counter, _BYTE_TILE_UNIT * choices.between(1, 2)))
        if choices.chance(0.2):
            layout = layout.shifted(draft.constant("i32", _BYTE_TILE_UNIT))
        if self.region.slicer and choices.chance(0.5):
            storage = self.region.new_sliced("i8", -(-layout.extent // _BYTE_TILE_UNIT) * _BYTE_TILE_UNIT)
            return self.region.in_slice(storage, layout.terms), stride
        storage = self.region.new_replica("i8", layout.extent)
        return (place_of(draft, storage, layout.terms) if layout.terms else storage.whole), stride
