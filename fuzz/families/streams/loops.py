"""A stream kernel as scalar code: fetch the inputs, run the body on each element, and pack the outputs."""

from collections.abc import Iterator, Mapping
from functools import partial
from math import ceil, prod

from fuzz.families.body import Instruction
from fuzz.families.indexing import affine, plus, quotient, remainder, strides, times
from fuzz.families.lowering import write_body
from fuzz.families.streams import fields
from fuzz.families.streams.description import AnyStream, Kernel, Pop, SparseStream, Stream
from fuzz.families.streams.ports import Port, field_on_top, plain_port, port_of
from fuzz.families.streams.sparse import expand_by_loops
from fuzz.families.writer import Index, Memory, Value, Writer


class LoopLowering:
    """In the `nested` form a descriptor is walked by one loop for each pair. In the others the number of the
    move is decoded: a number that the `cursor` form keeps in memory, or else comes from the step's counter.
    """

    def __init__(self, w: Writer, kernel: Kernel, form: str) -> None:
        self.w, self.kernel, self.nests = w, kernel, form == "nested"
        counted = [stream for stream in kernel.streams if isinstance(stream, Stream) and form == "cursor"]
        self.cursors: dict[AnyStream, Memory] = {each: w.alloc("i32", 1) for each in counted}
        self.final_cursors: dict[AnyStream, Index] = {each: kernel.moves(each) for each in kernel.streams}
        # The elements of a vector run in groups, so that a block's exponent is decoded once.
        self.group = min((each.format.block for each in kernel.inputs if each.format.block), default=1)

    def write(self) -> list[Index]:
        """Gives the final cursor of each stream."""
        w, kernel = self.w, self.kernel
        ports = {stream: self._source(stream) for stream in kernel.inputs}
        ports.update({stream: self._sink(stream) for stream in kernel.outputs})
        for (step,) in w.nest([kernel.steps]):
            self._step(ports, {stream: self._starts(stream, port, step) for stream, port in ports.items()})
        for stream in kernel.outputs:
            if ports[stream].memory is not w.buffers[stream.buffer.name]:
                self._drain(stream, ports[stream].memory)
        self.final_cursors.update({stream: w.load(cursor) for stream, cursor in self.cursors.items()})
        return list(self.final_cursors.values())

    def _source(self, stream: AnyStream) -> Port:
        w = self.w
        if isinstance(stream, SparseStream):
            expanded, self.final_cursors[stream] = expand_by_loops(w, stream, self.kernel.chunks(stream))
            return plain_port(expanded, stream.words)
        port = port_of(w, stream)
        if not self.nests or len(port.counts) == 1:
            return port
        sizes = (ceil(self.kernel.moves(stream) / prod(port.counts[1:])), *port.counts[1:], stream.words)
        fetched = w.alloc(port.memory.dtype, prod(sizes))
        for counters in w.nest(sizes):
            word = w.load(port.memory, plus(w, port.start_at(w, counters[:-1]), counters[-1]))
            w.store(fetched, affine(w, counters, strides(sizes)), word)
        return plain_port(fetched, stream.words)

    def _sink(self, stream: Stream) -> Port:
        """The buffer itself, or room for the elements until they are packed."""
        if stream.format.per_word == 1 and not (self.nests and len(stream.walk.counts) > 1):
            return port_of(self.w, stream)
        room = self.w.alloc(stream.format.dtype, self.kernel.moves(stream) * stream.vector)
        return plain_port(room, stream.vector)

    def _starts(self, stream: AnyStream, port: Port, step: Index) -> list[Index]:
        """Of the vectors that this step moves."""
        w, turns, cursor = self.w, self.kernel.turns(stream), self.cursors.get(stream)
        first = times(w, step, turns) if cursor is None else w.reload(cursor)
        if cursor is not None:
            w.store(cursor, 0, w.op("add", first, turns))
        return [port.start_of(w, plus(w, first, turn), is_loaded=cursor is not None) for turn in range(turns)]

    def _step(self, ports: Mapping[AnyStream, Port], starts: Mapping[AnyStream, list[Index]]) -> None:
        w, kernel = self.w, self.kernel

        def read(group: Index, member: Index, instruction: Instruction, _: list[Value]) -> Value:
            assert isinstance(instruction.leaf, Pop)
            stream, turn = instruction.leaf
            return self._element(stream, ports[stream].memory, starts[stream][turn], group, member)

        for group, member in self._elements():
            values = write_body(w, kernel.body, partial(read, group, member))
            at = affine(w, [group, member], [self.group, 1])
            for stream, roots in kernel.outputs.items():
                for start, root in zip(starts[stream], roots, strict=True):
                    w.store(ports[stream].memory, plus(w, start, at), values[root])

    def _elements(self) -> Iterator[tuple[Index, Index]]:
        for (group,) in self.w.nest([self.kernel.vector // self.group]):
            for (member,) in self.w.nest([self.group]) if self.group > 1 else [(0,)]:
                yield group, member

    def _element(self, stream: AnyStream, memory: Memory, start: Index, group: Index, member: Index) -> Value:
        w, element = self.w, stream.format
        field = partial(field_on_top, w, memory, start, stream.words, bits=element.bits)
        if not element.block:
            at = affine(w, [group, member], [self.group, 1])
            is_word = element.per_word == 1
            return w.load(memory, plus(w, start, at)) if is_word else fields.decoded(w, element, field(at))
        groups = element.block // self.group
        head = times(w, quotient(w, group, groups), element.block + 1)
        skipped = times(w, remainder(w, group, groups), self.group) if groups > 1 else 0
        mantissa = fields.decoded(w, element, field(plus(w, plus(w, plus(w, head, 1), skipped), member)))
        scale = fields.block_scale(w, fields.top_field(w, field(head), 8, is_signed=False))
        return w.op("mul", w.op("cast", mantissa, dtype="f32"), scale)

    def _drain(self, stream: Stream, pushed: Memory) -> None:
        w, element, port = self.w, stream.format, port_of(self.w, stream)
        items = self._block_bytes(pushed, element.block) if element.block else pushed
        for move, start in self._pushes(stream, port):
            for (word,) in w.nest([stream.words]):
                first = affine(w, [move, word], [stream.words * element.per_word, element.per_word])
                w.store(port.memory, plus(w, start, word), self._packed(items, first, element.bits))

    def _pushes(self, stream: Stream, port: Port) -> Iterator[tuple[Index, Index]]:
        w, moves = self.w, self.kernel.moves(stream)
        if self.nests and moves == stream.walk.positions:
            for position in w.nest(port.counts):
                yield affine(w, position, strides(port.counts)), port.start_at(w, position)
        else:
            for (move,) in w.nest([moves]):
                yield move, port.start_of(w, move)

    def _packed(self, items: Memory, first: Index, bits: int) -> Value:
        w = self.w
        if bits == 32:
            return w.load(items, first)
        word = fields.low_field(w, w.load(items, first), bits)
        for place in range(1, 32 // bits):
            field = fields.low_field(w, w.load(items, plus(w, first, place)), bits)
            word = w.op("xor", word, w.op("shl", field, place * bits))
        return word

    def _block_bytes(self, values: Memory, block: int) -> Memory:
        """One i32 for each byte of the encoded blocks."""
        w, blocks = self.w, values.size // block
        exponents, encoded = w.alloc("i32", blocks), w.alloc("i32", blocks * (block + 1))
        for at, member in w.nest([blocks, block]):
            own = fields.exponent_field(w, w.load(values, affine(w, [at, member], [block, 1])))
            w.store(exponents, at, w.op("max", w.reload(exponents, at, used_with=own), own))
        for (at,) in w.nest([blocks]):
            exponent = w.load(exponents, at)
            w.store(encoded, times(w, at, block + 1), exponent)
            for (member,) in w.nest([block]):
                value = w.load(values, affine(w, [at, member], [block, 1]))
                place = affine(w, [at, member], [block + 1, 1], 1)
                w.store(encoded, place, fields.block_mantissa(w, value, exponent))
        return encoded
