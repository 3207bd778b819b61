"""Offsets and indices that the dialect's own intervals prove in range, often with nothing to spare."""

from collections.abc import Callable

from fuzz.generate.draft import Draft
from oracle.graph import Node
from oracle.literals import MAX, MIN


def _small(draft: Draft) -> int:
    return draft.choices.pick((2, 3, 1, -1, -2, 4, -3, 5))


def _flag(draft: Draft, x: Node) -> Node:
    """A comparison that the intervals decide, only just fail to decide, or leave open."""
    low, high = x.interval
    limit = draft.choices.pick((0, low, high, min(high + 1, 2**31 - 1), 2))
    return draft.emit("cmplt", *draft.choices.shuffled([x, draft.constant("i32", limit)]))


def _other(draft: Draft, x: Node) -> Node:
    """A second operand with a narrow interval."""
    narrow = [node for node in (x, *draft.counters) if node.interval.hi - node.interval.lo < 16]
    if narrow and draft.choices.chance(0.3):
        return draft.choices.pick(narrow)
    return draft.constant("i32", _small(draft))


def _binary(op: str) -> Callable[[Draft, Node], Node]:
    return lambda draft, x: draft.emit(op, *draft.choices.shuffled([x, _other(draft, x)]))


def _pick_from_stack(draft: Draft, x: Node) -> Node:
    if not draft.may_stack_anything:
        return x
    return draft.emit("index", draft.emit("stack", x, _other(draft, x)), draft.choices.below(2))


# (op, step, weight). Whether a step keeps a narrow interval is for the dialect to say.
_STEPS: tuple[tuple[str, Callable[[Draft, Node], Node], int], ...] = (
    ("add", _binary("add"), 8),
    ("mul", _binary("mul"), 10),
    ("max", _binary("max"), 6),
    ("mod", lambda draft, x: draft.emit("mod", x, _small(draft)), 5),
    (
        "where",
        lambda draft, x: draft.emit("where", _flag(draft, x), *draft.choices.shuffled([x, _other(draft, x)])),
        5,
    ),
    ("cast", lambda draft, x: draft.emit("cast", _flag(draft, x), dtype="i32"), 3),
    ("cast", lambda draft, x: draft.emit("cast", draft.emit("cast", x, dtype="bool"), dtype="i32"), 1),
    ("div", lambda draft, x: draft.emit("div", x, _small(draft)), 2),
    ("shl", lambda draft, x: draft.emit("shl", x, draft.choices.below(3)), 1),
    ("xor", _binary("xor"), 1),
    ("index", _pick_from_stack, 1),
    ("neg", lambda draft, x: draft.emit("neg", x), 2),
    ("sub", _binary("sub"), 2),
    ("relu", lambda draft, x: draft.emit("relu", x), 1),
)


def narrowed(draft: Draft, x: Node, width: int) -> Node:
    """A value computed from `x` whose interval spans at most `width`."""
    low, high = draft.provable(x)
    if high - low <= width:
        return x
    choices = draft.choices
    if width and choices.chance(0.15):
        return draft.emit("where", _flag(draft, x), *choices.shuffled([0, choices.between(1, width)]))
    if width >= 2 and choices.chance(0.3):
        # Small enough even where a remainder can have either sign.
        return draft.emit("mod", x, width // 2 + 1)
    modulus = width + 1 if choices.chance(0.7) else choices.between(1, width + 1)
    if low < 0 and draft.dialect.primitives["mod", "i32", "i32"] == "mod_trunc":
        x = draft.emit("max", x, 0)
    return draft.emit("mod", x, modulus)


def moved_to(draft: Draft, x: Node, low: int) -> Node:
    """`x` plus what makes its interval start at `low`, if an i32 can hold that."""
    shift = low - x.interval.lo
    return draft.emit("add", x, shift) if shift and MIN <= shift <= MAX else x


def computed_position(draft: Draft, source: Node, last: int) -> Node:
    """A value computed from the i32 scalar `source` that is proven to lie in 0..last."""
    choices = draft.choices
    position = source
    if choices.chance(0.5):
        position = narrowed(draft, source, choices.between(1, 3))
        steps = {step: weight for op, step, weight in _STEPS if draft.has(op)}
        for _ in range(choices.between(1, 2) if steps else 0):
            position = choices.weighted(steps)(draft, position)
    position = narrowed(draft, position, last)
    low, high = draft.provable(position)
    if low >= 0 and high <= last and (low == 0 or high == last or choices.chance(0.5)):
        return position
    if abs(low) > 2**30:
        return draft.constant("i32", last)
    return draft.emit("add", position, last - high if choices.chance(0.5) else -low)


def literal_position(draft: Draft, last: int) -> Node:
    return draft.constant("i32", last if draft.choices.chance(0.3) else draft.choices.between(0, last))


def counter_position(draft: Draft, last: int) -> Node:
    """A position in 0..last that moves with the loops: row-major, shifted, reversed or wrapped."""
    choices = draft.choices
    position, *inner = choices.shuffled(draft.counters) if choices.chance(0.3) else draft.counters
    for counter in inner:
        stride = counter.interval.hi + 1
        if stride < 100 and choices.chance(0.7):
            position = draft.emit("add", draft.emit("mul", position, stride), counter)
        else:
            position = choices.pick((counter, position))
    low, high = draft.provable(position)
    if low >= 0 and high <= last and choices.chance(0.75):
        way = choices.weighted({"forward": 5, "shifted": 2, "backward": 2})
        if way == "backward":
            return draft.emit("add", draft.emit("mul", position, -1), choices.pick((high, last)))
        if way == "shifted" and high < last:
            return draft.emit("add", position, choices.between(1, last - high))
        return position
    return computed_position(draft, position, last)
