"""Faults of weeks 7-10: in an axis, an mma, the nesting of loops, and the slices and digits of an offset."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from fuzz.generate.faults.ordering import LOOPS
from fuzz.generate.faults.patch import EFFECT, Given, Patch, Term, term_of
from fuzz.generate.faults.table import fault
from oracle.graph import Type
from oracle.literals import DType
from oracle.ops import AXES, SLICE_AXES, TILE

_THREADS = f"{LOOPS} add mul thread"
_KERNELS = f"{LOOPS} add mul div mod global local"
_TILES = f"{LOOPS} add mul mma i8"
_WARPS = f"{_KERNELS} mma i8 warp"
_DEVICES = f"{_KERNELS} thread device"
_CELLS = TILE * TILE
_ROOMY = 64
_OPERANDS: tuple[DType, ...] = ("i32", "i8", "i8")


def _sum(p: Patch, *terms: Given) -> Term:
    return reduce(lambda a, b: p.op("add", a, b), map(term_of, p.choices.shuffled(terms)))


def _times(p: Patch, base: Given, factor: Given) -> Term:
    return p.op("mul", *((factor, base) if p.choices.chance(0.2) else (base, factor)))


def _nest(p: Patch, *axes: str | None, bound: int = 2) -> list[Term]:
    return [p.counter(bound, axis) for axis in axes]


def _around(p: Patch) -> list[str | None]:
    """Now and then a plain loop, since the rules hold at any depth."""
    return [p.choices.pick((None, "upcast"))] if p.choices.chance(0.3) and p.has("upcast") else []


def _row_major(p: Patch, counters: Sequence[Term], unit: int = 1, bound: int = 2) -> list[Term]:
    return [_times(p, counter, unit * bound**at) for at, counter in enumerate(reversed(counters))]


def _write(
    p: Patch, *terms: Given, size: int = _ROOMY, also: Given | None = None, is_on_devices: bool = False
) -> None:
    """A store that depends on every open loop. `also` is an offset at which it reads the same buffer."""
    if is_on_devices and also is None and p.choices.chance(0.7):
        # Outside a kernel, `render-cuda` would refuse the store whatever its offset.
        terms = (*terms, *_nest(p, "global", "local", bound=1))
    buffer, counters = p.buffer("i32", size), [*p.unended.values()]
    value = _sum(p, *counters, *([] if also is None else [p.element(buffer, also)]))
    p.put(buffer, _sum(p, *terms), value)


def _mma(p: Patch, operands: Sequence[Term], **strides: int) -> None:
    made = p.emit("mma", operands, EFFECT, **{"lda": TILE, "ldb": TILE, "ldc": TILE, **strides})
    p.note(made, version=operands[0].version or operands[0])


def _tiles(p: Patch, size: int = _CELLS) -> list[Term]:
    return [p.buffer(dtype, size) for dtype in _OPERANDS]


def _effect_in(p: Patch, axes: Sequence[str | None], *, is_mma: bool = False) -> None:
    """A nest with one effect, whose offset keeps the slice and digit rules for every loop."""
    # A slice leaves no room for a term of an outer loop, unless that is always 0.
    sliced = max((at for at, axis in enumerate(axes) if axis in SLICE_AXES), default=0)
    counters = [*_nest(p, *axes[:sliced], bound=1), *_nest(p, *axes[sliced:])]
    if not is_mma:
        return _write(p, *_row_major(p, counters))
    c, a, b = _tiles(p, _CELLS * 2 ** len(counters))
    return _mma(p, [p.view(c, _sum(p, *_row_major(p, counters, _CELLS))), a, b])


@fault("bad-axis", weight=4, needs=_THREADS)
def unknown_axis(p: Patch) -> None:
    word = p.choices.pick(("block", "threads", "Thread", "UPCAST", "Loop", "grid", "unroll", "i32", "0"))
    _effect_in(p, [word])


@fault("axis-bound", weight=8, needs=f"{_THREADS} upcast")
def bound_of_an_axis(p: Patch) -> None:
    axis = p.pick_op("upcast local device" + " warp" * p.has("mma", "i8"))
    most = AXES[axis][1] or 0
    computed = p.op("add", 1, 1) if p.choices.chance(0.25) else None
    bound = computed or p.choices.pick((0, most + 1, most + 1, -1))
    blocks = _nest(p, "global", bound=1) if axis in ("local", "warp") else []
    counter, unit = p.counter(bound, axis), _CELLS if axis == "warp" else 1
    terms = [*_row_major(p, blocks, unit * (most + 1)), _times(p, counter, unit)]
    if axis != "warp":
        return _write(p, *terms, size=most + 1)
    c, a, b = _tiles(p, unit * (most + 1))
    return _mma(p, [p.view(c, _sum(p, *terms)), a, b])


@fault("mma-operands", weight=6, needs=_TILES)
def operand_of_an_mma(p: Patch) -> None:
    dtypes = [*_OPERANDS]
    at, is_misshapen = p.choices.below(3), p.choices.chance(0.4)
    if not is_misshapen:
        dtypes[at] = p.choices.pick([each for each in (*p.dtypes, "i8") if each != dtypes[at]])
    operands = [p.buffer(dtype, _CELLS) for dtype in dtypes]
    if is_misshapen:
        operands[at] = p.view(operands[at], 0, (p.choices.pick((1, _CELLS)),))
    _mma(p, operands)


@fault("mma-stride", weight=5, needs=_TILES)
def stride_of_an_mma(p: Patch) -> None:
    stride = {p.choices.pick(("lda", "ldb", "ldc")): p.choices.pick((8, 24, 17, 15, 0, 1))}
    _mma(p, _tiles(p, 2 * _CELLS), **stride)


@fault("mma-out-of-bounds", weight=8, needs=_TILES)
def tile_one_cell_too_long(p: Patch) -> None:
    at, stride, form = p.choices.below(3), p.choices.pick((TILE, 2 * TILE)), p.choices.below(3)
    start = 32 * bool(form)
    sizes = [_CELLS] * 3
    sizes[at] = start + (TILE - 1) * stride + TILE - 1
    operands = [p.buffer(dtype, size) for dtype, size in zip(_OPERANDS, sizes, strict=True)]
    if form:
        operands[at] = p.view(operands[at], start if form == 1 else _times(p, p.counter(2), start))
    _mma(p, operands, **{("ldc", "lda", "ldb")[at]: stride})


@fault("mma-misaligned", weight=8, needs=f"{_TILES} shl")
def tile_not_known_to_be_aligned(p: Patch) -> None:
    at, form, operands = p.choices.below(3), p.choices.below(5), _tiles(p, 2 * _CELLS)
    half = 16 if at else 4
    offsets = (
        lambda: term_of(half),
        lambda: p.op("add", half, half),
        lambda: _times(p, p.counter(2), half),
        lambda: p.op("shl", p.counter(2), 5),
        lambda: _times(p, _times(p, p.counter(2), 2), half),
    )
    operands[at] = p.view(operands[at], offsets[form]())
    _mma(p, operands)


@fault("nested-parallel-loops", weight=6, needs=_THREADS)
def parallel_loop_in_another(p: Patch) -> None:
    outer = p.pick_op("thread global")
    inner = p.pick_op("thread global") if outer == "global" else "thread"
    _effect_in(p, [outer, *_around(p), inner, *["local"] * (outer == "global")])


@fault("phase-outside-kernel", weight=6, needs=_KERNELS)
def phase_in_no_kernel(p: Patch) -> None:
    is_warp = p.has("warp", "mma", "i8") and p.choices.chance(0.4)
    outer = [p.pick_op("thread device")] if p.choices.chance(0.5) else []
    _effect_in(p, [*outer, *_around(p), "warp" if is_warp else "local"], is_mma=is_warp)


@fault("nested-phases", weight=6, needs=_KERNELS)
def phase_in_a_phase(p: Patch) -> None:
    _effect_in(p, ["global", "local", *_around(p), "local"])


@fault("store-outside-phase", weight=6, needs=_KERNELS)
def store_of_a_whole_block(p: Patch) -> None:
    _effect_in(p, ["global", *_around(p), *["warp"] * (p.has("warp") and p.choices.chance(0.5))])


@fault("mma-outside-warp", weight=6, needs=_WARPS)
def mma_of_no_warp(p: Patch) -> None:
    _effect_in(p, ["global", *_around(p), *["local"] * p.choices.chance(0.5)], is_mma=True)


@fault("device-inside-loop", weight=6, needs=_DEVICES)
def devices_in_a_loop(p: Patch) -> None:
    outer, device = _nest(p, p.choices.pick((None, "upcast", "device")), "device")
    _write(p, _times(p, device, 2), outer, is_on_devices=True)


@fault("thread-inside-device", weight=6, needs=_DEVICES)
def threads_on_a_device(p: Patch) -> None:
    device, *inner = _nest(p, "device", *_around(p), "thread")
    _write(p, *_row_major(p, [device, *inner[::-1]]))


@fault("block-size-mismatch", weight=6, needs=_KERNELS)
def phases_of_two_sizes(p: Patch) -> None:
    block, phases = p.counter(2, "global"), []
    has_warp = p.has("warp", "mma", "i8") and p.choices.chance(0.5)
    for axis, bound in (
        ("local", p.choices.pick((2, 31)) if has_warp else 3),
        ("warp" if has_warp else "local", 2),
    ):
        counter, unit = p.counter(bound, axis), _CELLS if axis == "warp" else 1
        written = p.buffer("i32", 2 * bound * unit)
        view = p.view(written, _sum(p, _times(p, block, bound * unit), _times(p, counter, unit)))
        if axis == "warp":
            _mma(p, [view, p.buffer("i8", _CELLS), p.buffer("i8", _CELLS)])
        else:
            p.store(view, counter)
        phases.append((written, p.end([[*p.loose.values()][-1]], counter)))
    kernel = p.end(p.choices.shuffled(phase for _, phase in phases), block)
    for written, _ in phases:
        p.after(written, kernel)


def _slicer(p: Patch) -> tuple[Term, Callable[..., None]]:
    """The range of a thread or device loop, and the way to write in it."""
    axis = p.pick_op("thread device")
    return p.counter(2, axis), partial(_write, p, is_on_devices=axis == "device")


@fault("slice-terms", weight=7, needs=_THREADS)
def slice_without_one_own_term(p: Patch) -> None:
    (counter, write), form = _slicer(p), p.choices.below(3)
    if form == 0:
        write(p.choices.below(3))
    elif form == 1:
        write(_times(p, counter, 4), counter)
    else:
        write(counter, also=_sum(p, p.counter(2), 8))


@fault("slice-stride", weight=7, needs=f"{_THREADS} shl max")
def slice_with_a_disguised_stride(p: Patch) -> None:
    counter, write = _slicer(p)
    forms: tuple[Callable[[], list[Given]], ...] = (
        lambda: [_times(p, p.op("add", counter, 1), 4)],
        lambda: [_times(p, _times(p, counter, 2), 2)],
        lambda: [_times(p, counter, p.op("add", 2, 2))],
        lambda: [_times(p, counter, 0)],
        lambda: [_times(p, counter, -1), term_of(1)],
        lambda: [p.op("shl", counter, 2)],
        lambda: [p.op("max", counter, 0)],
    )
    write(*p.choices.pick(forms)())


@fault("slice-overlap", weight=9, needs=_THREADS)
def slices_that_meet(p: Patch) -> None:
    stride, form = p.choices.between(1, 4), p.choices.below(4)
    counter, write = _slicer(p)
    own = _times(p, counter, stride)
    if form == 0:
        write(own, stride)
    elif form == 1:
        write(own, p.counter(stride + 1))
    elif form == 2:
        write(own, also=_sum(p, own, stride))
    else:
        buffer = p.buffer("i32", _ROOMY)
        p.store(p.view(buffer, own, (stride + 1,)), p.stack([1] * (stride + 1)))


@fault("slice-mismatch", weight=6, needs=_THREADS)
def slices_of_two_strides(p: Patch) -> None:
    (counter, write), stride = _slicer(p), p.choices.between(1, 3)
    write(_times(p, counter, stride), also=_times(p, counter, stride + 1))


@fault("shard-too-long", weight=6, needs=_DEVICES)
def last_shard_cut_short(p: Patch) -> None:
    devices, stride = p.choices.between(1, 3), p.choices.between(2, 4)
    _write(p, _times(p, p.counter(devices, "device"), stride), size=devices * stride - 1, is_on_devices=True)


def _block_and_thread(p: Patch) -> list[Term]:
    return [p.counter(2, "global"), p.counter(4, "local")]


@fault("digit-form", weight=7, needs=f"{_KERNELS} shl max")
def term_that_is_no_digit(p: Patch) -> None:
    counters, at = _block_and_thread(p), p.choices.below(2)
    forms: tuple[Callable[[Term], Term], ...] = (
        lambda x: p.op("max", x, 0),
        lambda x: p.op("shl", x, 0),
        lambda x: _times(p, x, 1),
        lambda x: p.op("mod", p.op("add", x, 1), 4),
        lambda x: p.op("div", _times(p, x, 2), 2),
    )
    counters[at] = p.choices.pick(forms)(counters[at])
    _write(p, _times(p, counters[0], 8), _times(p, counters[1], 2))


@fault("digit-coefficient", weight=6, needs=_KERNELS)
def digit_that_does_not_rise(p: Patch) -> None:
    block, thread = _block_and_thread(p)
    forms = ((-4, 1), (4, -1), (0, 1), (4, 0))
    of_block, of_thread = p.choices.pick(forms)
    _write(p, _times(p, block, of_block), _times(p, thread, of_thread), 8)


@fault("digit-missing", weight=8, needs=_KERNELS)
def iterations_that_share_their_digits(p: Patch) -> None:
    block, thread = _block_and_thread(p)
    forms: tuple[Callable[[], list[Given]], ...] = (
        lambda: [thread],
        lambda: [block],
        lambda: [_times(p, block, 4), p.op("div", thread, 2)],
        lambda: [_times(p, block, 4), p.op("mod", thread, 3)],
        lambda: [_times(p, block, 8), _times(p, p.op("div", thread, 3), 2), p.op("mod", thread, 2)],
    )
    _write(p, *p.choices.pick(forms)())


@fault("digit-overlap", weight=9, needs=_KERNELS)
def digits_that_carry(p: Patch) -> None:
    block, thread = _block_and_thread(p)
    forms: tuple[Callable[[], list[Given]], ...] = (
        lambda: [_times(p, block, 3), thread],
        lambda: [block, thread],
        lambda: [_times(p, block, 6), _times(p, thread, 2)],
        lambda: [_times(p, block, 16), _times(p, thread, 2), p.counter(3)],
        lambda: [_times(p, block, 16), _times(p, thread, 4), p.counter(2), p.counter(2)],
        lambda: [_times(p, block, 8), p.op("div", thread, 2), p.op("mod", thread, 2)],
    )
    _write(p, *p.choices.pick(forms)())


@fault("digit-overlap", weight=4, needs=_WARPS)
def tiles_that_overlap(p: Patch) -> None:
    block, warp = _nest(p, "global", "warp")
    c, a, b = _tiles(p, 8 * _CELLS)
    step, stride = p.choices.pick(((_CELLS - 8, TILE), (TILE, TILE), (8, 2 * TILE), (24, 2 * TILE)))
    _mma(p, [p.view(c, _sum(p, _times(p, block, 4 * _CELLS), _times(p, warp, step))), a, b], ldc=stride)


@fault("digit-mismatch", weight=8, needs=_KERNELS)
def accesses_with_other_terms(p: Patch) -> None:
    block, thread = _block_and_thread(p)
    own = p.op("mul", block, 4)
    forms: tuple[Callable[[], list[Given]], ...] = (
        lambda: [own, thread, 1],
        lambda: [own, thread, 0],
        lambda: [p.op("mul", 4, block), thread],
        lambda: [block, p.op("mul", thread, 2)],
    )
    _write(p, own, thread, also=_sum(p, *p.choices.pick(forms)()))


@fault("digit-mismatch", weight=4, needs=f"{_KERNELS} alloc")
def phase_that_reads_a_neighbour(p: Patch) -> None:
    """Shared memory is exempt from the kernel's check, and not from a phase's."""
    block, thread = _block_and_thread(p)
    shared, output = p.emit("alloc", [], Type("memory", "i32", (8,)), dtype="i32", size=8), p.buffer("i32", 8)
    first = p.put(shared, thread, p.op("add", p.element(shared, p.op("add", thread, 1)), block))
    p.put(output, _sum(p, _times(p, block, 4), thread), p.element(p.after(shared, first), thread))
