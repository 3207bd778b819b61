"""Offsets that give each iteration cells of its own: sums of digits, as the digit rule reads them."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from fuzz.generate.draft import Draft, Place, Storage
from oracle.graph import Node
from oracle.ops import TILE


class Layout(NamedTuple):
    """The terms of an offset, and how many cells all its accesses span."""

    terms: tuple[Node, ...]
    extent: int
    row_stride: int = 0  # Only for the tiles of an mma.

    def shifted(self, term: Node) -> "Layout":
        return self._replace(terms=(*self.terms, term), extent=self.extent + int(term.interval.hi))


def count(counter: Node) -> int:
    """The most iterations that its loop may have, and at least 1."""
    return int(counter.interval.hi) + 1


def scaled(draft: Draft, base: Node, coefficient: int) -> Node:
    if coefficient == 1 and not draft.choices.chance(0.05):
        return base
    return draft.emit("mul", *((coefficient, base) if draft.choices.chance(0.2) else (base, coefficient)))


def total(draft: Draft, terms: Sequence[Node]) -> Node:
    return reduce(lambda a, b: draft.emit("add", a, b), terms) if terms else draft.constant("i32", 0)


def _digits(draft: Draft, counter: Node) -> list[Node]:
    """Numbers that tell its iterations apart between them."""
    choices, top = draft.choices, count(counter) - 1
    if top >= 2 and draft.has("div", "mod") and choices.chance(0.2):
        divisor = choices.between(2, min(top, 8))
        return [draft.emit(op, counter, divisor) for op in ("div", "mod")]
    if top and draft.has("mod") and choices.chance(0.04):
        return [draft.emit("mod", counter, top + choices.between(1, 2))]
    return [counter]


def digit_layout(draft: Draft, counters: Sequence[Node], *, is_tiled: bool = False) -> Layout:
    """Row-major, or with the digits in any order. Most have no cell to spare."""
    choices = draft.choices
    digits: list[Node | None] = [digit for counter in reversed(counters) for digit in _digits(draft, counter)]
    digits = choices.shuffled(digits) if choices.chance(0.35) else digits
    if is_tiled:
        # The rows of a tile are one more digit, and the tiles of the digits before it lie side by side.
        digits.insert(choices.below(len(digits) + 1) if choices.chance(0.4) else 0, None)
    unit = TILE if is_tiled else 1
    terms, extent, row_stride = [], unit, 0
    for digit in digits:
        coefficient = -(-extent // unit) * unit + unit * choices.chance(0.12)
        if digit is None:
            row_stride = coefficient
        else:
            terms.append(scaled(draft, digit, coefficient))
        extent += coefficient * (TILE - 1 if digit is None else int(digit.interval.hi))
    layout = Layout(tuple(reversed(terms)), extent, row_stride)
    if terms and choices.chance(0.12):
        return layout.shifted(draft.constant("i32", choices.below(3) * (TILE // 2 if is_tiled else 1)))
    return layout


def place_of(draft: Draft, storage: Storage, terms: Sequence[Node]) -> Place:
    """The cell at the sum of the terms, which is now and then taken in two nested views."""
    choices = draft.choices
    first, *rest = (choices.shuffled(terms) if choices.chance(0.25) else terms) or [total(draft, ())]
    if rest and min(first.interval.lo, *(term.interval.lo for term in rest)) >= 0 and choices.chance(0.15):
        room = storage.node.size - int(first.interval.hi)
        return Place(storage, ((first, (room,)), (total(draft, rest), ())))
    return storage.at(total(draft, [first, *rest]))


def wandering(draft: Draft, counters: Sequence[Node], last: int) -> Node:
    """A position in 0..last that moves with the counters, and that other iterations may well have too."""
    choices = draft.choices
    position = counters[-1] if choices.chance(0.7) else choices.pick(counters)
    if (other := choices.pick(counters)) is not position and choices.chance(0.6):
        position = draft.emit("add", position, scaled(draft, other, choices.pick((1, count(position)))))
    high = int(position.interval.hi)
    way = choices.weighted({"ahead": 4, "back": 3, "same": 2, "pairs": 1})
    if way == "back" and high <= last:
        return draft.emit("add", draft.emit("mul", position, -1), choices.pick((high, last)))
    if way == "pairs":
        position = draft.emit("div", position, 2)
    elif way != "same":
        position = draft.emit("add", position, choices.pick((1, 1, -1, 2, max(1, last // 2))))
    is_inside = position.interval.lo >= 0 and position.interval.hi <= last
    return position if is_inside else draft.emit("mod", position, last + 1)
