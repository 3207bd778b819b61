"""Straight-line traffic in memory: swaps, overwrites, overlapping views, and old values used late."""

import math

from fuzz.generate import memory, numbers
from fuzz.generate.chain import Chain
from fuzz.generate.draft import Draft, Place
from fuzz.generate.expressions import expression, extend
from fuzz.generate.scalar_steps import SCALAR_STEPS
from fuzz.generate.shape_steps import SHAPE_STEPS, any_shape
from oracle.graph import Node
from oracle.literals import i32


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
    """Loads and stores, in any order, on a few places that are the same, overlap, or only look alike."""
    choices = draft.choices
    dtype = draft.any_dtype()
    shape = (draft.length(),) if choices.chance(0.4) else ()
    size = math.prod(shape) + memory.spare_room(choices)
    is_scratch = draft.has("alloc") and choices.chance(0.35)
    home = memory.new_alloc(draft, dtype, size) if is_scratch else memory.storage_for(draft, dtype, size)
    places = [memory.new_place(draft, home, shape)]
    for _ in range(choices.between(1, 2)):
        way = choices.weighted({"beside": 3, "other shape": 3, "twin": 4, "anywhere": 1})
        if way == "twin":
            places.append(places[0]._replace(storage=memory.twin_of(draft, home)))
        elif way == "anywhere":
            places.append(memory.place_for(draft, dtype, shape, to_write=True))
        elif way == "beside":
            places.append(memory.new_place(draft, home, shape))
        else:
            other = () if shape else (choices.between(1, min(home.node.size, 9)),)
            places.append(memory.new_place(draft, home, other))
    held: list[Node] = []
    for _ in range(choices.between(3, 7)):
        place = choices.pick(places)
        if choices.chance(0.45):
            held.append(memory.load(draft, place))
        else:
            memory.store(draft, place, _value_for(draft, place, held))
    draft.pool += [*held, memory.load(draft, choices.pick(places))]


def _value_for(draft: Draft, place: Place, held: list[Node]) -> Node:
    """Most often something that was loaded a moment ago, as it is or changed a little."""
    choices, dtype = draft.choices, place.storage.node.dtype
    fitting = [value for value in held if value.shape == place.shape]
    if fitting and choices.chance(0.7):
        value = choices.pick(fitting)
        return (
            extend(Chain(draft, value, *fitting), value, 1, keep_type=True) if choices.chance(0.3) else value
        )
    if not place.shape:
        return draft.literal(numbers.subject(choices, dtype))
    return memory.load_input(draft, dtype, place.shape)


def update_in_place(draft: Draft) -> None:
    """Load a vector, compute with it and move its elements, and store it over what was read."""
    choices = draft.choices
    draft.require("vector-arithmetic")
    shape = any_shape(draft)
    size = math.prod(shape)
    dtype = draft.any_dtype()
    if choices.chance(0.5):
        # With little room to spare, any other view overlaps this one.
        place = memory.new_place(draft, memory.new_input(draft, dtype, size + choices.below(3)), (size,))
    else:
        place = memory.place_for(draft, dtype, (size,))
    start = memory.reshaped(draft, memory.load(draft, place), shape)
    chain = Chain(draft, start, steps=choices.pick((SHAPE_STEPS, SHAPE_STEPS, SCALAR_STEPS, None)))
    # A transpose is the one step that always fits where it came from, and reads cells that it has written.
    is_transposed = len(shape) > 1 and draft.has("permute") and choices.chance(0.25)
    if is_transposed:
        chain.members.append(draft.emit("permute", start, order=(*range(1, len(shape)), 0)))
        chain.steps = SCALAR_STEPS
    extend(chain, chain.members[-1], choices.below(2) if is_transposed else choices.between(1, 3))
    storage = place.storage
    fitting = [x for x in chain.members if x.dtype == start.dtype and x.shape and x.size <= storage.node.size]
    value = memory.flattened(draft, fitting[-1])
    is_same_place = value.shape == place.shape and choices.chance(0.8 if is_transposed else 0.5)
    memory.store(draft, place if is_same_place else memory.new_place(draft, storage, value.shape), value)


def copy(draft: Draft) -> None:
    store_anywhere(draft, memory.load_value(draft, draft.any_dtype(), (draft.length(),)))


def idle_storage(draft: Draft) -> None:
    """A buffer that nothing uses, or an alloc that is read before anything is stored in it."""
    dtype, size = draft.any_dtype(), numbers.length(draft.choices, 9) + memory.spare_room(draft.choices)
    if draft.choices.chance(0.5):
        memory.new_input(draft, dtype, size)
    else:
        draft.offer(memory.load(draft, memory.new_place(draft, memory.new_alloc(draft, dtype, size), ())))


def use_vast_storage(draft: Draft) -> None:
    """A few cells of an alloc that no C stack holds, at offsets that no compiler can foresee."""
    size = draft.choices.pick((3_000_000, 2_500_000))
    storage = memory.new_alloc(draft, "i32", size)
    ends = [memory.load_holding(draft, (i32(at),), ()) for at in (size - 1, size - 1, 0)]
    places = [storage.at(draft.emit("mod", draft.emit("max", at, 0), size)) for at in ends]
    memory.store(draft, places[0], draft.constant("i32", 7))
    for place in places[1:]:
        memory.load(draft, place)
    # Copying all of it out would be the test, in place of this.
    draft.storages.remove(storage)
