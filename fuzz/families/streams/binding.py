"""A stream kernel's data, checked against its streams."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fuzz.families.arrays import STORED_AS, Array
from fuzz.families.refusal import Refusal
from fuzz.families.streams.description import CURSORS, Kernel, SparseStream
from fuzz.families.streams.elements import ELEMENTS
from fuzz.families.streams.formats import as_words, expand, unpack


class Binding(NamedTuple):
    kernel: Kernel
    buffers: dict[str, Array]  # The words of each, in slot order, and last the cursors.


def bind(kernel: Kernel, /, **given: ArrayLike) -> Binding:
    """Each buffer's words, by name. An output that is left out starts as zeros."""
    names = [buffer.name for buffer in kernel.buffers]
    for name in given:
        if name not in names:
            raise Refusal(name, f"the kernel has no such buffer; it has {', '.join(names)}")
    words = {}
    for buffer in kernel.buffers:
        element = ELEMENTS[buffer.element]
        if buffer.name in given:
            words[buffer.name] = as_words(buffer.name, element, given[buffer.name])
        elif any(stream.buffer == buffer for stream in kernel.inputs):
            raise Refusal(buffer.name, "the kernel needs this buffer's words")
        else:
            words[buffer.name] = np.zeros(buffer.words, STORED_AS[element.stored_as])
    for stream in kernel.inputs:
        name = stream.buffer.name
        # Reading the data is what finds a bad chunk or block.
        if isinstance(stream, SparseStream):
            expand(name, stream.format, words[name], kernel.chunks(stream), stream.width)
            # How much room sparse data needs depends on the data, so it may be shorter than its buffer.
            spare = np.zeros(max(stream.buffer.words - words[name].size, 0), STORED_AS["i32"])
            words[name] = np.concatenate([words[name], spare])
        elif stream.format.block:
            unpack(stream.element, words[name], name)
    for buffer in kernel.buffers:
        if words[buffer.name].size != buffer.words:
            wanted = f"{buffer.length} of {buffer.element} take {buffer.words} words"
            raise Refusal(buffer.name, f"{wanted}, not {words[buffer.name].size}; see pack()")
    return Binding(kernel, {**words, CURSORS: np.zeros(len(kernel.streams), STORED_AS["i32"])})
