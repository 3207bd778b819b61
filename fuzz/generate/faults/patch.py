"""The statements that a fault adds to a valid program.

A patch keeps its own account of types and open ranges, and never asks the checker.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from fuzz.choices import Choices
from fuzz.generate.faults.lines import Line, split_line
from oracle.features import dtypes_of, missing_feature
from oracle.graph import Graph, Node, Type, slot_of, walk
from oracle.literals import DType, Literal, as_literal
from oracle.program import Attrs, Shape, Statement

EFFECT = Type("effect")
ASSERTION = Type("assertion")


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

    def __init__(self, choices: Choices, graph: Graph, base: Sequence[str], features: frozenset[str]) -> None:
        self.choices = choices
        self.graph = graph
        self.dialect = graph.dialect
        self.features = features
        self.base: list[str | Line] = list(base)
        # The added lines go after this many lines of the base.
        self.cut = choices.between(0, len(base)) if choices.chance(0.5) else len(base)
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

    @property
    def has_lists(self) -> bool:
        return self.dialect.has_list_operands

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
