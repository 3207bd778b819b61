"""What a stream kernel is: buffers, the streams that walk them, and what each step pushes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, prod
from typing import NamedTuple, cast

from fuzz.families.body import Expr, Term, as_expr, flatten
from fuzz.families.refusal import Refusal, require_name
from fuzz.families.streams.elements import (
    CHUNK_BYTES,
    ELEMENTS,
    WORD_BYTES,
    Element,
    check_sparse,
    check_whole_blocks,
    element_named,
)
from oracle.literals import MAX

CURSORS = "cursors"


def _require_count(argument: str, count: int) -> None:
    if not isinstance(count, int) or count < 1:
        raise Refusal(argument, f"a count is a whole number of at least 1, not {count!r}")


@dataclass(frozen=True)
class Buffer:
    name: str
    element: str
    length: int  # In elements. For sparse data, the room that the chunks may take.

    def __post_init__(self) -> None:
        require_name(self.name)
        element_named(self.element)
        _require_count("length", self.length)
        check_whole_blocks("length", self.element, self.length)

    @property
    def words(self) -> int:
        return ceil(ELEMENTS[self.element].bytes_for(self.length) / WORD_BYTES)


@dataclass(frozen=True, init=False)
class Descriptor:
    """(count, step) pairs, the last innermost. Position (i0..ik) is vector `base + sum(i * step)`."""

    counts: tuple[int, ...]
    steps: tuple[int, ...]
    base: int

    def __init__(self, *pairs: tuple[int, int], base: int = 0) -> None:
        if not pairs:
            raise Refusal("descriptor", "it is empty; give at least one (count, step) pair")
        for pair in pairs:
            if not isinstance(pair, Sequence) or len(pair) != 2 or not isinstance(pair[1], int):
                raise Refusal("descriptor", f"{pair!r} is not a (count, step) pair of whole numbers")
            _require_count("descriptor", pair[0])
        if not isinstance(base, int):
            raise Refusal("base", f"it is a whole number of vectors, not {base!r}")
        object.__setattr__(self, "counts", tuple(count for count, _ in pairs))
        object.__setattr__(self, "steps", tuple(step for _, step in pairs))
        object.__setattr__(self, "base", base)
        if self.positions > MAX:
            raise Refusal("descriptor", f"its {self.positions} positions are more than an i32 can count")

    @property
    def positions(self) -> int:
        return prod(self.counts)

    def vector_at(self, position: Sequence[int]) -> int:
        return self.base + sum(index * step for index, step in zip(position, self.steps, strict=True))

    def extreme(self, sign: int) -> tuple[int, ...]:
        """A position of the highest vector for a sign of 1, and of the lowest for -1."""
        pairs = zip(self.counts, self.steps, strict=True)
        return tuple(count - 1 if step * sign > 0 else 0 for count, step in pairs)


@dataclass(frozen=True)
class _Vectors:
    buffer: Buffer
    element: str
    vector: int  # Elements in each pop or push.

    def __post_init__(self) -> None:
        if self.element != self.buffer.element:
            raise Refusal("element", f"{self.element} is unlike {self.buffer.name}'s {self.buffer.element}")
        _require_count("vector", self.vector)
        check_whole_blocks("vector", self.element, self.vector)
        size = self.format.bytes_for(self.vector)
        if size % WORD_BYTES:
            raise Refusal("vector", f"{self.vector} of {self.element} are {size} bytes, not whole words")

    @property
    def format(self) -> Element:
        return ELEMENTS[self.element]

    @property
    def words(self) -> int:
        """In one vector."""
        return self.format.bytes_for(self.vector) // WORD_BYTES

    def pop(self, turn: int = 0) -> Expr:
        """An element of the vector that each step pops first, or second for a `turn` of 1, and so on."""
        if not isinstance(turn, int) or turn < 0:
            raise Refusal("turn", f"it is a whole number of at least 0, not {turn!r}")
        return Expr("pop", self.format.dtype, leaf=Pop(cast(AnyStream, self), turn))


@dataclass(frozen=True)
class Stream(_Vectors):
    """For input or output. Without a descriptor it visits the buffer's vectors in turn."""

    descriptor: Descriptor | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        vectors = self.buffer.length // self.vector
        if not vectors:
            raise Refusal("vector", f"{self.buffer.name} has only {self.buffer.length} elements")
        for position in (self.walk.extreme(-1), self.walk.extreme(1)):
            reached = self.walk.vector_at(position)
            if not 0 <= reached < vectors:
                outside = f"outside the {vectors} of {self.buffer.name}"
                raise Refusal("descriptor", f"position {position} is vector {reached}, {outside}")

    @property
    def walk(self) -> Descriptor:
        return self.descriptor or Descriptor((self.buffer.length // self.vector, 1))


@dataclass(frozen=True)
class SparseStream(_Vectors):
    """Input only. A chunk expands to `width` bytes, and its mask bits from there up are clear."""

    width: int = CHUNK_BYTES

    def __post_init__(self) -> None:
        super().__post_init__()
        check_sparse(self.element, self.width)


AnyStream = Stream | SparseStream


class Pop(NamedTuple):
    stream: AnyStream
    turn: int


class Kernel:
    """Each of `steps` steps pops its inputs, works out each value element by element, and pushes in order."""

    def __init__(self, steps: int, pushes: Sequence[tuple[Stream, Term]]) -> None:
        _require_count("steps", steps)
        if not pushes:
            raise Refusal("pushes", "a kernel pushes to at least one stream")
        self.steps = steps
        self.vector = pushes[0][0].vector
        self.body = flatten([_pushed(stream, value) for stream, value in pushes])
        # For each output, the positions in `body.instructions` of what one step pushes to it.
        self.outputs: dict[Stream, list[int]] = {}
        for (stream, _), root in zip(pushes, self.body.roots, strict=True):
            self.outputs.setdefault(stream, []).append(root)
        # For each input, how often one step pops it.
        self.inputs: dict[AnyStream, int] = {}
        for pop in (each.leaf for each in self.body.instructions if isinstance(each.leaf, Pop)):
            self.inputs[pop.stream] = max(self.inputs.get(pop.stream, 0), pop.turn + 1)
        self.streams: tuple[AnyStream, ...] = (*self.inputs, *self.outputs)
        self.buffers = tuple(dict.fromkeys(stream.buffer for stream in self.streams))
        self._check_buffers()
        self._check_streams()

    def turns(self, stream: AnyStream) -> int:
        """The pops or pushes in one step."""
        if isinstance(stream, Stream) and stream in self.outputs:
            return len(self.outputs[stream])
        return self.inputs[stream]

    def moves(self, stream: AnyStream) -> int:
        """The pops or pushes in all."""
        return self.steps * self.turns(stream)

    def chunks(self, stream: SparseStream) -> int:
        return ceil(self.moves(stream) * stream.words * WORD_BYTES / stream.width)

    def _check_buffers(self) -> None:
        for name, count in Counter([CURSORS, *(buffer.name for buffer in self.buffers)]).items():
            if count > 1:
                raise Refusal(name, "two of the kernel's buffers have this name")
        users = Counter(stream.buffer for stream in self.streams)
        for stream in self.outputs:
            if users[stream.buffer] > 1:
                raise Refusal(stream.buffer.name, "a buffer that is pushed to belongs to that one stream")

    def _check_streams(self) -> None:
        for stream in self.streams:
            name = stream.buffer.name
            if stream.vector != self.vector:
                raise Refusal("vector", f"{name} moves {stream.vector} elements, and another {self.vector}")
            if isinstance(stream, Stream) and self.moves(stream) > stream.walk.positions:
                moves = f"{self.moves(stream)} {'pushes' if stream in self.outputs else 'pops'}"
                raise Refusal(
                    "steps", f"{moves} are more than the {stream.walk.positions} positions of {name}"
                )


def _pushed(stream: Stream, term: Term) -> Expr:
    if not isinstance(stream, Stream):
        raise Refusal("pushes", "a sparse stream is for input only")
    value = as_expr(term, stream.format.dtype)
    if value.dtype != stream.format.dtype:
        reason = f"{stream.element} takes {stream.format.dtype}, and is given {value.dtype}; cast the value"
        raise Refusal(stream.buffer.name, reason)
    return value
