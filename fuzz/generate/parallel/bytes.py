"""Values of i8 outside kernels: cast to and from, stored, and moved by every op that takes them."""

from collections.abc import Callable
from contextlib import suppress

from fuzz.generate import memory
from fuzz.generate.draft import Draft, Unavailable
from oracle.graph import Node


def _bytes(draft: Draft, size: int) -> Node:
    if draft.choices.chance(0.5):
        return memory.load_input(draft, "i8", (size,))
    return draft.emit("cast", memory.load_input(draft, "i32", (size,)), dtype="i8")


def _through_memory(draft: Draft, x: Node) -> Node:
    new = memory.new_alloc if draft.choices.chance(0.5) else memory.new_input
    storage = new(draft, "i8", x.size + 1)
    memory.store(draft, storage.at(draft.constant("i32", draft.choices.below(2)), x.shape), x)
    return memory.load(draft, storage.whole)


def _transposed(draft: Draft, x: Node) -> Node:
    rows = draft.emit("expand", draft.emit("reshape", x, shape=(1, x.size)), shape=(2, x.size))
    return draft.emit("reshape", draft.emit("permute", rows, order=(1, 0)), shape=(2 * x.size,))


def _picked(draft: Draft, x: Node) -> Node:
    items = [draft.emit("index", x, draft.choices.below(x.size)) for _ in range(3)]
    return draft.emit(
        "stack", *items, draft.emit("cast", draft.choices.pick((200, -129, 127, 256)), dtype="i8")
    )


_MOVES: tuple[Callable[[Draft, Node], Node], ...] = (
    _through_memory,
    _transposed,
    _picked,
    lambda draft, x: draft.emit("where", memory.load_input(draft, "bool", x.shape), x, _bytes(draft, x.size)),
    lambda draft, x: draft.emit("pad", x, pads=(1, draft.choices.below(3))),
    lambda draft, x: draft.emit("shrink", x, x.size // 2, shape=(x.size - x.size // 2,)),
    lambda draft, x: draft.emit(draft.choices.pick(("detach", "stage")), x),
    lambda draft, x: draft.emit("cast", x, dtype="i8"),
)


def byte_sweep(draft: Draft) -> None:
    choices = draft.choices
    for _ in range(choices.between(2, 5)):
        with suppress(Unavailable):
            x = _bytes(draft, choices.between(2, 6))
            for _ in range(choices.between(0, 3)):
                x = choices.pick(_MOVES)(draft, x)
            draft.emit("cast", x, dtype=choices.weighted({"i32": 3, "f32": 2, "bool": 1}))
