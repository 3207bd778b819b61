"""Random stream kernels, and data that respects their preconditions."""

from collections.abc import Mapping
from math import ceil, lcm
from typing import NamedTuple

import numpy as np

from fuzz.choices import Choices
from fuzz.families.arrays import Array
from fuzz.families.body import Expr, where
from fuzz.families.ingredients import Bodies, Data, FormRow, Row, draw_form, magnitude
from fuzz.families.movement import TENSOR_FEATURES
from fuzz.families.streams.binding import Binding, bind
from fuzz.families.streams.description import AnyStream, Buffer, Descriptor, Kernel, SparseStream, Stream
from fuzz.families.streams.elements import ELEMENTS, EXPONENTS, MASK_BYTES, WORD_BYTES, Element
from fuzz.families.streams.formats import compress, pack, unpack
from fuzz.families.streams.lowering import Form, write_kernel
from fuzz.families.streams.model import run_model
from fuzz.families.target import Target
from fuzz.families.writer import Writer

_FORMS: dict[Form, FormRow] = {
    "nested": FormRow(("range", "end"), 7, 6),
    "counter": FormRow(("range", "end"), 4, 6),
    "cursor": FormRow(("range", "end"), 5, 6),
    "tensor": FormRow((*TENSOR_FEATURES, "value-shrink", "pad", "stage"), 16, 24),
    "unrolled": FormRow((), 1, 2),
}
_STEP_WEIGHTS = {4: 8, 6: 10, 2: 4, 3: 5, 8: 6, 12: 6, 5: 2, 1: 1}
_SPARSE_SHARE = 0.3
_MOST_SPARSE_CHUNKS = 2


class DrawnStreams(NamedTuple):
    """A drawn stream kernel, for which any number of inputs can be drawn."""

    target: Target
    kernel: Kernel
    form: Form

    def binding(self, data: Data) -> Binding:
        words = {stream.buffer.name: self._words(data, stream) for stream in self.kernel.streams}
        return bind(self.kernel, **words)

    def row(self, data: Data) -> Row:
        binding = self.binding(data)
        return Row(binding.buffers, {**binding.buffers, **run_model(binding, self.target.dialect)})

    def write(self, inputs: Mapping[str, Array]) -> Writer:
        return write_kernel(self.target, Binding(self.kernel, dict(inputs)), self.form)

    def _words(self, data: Data, stream: AnyStream) -> Array:
        element, buffer = stream.format, stream.buffer
        if isinstance(stream, SparseStream):
            size = self.kernel.chunks(stream) * stream.width
            chunks = compress(stream.element, _sparse_values(data, stream, size), stream.width)
            return np.concatenate([chunks, data.values("i32", (buffer.words - chunks.size,))])
        if element.per_word == 1:
            return data.values(element.stored_as, (buffer.words,))
        if element.dtype == "f32" and not element.block:
            return pack(stream.element, data.values("f32", (buffer.length,)))
        return _any_bytes(data, element, buffer.words * WORD_BYTES).view("<i4")


def _any_bytes(data: Data, element: Element, size: int) -> Array:
    random = data.random
    sharp = random.choice(np.array([0, 1, 127, 128, 255]), size)
    items = np.where(random.random(size) < 0.3, sharp, random.integers(256, size=size)).astype(np.uint8)
    if element.block:
        heads = items[:: element.block + 1]
        exponents = EXPONENTS if data.row % 4 == 3 else range(124, 138)
        heads[:] = random.choice(np.array([*exponents, EXPONENTS[0], EXPONENTS[-1]]), heads.size)
    return items


def _sparse_values(data: Data, stream: SparseStream, size: int) -> Array:
    """`size` bytes of elements, with at most two present in each four."""
    element = stream.format
    words = _any_bytes(data, element, size).view("<i4")
    values = unpack(stream.element, words).copy()
    # A chunk may be narrower than a group, and then two present are all that it can have anyway.
    groups = values.reshape(-1, min(4, stream.width * 8 // element.bits))
    ranks = data.random.random(groups.shape).argsort(axis=1)
    density = (0.7, 1.0, 0.3, 0.7, 0.0)[data.row % 5]
    groups[(ranks >= 2) | (data.random.random(groups.shape) >= density)] = 0
    return values


def draw_streams(choices: Choices, target: Target, room: int) -> DrawnStreams:
    """`room` is from 0, for the smallest kernels, to 4."""
    form = draw_form(choices, target, _FORMS)
    is_sparse = room > 0 and choices.chance(_SPARSE_SHARE)
    sources, sinks = _element_types(choices, target, form, room, is_sparse)
    unit = lcm(*(_least_vector(ELEMENTS[name]) for name in sources + sinks))
    elements = max(2, room * _FORMS[form].size_per_room) // (2 if is_sparse and form != "tensor" else 1)
    vector = unit * choices.between(1, max(1, min(4, elements // (3 * unit))))
    vectors = max(1, elements // vector)
    turns = 2 if vectors > 3 and choices.chance(0.25) else 1
    steps = choices.weighted({count: n for count, n in _STEP_WEIGHTS.items() if count * turns <= vectors})
    pops = []
    for name, element in zip("ab", sources, strict=False):
        if is_sparse and name == "a":
            source: AnyStream = _sparse_stream(choices, element, vector, steps * turns, form)
        else:
            source = _stream(choices, name, element, vector, steps * turns)
        pops += [source.pop(turn) for turn in range(turns)]
    pushes = []
    for name, element in zip("yz", sinks, strict=False):
        count = choices.between(1, turns)
        sink = _stream(choices, name, element, vector, steps * count)
        pushes += [(sink, _pushed(Bodies(choices, target), pops, sink, room)) for _ in range(count)]
    return DrawnStreams(target, Kernel(steps, pushes), form)


def _element_types(
    choices: Choices, target: Target, form: Form, room: int, is_sparse: bool
) -> tuple[list[str], list[str]]:
    """Of the inputs, and of the outputs."""
    words = ["int32", "uint32"] + ["float32"] * target.has("f32")
    if not room:
        return [choices.pick(words)], [choices.pick(words)]
    narrow = ["int16", "int8", "uint8", "uint16"] + ["bfloat16"] * 2 * target.has("f32", "bitcast")
    if form == "unrolled":
        # Each element costs statements of its own, so at most one side is packed.
        pair = [choices.pick(narrow if is_sparse or choices.chance(0.6) else words), choices.pick(words)]
        source, sink = pair if is_sparse else choices.shuffled(pair)
        return [source], [sink]
    has_blocks = target.has("f32") and (target.has("bitcast") or target.has("index"))
    if has_blocks and form != "tensor" and not is_sparse and choices.chance(0.15):
        # Even the shortest vector of blocks takes most of the steps that a kernel may run.
        return ["block8"], [choices.pick(words)]
    blocks = ["block8", "block16"] if has_blocks and form == "tensor" else []
    sources = [choices.pick([*narrow, "int32"] if is_sparse else narrow + words + blocks)]
    sinks = [choices.pick(words + narrow + blocks * target.has("bitcast"))]
    if room > 2 and not is_sparse and choices.chance(0.5):
        choices.pick((sources, sources, sinks)).append(choices.pick(words + narrow))
    return sources, sinks


def _least_vector(element: Element) -> int:
    return WORD_BYTES * element.block or element.per_word


def draw_descriptor(choices: Choices, moves: int) -> tuple[Descriptor, int]:
    """One with at least `moves` positions, and the vectors in a buffer that it mostly fits exactly."""
    counts = []
    for _ in range(choices.weighted({2: 6, 1: 2, 3: 4, 4: 2, 5: 1, 6: 1}) - 1):
        counts.append(choices.pick([count for count in (2, 3, 4) if moves % count == 0] or [1]))
        moves //= counts[-1]
    counts = choices.shuffled([*counts, moves])
    if choices.chance(0.2):
        counts[choices.below(len(counts))] += 1
    pairs: list[tuple[int, int]] = []
    inner = 1
    for count in counts:
        pairs.insert(0, (count, choices.pick((inner, 1, 0, -1, 2, 3, -inner, -2))))
        inner *= count
    unplaced = Descriptor(*pairs)
    lowest, highest = (unplaced.vector_at(unplaced.extreme(sign)) for sign in (-1, 1))
    base = choices.pick((0, 0, 1)) - lowest
    return Descriptor(*pairs, base=base), base + highest + choices.pick((1, 1, 2))


def _stream(choices: Choices, name: str, element: str, vector: int, moves: int) -> Stream:
    descriptor, vectors = draw_descriptor(choices, moves) if choices.chance(0.8) else (None, moves)
    return Stream(Buffer(name, element, vectors * vector), element, vector, descriptor)


def _sparse_stream(choices: Choices, element: str, vector: int, pops: int, form: Form) -> SparseStream:
    """Mostly of two chunks. A loop over 64 mask bits runs too long, so its chunks are narrower."""
    item_bytes = ELEMENTS[element].bits // 8
    size = pops * vector * item_bytes
    width = next((width for width in (4, 8, 16, 32) if size <= _MOST_SPARSE_CHUNKS * width), 64)
    if form == "tensor" and choices.chance(0.3):
        width = 64
    most_present = min(width, max(width // 2, 2 * item_bytes))
    room = ceil(size / width) * (MASK_BYTES + WORD_BYTES * ceil(most_present / WORD_BYTES))
    return SparseStream(Buffer("a", element, room // item_bytes), element, vector, width)


def _pushed(bodies: Bodies, pops: list[Expr], sink: Stream, room: int) -> Expr:
    choices = bodies.choices
    dtype = choices.pick([sink.format.dtype, *(pop.dtype for pop in pops)])
    value = bodies.converted(bodies.over(pops, dtype, choices.below(room // 2 + 1)), sink.format.dtype)
    if not sink.format.block:
        return value
    # No block may hold NaN or infinity, or have an exponent out of range.
    return where(magnitude(value) < 1e37, where(magnitude(value) > 1e-35, value, -0.3), 2.75)
