"""Random kernels, shaped to provoke races: phases read other threads' cells, overwrite, and repeat."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

from fuzz.generate import memory
from fuzz.generate.loops import looping
from fuzz.generate.parallel import values
from fuzz.generate.parallel.bodies import Body
from fuzz.generate.parallel.layouts import digit_layout, place_of, wandering
from fuzz.generate.parallel.region import Region
from oracle.graph import Node
from oracle.literals import DType
from oracle.ops import TILE, WARP

_BLOCK_SIZES = {4: 20, 2: 16, 3: 14, 1: 8, 5: 6, 8: 10, 7: 3, 16: 2, 32: 4, 33: 3, 64: 2}
_GRIDS = {2: 16, 3: 9, 1: 5, 4: 3, 5: 1}
# These take the interpreter long, so they are rare, and their kernels short.
_LARGE_BLOCKS, _LARGE_GRIDS = (96, 128, 129, 256, 257, 1024), (17, 33, 130, 257)
# More cells of i32 than the shared memory of a GPU's block has room for.
_TOO_MANY_CELLS = 12_289


class Kernel(Body):
    """The inside of a global loop. All its phases have `threads` threads."""

    threads = 1

    @contextmanager
    def phase(self, axis: str = "local") -> Iterator[Node]:
        with looping(self.draft, self.threads // WARP if axis == "warp" else self.threads, axis) as thread:
            yield thread
        self.busy.clear()


Step = Callable[[Kernel], None]


@contextmanager
def kernel_of(region: Region, grid: Node | int, threads: int) -> Iterator[Kernel]:
    kernel = Kernel(region, len(region.draft.counters))
    kernel.threads = threads
    region.next_kernel()
    with looping(region.draft, grid, "global"):
        yield kernel


def _shared_phase(kernel: Kernel) -> None:
    with kernel.phase(), kernel.inner_loops():
        for place in [kernel.private_place() for _ in range(1 + kernel.draft.choices.chance(0.2))]:
            kernel.write(place)


def _output_phase(kernel: Kernel, *, is_last: bool = False) -> None:
    draft = kernel.draft
    with kernel.phase(), kernel.inner_loops():
        for _ in range(1 + draft.choices.chance(0.15)):
            place = kernel.region.output(values.storage_dtype(draft), kernel.output_layout())
            kernel.write(place, reads_all=is_last)


def _uniform_phase(kernel: Kernel) -> None:
    """It is the same in every block, so only the ends that list it keep it inside the kernel."""
    draft = kernel.draft
    with kernel.phase() as thread:
        storage = kernel.new_private("i32", kernel.threads)
        cell = storage.at(thread)
        memory.store(draft, cell, draft.emit("add", memory.load(draft, cell), draft.choices.between(1, 3)))
        kernel.unread.add(storage)
        kernel.frozen.add(storage)


def _read_between_phases(kernel: Kernel) -> None:
    """Every thread makes such a read, so a barrier has to follow it before the cell is overwritten."""
    draft = kernel.draft
    if kernel.private and draft.choices.chance(0.8):
        storage = draft.choices.pick(kernel.private)
        loaded = memory.load(draft, storage.at(wandering(draft, kernel.counters, storage.node.size - 1)))
    else:
        loaded = memory.load(draft, kernel.region.input("i32", kernel.counters))
    # With a user out here, the load does not sink into a phase.
    kernel.carried.append(values.combined(draft, loaded, kernel.counters[-1]))
    _shared_phase(kernel)


def _stage_tile(kernel: Kernel) -> None:
    """Fills a tile of shared memory, or most of one, for a later mma."""
    draft, choices = kernel.draft, kernel.draft.choices
    dtype: DType = "i32" if choices.chance(0.3) else "i8"
    with kernel.phase() as thread, looping(draft, TILE * TILE // kernel.threads) as step:
        layout = digit_layout(draft, choices.shuffled([thread, step]))
        size = max(layout.extent, TILE * TILE)
        roomy = kernel.roomy(size, dtype)
        is_new = not roomy or choices.chance(0.5)
        storage = kernel.new_private(dtype, size) if is_new else choices.pick(roomy)
        kernel.busy.add(storage)
        source = memory.load(draft, kernel.region.input(dtype, kernel.counters))
        kernel.put(place_of(draft, storage, layout.terms), source)


def _warp_phase(kernel: Kernel) -> None:
    choices = kernel.draft.choices
    with kernel.phase("warp"), kernel.inner_loops():
        kernel.multiply_tiles(into_private=choices.chance(0.55))
        if choices.chance(0.2):
            kernel.multiply_tiles(into_private=False)


def _repeated(kernel: Kernel, steps: list[Step]) -> None:
    """The last phase of one pass is followed by the first of the next."""
    carried = [*kernel.carried]
    with looping(kernel.draft, kernel.draft.choices.between(2, 3)):
        for step in steps:
            step(kernel)
    kernel.carried = carried


def random_kernel(region: Region, grid: Node | None = None, carried: Sequence[Node] = ()) -> None:
    """`carried` are values from outside, which it is likely to use."""
    draft, choices = region.draft, region.draft.choices
    has_warps = draft.has("warp", "mma", "i8") and choices.chance(0.2)
    threads = WARP * choices.between(1, 2) if has_warps else choices.weighted(_BLOCK_SIZES)
    blocks = 1 + choices.chance(0.35) if threads >= WARP else choices.weighted(_GRIDS)
    is_large = choices.chance(0.06)
    if is_large and has_warps:
        threads, blocks = WARP * choices.between(3, 5), 1
    elif is_large:
        threads, blocks = choices.pick(((choices.pick(_LARGE_BLOCKS), 1), (1, choices.pick(_LARGE_GRIDS))))
    elif choices.chance(0.02):
        blocks = choices.pick((0, -1))
    weights: dict[Step, int] = {_shared_phase: 12, _output_phase: 2, _read_between_phases: 2}
    weights |= {_warp_phase: 12, _stage_tile: 10} if has_warps else {}
    length = choices.weighted({0: 2, 1: 4, 2: 5, 3: 4, 4: 2}) if draft.has("alloc") else 0
    length = min(length, 1) if is_large else length
    steps = [choices.weighted(weights) for _ in range(length)] + [_warp_phase] * has_warps
    with kernel_of(region, grid or blocks, threads) as kernel, ExitStack() as around:
        kernel.carried += carried
        if length and choices.chance(0.15):
            # Shared memory that nothing has written yet holds zeros.
            size = _TOO_MANY_CELLS if choices.chance(0.15) else choices.between(1, 2 * threads)
            kernel.unread.add(kernel.new_private(values.storage_dtype(draft), size))
        if choices.chance(0.12):
            around.enter_context(looping(draft, 2))
        if length and choices.chance(0.06):
            _uniform_phase(kernel)
        start = choices.below(len(steps) + 1)
        if steps[start:] and choices.chance(0.35):
            end = choices.between(start + 1, len(steps))
            steps[start:end] = [partial(_repeated, steps=steps[start:end])]
        for step in steps:
            step(kernel)
        if kernel.unread or not region.written or not draft.used.issuperset(carried) or choices.chance(0.5):
            _output_phase(kernel, is_last=True)


def sweep_kernel(region: Region) -> None:
    """Many short chains, each with an output of its own. Half of them start from an index."""
    draft, choices = region.draft, region.draft.choices
    with kernel_of(region, 2, choices.between(2, 4)) as kernel, kernel.phase():
        layout = digit_layout(draft, kernel.counters)
        for _ in range(choices.between(6, 12)):
            source = kernel.index if choices.chance(0.5) else kernel.source
            value = values.computed(draft, source, choices.between(1, 2))
            memory.store(draft, region.output(value.dtype, layout), value)
