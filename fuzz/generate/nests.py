"""Loop nests as unrollers, vectorisers and tilers meet them: related trip counts and affine subscripts."""

import math
from contextlib import ExitStack, suppress

from fuzz.generate import memory, numbers
from fuzz.generate.draft import Draft, Storage, Unavailable
from fuzz.generate.expressions import extend
from fuzz.generate.loops import looping, store_in_loops, with_counters
from fuzz.generate.motifs import SweepChain, affine
from oracle.graph import Node
from oracle.literals import DType, i32

# The iterations of one nest, and of all those of a program.
_MOST_TRIPS, _MOST_IN_ALL = 300, 400
_MOST_NESTS, _PLAIN_NESTS = 5, 12
_FEW_TRIPS = (2, 2, 2, 3, 3, 3, 4, 5, 5, 6)


def _trip_counts(draft: Draft, before: list[int], is_plain: bool) -> list[int]:
    """Often those of the nest before, which invites fusing the two."""
    choices = draft.choices
    if before and choices.chance(0.4):
        return before
    if is_plain and choices.chance(0.2):
        return [choices.pick(numbers.AROUND_WIDTHS[7:])]
    if is_plain:
        return [choices.pick(_FEW_TRIPS) for _ in range(choices.weighted({1: 6, 2: 6, 3: 1}))]
    if choices.chance(0.15):
        return [*numbers.tiled_plane(choices)]
    counts = [choices.pick(numbers.AROUND_WIDTHS)]
    for _ in range(choices.weighted({0: 5, 1: 4, 2: 2})):
        last, room = counts[-1], _MOST_TRIPS // math.prod(counts)
        related = (last, last, last + 1, last - 1, 2 * last, last // 2, *numbers.AROUND_WIDTHS)
        counts += [choices.pick([count for count in related if 0 < count <= room] or [1])]
    counts = choices.shuffled(counts)
    if choices.chance(0.08):
        counts = [choices.pick((0, -1, -3)) if choices.chance(0.7) else count for count in counts]
    return counts


def _loaded_bound(draft: Draft, most: int) -> Node:
    """It may be 0 or less, and its interval says so exactly."""
    choices = draft.choices
    loaded = memory.load_holding(draft, (i32(choices.pick((0, most, most, most - 1, -1))),), ())
    draft.reserved.add(loaded.storage)
    return draft.emit("mod", draft.emit("max", loaded, 0), most + 1)


class _Nest:
    """The body of one nest, over storage that it shares with the program's other nests.

    A plain one is as a textbook writes it, since that is the only form that many rewrites recognise.
    """

    def __init__(self, draft: Draft, dtype: DType, trips: dict[Node, int], is_plain: bool) -> None:
        self._is_plain = is_plain
        self._draft, self._choices, self._dtype, self._trips = draft, draft.choices, dtype, trips

    def _subscript(self, counters: list[Node]) -> tuple[Node, int]:
        """Row-major over these, or padded, overlapping, shifted or backward. With its greatest value."""
        draft, choices = self._draft, self._choices
        offset, last = draft.constant("i32", 0), 0
        for counter in counters:
            top = max(self._trips[counter] - 1, 0)
            if choices.chance(0.1):
                counter = draft.emit("add", draft.emit("mul", counter, -1), top)
            overlapping = (top, top, top - 1, 2, 1)
            stride = max(1, choices.pick((top + 1,) * 5 + (top + 2, top + 2, *overlapping)))
            if last:
                row = draft.emit("mul", offset, stride) if stride > 1 else offset
                counter = draft.emit("add", *choices.shuffled([row, counter]))
            offset = counter
            last = last * stride + top
        if last < 40 and counters and choices.chance(0.12):
            offset, last = draft.emit("mul", offset, 2), 2 * last
        if counters and choices.chance(0.2):
            shift = choices.pick((1, 1, 2))
            offset, last = draft.emit("add", offset, shift), last + shift
        return offset, last

    def _some_counters(self, least: int) -> list[Node]:
        """In the loops' order or transposed, and often without a level."""
        counters = [*self._trips]
        counters = self._choices.shuffled(counters) if self._choices.chance(0.45) else counters
        kept = [counter for counter in counters if self._choices.chance(0.85)]
        return kept if len(kept) >= least else counters

    def _storage(self, size: int, *, is_target: bool = True) -> Storage:
        """A target is mostly new, lest it hide what an earlier nest left. A source is often just that."""
        draft = self._draft
        roomy = memory.with_room(draft, self._dtype, size)
        written = [each for each in roomy if each.version is not each.node]
        if roomy and self._choices.chance(0.25 if is_target else 0.55):
            return written[-1] if written and self._choices.chance(0.7) else self._choices.pick(roomy[-3:])
        is_scratch = is_target and draft.has("alloc") and self._choices.chance(0.25)
        return (memory.new_alloc if is_scratch else memory.new_input)(
            draft, self._dtype, size + self._choices.below(3)
        )

    def _wrapped(self, counter: Node, may_be_negative: bool = True) -> Node:
        """A rising or falling line in the counter, divided. Strength reduction makes a counter of it."""
        draft, choices = self._draft, self._choices
        step = choices.pick((1, 1, 2, 3, 4, -1, -1, -2))
        start = choices.pick((0, 0, 1, 2, 5, -1, -3)[: 7 if may_be_negative else 5])
        start -= min(0, step * (self._trips[counter] - 1))
        line = draft.emit("mul", counter, step) if step != 1 else counter
        line = draft.emit("add", line, start) if start else line
        return draft.emit(choices.pick(("mod", "mod", "div")), line, choices.between(2, 7))

    def _element(self) -> Node:
        offset, last = self._subscript(self._some_counters(1))
        if self._choices.chance(0.1):
            ring = self._wrapped(self._choices.pick([*self._trips]), may_be_negative=False)
            low, high = self._draft.provable(ring)
            offset, last = (ring, int(high)) if 0 <= low <= high < _MOST_TRIPS else (offset, last)
        return memory.load(self._draft, self._storage(last + 1, is_target=False).at(offset))

    def _of_counters(self) -> Node:
        draft, choices, counters = self._draft, self._choices, [*self._trips]
        x = choices.pick(counters)
        way = choices.weighted({"itself": 4, "subscript": 2, "affine": 3 - 2 * self._is_plain})
        if way == "itself" and choices.chance(0.35):
            x = self._wrapped(x)
        elif way != "itself":
            x = affine(SweepChain(draft, x, counters), x) if way == "affine" else self._subscript(counters)[0]
        return x if x.dtype == self._dtype else draft.emit("cast", x, dtype=self._dtype)

    def _by_a_test(self) -> Node:
        """One value in the first iterations and another in the rest, which invites splitting the loop."""
        draft, choices = self._draft, self._choices
        counter, scale = choices.pick([*self._trips]), choices.pick((1, 2, 3, -1))
        scaled = draft.emit("mul", counter, scale) if scale != 1 else counter
        limit = scale * choices.between(0, max(self._trips[counter], 1)) + choices.between(-1, 1)
        sides = [scaled, draft.constant("i32", limit)][:: choices.pick((1, 1, -1))]
        arms = [self._element() if choices.chance(0.4) else draft.constant(self._dtype, n) for n in (3, 7)]
        return draft.emit("where", draft.emit("cmplt", *sides), *arms)

    def _of_two(self) -> Node:
        return self._draft.emit(self._choices.pick(("mul", "add", "max")), self._element(), self._element())

    def _term(self) -> Node:
        draft, choices = self._draft, self._choices
        x = choices.weighted({self._element: 8, self._of_counters: 5, self._by_a_test: 2, self._of_two: 2})()
        steps = 0 if self._is_plain and choices.chance(0.8) else choices.pick((0, 1, 1, 2))
        return extend(SweepChain(draft, x, [x, *self._trips]), x, steps, keep_type=True)

    def _combined(self, old: Node, term: Node) -> Node:
        draft, choices = self._draft, self._choices
        minus_one, way = draft.constant(self._dtype, -1), choices.below(10)
        if len(self._trips) > 1 and choices.chance(0.4):
            # Only a nest can be reordered.
            way = choices.between(2, 3)
        if way < 2:
            return draft.emit("add", old, draft.emit("mul", term, minus_one))
        if way < 4:
            # The order of the iterations shows in this, even for integers.
            factor = draft.constant(self._dtype, choices.pick((-1, 3, 2)))
            if way == 2:
                return draft.emit("mul", draft.emit("add", old, term), factor)
            return draft.emit("add", draft.emit("mul", old, factor), term)
        op = choices.pick(("add", "add", "add", "max", "mul", "xor" if self._dtype == "i32" else "add"))
        return draft.emit(op, *choices.shuffled([old, term]))

    def map(self) -> None:
        choices = self._choices
        term = (
            self._draft.constant(self._dtype, choices.pick((7, 0))) if choices.chance(0.12) else self._term()
        )
        offset, last = self._subscript(self._some_counters(choices.chance(0.85)))
        store_in_loops(self._draft, self._storage(last + 1).at(offset), term)

    def scatter(self) -> None:
        """Several iterations write one cell, so that only their order says what it is left with."""
        draft, offset, last = self._draft, self._draft.constant("i32", 0), 0
        for counter, trips in self._trips.items():
            stride, top = self._choices.weighted({1: 7, 2: 2, 3: 1, -1: 2}), max(trips - 1, 0)
            step = draft.emit("mul", counter, stride) if stride != 1 else counter
            step = draft.emit("add", step, top) if stride < 0 else step
            offset = draft.emit("add", offset, step) if last else step
            last += abs(stride) * top
        value = self._choices.pick([*self._trips])
        value = value if self._dtype == "i32" else draft.emit("cast", value, dtype=self._dtype)
        store_in_loops(draft, self._storage(last + 1).at(offset), value)

    def fold(self) -> None:
        counters = self._some_counters(0)
        term = self._term()
        offset, last = self._subscript(
            self._choices.shuffled(counters)[: self._choices.below(len(self._trips))]
        )
        place = self._storage(last + 1).at(offset)
        term = with_counters(self._draft, term)
        store_in_loops(self._draft, place, self._combined(memory.load(self._draft, place), term))

    def shuffle(self) -> None:
        """An array is reversed or transposed onto itself, so that what is read depends on the order."""
        draft, choices = self._draft, self._choices
        target, last = self._subscript([*self._trips])
        source, top = self._subscript([*self._trips][::-1])
        if len(self._trips) == 1 or choices.chance(0.5):
            source, top = draft.emit("add", draft.emit("mul", target, -1), last), last
        storage = self._storage(max(last, top) + 1)
        value = draft.emit("add", memory.load(draft, storage.at(source)), draft.constant(self._dtype, 1))
        store_in_loops(draft, storage.at(target), value)

    def recur(self) -> None:
        """Each iteration reads what one a few steps away writes, as a stencil or a running sum does."""
        draft, choices = self._draft, self._choices
        offset, last = self._subscript([*self._trips])
        row = max(self._trips[[*self._trips][-1]], 2)
        distance = choices.pick((1, 1, 2, 3, 4, row, row - 1, row + 1))
        storage = self._storage(last + distance + 1, is_target=choices.chance(0.3))
        source, target = choices.shuffled([offset, draft.emit("add", offset, distance)])
        value = memory.load(draft, storage.at(source))
        if choices.chance(0.75):
            # A stencil reads the cell that it is about to write, too.
            value = self._combined(
                value, memory.load(draft, storage.at(target)) if choices.chance(0.45) else self._term()
            )
        store_in_loops(draft, storage.at(target), value)


def nest_sweep(draft: Draft, is_plain: bool = False) -> None:
    """A few nests in a row, or many small plain ones. Most have one statement."""
    choices, counts, in_all = draft.choices, list[int](), 0
    dtype: DType = "f32" if "f32" in draft.dtypes and choices.chance(0.35) else "i32"
    draft.is_total, draft.follows_loops = True, draft.is_asserted
    for _ in range(_PLAIN_NESTS if is_plain else _MOST_NESTS):
        counts = _trip_counts(draft, counts, is_plain)
        if (in_all := in_all + abs(math.prod(counts))) > _MOST_IN_ALL:
            break
        with suppress(Unavailable), ExitStack() as loops:
            bounds = [_loaded_bound(draft, n) if n > 1 and choices.chance(0.15) else n for n in counts]
            counters = [loops.enter_context(looping(draft, bound)) for bound in bounds]
            nest = _Nest(
                draft, dtype, dict(zip(counters, counts, strict=True)), is_plain or choices.chance(0.5)
            )
            for _ in range(choices.weighted({1: 7, 2: 2})):
                kinds = {nest.map: 5, nest.fold: 4, nest.recur: 3, nest.shuffle: 1}
                if len(counts) > 1:
                    # Whatever a plain map shows of a wrong tile, these show too, and its order as well.
                    is_plane = sorted(counts)[-2] > 4
                    kinds |= {nest.map: 2 if is_plane else 5, nest.scatter: 2, nest.shuffle: 2}
                choices.weighted(kinds)()


def plane_sweep(draft: Draft) -> None:
    """Nests that hold more than one tile each way, and whose results depend on the order of iterations."""
    choices, in_all = draft.choices, 0
    draft.is_total, draft.follows_loops = True, draft.is_asserted
    while in_all < _MOST_IN_ALL:
        # Small tiles are the commonest, and many planes that hold those cost what one large plane does.
        small = (choices.between(5, 7), choices.between(5, 7))
        counts = small if choices.chance(0.6) else numbers.tiled_plane(choices)
        in_all += math.prod(counts)
        with suppress(Unavailable), ExitStack() as loops:
            trips = {loops.enter_context(looping(draft, count)): count for count in counts}
            nest = _Nest(draft, "i32", trips, is_plain=True)
            choices.weighted({nest.scatter: 3, nest.recur: 3, nest.shuffle: 1, nest.fold: 2})()


def plain_nest_sweep(draft: Draft) -> None:
    nest_sweep(draft, is_plain=True)
