"""Loops: nests, loaded and empty trip counts, accumulators, and chains of stores within an iteration."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from fuzz.generate import memory, numbers
from fuzz.generate.chain import Chain, fresh_value
from fuzz.generate.draft import Draft, Place, Storage
from fuzz.generate.expressions import extend, starting_value, to_scalar
from fuzz.generate.positions import computed_position, counter_position, literal_position
from oracle.flatten import flatten
from oracle.graph import Node, walk
from oracle.interpreter.run import machine_for
from oracle.literals import i32
from oracle.ops import AXES
from oracle.schedule import schedule

_DEEPEST = 3
# The iterations of a whole nest. More would slow the interpreter and show nothing new.
_MOST_ITERATIONS = 40
_MOST_UNROLLED = AXES["upcast"][1] or 0


@contextmanager
def looping(draft: Draft, bound: Node | int, axis: str | None = None) -> Iterator[Node]:
    """Everything stored inside goes into one loop, whose counter this gives."""
    draft.require("range", "end", "store", "after")
    counter = draft.emit("range", bound, axis=axis or _serial_axis(draft, bound))
    outer = draft.pool, draft.places
    current = {storage.version for storage in draft.storages if storage.pending is None}
    # A load of an overwritten version could sink into this loop, and then would have to precede its own past.
    draft.pool = [
        x for x in draft.pool if not (draft.counters and x.op == "load" and x.version not in current)
    ]
    draft.places = list(draft.places)
    draft.counters.append(counter)
    draft.written.append({})
    try:
        yield counter
    finally:
        draft.counters.pop()
        if not draft.counters:
            draft.reserved.clear()
        draft.pool, draft.places = outer
        _close(draft, counter, draft.written.pop())


def _serial_axis(draft: Draft, bound: Node | int) -> str | None:
    """From week 7 a plain loop may say so, or be unrolled."""
    if not draft.has("loop", "upcast"):
        return None
    trips = bound if isinstance(bound, int) else bound.literal.bits if bound.literal else 0
    # A count that is right at the limit is rare, and tells most.
    unrolled = 50 if trips == _MOST_UNROLLED else 5 * (1 <= trips < _MOST_UNROLLED)
    return draft.choices.weighted({None: 12, "loop": 1, "upcast": unrolled})


def _close(draft: Draft, counter: Node, written: dict[Storage, tuple[Node, list[Node]]]) -> None:
    if not written:
        return
    # Earlier effects on a storage are reached through its afters, so listing them too is optional.
    lists_all = draft.choices.chance(0.2)
    effects = [effect for _, made in written.values() for effect in (made if lists_all else made[-1:])]
    # Only being listed keeps an effect that ignores the counter inside.
    effects += [effect for _, made in written.values() for effect in made if counter not in effect.open]
    end = draft.emit("end", *draft.choices.shuffled(dict.fromkeys(effects)), counter)
    overwritten = {first for first, _ in written.values()}
    # One more use could pull such a load out of the loop, and change what the loop computes.
    draft.pool = [x for x in draft.pool if not (x.op == "load" and x.version in overwritten)]
    written = {storage: each for storage, each in written.items() if storage.owner is not counter}
    for storage, (first, _) in written.items():
        storage.version = first
        memory.note_effect(draft, storage, end)
    if not draft.counters and draft.follows_loops:
        _catch_up(draft, list(written))


def _catch_up(draft: Draft, storages: list[Storage]) -> None:
    """Learn what a finished nest left in memory, by running the program so far."""
    flat = flatten(draft.graph())
    machine = machine_for(flat.graph)
    machine.run(schedule([flat.image[storage.version] for storage in storages], flat.homes))
    for storage in storages:
        if flat.image[storage.node] in machine.memory:
            draft.machine.memory[storage.node] = machine.memory[flat.image[storage.node]]


def _bound(draft: Draft) -> Node:
    choices = draft.choices
    so_far = math.prod(min(counter.interval.hi + 1, 4) for counter in draft.counters)
    most = _MOST_ITERATIONS if not draft.counters else max(2, 16 // so_far // 2)
    if draft.usual_length is not None and draft.usual_length <= min(most, 9) and choices.chance(0.7):
        return draft.constant("i32", draft.usual_length)
    kind = choices.weighted({"literal": 14, "fits": 4, "computed": 3, "loaded": 2, "empty": 1})
    sizes = [storage.node.size for storage in draft.storages if storage.node.size <= min(most, 9)]
    if kind == "fits" and sizes:
        return draft.constant("i32", choices.pick(sizes))
    if kind == "empty":
        return draft.constant("i32", choices.pick((0, 0, -1, -5)))
    if kind in ("computed", "loaded"):
        trips = memory.load_holding(draft, (i32(choices.pick((3, 2, 0, 1, 4, -1))),), ())
        if not draft.disputed or (draft.counters and kind == "loaded"):
            # Nothing says when a bound is read if a loop around or under it overwrites it. And one that a
            # loop around it has overwritten may be in the millions.
            draft.reserved.add(trips.storage)
        if kind == "loaded":
            return trips
        around, draft.counters = draft.counters, []
        try:
            return computed_position(draft, trips, min(most, choices.between(2, 5)))
        finally:
            draft.counters = around
    return draft.constant("i32", numbers.length(choices, most))


def with_counters(draft: Draft, value: Node, covered: Collection[Node] = ()) -> Node:
    """A scalar, with each counter mixed in that it does not depend on yet and that is not `covered`."""
    for counter in draft.counters:
        if counter not in covered and counter not in value.open:
            term = counter if value.dtype == "i32" else draft.emit("cast", counter, dtype=value.dtype)
            value = draft.emit("xor" if value.dtype == "bool" else "add", value, term)
    return value


def store_in_loops(draft: Draft, place: Place, value: Node) -> None:
    """Store a scalar so that it, or its place, depends on every counter."""
    memory.store(draft, place, with_counters(draft, value, memory.view(draft, place).open))


def _varying(draft: Draft) -> Node:
    """A scalar computed in the innermost loop."""
    dtype = draft.any_dtype()
    start = memory.load(draft, _moving_place(draft, memory.storage_for(draft, dtype, 2)))
    if draft.choices.chance(0.3):
        start = starting_value(draft, dtype, ())
    value = extend(Chain(draft, start), start, draft.choices.between(0, 3))
    return to_scalar(draft, value, value.dtype)


def _moving_place(draft: Draft, storage: Storage, length: int | None = None) -> Place:
    if length is None and draft.choices.chance(0.25):
        return memory.new_place(draft, storage, ())
    offset = counter_position(draft, storage.node.size - (length or 1))
    return storage.at(offset, (length,) if length else ())


def _map(draft: Draft) -> None:
    value = _varying(draft)
    size = min(draft.counters[-1].interval.hi + 1, 9)
    storage = memory.storage_for(draft, value.dtype, size, to_write=True)
    store_in_loops(draft, _moving_place(draft, storage), value)


def _accumulate(draft: Draft) -> None:
    """Read a cell and write it back, so that each iteration sees the one before."""
    choices = draft.choices
    term = _varying(draft)
    storage = memory.storage_for(draft, term.dtype, 1, to_write=True)
    last = storage.node.size - 1
    *outer, counter = draft.counters
    if outer and choices.chance(0.5):
        place = storage.at(computed_position(draft, choices.pick(outer), last))
    else:
        place = storage.at(literal_position(draft, last))
    if counter not in term.open:
        is_flag = term.dtype == "bool"
        term = draft.emit("cmplt", counter, 1) if is_flag else to_scalar(draft, counter, term.dtype)
    total = memory.load(draft, place)
    fold = "xor" if term.dtype == "bool" else choices.weighted({"add": 5, "mul": 2, "max": 2})
    updated = draft.emit(fold, *choices.shuffled([total, term]))
    if choices.chance(0.4):
        updated = extend(Chain(draft, updated), updated, 1, keep_type=True)
    store_in_loops(draft, place, updated)
    if choices.chance(0.25):
        # The same load used elsewhere in the loop, or outside it, which keeps it there.
        inside = choices.chance(0.5)
        other = draft.emit("xor" if total.dtype == "bool" else "add", total, term if inside else total)
        target = memory.storage_for(draft, other.dtype, 2, to_write=True)
        store_in_loops(draft, _moving_place(draft, target), other)


def _shift(draft: Draft) -> None:
    """Move data within one storage, so that the order of the iterations matters."""
    storage = memory.storage_for(draft, draft.any_dtype(), 3)
    places = [_moving_place(draft, storage), _moving_place(draft, storage)]
    values = [memory.load(draft, place) for place in places]
    first = extend(Chain(draft, values[0]), values[0], draft.choices.below(2), keep_type=True)
    store_in_loops(draft, places[1], first)
    if draft.choices.chance(0.4):
        store_in_loops(draft, places[0], values[1])


def _vector_place(draft: Draft, storage: Storage, length: int) -> Place:
    """The text lets no vector depend on a counter, whether through its offset or through its version."""
    if draft.disputed:
        return memory.new_place(draft, storage, (length,))
    if any(storage in written for written in draft.written):
        storage = memory.twin_of(draft, storage)
    return storage.at(literal_position(draft, storage.node.size - length), (length,))


def _copy_vector(draft: Draft) -> None:
    choices = draft.choices
    dtype, length = draft.any_dtype(), choices.between(1, 3)
    target = _moving_place(draft, memory.storage_for(draft, dtype, length + 1, to_write=True), length)
    if draft.may_stack_anything and choices.chance(0.3):
        value = draft.emit("stack", *(fresh_value(draft, dtype, ()) for _ in range(length)))
    else:
        source = target.storage if choices.chance(0.5) else memory.storage_for(draft, dtype, length + 1)
        value = memory.load(draft, _vector_place(draft, source, length))
    if set(draft.counters) <= memory.view(draft, target).open | value.open:
        memory.store(draft, target, value)
    else:
        element = draft.emit("index", value, counter_position(draft, length - 1))
        store_in_loops(draft, _moving_place(draft, target.storage), element)


def _pick_element(draft: Draft) -> None:
    """Index, by the counter, a vector that was computed or loaded before the loop."""
    vectors = [x for x in draft.pool if x.shape and not x.open]
    source = draft.choices.pick(vectors[-4:]) if vectors else fresh_value(draft, draft.any_dtype(), (3,))
    element = draft.emit("index", source, *(counter_position(draft, size - 1) for size in source.shape))
    is_in_place = source.op == "load" and draft.choices.chance(0.5)
    storages = [storage for storage in draft.storages if is_in_place and storage.node is source.storage]
    storage = storages[0] if storages else memory.storage_for(draft, source.dtype, 2, to_write=True)
    store_in_loops(draft, _moving_place(draft, storage), element)


def rearrange(draft: Draft) -> None:
    """Load a whole buffer, and write its elements back in another order."""
    storage = memory.new_input(draft, draft.any_dtype(), draft.choices.between(2, 6))
    old, last = memory.load(draft, storage.whole), storage.node.size - 1
    with looping(draft, storage.node.size) as counter:
        backward = draft.emit("add", draft.emit("mul", counter, -1), last)
        source = backward if draft.choices.chance(0.6) else counter_position(draft, last)
        store_in_loops(draft, storage.at(counter), draft.emit("index", old, source))


def _may_stray(draft: Draft) -> bool:
    """How often an effect that ignores the counter runs is disputed, so it must make no difference."""
    cone = walk(effect for _, effects in draft.written[-1].values() for effect in effects)
    stored = {node.storage for node in cone if node.op == "store"}
    reads_own = any(node.op == "load" and node.storage in stored for node in cone)
    return draft.disputed or (draft.counters[-1].args[0].interval.lo >= 1 and not reads_own)


def loop(draft: Draft) -> None:
    choices = draft.choices
    with looping(draft, _bound(draft)) as counter:
        for _ in range(choices.weighted({1: 6, 2: 3, 3: 1 if len(draft.counters) == 1 else 0})):
            can_nest = len(draft.counters) < _DEEPEST and not 9 <= counter.interval.hi < 2**30
            weights = {_map: 5, _accumulate: 6, _shift: 3, _copy_vector: 2, _pick_element: 2}
            draft.favourite({**weights, loop: 8 if can_nest else 0})(draft)
        if len(draft.counters) == 1 and draft.written[-1] and choices.chance(0.03) and _may_stray(draft):
            # An effect that the loop lists although it ignores the counter.
            dtype = draft.any_dtype()
            memory.store(draft, memory.new_input(draft, dtype, 1).whole, fresh_value(draft, dtype, (1,)))
