"""Writes statements: values, memory with its versions, and loops. Every lowering goes through it.

It keeps to what both dialects read alike and no row of the manuals disputes: every store depends on each
loop around it, and the versions of a storage form one chain.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

from fuzz.families.arrays import Array
from fuzz.families.refusal import Refusal
from fuzz.families.target import Target
from oracle.features import feature_weeks, missing_feature
from oracle.graph import Kind, Type
from oracle.interpreter.arrays import to_literals
from oracle.literals import DType, Literal, as_literal
from oracle.ops import UNMERGED_OPS
from oracle.program import Attrs, Operand, Program, Shape, Statement, reached_by


class Value(NamedTuple):
    """An operand, and what the writer knows of it."""

    operand: Operand
    dtype: DType
    shape: Shape = ()
    open: frozenset[Operand] = frozenset()  # The ranges that it depends on.
    kind: Kind = "value"  # Or "memory". Nothing here needs to tell effects from values.


# An int is an i32 that is known while writing.
Index = Value | int


@dataclass(eq=False)
class Memory:
    """A buffer or an alloc, with its current version."""

    dtype: DType
    size: int
    version: Value
    effect: Value | None = None  # What made the version.


def value_of(item: Value | Literal | float) -> Value:
    if isinstance(item, Value):
        return item
    number = as_literal(item)
    return Value(number, number.dtype)


class Writer:
    """Builds the program of one lowered kernel. With `unrolls`, loops become copies of their bodies."""

    def __init__(self, target: Target, *, unrolls: bool = False) -> None:
        self.target = target
        self.unrolls = unrolls
        self.buffers: dict[str, Memory] = {}  # In slot order.
        self._memories: list[Memory] = []
        self._statements: list[Statement] = []
        self._written: dict[tuple[object, ...], Value] = {}
        self._loops: list[Value] = []
        # The range of the GPU kernel being written, if any. The host computes nothing, so all depends on it.
        self._kernel: list[Value] = []
        self._trips: dict[Operand, int] = {}  # For each range, how often its body runs in all, at most.
        self._runs: dict[str, int] = {}  # The same for each statement in a loop.

    def emit(
        self, op: str, operands: Sequence[Value], dtype: DType, shape: Shape = (), /, **attrs: Any
    ) -> Value:
        """One statement, or the earlier one that the language would merge it with."""
        if op in ("shrink", "expand", "reshape"):
            attrs["shape"] = shape
        name = f"_{len(self._statements)}"
        statement = Statement(name, op, tuple(x.operand for x in operands), Attrs(**attrs))
        if op not in UNMERGED_OPS and statement[1:] in self._written:
            return self._written[statement[1:]]
        kind: Kind = "memory" if op == "alloc" else operands[0].kind if op in ("shrink", "after") else "value"
        self._require(statement, Type(kind, dtype, shape), operands)
        ranges = frozenset().union(*(x.open for x in operands))
        if op == "range":
            ranges = frozenset({name})
        elif op == "end":
            ranges -= {operands[-1].operand}
        self._runs[name] = max((self._trips.get(each, 0) for each in ranges), default=0)
        self._statements.append(statement)
        value = self._written[statement[1:]] = Value(name, dtype, shape, ranges, kind)
        return value

    def _require(self, statement: Statement, result: Type, operands: Sequence[Value]) -> None:
        feature = missing_feature(self.target.features, statement, result, operands)
        if feature is not None:
            week = feature_weeks(self.target.dialect)[feature]
            raise Refusal("week", f"this kernel needs {feature}, which comes in week {week}")

    def op(self, op: str, *operands: Value | float, dtype: DType | None = None) -> Value:
        """An elementwise op. A scalar beside a tensor is expanded."""
        values = [value_of(operand) for operand in operands]
        if self._kernel and not any(x.open for x in values):
            values[0] = self.op("where", self.op("cmplt", self._kernel[0], 0), values[0], values[0])
        shape = max((x.shape for x in values), key=len)
        values = [self.filled(x, shape) for x in values]
        if dtype is not None:
            return self.emit(op, values, dtype, shape, dtype=dtype)
        return self.emit(op, values, "bool" if op == "cmplt" else values[-1].dtype, shape)

    def filled(self, x: Value, shape: Shape) -> Value:
        return x if x.shape == shape else self.emit("expand", [x], x.dtype, shape)

    def stack(self, items: Sequence[Value | Literal | float]) -> Value:
        values = [value_of(item) for item in items]
        return self.emit("stack", values, values[0].dtype, (len(values), *values[0].shape))

    def buffer(self, name: str, dtype: DType, contents: Array) -> Memory:
        attrs = Attrs(dtype, slot=len(self.buffers), size=contents.size, data=data_of(contents))
        statement = Statement(name, "buffer", (), attrs)
        self._require(statement, Type("memory", dtype, (contents.size,)), ())
        self._statements.append(statement)
        self.buffers[name] = self._memory(Value(name, dtype, (contents.size,), kind="memory"))
        return self.buffers[name]

    def alloc(self, dtype: DType, size: int) -> Memory:
        return self._memory(self.emit("alloc", [], dtype, (size,), dtype=dtype, size=size))

    def _memory(self, storage: Value) -> Memory:
        self._memories.append(Memory(storage.dtype, storage.shape[0], storage))
        return self._memories[-1]

    def load(self, memory: Memory, at: Index = 0, shape: Shape = ()) -> Value:
        """For memory that the loops around it do not write."""
        at = at if value_of(at).open else self._anchored(at, self._kernel, frozenset())
        return self.emit("load", [self._view(memory, at, shape)], memory.dtype, shape)

    def reload(self, memory: Memory, at: Index = 0, *, used_with: Value | None = None) -> Value:
        """A load that sees what earlier iterations stored.

        It sinks into the loop by itself if all its users take `used_with` and that depends on the loop.
        """
        known = memory.version.open | (used_with.open if used_with else frozenset())
        return self.load(memory, self._anchored(at, self._loops[-1:], known))

    def store(self, memory: Memory, at: Index, value: Value) -> None:
        at = self._anchored(at, self._loops, memory.version.open | value.open)
        effect = self.emit("store", [self._view(memory, at, value.shape), value], memory.dtype)
        self._advance(memory, memory.version, effect)

    def _advance(self, memory: Memory, version: Value, effect: Value) -> None:
        memory.version = self.emit("after", [version, effect], memory.dtype, version.shape)
        memory.effect = effect

    def _view(self, memory: Memory, at: Index, shape: Shape) -> Value:
        if shape == (memory.size,):
            return memory.version
        return self.emit("shrink", [memory.version, value_of(at)], memory.dtype, shape)

    def _anchored(self, at: Index, loops: Sequence[Value], known: frozenset[Operand]) -> Index:
        """The same offset, made to depend on `loops`, or what uses it would run once, before them."""
        for counter in loops:
            if counter.operand not in known | value_of(at).open:
                zero = self.op("mul", counter, 0)
                at = zero if at == 0 else self.op("add", at, zero)
        return at

    def nest(
        self, sizes: Sequence[int], first: Value | None = None, axes: Sequence[str] = ()
    ) -> Iterator[tuple[Index, ...]]:
        """Loops, outermost first, as are their `axes`. `first`, at most `sizes[0]`, takes its place.

        Yields the counters once, or every tuple of ints if loops are unrolled. The caller must store.
        """
        if self.unrolls:
            assert first is None
            yield from itertools.product(*map(range, sizes))
            return
        before = {memory: memory.version for memory in self._memories}
        around = self._trips[self._loops[-1].operand] if self._loops else 1
        counters = []
        for depth, size in enumerate(sizes):
            bound = first if first and not depth else value_of(size)
            counter = self.emit("range", [bound], "i32", axis=axes[depth] if depth < len(axes) else None)
            trips = around * prod(sizes[: depth + 1])
            self._trips[counter.operand] = self._runs[str(counter.operand)] = trips
            counters.append(counter)
        self._loops += counters
        outer, self._kernel = self._kernel, counters[:1] if "global" in axes else self._kernel
        yield tuple(counters)
        self._kernel = outer
        changed = [memory for memory, version in before.items() if memory.version != version]
        for _ in counters:
            effects = dict.fromkeys(memory.effect for memory in changed if memory.effect)
            end = self.emit("end", [*effects, self._loops.pop()], "i32")
            for memory in changed:
                self._advance(memory, before[memory], end)

    def program(self) -> Program:
        """The buffers, and whatever their final versions and the asserts reach."""
        roots = [*self.buffers, *(memory.version.operand for memory in self.buffers.values())]
        roots += [statement.name for statement in self._statements if statement.op == "assert"]
        return reached_by(roots, self._statements)

    def steps(self) -> int:
        """About how many statements the interpreter runs in loops, at most."""
        return sum(self._runs.get(statement.name, 0) for statement in self.program())

    def text(self) -> str:
        return self.target.dialect.format(self.program())


def data_of(contents: Array) -> tuple[Literal, ...] | None:
    """A buffer without data starts as zeros."""
    items = to_literals(contents)
    return items if any(item.bits for item in items) else None
