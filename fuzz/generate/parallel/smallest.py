"""The smallest kernels, listed: one that only stores its index, and that one with each thing added in turn.

The shrinker makes a kernel's numbers small, but seldom finds a plainer build of it. So these run first.
"""

import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import NamedTuple

from fuzz.generate import memory
from fuzz.generate.draft import Draft, Place, Storage
from fuzz.generate.loops import looping
from fuzz.generate.parallel.layouts import count, total
from fuzz.generate.parallel.not_kernels import NEEDS
from fuzz.generate.parallel.values import as_dtype
from oracle.graph import Node
from oracle.literals import DType
from oracle.ops import TILE, WARP

Plan = Callable[[Draft], None]


class Grid(NamedTuple):
    """The bounds of one launch."""

    blocks: int
    threads: int
    devices: int = 0  # With none, there is no device loop.


_USUAL, _ON_DEVICES = Grid(2, 3), Grid(2, 2, 3)
# On each side of a warp, and of the block sizes that a back end may assume.
_BLOCKS = (Grid(2, 2), Grid(1, WARP + 1), Grid(1, 2 * WARP))
_EDGES = (Grid(1, 1), Grid(3, 1), Grid(0, 1), Grid(-1, 1), Grid(1, 257), Grid(1, 1024), Grid(1025, 1))


@contextmanager
def _launch(draft: Draft, grid: Grid) -> Iterator[Node]:
    """Gives the block's index."""
    with ExitStack() as stack:
        if grid.devices:
            stack.enter_context(looping(draft, grid.devices, "device"))
        yield stack.enter_context(looping(draft, grid.blocks, "global"))


@contextmanager
def _threads(draft: Draft, grid: Grid) -> Iterator[Node]:
    """A launch with one phase. Gives the thread's index in its block."""
    with _launch(draft, grid), looping(draft, grid.threads, "local") as thread:
        yield thread


def _own(draft: Draft, step: int = 1, start: int = 0, shard_gap: int = 0) -> Node:
    """The row-major offset of the thread or the warp that is being built."""
    terms, extent = [draft.constant("i32", start)] * bool(start), step
    for counter in reversed([each for each in draft.counters if each.attrs.axis not in ("loop", "upcast")]):
        extent += (start + shard_gap) * (counter.attrs.axis == "device")
        terms.append(counter if extent == 1 else draft.emit("mul", counter, extent))
        extent *= count(counter)
    return total(draft, terms)


def _in_new_buffer(draft: Draft, dtype: DType, offset: Node, spare: int = 0) -> Place:
    return memory.new_input(draft, dtype, int(offset.interval.hi) + 1 + spare).at(offset)


def _put_out(draft: Draft, value: Node) -> None:
    memory.store(draft, _in_new_buffer(draft, value.dtype, _own(draft)), value)


def _shared(draft: Draft, dtype: DType, size: int, block: Node) -> Storage:
    node = draft.emit("alloc", size=size, dtype=dtype)
    return Storage(node, node, owner=block)


def _store_index(draft: Draft, grid: Grid, dtype: DType = "i32", step: int = 1, spare: int = 0) -> None:
    """With a step, cells lie before, between and after those that are written."""
    with _threads(draft, grid):
        own = _own(draft, step, start=step - 1)
        memory.store(draft, _in_new_buffer(draft, dtype, own, step - 1 + spare), as_dtype(draft, own, dtype))


def _store_range(draft: Draft, grid: Grid, depth: int) -> None:
    """The host computes a product with a device's index. A negative one shows an unsigned index."""
    with _threads(draft, grid):
        _put_out(draft, draft.emit("mul", draft.counters[depth], -3))


def _accumulate(draft: Draft, grid: Grid, trips: int | None = None, axis: str = "loop") -> None:
    with _threads(draft, grid) as thread, ExitStack() as inner:
        added = thread if trips is None else inner.enter_context(looping(draft, trips, axis))
        place = _in_new_buffer(draft, "i32", _own(draft))
        memory.store(draft, place, draft.emit("add", memory.load(draft, place), added))


def _repeat_phase(draft: Draft, grid: Grid, axis: str) -> None:
    with _launch(draft, grid), looping(draft, 3, axis) as step, looping(draft, grid.threads, "local"):
        place = _in_new_buffer(draft, "i32", _own(draft))
        memory.store(draft, place, draft.emit("add", memory.load(draft, place), step))


def _copy(draft: Draft, grid: Grid, dtype: DType = "i32", gap: int | None = 0, spare: int = 0) -> None:
    """The input's shards are `gap` cells apart, or overlap. With None, all devices read the same cells."""
    with _threads(draft, grid) as thread:
        at = draft.emit("add", thread, draft.counters[-2]) if gap is None else _own(draft, shard_gap=gap)
        _put_out(draft, memory.load(draft, _in_new_buffer(draft, dtype, at, spare)))


def _read_twice(draft: Draft, grid: Grid, is_own_first: bool) -> None:
    """One access alone would let the input be sharded."""
    with _threads(draft, grid):
        own = _in_new_buffer(draft, "i32", _own(draft))
        loads = [memory.load(draft, each) for each in (own, own.storage.at(draft.counters[-2]))]
        _put_out(draft, draft.emit("add", *loads[:: 1 if is_own_first else -1]))


def _two_outputs(draft: Draft, grid: Grid, writes_both: bool) -> None:
    if not writes_both:
        memory.new_input(draft, "f32", 2)
    with _threads(draft, grid):
        for value in draft.counters[-1 - writes_both :]:
            _put_out(draft, value)


def _read_unset(draft: Draft, grid: Grid, dtype: DType, size: int, arrays: int = 1) -> None:
    """The last cells of shared memory that nothing has written."""
    with _threads(draft, grid):
        block = draft.counters[-2]
        at = draft.emit("add", block, size - count(block))
        loads = [memory.load(draft, _shared(draft, dtype, size, block).at(at)) for _ in range(arrays)]
        _put_out(draft, total(draft, loads))


def _keep_in_shared(draft: Draft, grid: Grid, run: int) -> None:
    """Each thread has `run` cells to itself, which a compiler may keep in registers."""
    with _threads(draft, grid) as thread:
        cells = _shared(draft, "i32", run * grid.threads, draft.counters[-2])
        at = thread if run == 1 else draft.emit("add", draft.emit("mul", thread, run), run - 1)
        memory.store(draft, cells.at(at), draft.emit("add", memory.load(draft, cells.at(at)), _own(draft)))
        _put_out(draft, memory.load(draft, cells.at(at)))


def _two_phases(draft: Draft, grid: Grid, steps: str, dtype: DType = "i32", repeats: bool = False) -> None:
    """Each word of `steps` is one thing that a block does with its shared memory."""
    with _launch(draft, grid) as block, ExitStack() as around:
        cells = _shared(draft, dtype, max(grid.threads, count(block)), block)
        value = around.enter_context(looping(draft, 2, "loop")) if repeats else block
        for step in steps.split():
            if step == "read-between":
                # With a user out here, the load does not sink into a phase.
                value = draft.emit("add", memory.load(draft, cells.at(block)), value)
                continue
            with looping(draft, grid.threads, "local") as thread:
                if step == "write":
                    written = draft.emit("add", _own(draft), value)
                    memory.store(draft, cells.at(thread), as_dtype(draft, written, dtype))
                else:
                    at = thread if step == "read-own" else block
                    _put_out(draft, memory.load(draft, cells.at(at)))


def _two_launches(draft: Draft, first: Grid, second: Grid, link: str) -> None:
    """The second rewrites the first's output, reads it, or has nothing to do with it."""
    with _threads(draft, first):
        own = _own(draft)
        cells = memory.new_input(draft, "i32", 12)
        memory.store(draft, cells.at(own), own)
    with _threads(draft, second):
        own = _own(draft)
        if link == "rewrites":
            memory.store(draft, cells.at(own), draft.emit("add", memory.load(draft, cells.at(own)), own))
        else:
            _put_out(draft, memory.load(draft, cells.at(own)) if link == "reads" else own)


def _multiply(draft: Draft, grid: Grid, changes: tuple[str, ...] = ()) -> None:
    """Each change is a stride to widen, or one of the other ways in which two products differ."""
    strides = {name: TILE * (1 + (name in changes)) for name in ("lda", "ldb", "ldc")}
    with _launch(draft, grid) as block, ExitStack() as loops:
        warp = loops.enter_context(looping(draft, grid.threads // WARP, "warp"))
        mover = loops.enter_context(looping(draft, 2, "loop")) if "repeated" in changes else block
        room = TILE * strides["ldc"]
        c = _in_new_buffer(draft, "i32", _own(draft, room), room - 1)
        if "shared-c" in changes:
            c = _shared(draft, "i32", room * count(warp), block).at(draft.emit("mul", warp, room))
        at = draft.emit("mul", mover, 2 * TILE)
        a = _in_new_buffer(draft, "i8", at, 2 * TILE * TILE)
        b = _in_new_buffer(draft, "i8", at, 2 * TILE * TILE) if "two-inputs" in changes else a
        if "shared-a" in changes:
            a = _shared(draft, "i8", a.storage.node.size, block).at(at)
        views = [memory.view(draft, each) for each in (c, a, b)]
        memory.note_effect(draft, c.storage, draft.emit("mma", *views, **strides))
        loops.close()
        if "shared-c" in changes:
            with looping(draft, grid.threads, "local"):
                _put_out(draft, memory.load(draft, c.storage.at(draft.emit("add", block, strides["ldc"]))))


def _with_one_phase(grid: Grid, dtypes: list[DType]) -> Iterator[Plan]:
    yield from (partial(_store_index, grid=grid, dtype=dtype) for dtype in dtypes)
    yield partial(_store_index, grid=grid, step=2)
    yield partial(_store_index, grid=grid, spare=3)
    yield from (partial(_store_range, grid=grid, depth=depth) for depth in range(2 + bool(grid.devices)))
    yield partial(_accumulate, grid=grid)
    yield partial(_two_outputs, grid=grid, writes_both=False)
    for trips, axis in ((3, "loop"), (0, "loop"), (3, "upcast")):
        yield partial(_accumulate, grid=grid, trips=trips, axis=axis)
    yield from (partial(_repeat_phase, grid=grid, axis=axis) for axis in ("loop", "upcast"))
    yield from (partial(_copy, grid=grid, dtype=dtype) for dtype in dtypes)
    yield partial(_two_outputs, grid=grid, writes_both=True)


def _plans(dtypes: list[DType], has_tiles: bool, has_devices: bool) -> Iterator[Plan]:
    """In the order of the fewest statements that each can be shrunk to."""
    yield from (partial(_store_index, grid=grid) for grid in (*_BLOCKS, *_EDGES))
    yield from _with_one_phase(_USUAL, dtypes)
    yield from (partial(_accumulate, grid=grid) for grid in (*_BLOCKS, *_EDGES[:4]))
    for dtype, size in itertools.product(dtypes, (2, 3, 7)):
        yield partial(_read_unset, grid=_USUAL, dtype=dtype, size=size)
    yield from (partial(_read_unset, grid=grid, dtype="i32", size=300) for grid in _BLOCKS)
    if has_devices:
        yield from (partial(_store_index, grid=Grid(1, 2, devices)) for devices in (1, 2, 16))
        yield from _with_one_phase(_ON_DEVICES, dtypes)
    if has_tiles:
        yield from (partial(_multiply, grid=Grid(*each)) for each in ((2, WARP), (1, 2 * WARP)))
        for change in ("lda", "ldb", "ldc", "two-inputs", "repeated", "shared-a"):
            yield partial(_multiply, grid=Grid(2, WARP), changes=(change,))
        yield from [partial(_multiply, grid=Grid(1, WARP, 2))] * has_devices
    if has_devices:
        for gap, spare in ((None, 0), (0, 3), (2, 2), (2, 0), (-1, 0), (-1, 3)):
            yield partial(_copy, grid=_ON_DEVICES, gap=gap, spare=spare)
        yield from (partial(_copy, grid=_ON_DEVICES, dtype=dtype, gap=None) for dtype in dtypes[1:])
        yield partial(_read_unset, grid=_ON_DEVICES, dtype="i32", size=3)
    yield partial(_read_unset, grid=_USUAL, dtype="i32", size=3, arrays=2)
    yield from (partial(_keep_in_shared, grid=_USUAL, run=run) for run in (1, 3))
    yield from (partial(_two_phases, grid=_USUAL, steps="write read", dtype=dtype) for dtype in dtypes[1:])
    for repeats, grid in itertools.product((False, True), _BLOCKS):
        for steps in ("write read", "write read-own", "read-between write read-own"):
            yield partial(_two_phases, grid=grid, steps=steps, repeats=repeats)
    grids = (_USUAL, Grid(3, 4), *(Grid(1, 2, 2), Grid(2, 2, 3)) * has_devices)
    for link, pair in itertools.product(("rewrites", "reads", "none"), itertools.permutations(grids, 2)):
        yield partial(_two_launches, first=pair[0], second=pair[1], link=link)
    if has_devices:
        yield from (partial(_read_twice, grid=_ON_DEVICES, is_own_first=first) for first in (True, False))
    if has_tiles:
        for warps, changes in itertools.product((1, 2), (("shared-c",), ("shared-c", "ldc"))):
            yield partial(_multiply, grid=Grid(1, warps * WARP), changes=changes)


@cache
def smallest_kernels(features: frozenset[str]) -> list[Plan]:
    """In two halves that each start small, since the first two units take one each, side by side."""
    if not features.issuperset((*NEEDS, "alloc", "global", "local", "loop", "upcast", "f32")):
        return []
    dtypes: list[DType] = ["i32", "f32", "bool", "i8"]
    has_tiles = features.issuperset(("mma", "warp", "i8"))
    plans = [*_plans(dtypes[: 3 + ("i8" in features)], has_tiles, "device" in features)]
    return plans[::2] + plans[1::2]


def smallest_kernel(draft: Draft, turn: int | None) -> None:
    plans = smallest_kernels(draft.features)
    draft.needs_outputs = draft.follows_loops = False
    if plans:
        (draft.choices.pick(plans) if turn is None else plans[turn % len(plans)])(draft)
