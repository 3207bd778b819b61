"""For each refusal that the manual states for streams, a random call that meets it."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from fuzz.choices import Choices
from fuzz.families.refusal import Mistake
from fuzz.families.streams.binding import bind
from fuzz.families.streams.description import AnyStream, Buffer, Descriptor, Kernel, SparseStream, Stream
from fuzz.families.streams.drawing import draw_descriptor
from fuzz.families.streams.elements import CHUNK_BYTES, ELEMENTS, EXPONENTS
from fuzz.families.streams.formats import compress, pack

_NARROW = ("int8", "uint8", "int16", "uint16", "bfloat16")
_BLOCKS = ("block8", "block16")
# Whole words in every element type.
_VECTOR = 64


def _stream(name: str, element: str, vectors: int, descriptor: Descriptor | None = None) -> Stream:
    return Stream(Buffer(name, element, vectors * _VECTOR), element, _VECTOR, descriptor)


def _reading(source: AnyStream, words: ArrayLike) -> Callable[[], object]:
    sink = _stream("y", source.element, 1)
    return partial(bind, Kernel(1, [(sink, source.pop())]), a=words)


def _sparse(element: str) -> SparseStream:
    return SparseStream(Buffer("a", element, _VECTOR), element, _VECTOR)


def _empty_descriptor(choices: Choices) -> Mistake:
    return Mistake("descriptor", "empty", partial(Descriptor, base=choices.below(8)))


def _unlike_element(choices: Choices) -> Mistake:
    own, other, *_ = choices.shuffled(ELEMENTS)
    return Mistake("element", "unlike", partial(Stream, Buffer("a", own, _VECTOR), other, _VECTOR))


def _count_below_one(choices: Choices) -> Mistake:
    pairs = [(choices.between(1, 4), choices.between(-2, 3)) for _ in range(choices.below(4))]
    pairs.append((-choices.below(3), 1))
    return Mistake("descriptor", "at least 1", partial(Descriptor, *choices.shuffled(pairs)))


def _position_outside(choices: Choices) -> Mistake:
    fitting, vectors = draw_descriptor(choices, choices.between(1, 12))
    sign, pairs = choices.pick((1, -1)), zip(fitting.counts, fitting.steps, strict=True)
    shift = (vectors if sign > 0 else -1) - fitting.vector_at(fitting.extreme(sign))
    moved = Descriptor(*pairs, base=fitting.base + shift)
    return Mistake(
        "descriptor", "outside", partial(_stream, "a", choices.pick(list(ELEMENTS)), vectors, moved)
    )


def _too_many(moves: str, choices: Choices) -> Mistake:
    descriptor, vectors = draw_descriptor(choices, choices.between(1, 12))
    element, steps = choices.pick(list(ELEMENTS)), descriptor.positions + choices.between(1, 3)
    short, long = _stream("a", element, vectors, descriptor), _stream("b", element, steps)
    source, sink = (short, long) if moves == "pops" else (long, short)
    return Mistake("steps", f"{steps} {moves}", partial(Kernel, steps, [(sink, source.pop())]))


def _part_words(choices: Choices) -> Mistake:
    element = choices.pick(_NARROW + _BLOCKS)
    vector = (2 * choices.below(4) + 1) * (ELEMENTS[element].block or 1)
    return Mistake(
        "vector", "whole words", partial(Stream, Buffer("a", element, 2 * _VECTOR), element, vector)
    )


def _three_in_a_group(choices: Choices) -> Mistake:
    element = choices.pick(_NARROW)
    size = ELEMENTS[element].bits // 8
    group = choices.below(CHUNK_BYTES // (4 * size))
    present = choices.shuffled(range(4))[: choices.between(3, 4)]
    mask = sum(1 << ((4 * group + at) * size + choices.below(size)) for at in present)
    return Mistake("a", f"group {group}", _reading(_sparse(element), [mask % 2**32, mask >> 32, -1, 0, 0]))


def _truncated_chunk(choices: Choices) -> Mistake:
    element, values = choices.pick(_NARROW), np.zeros(_VECTOR, np.int8)
    values[choices.below(4) :: 4 * choices.between(1, 4)] = choices.between(1, 127)
    words = compress(element, values)
    return Mistake("a", "truncated", _reading(_sparse(element), words[: choices.below(len(words))]))


def _truncated_block(choices: Choices) -> Mistake:
    element = choices.pick(_BLOCKS)
    return Mistake("a", "truncated", _reading(_stream("a", element, 1), pack(element, np.ones(_VECTOR))[:-1]))


def _not_finite(choices: Choices) -> Mistake:
    values = np.ones(_VECTOR)
    values[choices.below(_VECTOR)] = choices.pick((math.nan, math.inf, -math.inf))
    return Mistake("values", "NaN or infinity", partial(pack, choices.pick(_BLOCKS), values))


def _exponent_out_of_range(choices: Choices) -> Mistake:
    element = choices.pick(_BLOCKS)
    exponent = choices.pick([each for each in range(256) if each not in EXPONENTS])
    if exponent < 255 and choices.chance(0.5):
        values = np.full(_VECTOR, 2.0 ** (exponent - 127))
        return Mistake("values", f"E={exponent},", partial(pack, element, values))
    words, block = pack(element, np.ones(_VECTOR)), ELEMENTS[element].block
    words.view(np.uint8)[choices.below(_VECTOR // block) * (block + 1)] = exponent
    return Mistake("a", f"E={exponent},", _reading(_stream("a", element, 1), words))


MISTAKES: dict[str, Callable[[Choices], Mistake]] = {
    "empty-descriptor": _empty_descriptor,
    "element-unlike-buffer": _unlike_element,
    "count-below-one": _count_below_one,
    "position-outside-buffer": _position_outside,
    "more-pops-than-positions": partial(_too_many, "pops"),
    "more-pushes-than-positions": partial(_too_many, "pushes"),
    "vector-not-whole-words": _part_words,
    "three-present-in-four": _three_in_a_group,
    "truncated-chunk": _truncated_chunk,
    "truncated-block": _truncated_block,
    "encoding-not-finite": _not_finite,
    "exponent-out-of-range": _exponent_out_of_range,
}
