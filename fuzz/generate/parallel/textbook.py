"""Whole kernels as people write them. In a device loop, each works on its device's shard."""

from collections.abc import Callable

from fuzz.generate import memory
from fuzz.generate.draft import Draft, Storage
from fuzz.generate.loops import looping
from fuzz.generate.parallel.kernels import Kernel, kernel_of
from fuzz.generate.parallel.layouts import Layout, scaled
from fuzz.generate.parallel.region import Region
from oracle.graph import Node
from oracle.ops import TILE, WARP

# A counter or a digit of one, and its coefficient.
Term = tuple[Node, int]


def _terms(draft: Draft, terms: tuple[Term, ...]) -> tuple[Node, ...]:
    return tuple(scaled(draft, base, coefficient) for base, coefficient in terms)


def _split(draft: Draft, counter: Node, width: int) -> tuple[Node, Node]:
    """Its row and its column."""
    return draft.emit("div", counter, width), draft.emit("mod", counter, width)


def _read(kernel: Kernel, storage: Storage, *terms: Term) -> Node:
    return memory.load(kernel.draft, kernel.region.in_slice(storage, _terms(kernel.draft, terms)))


def _write(kernel: Kernel, storage: Storage, value: Node, *terms: Term) -> None:
    memory.store(kernel.draft, kernel.region.in_slice(storage, _terms(kernel.draft, terms)), value)


def _write_result(kernel: Kernel, extent: int, value: Node, *terms: Term) -> None:
    place = kernel.region.output(value.dtype, Layout(_terms(kernel.draft, terms), extent))
    memory.store(kernel.draft, place, value)


def tiled_matmul(region: Region) -> None:
    draft, choices = region.draft, region.draft.choices
    side, dtype = choices.between(2, 3), draft.any_dtype(numeric=True)
    down, across, deep = (choices.between(1, 2) for _ in range(3))
    rows, columns, depth = side * down, side * across, side * deep
    with kernel_of(region, down * across, side * side) as kernel:
        a, b = region.new_sliced(dtype, rows * depth), region.new_replica(dtype, depth * columns)
        left, right, sums = (kernel.new_private(dtype, side * side) for _ in range(3))
        tile_row, tile_column = _split(draft, kernel.counters[0], across)
        with looping(draft, deep) as k:
            with kernel.phase() as t:
                y, x = _split(draft, t, side)
                of_a = _read(kernel, a, (tile_row, side * depth), (y, depth), (k, side), (x, 1))
                of_b = _read(kernel, b, (k, side * columns), (y, columns), (tile_column, side), (x, 1))
                _write(kernel, left, of_a, (t, 1))
                _write(kernel, right, of_b, (t, 1))
            with kernel.phase() as t, looping(draft, side) as j:
                y, x = _split(draft, t, side)
                factors = _read(kernel, left, (y, side), (j, 1)), _read(kernel, right, (j, side), (x, 1))
                kernel.put(sums.at(t), draft.emit("mul", *factors), accumulates=True)
        with kernel.phase() as t:
            y, x = _split(draft, t, side)
            place = (tile_row, side * columns), (y, columns), (tile_column, side), (x, 1)
            _write_result(kernel, rows * columns, _read(kernel, sums, (t, 1)), *place)


def mma_matmul(region: Region) -> None:
    """Each block stages a tile of A, and each of its warps multiplies that by a tile of B."""
    draft, choices = region.draft, region.draft.choices
    blocks, warps, deep = (choices.between(1, 2) for _ in range(3))
    cells, threads = TILE * TILE, WARP * warps
    with kernel_of(region, blocks, threads) as kernel:
        block = kernel.counters[0]
        a, b = region.new_sliced("i8", blocks * deep * cells), region.new_replica("i8", deep * warps * cells)
        staged, sums = kernel.new_private("i8", cells), kernel.new_private("i32", warps * cells)
        with looping(draft, deep) as k:
            with kernel.phase() as t, looping(draft, cells // threads) as j:
                byte = _read(kernel, a, (block, deep * cells), (k, cells), (j, threads), (t, 1))
                _write(kernel, staged, byte, (j, threads), (t, 1))
            with kernel.phase("warp") as w:
                of_b = region.in_slice(b, _terms(draft, ((k, warps * cells), (w, cells))))
                places = (sums.at(scaled(draft, w, TILE)), staged.whole, of_b)
                views = [memory.view(draft, place) for place in places]
                memory.note_effect(
                    draft, sums, draft.emit("mma", *views, lda=TILE, ldb=TILE, ldc=warps * TILE)
                )
        with kernel.phase() as t, looping(draft, cells // WARP) as j:
            value = _read(kernel, sums, (j, threads), (t, 1))
            _write_result(kernel, blocks * warps * cells, value, (block, warps * cells), (j, threads), (t, 1))


def tree_reduction(region: Region) -> None:
    """A phase may read only its own cells of what it writes, so the levels take turns in two arrays."""
    draft, choices = region.draft, region.draft.choices
    levels, blocks, dtype = choices.between(1, 3), choices.between(1, 3), draft.any_dtype(numeric=True)
    threads, op = 2**levels, choices.pick(("add", "max"))
    with kernel_of(region, blocks, threads) as kernel:
        block, source = kernel.counters[0], region.new_sliced(dtype, blocks * threads)
        now, then = (kernel.new_private(dtype, threads) for _ in range(2))
        with kernel.phase() as t:
            _write(kernel, now, _read(kernel, source, (block, threads), (t, 1)), (t, 1))
        for level in reversed(range(levels)):
            with kernel.phase() as t:
                partner = draft.emit("mod", draft.emit("add", t, 2**level), threads)
                pair = (_read(kernel, now, (each, 1)) for each in (t, partner))
                _write(kernel, then, draft.emit(op, *pair), (t, 1))
            now, then = then, now
        with kernel.phase() as t:
            first = memory.load(draft, now.at(draft.constant("i32", 0)))
            _write_result(kernel, blocks * threads, first, (block, threads), (t, 1))


def transpose(region: Region) -> None:
    draft, choices = region.draft, region.draft.choices
    side, tiles, dtype = choices.between(2, 4), choices.between(1, 3), draft.any_dtype()
    # A spare column keeps a GPU's banks of shared memory apart.
    pitch, cells = side + choices.below(2), tiles * side * side
    with kernel_of(region, tiles, side * side) as kernel:
        block, source, tile = (
            kernel.counters[0],
            region.new_sliced(dtype, cells),
            kernel.new_private(dtype, side * pitch),
        )
        with kernel.phase() as t:
            y, x = _split(draft, t, side)
            _write(kernel, tile, _read(kernel, source, (block, side * side), (t, 1)), (y, pitch), (x, 1))
        with kernel.phase() as t:
            y, x = _split(draft, t, side)
            value = _read(kernel, tile, (x, pitch), (y, 1))
            _write_result(kernel, cells, value, (y, tiles * side), (block, side), (x, 1))


def stencil(region: Region) -> None:
    """Each block stages its own cells and those of the next, which are its halo."""
    draft, choices = region.draft, region.draft.choices
    threads, blocks, dtype = choices.between(2, 6), choices.between(1, 3), draft.any_dtype(numeric=True)
    with kernel_of(region, blocks, threads) as kernel:
        block, source = kernel.counters[0], region.new_sliced(dtype, (blocks + 1) * threads)
        weights, window = region.new_replica(dtype, 3), kernel.new_private(dtype, 2 * threads)
        with kernel.phase() as t, looping(draft, 2) as half:
            value = _read(kernel, source, (block, threads), (half, threads), (t, 1))
            _write(kernel, window, value, (half, threads), (t, 1))
        with kernel.phase() as t, looping(draft, 3) as tap:
            product = draft.emit(
                "mul", _read(kernel, window, (t, 1), (tap, 1)), _read(kernel, weights, (tap, 1))
            )
            layout = Layout(_terms(draft, ((block, threads), (t, 1))), blocks * threads)
            kernel.put(region.output(dtype, layout), product, accumulates=True)


# Each with the features that it needs beyond a kernel's own.
TEXTBOOK: dict[Callable[[Region], None], tuple[str, ...]] = {
    tiled_matmul: ("alloc", "div", "mod"),
    mma_matmul: ("alloc", "warp", "mma", "i8"),
    tree_reduction: ("alloc", "mod", "max"),
    transpose: ("alloc", "div", "mod"),
    stencil: ("alloc",),
}
