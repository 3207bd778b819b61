"""A stream kernel without loops: a descriptor becomes slices and expands, and the body runs on all steps."""

from math import prod

from fuzz.families.body import Instruction
from fuzz.families.lowering import write_body
from fuzz.families.movement import flat, padded, permuted, reduced, reshaped, sliced, spread
from fuzz.families.streams import fields
from fuzz.families.streams.description import Kernel, Pop, SparseStream, Stream
from fuzz.families.streams.elements import Element
from fuzz.families.streams.ports import port_of
from fuzz.families.streams.sparse import expand_by_tensors
from fuzz.families.writer import Index, Value, Writer


def write_tensors(w: Writer, kernel: Kernel) -> list[Index]:
    """Gives the final cursor of each stream."""
    cursors: dict[object, Index] = {stream: kernel.moves(stream) for stream in kernel.streams}
    shape = (kernel.steps, kernel.vector)
    popped = {}
    for source in kernel.inputs:
        if isinstance(source, SparseStream):
            words, cursors[source] = expand_by_tensors(w, source, kernel.chunks(source))
        else:
            words = _visited_words(w, source)
        elements = _decoded(w, source.format, sliced(w, words, [0], (kernel.moves(source) * source.words,)))
        popped[source] = reshaped(w, elements, (kernel.steps, kernel.turns(source) * kernel.vector))

    def read(instruction: Instruction, _: list[Value]) -> Value:
        assert isinstance(instruction.leaf, Pop)
        stream, turn = instruction.leaf
        return sliced(w, popped[stream], [0, turn * kernel.vector], shape)

    values = write_body(w, kernel.body, read)
    for sink, roots in kernel.outputs.items():
        turns = [w.filled(values[root], shape) for root in roots]
        pushed = turns[0] if len(turns) == 1 else permuted(w, w.stack(turns), [1, 0, 2])
        _store_runs(w, sink, _encoded(w, sink.format, flat(w, pushed)))
    return list(cursors.values())


def _visited_words(w: Writer, stream: Stream) -> Value:
    """The words of every position in turn. Each pair splits every row into the spans that it steps to."""
    port = port_of(w, stream)
    reaches = [(count - 1) * step for count, step in zip(port.counts, port.steps, strict=True)]
    lowest = port.base + sum(min(reach, 0) for reach in reaches)
    rows, span = 1, stream.words + sum(map(abs, reaches))
    words = w.load(port.memory, lowest, (span,))
    for count, step, reach in zip(port.counts, port.steps, reaches, strict=True):
        inner = span - abs(reach)
        if step == 0 and count > 1:
            words = spread(w, words, (rows, 1, inner), (rows, count, inner))
        elif count > 1 and step != inner:
            table = reshaped(w, words, (rows, span))
            parts = [sliced(w, table, [0, at * step - min(reach, 0)], (rows, inner)) for at in range(count)]
            words = permuted(w, w.stack(parts), [1, 0, 2])
        rows, span = rows * count, inner
    return flat(w, words)


def _decoded(w: Writer, element: Element, words: Value) -> Value:
    if element.per_word == 1:
        return words
    items = fields.decoded(w, element, fields.split(w, words, element.bits))
    if not element.block:
        return items
    blocks = items.shape[0] // (element.block + 1)
    table, shape = reshaped(w, items, (blocks, element.block + 1)), (blocks, element.block)
    scales = fields.block_scale(w, fields.unsigned_byte(w, sliced(w, table, [0, 0], (blocks, 1))))
    return w.op("mul", w.op("cast", sliced(w, table, [0, 1], shape), dtype="f32"), w.filled(scales, shape))


def _encoded(w: Writer, element: Element, items: Value) -> Value:
    if element.per_word == 1:
        return items
    if element.block:
        table = reshaped(w, items, (items.shape[0] // element.block, element.block))
        exponents = reshaped(w, reduced(w, fields.exponent_field(w, table), "max", [1]), (table.shape[0], 1))
        mantissas = fields.block_mantissa(w, table, w.filled(exponents, table.shape))
        heads, tails = padded(w, exponents, (0, 0, 0, element.block)), padded(w, mantissas, (0, 0, 1, 0))
        items = flat(w, w.op("add", heads, tails))
    return fields.joined(w, fields.low_field(w, items, element.bits), element.bits)


def _store_runs(w: Writer, stream: Stream, words: Value) -> None:
    """One store for each run of pushes that lie end to end. They are in order, so the later wins."""
    port = port_of(w, stream)
    starts = [port.start_of(w, move) for move in range(prod(words.shape) // stream.words)]
    first = 0
    for end in range(1, len(starts) + 1):
        start, length = starts[first], (end - first) * stream.words
        assert isinstance(start, int)
        if end == len(starts) or starts[end] != start + length:
            w.store(port.memory, start, sliced(w, words, [first * stream.words], (length,)))
            first = end
