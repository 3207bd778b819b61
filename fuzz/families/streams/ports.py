"""Where the vectors of a stream lie, counted in words, and how scalar code reaches them."""

from collections.abc import Sequence
from typing import NamedTuple

from fuzz.families.indexing import affine, bounded, plus, quotient, remainder, unravelled
from fuzz.families.streams.description import Stream
from fuzz.families.streams.fields import shifted
from fuzz.families.writer import Index, Memory, Value, Writer


class Port(NamedTuple):
    memory: Memory
    counts: tuple[int, ...]
    steps: tuple[int, ...]
    base: int = 0

    def start_at(self, w: Writer, position: Sequence[Index]) -> Index:
        return affine(w, position, self.steps, self.base)

    def start_of(self, w: Writer, move: Index, *, is_loaded: bool = False) -> Index:
        """Of the vector with this number. No interval bounds a number that was loaded."""
        is_affine = len(self.counts) == 1 and not is_loaded
        return self.start_at(w, [move] if is_affine else unravelled(w, move, self.counts))


def word_steps(stream: Stream) -> tuple[int, ...]:
    """A step counts vectors. One that is never taken may be of any size, so it is dropped."""
    pairs = zip(stream.walk.counts, stream.walk.steps, strict=True)
    return tuple(step * stream.words if count > 1 else 0 for count, step in pairs)


def port_of(w: Writer, stream: Stream) -> Port:
    walk = stream.walk
    return Port(w.buffers[stream.buffer.name], walk.counts, word_steps(stream), walk.base * stream.words)


def plain_port(memory: Memory, size: int) -> Port:
    """Consecutive vectors of `size` items."""
    return Port(memory, (memory.size // size,), (size,))


def field_on_top(w: Writer, memory: Memory, start: Index, words: int, at: Index, bits: int) -> Value:
    """Field number `at` of the `words` words from `start`, shifted to the top of a word."""
    per_word = 32 // bits
    word = w.load(memory, plus(w, start, bounded(w, quotient(w, at, per_word), words)))
    return shifted(w, word, affine(w, [remainder(w, at, per_word)], [-bits], 32 - bits))
