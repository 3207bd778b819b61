"""Valid programs that just miss kernel form."""

from contextlib import ExitStack

from fuzz.generate import memory
from fuzz.generate.draft import Draft, Storage
from fuzz.generate.loops import looping
from fuzz.generate.parallel.kernels import random_kernel
from fuzz.generate.parallel.layouts import Layout
from fuzz.generate.parallel.region import Region
from oracle.graph import Node
from oracle.literals import i32

NEEDS = ("buffer", "shrink", "load", "add", "mul", "mod", "div", "cast", "xor")


def odd_bound(draft: Draft) -> Node:
    """A thread loop or a kernel may have a bound that is loaded, 0 or negative."""
    choices = draft.choices
    if choices.chance(0.3):
        return draft.constant("i32", choices.pick((0, -1)))
    loaded = memory.load_holding(draft, (i32(choices.between(0, 7)),), ())
    draft.reserved.add(loaded.storage)
    return draft.emit("mod", loaded, choices.between(3, 5))


def _lone_store(draft: Draft, axis: str | None) -> None:
    """It computes nothing, so that its place is all that is wrong."""
    with ExitStack() as stack:
        value = stack.enter_context(looping(draft, 2, axis)) if axis else draft.constant("i32", 1)
        memory.store(draft, memory.new_input(draft, "i32", 2).at(value), value)


def out_of_kernel_form(draft: Draft) -> None:
    """A valid program with a kernel, and one thing that `render-cuda` has to refuse."""
    draft.require(*NEEDS)
    choices = draft.choices = draft.choices.bulk()
    draft.needs_outputs = False
    ways = ["bound", "loop", "load", "alloc", "store", "plain-store", "thread"]
    way = choices.pick(ways + ["device-store", "device-div", "device-cast"] * draft.has("device"))
    if way.startswith("device-"):
        with looping(draft, 2, "device") as device:
            region = Region(draft, device)
            on_the_host = [draft.emit("div", device, 2)] if way == "device-div" else []
            on_the_host += [draft.emit("cast", device, dtype="f32")] if way == "device-cast" else []
            random_kernel(region, carried=on_the_host)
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
    else:
        random_kernel(Region(draft), odd_bound(draft) if way == "bound" else None)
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
