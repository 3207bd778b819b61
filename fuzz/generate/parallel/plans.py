"""Whole parallel programs: thread loops, and kernels by themselves or on several devices."""

from collections.abc import Callable
from contextlib import ExitStack

from fuzz.generate import memory
from fuzz.generate.draft import Draft, Storage
from fuzz.generate.loops import looping
from fuzz.generate.parallel import values
from fuzz.generate.parallel.bodies import Body
from fuzz.generate.parallel.kernels import random_kernel, sweep_kernel
from fuzz.generate.parallel.layouts import Layout, scaled, total, wandering
from fuzz.generate.parallel.region import Region
from fuzz.generate.parallel.textbook import TEXTBOOK
from oracle.graph import Node
from oracle.literals import i32

_NEEDS = ("buffer", "shrink", "load", "add", "mul", "mod", "div", "cast", "xor")


def _odd_bound(draft: Draft) -> Node:
    """A thread loop or a kernel may have a bound that is loaded, 0 or negative."""
    choices = draft.choices
    if choices.chance(0.3):
        return draft.constant("i32", choices.pick((0, -1)))
    loaded = memory.load_holding(draft, (i32(choices.between(0, 7)),), ())
    draft.reserved.add(loaded.storage)
    return draft.emit("mod", loaded, choices.between(3, 5))


def _serial_body(body: Body) -> None:
    """One iteration, which may go through scratch memory, and may multiply tiles."""
    draft, choices = body.draft, body.draft.choices
    has_tiles = draft.has("mma", "i8") and choices.chance(0.2)
    is_private = draft.has("alloc") and body.counters[0].attrs.axis == "thread"
    for _ in range(choices.weighted({0: 3, 1: 4, 2: 2}) * is_private):
        with body.inner_loops():
            body.write(body.private_place())
        body.busy.clear()
    if has_tiles:
        with body.inner_loops():
            body.multiply_tiles(into_private=is_private and choices.chance(0.4))
    for _ in range(1 + choices.chance(0.25)):
        with body.inner_loops():
            body.write(body.region.output(values.storage_dtype(draft), body.output_layout()), reads_all=True)


def _thread_loop(draft: Draft) -> None:
    choices = draft.choices
    draft.require("thread")
    bound = (
        _odd_bound(draft) if choices.chance(0.2) else choices.weighted({2: 4, 3: 4, 4: 2, 1: 1, 7: 1, 65: 1})
    )
    with ExitStack() as stack:
        if choices.chance(0.2):
            stack.enter_context(looping(draft, 2))
        counter = stack.enter_context(looping(draft, bound, "thread"))
        _serial_body(Body(Region(draft, counter), len(draft.counters) - 1))


def _plain_nest(draft: Draft) -> None:
    with looping(draft, draft.choices.between(1, 3)):
        _serial_body(Body(Region(draft), 0))


def _one_kernel(region: Region) -> None:
    draft = region.draft
    whole = [write for write, needs in TEXTBOOK.items() if draft.has(*needs)]
    ways: dict[Callable[[Region], None], int] = {random_kernel: 14, sweep_kernel: 3}
    draft.choices.weighted(ways | ({draft.choices.pick(whole): 3} if whole else {}))(region)


def _kernel(draft: Draft) -> None:
    _one_kernel(Region(draft))


def _on_devices(draft: Draft) -> None:
    choices = draft.choices
    devices = choices.weighted({2: 24, 3: 10, 1: 4, 4: 4, 9: 1, 16: 1})
    with looping(draft, devices, "device") as device:
        region = Region(draft, device)
        if devices > 4:
            sweep_kernel(region)
            return
        for _ in range(1 + choices.chance(0.3)):
            _one_kernel(region)


def _pipeline(draft: Draft) -> None:
    """Launches that pass a few buffers back and forth, so that a copy on a device can go stale."""
    choices, size = draft.choices, 8
    buffers = [memory.new_input(draft, "i32", size) for _ in range(choices.between(2, 3))]
    for _ in range(choices.between(3, 5)):
        source, target = choices.shuffled(buffers)[:2]
        axes = ["device"] * (draft.has("device") and choices.chance(0.7)) + ["global"]
        with ExitStack() as nest:
            counters = [nest.enter_context(looping(draft, 2, axis)) for axis in axes]
            counters.append(nest.enter_context(looping(draft, size >> len(axes), "local")))
            strides = [*(size >> depth + 1 for depth in range(len(axes))), 1]
            own = total(draft, [scaled(draft, *pair) for pair in zip(counters, strides, strict=True)])
            at = own if choices.chance(0.3) else wandering(draft, counters[-2:], size - 1)
            memory.store(draft, target.at(own), draft.emit("add", memory.load(draft, source.at(at)), own))


def _lone_store(draft: Draft, axis: str | None) -> None:
    """It computes nothing, so that its place is all that is wrong."""
    with ExitStack() as stack:
        value = stack.enter_context(looping(draft, 2, axis)) if axis else draft.constant("i32", 1)
        memory.store(draft, memory.new_input(draft, "i32", 2).at(value), value)


def out_of_kernel_form(draft: Draft) -> None:
    """A valid program with a kernel, and one thing that `render-cuda` has to refuse."""
    draft.require(*_NEEDS)
    choices = draft.choices = draft.choices.bulk()
    draft.needs_outputs = False
    ways = ["bound", "loop", "load", "alloc", "store", "plain-store", "thread"]
    way = choices.pick(ways + ["device-store", "device-div", "device-cast"] * draft.has("device"))
    if way in ("device-store", "device-div"):
        with looping(draft, 2, "device") as device:
            region = Region(draft, device)
            random_kernel(region, carried=[draft.emit("div", device, 2)] * (way == "device-div"))
            if way == "device-store":
                memory.store(draft, region.output("i32", Layout((), 1)), device)
    elif way == "loop":
        with looping(draft, 2):
            random_kernel(Region(draft))
    elif way == "load":
        loaded = memory.load_holding(draft, (i32(choices.between(1, 7)),), ())
        draft.reserved.add(loaded.storage)
        random_kernel(Region(draft), carried=[loaded])
    elif way == "alloc":
        _two_kernels_with_one_alloc(draft)
    elif way == "device-cast":
        with looping(draft, 2, "device") as device:
            random_kernel(Region(draft, device), carried=[draft.emit("cast", device, dtype="f32")])
    else:
        random_kernel(Region(draft), _odd_bound(draft) if way == "bound" else None)
        if way != "bound":
            _lone_store(draft, {"plain-store": "loop", "thread": "thread"}.get(way))


def _two_kernels_with_one_alloc(draft: Draft) -> None:
    alloc = draft.emit("alloc", size=4, dtype="i32")
    cells = [Storage(alloc, alloc), memory.new_buffer(draft, "i32", 4)]
    for target in cells:
        with looping(draft, 2, "global") as block, looping(draft, 2, "local") as thread:
            at = draft.emit("add", draft.emit("mul", block, 2), thread)
            memory.store(
                draft, target.at(at), at if target is cells[0] else memory.load(draft, cells[0].at(at))
            )


def parallel_nest(draft: Draft) -> None:
    """One nest. A compiler's bugs are mostly in what was written last, so that is the likeliest."""
    draft.require(*_NEEDS)
    has_kernels = draft.has("global", "local")
    weights = {
        _thread_loop: 3 * draft.has("thread"),
        _plain_nest: 1,
        _kernel: 14 * has_kernels,
        _pipeline: (3 if draft.has("device") else 1) * has_kernels,
        out_of_kernel_form: 1 * has_kernels,
        _on_devices: 20 * (has_kernels and draft.has("device")),
    }
    draft.choices.weighted(weights)(draft)


def parallel(draft: Draft, *, is_asserted: bool = True) -> None:
    """Nothing but parallel nests, so that most are in kernel form. A second may read the first's results."""
    draft.choices = draft.choices.bulk()
    draft.needs_outputs, draft.follows_loops = False, is_asserted
    for _ in range(1 + draft.choices.chance(0.25)):
        parallel_nest(draft)
    if draft.choices.chance(0.1):
        # A buffer that nothing touches is a parameter all the same.
        memory.new_input(draft, draft.any_dtype(), 2)
