"""The statements that a fault adds to a valid program.

A patch keeps its own account of types and open ranges, and never asks the checker.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from fuzz.choices import Choices
from fuzz.generate.faults.lines import Line, split_line
from oracle.features import dtypes_of, missing_feature
from oracle.graph import Graph, Node, Type, slot_of, walk
from oracle.literals import DType, Literal, as_literal, literal
from oracle.program import Attrs, Shape, Statement

EFFECT = Type("effect")
ASSERTION = Type("assertion")
# Small enough for every op to take them without a fault.
_NUMBERS: dict[DType, tuple[float, ...]] = {
    "bool": (0, 1),
    "i32": (1, 2, 3, 5, 7),
    "f32": (1.0, 2.0, 0.5, 3.0, 1.5),
}


class Unsuitable(Exception):
    """The fault cannot be made this way, from this base and these features."""


@dataclass(frozen=True)
class Term:
    """An operand: its text, and what the patch knows of it."""

    text: str
    type: Type
    open: frozenset[str] = frozenset()
    has_params: bool = False
    # For a view or an effect, the version that it belongs to.
    version: "Term | None" = None

    @property
    def dtype(self) -> DType:
        return self.type.dtype

    @property
    def shape(self) -> Shape:
        return self.type.shape


Given = Term | Literal | bool | int | float


def term_of(given: Given) -> Term:
    if isinstance(given, Term):
        return given
    number = as_literal(given)
    return Term(str(number), Type("value", number.dtype))


class Patch:
    """Adds lines, right or wrong, to the text of a valid program, which is called the base."""

    def __init__(self, choices: Choices, graph: Graph, features: frozenset[str]) -> None:
        self.choices = choices
        self.graph = graph
        self.dialect = graph.dialect
        self.features = features
        self.has_lists = graph.dialect.has_list_operands
        # The bracket table: floor division, and rules for shifts, comparisons, params and calls.
        self.has_exact_intervals = "index-unproven" in graph.dialect.rules
        self.base: list[str | Line] = list(graph.dialect.format(graph.program).splitlines())
        # The added lines go after this many lines of the base.
        self.cut = choices.between(0, len(self.base)) if choices.chance(0.5) else len(self.base)
        self.lines: list[Line] = []
        self.preamble: list[Line] = []  # Goes above everything else.
        self.loose: dict[str, Term] = {}  # Added, and not used yet.
        self.unended: dict[str, Term] = {}  # Ranges, outermost first.
        self.arguments: list[Term] = []  # For the params that were added, by slot.
        self.in_body = False  # Whether new values are made of params, and so end up in a call's body.
        self.may_borrow = True
        self.is_closed = False  # Whether the fault has dealt with the assert and its loose ends by itself.
        self.garble: Callable[[str], bytes] = str.encode
        self.files = {b.attrs.url: graph.contents[slot_of(b)] for b in graph.buffers if b.attrs.url}
        self._slot = max(map(slot_of, graph.buffers), default=-1)
        self._serial = len(graph.program)

    @property
    def dtypes(self) -> tuple[DType, ...]:
        return dtypes_of(self.features)

    def has(self, *features: str) -> bool:
        return self.features.issuperset(features)

    def require(self, condition: object) -> None:
        if not condition:
            raise Unsuitable

    def pick_op(self, ops: str | Sequence[str]) -> str:
        usable = [op for op in (ops.split() if isinstance(ops, str) else ops) if op in self.features]
        self.require(usable)
        return self.choices.pick(usable)

    def other_dtype(self, dtype: DType) -> DType:
        return self.choices.pick([other for other in self.dtypes if other != dtype])

    def fresh_name(self) -> str:
        self._serial += 1
        while f"v{self._serial}" in self.graph.names:
            self._serial += 1
        return f"v{self._serial}"

    def fresh_slot(self) -> int:
        self._slot += 1
        return self._slot

    def emit(self, op: str, operands: Sequence[Given], gives: Type, /, **attrs: Any) -> Term:
        """Add a statement, right or wrong. `gives` is the type that a lenient compiler would find."""
        terms = [term_of(operand) for operand in operands]
        statement = Statement("", op, (), Attrs(**attrs))
        self.require(not missing_feature(self.features, statement, gives, terms))
        line = split_line(self.dialect.format((statement._replace(name=self.fresh_name()),)))
        line.operands[:0] = [term.text for term in terms]
        self.lines.append(line)
        self.abandon(*terms)
        opened = frozenset[str]().union(*(term.open for term in terms))
        has_params = any(term.has_params for term in (terms[1:] if op == "call" else terms))
        if op == "range":
            opened = frozenset({line.name})
        made = self.loose[line.name] = Term(line.name, gives, opened, has_params or op == "param")
        if op == "range":
            self.unended[line.name] = made
        return made

    def note(self, term: Term, **changes: Any) -> Term:
        """Record a term as a loose end, with what is known of it beyond its operands."""
        self.loose[term.text] = replace(term, **changes)
        return self.loose[term.text]

    def abandon(self, *terms: Term) -> None:
        """Nothing more will be added to make use of these."""
        for term in terms:
            self.loose.pop(term.text, None)

    def op(self, op: str, /, *operands: Given, **attrs: Any) -> Term:
        """An elementwise op."""
        last = term_of(operands[-1])
        dtype: DType = "bool" if op in ("cmplt", "cmpeq") else attrs.get("dtype", last.dtype)
        return self.emit(op, operands, Type("value", dtype, last.shape), **attrs)

    def base_line(self, at: int) -> Line:
        """A line of the base, to be changed in place."""
        line = self.base[at]
        if isinstance(line, str):
            line = self.base[at] = split_line(line)
        return line

    @cached_property
    def above(self) -> list[tuple[Term, Node]]:
        """What the base defines above the patch, outside all loops and bodies."""
        found = []
        for text in self.base[: self.cut]:
            name = str(text).partition(" ")[0]
            node = self.graph.names[name[1:]]
            if not node.open and not node.params:
                found.append((Term(name, node.type), node))
        return found

    @cached_property
    def borrowable(self) -> list[Term]:
        """Values that the base evaluates anyway, and that one more use cannot move out of a loop."""
        has_loops = any(node.op == "range" for node in self.graph.nodes)
        evaluated = set(walk(node for node in self.graph.nodes if node.op in ("assert", "after")))
        return [
            term
            for term, node in self.above
            if node.kind == "value" and node in evaluated and not (has_loops and node.has_memory)
        ]

    def text(self) -> str:
        lines = [*self.preamble, *self.base[: self.cut], *self.lines, *self.base[self.cut :]]
        return "".join(f"{line}\n" for line in lines)

    # Valid pieces to build faults from.

    def some_literal(self, dtype: DType) -> Literal:
        return literal(dtype, self.choices.pick(_NUMBERS[dtype]))

    def some_dtype(self) -> DType:
        return self.choices.pick(self.dtypes)

    def some_shape(self, least_rank: int = 0) -> Shape:
        rank = self.choices.between(least_rank, max(least_rank, 3 if self.has("higher-rank") else 1))
        return tuple(self.choices.between(1, 3) for _ in range(rank))

    def has_memory(self) -> bool:
        return not self.in_body and self.has("buffer", "shrink", "load")

    def param(self, argument: Given, **attrs: Any) -> Term:
        """A scalar param on the next free slot, which `called` will give this argument."""
        self.arguments.append(term_of(argument))
        return self.param_on(len(self.arguments) - 1, self.arguments[-1].dtype, **attrs)

    def param_on(self, slot: int, dtype: DType, shape: Shape = (), **attrs: Any) -> Term:
        gives = Type("value", dtype, shape)
        return self.emit("param", [], gives, slot=slot, dtype=dtype, shape=shape or None, **attrs)

    def call(self, body: Given, *arguments: Given) -> Term:
        return self.emit("call", [body, *arguments], term_of(body).type)

    def called(self, body: Term) -> Term:
        return self.call(body, *self.arguments)

    def hidden(self, number: Literal) -> Term:
        """A scalar with this value, about which the intervals know nothing."""
        if self.has_memory() and (self.choices.chance(0.8) or not self.has("param", "call")):
            return self.element(self.buffer(number.dtype, 1, data=(number,)))
        return self.param(number) if self.in_body else self.called(self.param(number))

    def unknown(self, dtype: DType) -> Term:
        return self.hidden(self.some_literal(dtype))

    def value(self, dtype: DType, shape: Shape = ()) -> Term:
        """Any value of this type, outside all loops."""
        wanted = Type("value", dtype, shape)
        if self.may_borrow and not self.in_body and self.choices.chance(0.6):
            known = [term for term in self.borrowable if term.type == wanted]
            if known:
                return self.choices.pick(known)
        if len(shape) > 1:
            return self.emit("reshape", [self.vector(dtype, math.prod(shape))], wanted, shape=shape)
        return self.vector(dtype, shape[0]) if shape else self.scalar(self.some_literal(dtype))

    def scalar(self, number: Literal) -> Term:
        """This value, in plain sight or not."""
        if self.choices.chance(0.4) and (self.has_memory() or self.has("param", "call")):
            return self.hidden(number)
        if self.choices.chance(0.2) and self.has("const"):
            return self.op("const", number)
        return term_of(number)

    def vector(self, dtype: DType, length: int) -> Term:
        if self.has_memory() and self.choices.chance(0.3):
            return self.load(self.buffer(dtype, length))
        rest = [self.some_literal(dtype) for _ in range(length - 1)]
        return self.stack([self.scalar(self.some_literal(dtype)), *rest])

    def stack(self, items: Sequence[Given]) -> Term:
        first = term_of(items[0])
        made = self.emit("stack", items, Type("value", first.dtype, (len(items), *first.shape)))
        if self.has_lists and self.choices.chance(0.5):
            line = self.lines[-1]
            line.op, line.operands = "", [f"[{' '.join(line.operands)}]"]
        return made

    def index(self, source: Term, *positions: Given) -> Term:
        return self.emit(
            "index", [source, *positions], Type("value", source.dtype, source.shape[len(positions) :])
        )

    def sliced(self, source: Term, offsets: Sequence[Given], shape: Shape) -> Term:
        return self.emit("shrink", [source, *offsets], Type("value", source.dtype, shape), shape=shape)

    def first_element(self, source: Term) -> Term:
        return self.index(source, *[0] * len(source.shape)) if source.shape else source

    def buffer(self, dtype: DType, size: int, **attrs: Any) -> Term:
        if not attrs and size <= 8 and self.choices.chance(0.7):
            attrs["data"] = tuple(self.some_literal(dtype) for _ in range(size))
        if "slot" not in attrs:
            attrs["slot"] = self.fresh_slot()
        return self.emit("buffer", [], Type("memory", dtype, (size,)), dtype=dtype, size=size, **attrs)

    def storage(self, dtype: DType = "i32", size: int = 4) -> Term:
        if self.has("alloc") and self.choices.chance(0.25):
            return self.emit("alloc", [], Type("memory", dtype, (size,)), dtype=dtype, size=size)
        return self.buffer(dtype, size)

    def view(self, parent: Term, offset: Given = 0, shape: Shape = ()) -> Term:
        made = self.emit("shrink", [parent, offset], Type("memory", parent.dtype, shape), shape=shape)
        return self.note(made, version=parent.version or parent)

    def load(self, memory: Term) -> Term:
        return self.emit("load", [memory], Type("value", memory.dtype, memory.shape))

    def element(self, memory: Term, offset: Given = 0) -> Term:
        return self.load(self.view(memory, offset))

    def store(self, memory: Term, stored: Given | None = None) -> Term:
        stored = self.value(memory.dtype, memory.shape) if stored is None else stored
        return self.note(self.emit("store", [memory, stored], EFFECT), version=memory.version or memory)

    def put(self, version: Term, offset: Given = 0, stored: Given | None = None) -> Term:
        """A store of one element."""
        return self.store(self.view(version, offset), stored)

    def after(self, version: Term, effect: Term) -> Term:
        return self.emit("after", [version, effect], version.type)

    def relayed(self, cell: Term, stored: Term) -> Term:
        """The same scalar, stored in `cell` and loaded again."""
        return self.element(self.after(cell, self.put(cell, 0, stored)))

    def overwritten(self, version: Term, times: int = 1) -> Term:
        for _ in range(times):
            version = self.after(version, self.put(version, self.choices.below(version.shape[0])))
        return version

    def counter(self, bound: Given = 2, axis: str | None = None) -> Term:
        return self.emit("range", [bound], Type("value", "i32"), axis=axis)

    def end(self, effects: Sequence[Term], closed: Term) -> Term:
        made = self.emit("end", [*effects, closed], EFFECT)
        self.unended.pop(closed.text, None)
        return self.note(made, open=made.open - {closed.text}, version=effects[0].version)

    def maybe_in_body(self) -> None:
        """Let what follows be the body of a call, now and then. It must use neither memory nor loops."""
        self.in_body = self.has("param", "call") and self.choices.chance(0.25)
