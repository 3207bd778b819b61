"""Buffers, views, loads and stores. Loads always read the current version, so no cycle can arise."""

import hashlib
import math

from fuzz.choices import Choices
from fuzz.generate import numbers
from fuzz.generate.draft import Draft, Place, Storage
from fuzz.generate.positions import computed_position, counter_position, literal_position
from oracle.features import LONGEST_UNROLLED, may_use_for
from oracle.graph import Node
from oracle.literals import DType, Literal, pack
from oracle.program import Shape


def new_buffer(draft: Draft, dtype: DType, size: int, items: tuple[Literal, ...] | None = None) -> Storage:
    choices = draft.choices
    taken = {storage.node.attrs.slot for storage in draft.storages}
    free = [slot for slot in range(len(taken) + 12) if slot not in taken]
    # Gaps, and slots out of order or of two digits, show a kernel whose arguments are not sorted by number.
    slot = choices.pick(free) if choices.chance(0.2) else free[0]
    source: dict[str, object] = {"data": items}
    if items is not None and draft.has("data-file") and choices.chance(0.01):
        url = choices.pick(("", "data/")) + f"b{slot}.bin"
        draft.files[url] = pack(dtype, items)
        source = {"url": url, "sha256": hashlib.sha256(draft.files[url]).hexdigest()}
    node = draft.emit("buffer", size=size, dtype=dtype, slot=slot, **source)
    if items is not None:
        draft.fill(node, items)
    draft.storages.append(Storage(node, node))
    return draft.storages[-1]


def new_input(draft: Draft, dtype: DType, size: int) -> Storage:
    return new_buffer(draft, dtype, size, numbers.data(draft.choices, dtype, size))


def new_alloc(draft: Draft, dtype: DType, size: int) -> Storage:
    node = draft.emit("alloc", size=size, dtype=dtype)
    draft.storages.append(Storage(node, node))
    return draft.storages[-1]


def twin_of(draft: Draft, storage: Storage) -> Storage:
    """Other storage that is declared in the same words, but for a buffer's slot and data."""
    node = storage.node
    return (new_alloc if node.op == "alloc" else new_input)(draft, node.dtype, node.size)


def spare_room(choices: Choices) -> int:
    """Now and then storage is too long to unroll, though nothing that is done with it is."""
    return LONGEST_UNROLLED + choices.below(3) if choices.chance(0.12) else choices.between(0, 2)


def with_room(draft: Draft, dtype: DType, size: int) -> list[Storage]:
    """The storage in use that has at least `size` elements, and that may be written."""
    fitting = (each for each in draft.storages if each.node.dtype == dtype and each.node.size >= size)
    return [each for each in fitting if each.node not in draft.reserved]


def storage_for(draft: Draft, dtype: DType, size: int, *, to_write: bool = False) -> Storage:
    """Storage of at least `size` elements: one that is in use, a twin of one, or a new one."""
    choices = draft.choices
    roomy = with_room(draft, dtype, size)
    if roomy and choices.chance(0.7):
        return choices.pick(roomy[-6:])
    if roomy and choices.chance(0.5):
        return twin_of(draft, choices.pick(roomy[-3:]))
    if size == 1 or choices.chance(0.5):
        size += numbers.length(choices, 40) - 1
    if to_write and draft.has("alloc") and choices.chance(0.4):
        return new_alloc(draft, dtype, size)
    return (new_buffer if to_write and choices.chance(0.3) else new_input)(draft, dtype, size)


def position(draft: Draft, last: int) -> Node:
    """An offset in 0..last: a literal, or computed from a counter, an earlier value or a fresh load."""
    choices = draft.choices
    if draft.counters and choices.chance(0.75):
        return counter_position(draft, last)
    if not draft.has("mod", "max", "add") or not choices.chance(0.25):
        return literal_position(draft, last)
    source = draft.recall("i32")
    if draft.reaches_memory and (source is None or choices.chance(0.3)):
        storage = storage_for(draft, "i32", 1)
        source = load(draft, storage.at(literal_position(draft, storage.node.size - 1)))
    return computed_position(draft, source or draft.literal(numbers.subject(choices, "i32")), last)


def new_place(draft: Draft, storage: Storage, shape: Shape) -> Place:
    """Somewhere in `storage` for a value of `shape`, through up to three nested views."""
    choices = draft.choices
    extent, size = storage.node.size, math.prod(shape)
    if shape == (extent,) and choices.chance(0.7):
        return storage.whole
    path = []
    for _ in range(choices.weighted({0: 14, 1: 4, 2: 1})):
        inner = choices.between(size, extent)
        path.append((position(draft, extent - inner), (inner,)))
        extent = inner
    return Place(storage, (*path, (position(draft, extent - size), shape)))


def filling(draft: Draft, storage: Storage, shape: Shape) -> Place:
    """The place of a value of `shape` that takes up all of `storage`."""
    return storage.whole if shape else storage.at(draft.constant("i32", 0))


def place_for(draft: Draft, dtype: DType, shape: Shape, *, to_write: bool = False) -> Place:
    """A new place, or often one that was used before, or the same place in other storage."""
    choices = draft.choices
    before = [each for each in draft.places[-8:] if each.storage.node.dtype == dtype and each.shape == shape]
    if before and choices.chance(0.35):
        place = choices.pick(before)
        twins = [other for other in draft.storages if other.node.type == place.storage.node.type]
        return place._replace(storage=choices.pick(twins)) if choices.chance(0.3) else place
    return new_place(draft, storage_for(draft, dtype, math.prod(shape), to_write=to_write), shape)


def current_version(draft: Draft, storage: Storage) -> Node:
    if storage.pending is not None:
        storage.version, storage.pending = draft.emit("after", storage.version, storage.pending), None
    return storage.version


def view(draft: Draft, place: Place) -> Node:
    memory = current_version(draft, place.storage)
    for offset, shape in place.path:
        memory = draft.emit("shrink", memory, offset, shape=shape)
    draft.places.append(place)
    return memory


def load(draft: Draft, place: Place) -> Node:
    return draft.emit("load", view(draft, place))


def store(draft: Draft, place: Place, value: Node) -> None:
    """Inside loops, the view or the value has to depend on every counter."""
    draft.require("after")
    note_effect(draft, place.storage, draft.emit("store", view(draft, place), value))


def note_effect(draft: Draft, storage: Storage, effect: Node) -> None:
    storage.pending = effect
    if draft.written:
        draft.written[-1].setdefault(storage, (storage.version, []))[1].append(effect)
    else:
        current_version(draft, storage)


def load_input(draft: Draft, dtype: DType, shape: Shape) -> Node:
    """A vector or tensor that fills a new buffer."""
    return reshaped(draft, load(draft, new_input(draft, dtype, math.prod(shape)).whole), shape)


def load_whole(draft: Draft, storage: Storage) -> list[Node]:
    """In pieces, if one long load would be the program's only excuse for a loop."""
    size = storage.node.size
    if size <= LONGEST_UNROLLED or may_use_for(draft.graph()) or not draft.has("shrink"):
        return [load(draft, storage.whole)]
    starts = range(0, size, LONGEST_UNROLLED)
    places = [storage.at(draft.constant("i32", at), (min(LONGEST_UNROLLED, size - at),)) for at in starts]
    return [load(draft, place) for place in places]


def load_value(draft: Draft, dtype: DType, shape: Shape) -> Node:
    """A value of any rank from memory. Only a scalar depends on the loops around it."""
    if not shape:
        return load(draft, place_for(draft, dtype, ()))
    if draft.counters:
        return load_input(draft, dtype, shape)
    return reshaped(draft, load(draft, place_for(draft, dtype, (math.prod(shape),))), shape)


def load_holding(draft: Draft, items: tuple[Literal, ...], shape: Shape) -> Node:
    """Exactly these elements, where no compiler can see them."""
    storage = new_buffer(draft, items[0].dtype, len(items), items)
    return reshaped(draft, load(draft, filling(draft, storage, shape)), shape)


def reshaped(draft: Draft, value: Node, shape: Shape) -> Node:
    return value if value.shape == shape else draft.emit("reshape", value, shape=shape)


def flattened(draft: Draft, value: Node) -> Node:
    return reshaped(draft, value, (value.size,)) if len(value.shape) > 1 else value
