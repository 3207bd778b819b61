"""Straight-line traffic in memory: swaps, overwrites, overlapping views, and old values used late."""

import math

from fuzz.generate import memory, numbers
from fuzz.generate.chain import Chain
from fuzz.generate.draft import Draft, Place
from fuzz.generate.expressions import expression, extend
from oracle.graph import Node


def store_anywhere(draft: Draft, value: Node) -> Place:
    value = memory.flattened(draft, value)
    place = memory.place_for(draft, value.dtype, value.shape, to_write=True)
    memory.store(draft, place, value)
    return place


def spill(draft: Draft) -> None:
    """Store a computed value, and often read it back, from the same place or one that may overlap it."""
    choices = draft.choices
    value = choices.pick(draft.pool[-4:]) if draft.pool and choices.chance(0.5) else expression(draft)
    place = store_anywhere(draft, value)
    if choices.chance(0.6):
        again = place if choices.chance(0.5) else memory.new_place(draft, place.storage, place.shape)
        draft.offer(memory.load(draft, again))


def shuffle(draft: Draft) -> None:
    """Loads and stores on a few places of one shape, in any order."""
    choices = draft.choices
    dtype = draft.any_dtype()
    shape = (numbers.length(choices),) if choices.chance(0.4) else ()
    first = memory.place_for(draft, dtype, shape, to_write=choices.chance(0.4))
    places = [first]
    for _ in range(choices.between(1, 2)):
        is_alias = choices.chance(0.5)
        places.append(
            memory.new_place(draft, first.storage, shape)
            if is_alias
            else memory.place_for(draft, dtype, shape, to_write=True)
        )
    held = [memory.load(draft, place) for place in places[: choices.between(1, len(places))]]
    for _ in range(choices.between(1, 3)):
        value = choices.pick(held)
        if choices.chance(0.4):
            chain = Chain(draft, value)
            chain.members += held
            value = extend(chain, value, 1, keep_type=True)
        memory.store(draft, choices.pick(places), value)
        if choices.chance(0.4):
            held.append(memory.load(draft, choices.pick(places)))
    draft.pool += held


def update_in_place(draft: Draft) -> None:
    """Load a vector, compute with it and move its elements, and store it over what was read."""
    choices = draft.choices
    draft.require("vector-arithmetic")
    shape = numbers.shape(choices, choices.between(1, 3) if draft.has("higher-rank", "reshape") else 1)
    size = math.prod(shape)
    place = memory.place_for(draft, draft.any_dtype(), (size,))
    start = memory.reshaped(draft, memory.load(draft, place), shape)
    chain = Chain(draft, start)
    extend(chain, start, choices.between(1, 4))
    storage = place.storage
    fitting = [x for x in chain.members if x.dtype == start.dtype and x.shape and x.size <= storage.node.size]
    value = memory.flattened(draft, fitting[-1])
    is_same_place = value.shape == place.shape and choices.chance(0.6)
    memory.store(draft, place if is_same_place else memory.new_place(draft, storage, value.shape), value)


def idle_storage(draft: Draft) -> None:
    """A buffer that nothing uses, or an alloc that is read before anything is stored in it."""
    dtype, size = draft.any_dtype(), numbers.length(draft.choices, 9)
    if draft.choices.chance(0.5):
        memory.new_input(draft, dtype, size)
    else:
        draft.offer(memory.load(draft, memory.new_place(draft, memory.new_alloc(draft, dtype, size), ())))
