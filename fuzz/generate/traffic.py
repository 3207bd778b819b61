"""Two or three accesses to one small array, in or out of loops, and as little else as can be.

Forwarding, dead stores, hoisting and fusion all turn on whether two subscripts can meet. Here they are drawn
from one small stock, so they nearly always may, and often only just do.
"""

from contextlib import suppress
from typing import NamedTuple

from fuzz.generate import memory, numbers
from fuzz.generate.draft import Draft, Place, Storage, Unavailable
from fuzz.generate.loops import looping, with_counters
from oracle.graph import Node
from oracle.literals import DType

_SCENES = 11
_TRIPS = (2, 3, 3, 4, 4, 5, 6, 8, 9)
# What a scene does to its array: write a cell, read one, update one, or move one to another. W writes several
# cells one by one, and R reads again all that were named, so that whatever comes between has them to meet.
# "a" reads the first cell again, within the same loop.
_PLOTS = {
    **dict.fromkeys(("ww", "wr", "rw", "rwR", "ur", "m", "u", "Ww"), 2),
    **dict.fromkeys(("wwR", "rmR", "wrR", "ru", "wu", "wm", "mr", "Wr", "WwR", "WuR", "WmR"), 1),
    **dict.fromkeys(("wwa", "rwa", "wua"), 2),
}
_MOST_CELLS = 4


class _Subscript(NamedTuple):
    """`start`, plus each counter times its stride, plus a loaded value that is less than `reach`.

    It names loops by their depth and memory by its place, so it can be used again in a later loop or version.
    """

    start: int
    strides: tuple[int, ...] = ()
    pointer: "_Subscript | None" = None
    reach: int = 1
    has_idle_terms: bool = False  # Whether a stride of 0 is written out.


class _Scene:
    """One array, and another beside it, to which what is read goes."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self._choices = draft, draft.choices
        choices = draft.choices
        self._dtype: DType = "f32" if "f32" in draft.dtypes and choices.chance(0.2) else "i32"
        self._usual = (choices.pick(_TRIPS), choices.pick(_TRIPS[:6]))
        rows, columns = self._usual
        self._size = choices.pick(
            (rows, rows + choices.below(3), 2 * rows, 2 * rows + 1, rows * columns + columns + 1)
        )
        # Then most accesses are to one cell, as to a variable that a loop carries from pass to pass.
        self._is_variable = choices.chance(0.2)
        is_scratch = draft.has("alloc") and choices.chance(0.6 if self._is_variable else 0.15)
        self._main = (memory.new_alloc if is_scratch else memory.new_input)(draft, self._dtype, self._size)
        self._side = memory.new_input(draft, self._dtype, self._size)
        # Then each read goes through the same op, whose result a compiler may keep for too long.
        self._is_scaled = choices.chance(0.4)
        # Then the whole scene runs from the end of its arrays, and each dependence points the other way.
        self._is_mirrored = choices.chance(0.25)
        # A store of what a cell seems to hold already invites dropping it.
        are_alike = choices.chance(0.5 if self._dtype == "f32" else 0.15)
        self._constants = (0.0, -0.0, -0.0, 1) if are_alike else (0, 1, 3, 5, 7, -2)
        self._subscripts: list[_Subscript] = []
        self._tops: list[int] = []  # Of the open loops' counters.
        self._pointers: Storage | None = None
        # The same value each time, so that it is shared between loops and what follows them. It is loaded
        # now, while the draft still knows what the cell holds.
        first = memory.load(draft, self._side.at(draft.constant("i32", 0))) if choices.chance(0.6) else None
        self._invariant = first and draft.emit("mul", first, draft.constant(self._dtype, 3))

    def play(self) -> None:
        if self._draft.has("range") and self._size > 4 and self._choices.chance(0.2):
            self._loops_in_step()
        elif self._choices.chance(0.1):
            self._across_a_change()
        else:
            self._block(self._choices.weighted(_PLOTS))
        # A test file could not keep the last `after` of such an alloc, and a store without one is disputed.
        may_drop = not (self._draft.dialect.has_test_files and self._draft.is_asserted)
        if self._main.node.op == "alloc" and may_drop and self._choices.chance(0.6):
            # What is not copied out is dead at the end.
            self._draft.storages.remove(self._main)

    def _loops_in_step(self) -> None:
        """Accesses that differ only in where they start. Fusing or vectorising turns on which is ahead."""
        choices = self._choices
        stride = choices.pick((1, 1, -1, -1, 2 if self._size > 6 else 1))
        top = min(self._usual[0], (self._size - 3) // abs(stride))

        def cell() -> Place:
            return self._main.at(self._offset(_Subscript(choices.below(3) + top * (stride < 0), (stride,))))

        for access in choices.pick(("wr", "wr", "rw", "ww", "ur", "wu", "m", "mr")):
            with looping(self._draft, top + 1):
                self._tops.append(top)
                if access == "m":
                    self._store(cell(), memory.load(self._draft, cell()))
                else:
                    self._access_cell(access, cell())
                self._tops.pop()

    def _across_a_change(self) -> None:
        """Two accesses that are written alike, and between them a store to what they load on the way."""
        choices, source = self._choices, _Subscript(self._choices.below(2))
        is_indirect = choices.chance(0.7)
        subscript = _Subscript(0, (), source, self._size) if is_indirect else self._subscript()
        plot = choices.pick(("ww", "ww", "wr", "wr", "rr", "rw", "uu"))
        self._access_cell(plot[0], self._main.at(self._offset(subscript)))
        changed = (self._integers() if is_indirect else self._side).at(self._offset(source))
        old = memory.load(self._draft, changed)
        self._store(changed, self._draft.emit("add", old, self._draft.constant(old.dtype, 1)))
        self._access_cell(plot[1], self._main.at(self._offset(subscript)))

    def _block(self, plot: str) -> None:
        choices = self._choices
        while plot:
            count = 1
            if plot[0] in "WR":
                self._access_cells(plot[0])
            elif plot[0] == "a":
                self._read_first_again()
            elif self._draft.has("range") and choices.chance((0.6, 0.3, 0)[len(self._tops)]):
                count = min(choices.pick((1, 1, 2, 3)) + self._is_variable, len(plot.rstrip("R")))
                count = len(plot) if plot.endswith("a") else count
                self._loop(plot[:count])
            elif not self._tops and choices.chance(0.35):
                self._access_window(plot[0])
            else:
                self._access_cell(plot[0], self._cell(is_updated=plot[0] == "u"))
            plot = plot[count:]

    def _integers(self) -> Storage:
        """What subscripts and trip counts are loaded from. The scene may be overwriting it."""
        if self._pointers is None:
            own = self._choices.pick((self._main, self._side))
            self._pointers = own if self._dtype == "i32" else memory.new_input(self._draft, "i32", self._size)
        return self._pointers

    def _span(self, strides: tuple[int, ...]) -> tuple[int, int]:
        steps = [stride * top for stride, top in zip(strides, self._tops, strict=False)]
        return sum(step for step in steps if step < 0), sum(step for step in steps if step > 0)

    def _fits(self, subscript: _Subscript) -> bool:
        start, strides, pointer, reach, _ = subscript
        low, high = self._span(strides)
        is_inside = start + low >= 0 and start + high + reach <= self._size
        return is_inside and len(strides) <= len(self._tops) and (pointer is None or self._fits(pointer))

    def _new_subscript(self, may_load: bool) -> _Subscript:
        choices, strides = self._choices, tuple[int, ...]()
        if may_load and choices.chance(0.12 if self._tops else 0.3):
            reach = choices.pick((self._size, self._size, 2, choices.between(2, self._size)))
            start = choices.pick((0, self._size - reach))
            return _Subscript(start, (), self._new_subscript(may_load=False), reach)
        for _ in self._tops if choices.chance(0.72) else ():
            # After one counter, the next most often steps over a whole row of it, or is a row itself.
            rows = [top + extra for top in self._tops for extra in (1, 1, 2)] * (len(self._tops) > 1)
            stride = choices.pick((1, 1, 1, 1, 2, 2, -1, 0, *rows))
            low, high = self._span((*strides, stride))
            strides += (stride if high - low < self._size else 0,)
        low, high = self._span(strides)
        room = self._size - 1 - (high - low)
        start = choices.pick((0, min(1, room), room, choices.between(0, room))) - low
        return _Subscript(start, strides, has_idle_terms=choices.chance(0.15))

    def _subscript(self) -> _Subscript:
        """A new one, one that was used before, or the cell beside that."""
        choices = self._choices
        earlier = [
            each for each in self._subscripts if bool(each.strides) == bool(self._tops) or each.pointer
        ]
        chosen = choices.pick(earlier) if earlier and choices.chance(0.55) else None
        if chosen is not None and chosen.strides and choices.chance(0.25):
            # Subscripts that go at two speeds meet in just one iteration.
            strides = tuple(2 * each if abs(each) == 1 else each // 2 for each in chosen.strides)
            chosen = chosen._replace(strides=strides)
        if chosen is not None and choices.chance(0.45):
            step = choices.pick((1, 1, 2, *(abs(sum(chosen.strides)), *map(abs, chosen.strides))))
            chosen = chosen._replace(start=chosen.start + choices.pick((step, -step, step - 1, 1 - step)))
        chosen = chosen if chosen is not None and self._fits(chosen) else self._new_subscript(may_load=True)
        self._subscripts.append(chosen)
        return chosen

    def _offset(self, subscript: _Subscript) -> Node:
        draft = self._draft
        if self._is_mirrored:
            start, strides = self._size - subscript.start - subscript.reach, subscript.strides
            subscript = subscript._replace(start=start, strides=tuple(-each for each in strides))
        terms = [
            counter if stride == 1 else draft.emit("mul", counter, stride)
            for counter, stride in zip(draft.counters, subscript.strides, strict=False)
            if stride or subscript.has_idle_terms
        ]
        if subscript.pointer is not None:
            terms.append(self._loaded_below(subscript.reach, subscript.pointer))
        offset, *rest = [
            *terms,
            *[draft.constant("i32", subscript.start)] * bool(subscript.start or not terms),
        ]
        for term in rest:
            offset = draft.emit("add", offset, term)
        return offset

    def _loaded_below(self, limit: int, subscript: _Subscript) -> Node:
        draft = self._draft
        loaded = memory.load(draft, self._integers().at(self._offset(subscript)))
        is_signed = draft.dialect.primitives["mod", "i32", "i32"] == "mod_trunc"
        return draft.emit("mod", draft.emit("max", loaded, 0) if is_signed else loaded, limit)

    def _cell(self, *, is_updated: bool = False) -> Place:
        is_first = self._choices.chance(0.85 if self._is_variable else 0.3 * is_updated)
        return self._main.at(self._offset(_Subscript(0) if is_first else self._subscript()))

    def _read(self, place: Place) -> Node:
        draft, value = self._draft, memory.load(self._draft, place)
        return draft.emit("mul", value, draft.constant(self._dtype, 5)) if self._is_scaled else value

    def _side_cell(self) -> Place:
        """The one of the innermost counter, so that each iteration's result is kept."""
        strides = (*[0] * (len(self._tops) - 1), 1) if self._tops else ()
        return self._side.at(self._offset(_Subscript(0 if strides else self._choices.below(2), strides)))

    def _constant(self) -> Node:
        return self._draft.constant(self._dtype, self._choices.pick(self._constants))

    def _counter(self) -> Node:
        counter = self._choices.pick(self._draft.counters)
        return counter if self._dtype == "i32" else self._draft.emit("cast", counter, dtype=self._dtype)

    def _share(self) -> Node:
        """A division by the trip count, which is safe only where the loop runs."""
        draft, counter = self._draft, self._choices.pick(self._draft.counters)
        count = draft.emit("add", counter.args[0], draft.emit("mul", counter, self._choices.pick((0, 0, -1))))
        return draft.emit("div", self._invariant or self._constant(), count)

    def _term(self) -> Node:
        """A value that owes nothing to the array."""
        counters = self._draft.counters
        may_divide = self._dtype == "i32" and any(each.args[0].literal is None for each in counters)
        terms = {
            self._constant: 3,
            (lambda: self._invariant or self._constant()): 2,
            self._counter: 3 * bool(counters),
            self._share: 2 * may_divide,
        }
        return self._choices.weighted(terms | {lambda: memory.load(self._draft, self._side_cell()): 3})()

    def _combined(self, a: Node, b: Node) -> Node:
        op = self._choices.pick(("add",) * 6 + ("mul", "max", "xor" if self._dtype == "i32" else "add"))
        return self._draft.emit(op, *((b, a) if self._choices.chance(0.25) else (a, b)))

    def _access_cell(self, access: str, place: Place) -> None:
        draft, choices = self._draft, self._choices
        if access == "w":
            value = self._term()
        else:
            value = self._read(place) if access == "r" else memory.load(draft, place)
        if access == "r" and not self._tops and choices.chance(0.4):
            return
        if access == "u":
            value = self._combined(
                value, memory.load(draft, self._cell()) if choices.chance(0.3) else self._term()
            )
        if choices.chance(0.15 if access in "wu" else 0.4):
            value = self._combined(value, self._term())
        if access in "rm":
            place = self._side_cell() if access == "r" else self._cell()
        self._store(place, value)

    def _read_first_again(self) -> None:
        for subscript in [*filter(self._fits, self._subscripts)][:1]:
            self._store(self._side_cell(), self._read(self._main.at(self._offset(subscript))))

    def _access_cells(self, access: str) -> None:
        draft, choices = self._draft, self._choices
        if access == "W":
            first = choices.pick((0, 0, max(0, self._size - _MOST_CELLS)))
            self._subscripts += map(_Subscript, range(self._size)[first : first + _MOST_CELLS])
        for number, subscript in enumerate(filter(self._fits, dict.fromkeys(self._subscripts)), 11):
            place = self._main.at(self._offset(subscript))
            if access == "W":
                memory.store(draft, place, draft.constant(self._dtype, number))
            else:
                self._read(place)

    def _store(self, place: Place, value: Node) -> None:
        draft, choices = self._draft, self._choices
        covered = memory.view(draft, place).open
        if self._dtype == "i32" and choices.chance(0.5):
            # An effect has to depend on its loops. Once that is folded away, it is the same on each pass.
            for counter in [each for each in draft.counters if each not in covered | value.open]:
                value = draft.emit("add", value, draft.emit("mul", counter, 0))
        memory.store(draft, place, with_counters(draft, value, covered))

    def _window(self, storage: Storage, length: int) -> Place:
        room = self._size - length
        start = self._choices.pick((0, min(1, room), room, self._choices.between(0, room)))
        return storage.at(self._draft.constant("i32", start), (length,))

    def _access_window(self, access: str) -> None:
        draft, choices = self._draft, self._choices
        length = max(2, min(self._size - choices.pick((1, 1, 2, 0)), choices.pick((2, 3, 4, 9, 17))))
        place = self._window(self._main, length)
        if access == "w" and length < 5 and choices.chance(0.5):
            value = draft.emit("stack", *map(draft.literal, numbers.data(choices, self._dtype, length)))
        else:
            value = memory.load(draft, self._window(self._side if access == "w" else self._main, length))
        if access == "u" and draft.has("vector-arithmetic"):
            value = self._combined(memory.load(draft, place), value)
        if access != "r":
            memory.store(draft, place, value)

    def _loop(self, plot: str) -> None:
        draft, choices = self._draft, self._choices
        usual = min(self._usual[len(self._tops)], self._size)
        trips = usual if choices.chance(0.85) else choices.between(1, usual)
        bound: Node | int = trips
        # No bound may depend on a counter, as it would through a store of the loop around it.
        is_loaded = choices.chance(0.5 if self._is_variable or trips == self._size else 0.3)
        if is_loaded and not any(self._integers() in written for written in draft.written):
            shortfall = choices.pick((0, 1, 2))
            bound = self._loaded_below(trips + 1 + shortfall, _Subscript(choices.below(2)))
            bound = draft.emit("add", bound, -shortfall) if shortfall else bound
        with looping(draft, bound):
            self._tops.append(trips - 1)
            self._block(plot)
            self._tops.pop()


def traffic_sweep(draft: Draft) -> None:
    draft.is_total, draft.follows_loops = True, draft.is_asserted
    for _ in range(_SCENES):
        with suppress(Unavailable):
            _Scene(draft).play()
