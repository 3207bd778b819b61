"""Loop nests as unrollers, vectorisers and tilers meet them: related trip counts and affine subscripts."""

import math
from contextlib import ExitStack, suppress

from fuzz.generate import memory, numbers
from fuzz.generate.draft import Draft, Storage, Unavailable
from fuzz.generate.expressions import extend
from fuzz.generate.loops import looping, store_in_loops
from fuzz.generate.motifs import SweepChain, affine
from oracle.graph import Node
from oracle.literals import DType

# The iterations of one nest, and of all those of a program.
_MOST_TRIPS, _MOST_IN_ALL = 300, 400
_MOST_NESTS = 5


def _trip_counts(draft: Draft, before: list[int]) -> list[int]:
    """Often those of the nest before, which invites fusing the two."""
    choices = draft.choices
    if before and choices.chance(0.4):
        return before
    counts = [choices.pick(numbers.AROUND_WIDTHS)]
    for _ in range(choices.weighted({0: 5, 1: 4, 2: 2})):
        last, room = counts[-1], _MOST_TRIPS // math.prod(counts)
        related = (last, last, last + 1, last - 1, 2 * last, last // 2, *numbers.AROUND_WIDTHS)
        counts += [choices.pick([count for count in related if 0 < count <= room] or [1])]
    counts = choices.shuffled(counts)
    if choices.chance(0.08):
        counts = [choices.pick((0, -1, -3)) if choices.chance(0.7) else count for count in counts]
    return counts


class _Nest:
    """The body of one nest, over storage that it shares with the program's other nests."""

    def __init__(self, draft: Draft, dtype: DType, trips: dict[Node, int]) -> None:
        self._draft, self._choices, self._dtype, self._trips = draft, draft.choices, dtype, trips

    def _subscript(self, counters: list[Node]) -> tuple[Node, int]:
        """Row-major over these, now and then strided, overlapping or backward. With its greatest value."""
        draft, choices = self._draft, self._choices
        offset, last = draft.constant("i32", 0), 0
        for counter in counters:
            top = max(self._trips[counter] - 1, 0)
            if choices.chance(0.15):
                counter = draft.emit("add", draft.emit("mul", counter, -1), top)
            stride = choices.weighted({top + 1: 8, 1: 1} if top else {1: 1})
            offset = draft.emit("add", draft.emit("mul", offset, stride), counter) if last else counter
            last = last * stride + top
        if last < 40 and counters and choices.chance(0.12):
            offset, last = draft.emit("mul", offset, 2), 2 * last
        return offset, last

    def _some_counters(self, least: int) -> list[Node]:
        """In the loops' order or transposed, and often without a level."""
        counters = [*self._trips]
        counters = self._choices.shuffled(counters) if self._choices.chance(0.3) else counters
        kept = [counter for counter in counters if self._choices.chance(0.75)]
        return kept if len(kept) >= least else counters

    def _storage(self, size: int) -> Storage:
        draft = self._draft
        roomy = [each for each in draft.storages if each.node.dtype == self._dtype and each.node.size >= size]
        if roomy and self._choices.chance(0.6):
            return self._choices.pick(roomy[-3:])
        return memory.new_input(draft, self._dtype, size + self._choices.below(2))

    def _element(self) -> Node:
        offset, last = self._subscript(self._some_counters(1))
        return memory.load(self._draft, self._storage(last + 1).at(offset))

    def _term(self) -> Node:
        """A load, the product of two, or arithmetic on the counters, with an op or two on top."""
        draft, choices, counters = self._draft, self._choices, [*self._trips]
        if choices.chance(0.3):
            x = choices.pick(counters)
            x = affine(SweepChain(draft, x, counters), x) if choices.chance(0.6) else x
            x = x if x.dtype == self._dtype else draft.emit("cast", x, dtype=self._dtype)
        else:
            x = self._element()
            x = (
                draft.emit(choices.pick(("mul", "add", "max")), x, self._element())
                if choices.chance(0.3)
                else x
            )
        return extend(SweepChain(draft, x, [x, *counters]), x, choices.pick((0, 0, 1, 2)), keep_type=True)

    def _combined(self, old: Node, term: Node) -> Node:
        draft, choices = self._draft, self._choices
        minus_one, way = draft.constant(self._dtype, -1), choices.below(10)
        if way < 2:
            return draft.emit("add", old, draft.emit("mul", term, minus_one))
        if way < 4:
            # The order of the iterations shows in this, even for integers.
            factor = draft.constant(self._dtype, choices.pick((-1, 3, 2)))
            return draft.emit("add", draft.emit("mul", old, factor), term)
        op = choices.pick(("add", "add", "add", "max", "mul", "xor" if self._dtype == "i32" else "add"))
        return draft.emit(op, *choices.shuffled([old, term]))

    def map(self) -> None:
        term, (offset, last) = self._term(), self._subscript(self._some_counters(1))
        store_in_loops(self._draft, self._storage(last + 1).at(offset), term)

    def fold(self) -> None:
        counters = self._some_counters(0)
        term, (offset, last) = self._term(), self._subscript(counters[: len(self._trips) - 1])
        place = self._storage(last + 1).at(offset)
        for counter in (each for each in self._trips if each not in term.open):
            mixed = counter if self._dtype == "i32" else self._draft.emit("cast", counter, dtype=self._dtype)
            term = self._draft.emit("add", term, mixed)
        store_in_loops(self._draft, place, self._combined(memory.load(self._draft, place), term))

    def recur(self) -> None:
        """Each iteration reads what one a few steps away writes, as a stencil or a running sum does."""
        draft, choices = self._draft, self._choices
        offset, last = self._subscript([*self._trips])
        row = max(self._trips[[*self._trips][-1]], 2)
        distance = choices.pick((1, 1, 2, 3, 4, row, row - 1, row + 1))
        storage = self._storage(last + distance + 1)
        source, target = choices.shuffled([offset, draft.emit("add", offset, distance)])
        value = memory.load(draft, storage.at(source))
        value = self._combined(value, self._term()) if choices.chance(0.7) else value
        store_in_loops(draft, storage.at(target), value)


def nest_sweep(draft: Draft) -> None:
    """A few nests in a row, mostly with one statement each."""
    choices, counts, in_all = draft.choices, list[int](), 0
    dtype: DType = "f32" if "f32" in draft.dtypes and choices.chance(0.35) else "i32"
    draft.is_total = True
    for _ in range(_MOST_NESTS):
        counts = _trip_counts(draft, counts)
        if (in_all := in_all + abs(math.prod(counts))) > _MOST_IN_ALL:
            break
        with suppress(Unavailable), ExitStack() as loops:
            nest = _Nest(draft, dtype, {loops.enter_context(looping(draft, n)): n for n in counts})
            for _ in range(choices.pick((1, 1, 1, 2))):
                choices.weighted({nest.map: 3, nest.fold: 4, nest.recur: 3})()
