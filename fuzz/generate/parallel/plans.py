"""Whole parallel programs: thread loops, and kernels by themselves or on several devices."""

from collections.abc import Callable
from contextlib import ExitStack

from fuzz.generate import memory
from fuzz.generate.draft import Draft
from fuzz.generate.loops import looping
from fuzz.generate.parallel import values
from fuzz.generate.parallel.bodies import Body
from fuzz.generate.parallel.kernels import random_kernel, sweep_kernel
from fuzz.generate.parallel.layouts import scaled, total, wandering
from fuzz.generate.parallel.not_kernels import NEEDS, odd_bound, out_of_kernel_form
from fuzz.generate.parallel.region import Region
from fuzz.generate.parallel.textbook import TEXTBOOK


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
        odd_bound(draft) if choices.chance(0.2) else choices.weighted({2: 4, 3: 4, 4: 2, 1: 1, 7: 1, 65: 1})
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
    _one_kernel(region := Region(draft))
    _overwrite_an_input(region)


def _overwrite_an_input(region: Region) -> None:
    """Now and then, by a kernel that nothing but the order of versions puts after the one that reads it."""
    draft = region.draft
    inputs = [each for each in draft.storages if each in region.read - region.written and each.node.size > 1]
    if inputs and draft.choices.chance(0.2):
        storage = draft.choices.pick(inputs)
        with looping(draft, 1, "global") as block, looping(draft, 2, "local") as thread:
            at = draft.emit("add", draft.emit("mul", block, 2), thread)
            memory.store(draft, storage.at(at), values.as_dtype(draft, at, storage.node.dtype))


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


def parallel_nest(draft: Draft) -> None:
    """One nest. A compiler's bugs are mostly in what was written last, so that is the likeliest."""
    draft.require(*NEEDS)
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


def parallel(draft: Draft) -> None:
    """Nothing but parallel nests, so that most are in kernel form. A second may read the first's results."""
    draft.choices = draft.choices.bulk()
    draft.needs_outputs, draft.follows_loops = False, draft.is_asserted
    for _ in range(1 + draft.choices.chance(0.25)):
        parallel_nest(draft)
    if draft.choices.chance(0.1):
        # A buffer that nothing touches is a parameter all the same.
        memory.new_input(draft, draft.any_dtype(), 2)
