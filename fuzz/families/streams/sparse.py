"""Sparse chunks expanded into plain words, by loops over the mask bits or by whole tensors."""

from fuzz.families.indexing import affine, bounded, plus, quotient, remainder, times
from fuzz.families.movement import along, coordinates, flat, padded, reduced, sliced, staged
from fuzz.families.streams.description import SparseStream
from fuzz.families.streams.elements import CHUNK_BYTES, MASK_BYTES, WORD_BYTES
from fuzz.families.streams.fields import joined, padded_cursor, shifted, split, top_field
from fuzz.families.streams.ports import field_on_top
from fuzz.families.writer import Index, Memory, Value, Writer, value_of

# Each word of a mask has the bits of this many expanded words.
_WORDS_PER_MASK_WORD = 8


def expand_by_loops(w: Writer, stream: SparseStream, chunks: int) -> tuple[Memory, Value]:
    """The expanded words, and the final byte cursor."""
    source, words = w.buffers[stream.buffer.name], stream.width // WORD_BYTES
    expanded, cursor = w.alloc("i32", chunks * words), w.alloc("i32", 1)
    for (chunk,) in w.nest([chunks]):
        start = w.reload(cursor)
        w.store(cursor, 0, w.op("add", start, MASK_BYTES))
        for word, byte in w.nest([words, WORD_BYTES]):
            half = quotient(w, word, _WORDS_PER_MASK_WORD)
            mask = w.load(source, bounded(w, plus(w, quotient(w, start, WORD_BYTES), half), source.size))
            left = affine(w, [remainder(w, word, _WORDS_PER_MASK_WORD), byte], [-WORD_BYTES, -1], 31)
            is_present = w.op("cmplt", shifted(w, mask, left), 0)
            at = w.reload(cursor)
            # The load is made even for an absent byte, so its offset is bounded and not guarded.
            item = top_field(w, field_on_top(w, source, 0, source.size, at, 8), 8, is_signed=False)
            placed = shifted(w, w.op("where", is_present, item, 0), times(w, byte, 8))
            place = affine(w, [chunk, word], [words, 1])
            w.store(expanded, place, w.op("add", w.reload(expanded, place, used_with=placed), placed))
            w.store(cursor, 0, w.op("add", at, w.op("cast", is_present, dtype="i32")))
        w.store(cursor, 0, padded_cursor(w, w.reload(cursor)))
    return expanded, w.load(cursor)


def expand_by_tensors(w: Writer, stream: SparseStream, chunks: int) -> tuple[Value, Value]:
    """The expanded words, and the final byte cursor."""
    source = w.buffers[stream.buffer.name]
    most = min(stream.width, CHUNK_BYTES // 2)
    data = top_field(w, split(w, w.load(source, 0, (source.size,)), 8), 8, is_signed=False)
    # A short chunk may end the buffer, and the window is that of the longest.
    roomy = staged(w, padded(w, data, (0, MASK_BYTES + most)))
    cursor: Index = 0
    expanded = []
    for _ in range(chunks):
        start = bounded(w, cursor, data.shape[0])
        mask = split(w, sliced(w, roomy, [start], (MASK_BYTES,)), 1, word_bits=8)
        bits = staged(w, w.op("cast", w.op("cmplt", sliced(w, mask, [0], (stream.width,)), 0), dtype="i32"))
        expanded.append(_scattered(w, sliced(w, roomy, [plus(w, start, MASK_BYTES)], (most,)), bits))
        cursor = padded_cursor(w, w.op("add", plus(w, cursor, MASK_BYTES), reduced(w, bits, "add", [0])))
    return joined(w, flat(w, w.stack(expanded)) if chunks > 1 else expanded[0], 8), value_of(cursor)


def _scattered(w: Writer, items: Value, bits: Value) -> Value:
    """Item n goes to the set bit that has n set bits before it."""
    square = (bits.shape[0],) * 2
    is_before = w.op("cmplt", coordinates(w, 0, square), coordinates(w, 1, square))
    ranks = staged(w, reduced(w, w.op("where", is_before, along(w, bits, 0, square), 0), "add", [0]))
    shape = (items.shape[0], bits.shape[0])
    differs = w.op("cast", w.op("xor", coordinates(w, 0, shape), along(w, ranks, 1, shape)), dtype="bool")
    return w.op("mul", reduced(w, w.op("where", differs, 0, along(w, items, 0, shape)), "add", [0]), bits)
