"""What a stream kernel computes, in NumPy."""

import numpy as np

from fuzz.families.arithmetic import evaluate
from fuzz.families.arrays import STORED_AS, Array
from fuzz.families.body import Instruction
from fuzz.families.streams.binding import Binding
from fuzz.families.streams.description import CURSORS, AnyStream, Descriptor, Pop, SparseStream
from fuzz.families.streams.formats import expand, numpy_dtype, pack, unpack
from fuzz.families.target import dialect_named
from oracle.dialect import Dialect


def visited(descriptor: Descriptor, moves: int | None = None) -> list[int]:
    """The vector of each pop or push in turn, or of the first `moves`."""
    count = descriptor.positions if moves is None else min(moves, descriptor.positions)
    positions = np.transpose(np.unravel_index(np.arange(count), descriptor.counts))
    return [descriptor.vector_at(position) for position in positions.tolist()]


def expect(binding: Binding, dialect: str = "classic") -> dict[str, Array]:
    """The words of each output after a run, by name, and `cursors`.

    That has one entry for each of `kernel.streams`: its pops or pushes, or the bytes that a sparse one took.
    """
    return run_model(binding, dialect_named(dialect))


def run_model(binding: Binding, dialect: Dialect) -> dict[str, Array]:
    kernel = binding.kernel
    cursors = {stream: kernel.moves(stream) for stream in kernel.streams}
    popped = {}
    for source in kernel.inputs:
        words, cursors[source] = _popped_words(binding, source)
        popped[source] = unpack(source.element, words).reshape(kernel.steps, -1, kernel.vector)

    def read(instruction: Instruction, _: list[Array]) -> Array:
        assert isinstance(instruction.leaf, Pop)
        return np.asarray(popped[instruction.leaf.stream][:, instruction.leaf.turn].ravel())

    values = evaluate(kernel.body, dialect, kernel.steps * kernel.vector, read)
    results = {}
    for sink, roots in kernel.outputs.items():
        name = sink.buffer.name
        pushed = np.stack([values[root].reshape(kernel.steps, -1) for root in roots], axis=1)
        vectors = pack(sink.element, pushed.astype(numpy_dtype(sink.format)), name).reshape(-1, sink.words)
        results[name] = binding.buffers[name].copy()
        for place, vector in zip(visited(sink.walk, len(vectors)), vectors, strict=True):
            results[name][place * sink.words : (place + 1) * sink.words] = vector
    return {**results, CURSORS: np.array(list(cursors.values()), STORED_AS["i32"])}


def _popped_words(binding: Binding, stream: AnyStream) -> tuple[Array, int]:
    """In the order of the pops, with the stream's final cursor."""
    name, pops = stream.buffer.name, binding.kernel.moves(stream)
    words = binding.buffers[name]
    if isinstance(stream, SparseStream):
        dense, taken = expand(name, stream.format, words, binding.kernel.chunks(stream), stream.width)
        return dense[: pops * stream.words], taken
    vectors = words[: words.size - words.size % stream.words].reshape(-1, stream.words)
    return vectors[visited(stream.walk, pops)], pops
