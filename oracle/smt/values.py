"""The elements of a program's values as terms.

Whatever is not encoded becomes an unknown that may hold any value of its dtype. So "unsat" is always a
proof, and a model is a counterexample only once the interpreter has replayed it.
"""

import copy
import itertools
import math
from collections.abc import Callable, Container, Generator, Iterable
from typing import NamedTuple

from oracle.checks.bounds import windows
from oracle.graph import Node, slot_of
from oracle.intervals import FULL, Interval
from oracle.literals import DType, Literal
from oracle.smt.movement import SOURCES, coordinates, element_at
from oracle.smt.script import Script, all_of
from oracle.smt.theories import Theory

# Past this many elements Z3 would not answer in time, so the rest become unknowns.
MOST_ELEMENTS = 1500


class Element(NamedTuple):
    node: Node
    at: int = 0
    scope: int = 0  # Which call's body the node is in. 0 is outside all calls.


class Cell(NamedTuple):
    """A loaded element. The address and the value are names in the script."""

    storage: Node
    address: str
    value: str


# Yields the elements that it needs and is sent their terms.
_Steps = Generator[Element, str, str]


class Encoder:
    """`is_opaque` picks nodes to leave unknown. `is_fixed` picks loads that read their storage's input."""

    def __init__(
        self,
        theory: Theory,
        is_opaque: Callable[[Node], bool] = lambda node: False,
        is_fixed: Callable[[Node], bool] = lambda load: False,
    ) -> None:
        self.theory = theory
        self.script = Script()
        self.faults: list[tuple[Node, str]] = []  # Each is a way for an encoded element to fault.
        self.cells: list[Cell] = []
        self.params: dict[tuple[Node, int], str] = {}
        self.counters: dict[Node, str] = {}
        self.trip_counts: list[str] = []
        self._is_opaque = is_opaque
        self._is_fixed = is_fixed
        self._terms: dict[Element, str] = {}
        self._calls: list[Element] = []  # Scope n is the body of call n - 1.
        self._scopes: dict[Element, int] = {}
        self._fixed: list[tuple[Node, str, str]] = []
        self._begun = 0
        self._first: tuple[Encoder, Container[Node]] | None = None

    def beside(self, inside: Container[Node]) -> "Encoder":
        """An encoder for another iteration of a loop, in the same script. Only the nodes `inside` differ."""
        other = copy.copy(self)
        other.counters, other._terms, other._first = {}, {}, (self, inside)
        return other

    @property
    def wanted(self) -> list[str]:
        """The names from which an input is read back."""
        cells = (name for cell in self.cells for name in (cell.address, cell.value))
        return [*cells, *self.params.values(), *self.counters.values()]

    @property
    def is_exhausted(self) -> bool:
        """Whether elements were left unknown for their number, so that their faults are missing."""
        return self._begun > MOST_ELEMENTS

    @property
    def no_fault(self) -> str:
        return all_of(f"(not {fault})" for _, fault in self.faults)

    def term(self, node: Node, at: int = 0) -> str:
        """One element of a value, or the offset of a view in its storage."""
        goal = Element(node, at)
        pending: list[tuple[Element, _Steps]] = []
        needed, term = goal, self._terms.get(goal)
        while term is None or pending:
            try:
                if term is None:
                    pending.append((needed, self._encode(needed)))
                    needed = next(pending[-1][1])
                else:
                    needed = pending[-1][1].send(term)
                term = self._terms.get(needed)
            except StopIteration as done:
                term = self._terms[pending.pop()[0]] = done.value
        return term

    def bits(self, dtype: DType, term: str) -> str:
        """A name whose value in a model is that of `term`, with an f32 as its bits."""
        if dtype == "f32":
            return self.script.define("Word", self.theory.apply("f32_to_bits", term))
        return self.script.define(self.theory.sorts[dtype], term)

    def _encode(self, element: Element) -> _Steps:
        node = element.node
        if node.literal is not None:
            return self.theory.literal(node.literal)
        if node.kind == "memory":
            return (yield from self._offset(node))
        if self._first is not None and node not in self._first[1]:
            return self._first[0].term(node, element.at)
        self._begun += 1
        is_foreign = any(arg.kind == "value" and arg.dtype not in self.theory.sorts for arg in node.args)
        if is_foreign or self.is_exhausted or self._is_opaque(node):
            return self._unknown(node.dtype)
        if node.op in SOURCES:
            source = SOURCES[node.op](node, element.at)
            if source is None:
                return self.theory.literal(Literal(node.dtype, 0))
            return (yield Element(node.args[0], source, element.scope))
        return (yield from _STEPS.get(node.op, Encoder._elementwise)(self, *element))

    def _unknown(self, dtype: DType) -> str:
        name = self.script.variable(self.theory.sorts[dtype])
        if dtype == "i32" and self.theory.domain != "true":
            self.script.require(self.theory.domain.format(name))
        if dtype == "i8":
            self.script.require(f"(not {self.theory.outside(name, *FULL[dtype])})")
        return name

    def _apply(self, node: Node, *operands: str) -> str:
        if node.primitive in self.theory.faults:
            self.faults.append((node, self.theory.faults[node.primitive].format(*operands)))
        expression = self.theory.apply(node.primitive, *operands)
        if expression in operands:
            return expression
        return self.script.define(self.theory.sorts[node.dtype], expression)

    def _gather(self, elements: Iterable[Element]) -> Generator[Element, str, list[str]]:
        terms = []
        for element in elements:
            terms.append((yield element))
        return terms

    def _elementwise(self, node: Node, at: int, scope: int) -> _Steps:
        operands = yield from self._gather(Element(arg, at, scope) for arg in node.args)
        return self._apply(node, *operands)

    def _reduce(self, node: Node, at: int, scope: int) -> _Steps:
        source = node.args[0]
        if source.size // node.size > MOST_ELEMENTS:
            return self._unknown(node.dtype)
        total = yield Element(source, at, scope)
        for later in range(at + node.size, source.size, node.size):
            total = self._apply(node, total, (yield Element(source, later, scope)))
        return total

    def _stack(self, node: Node, at: int, scope: int) -> _Steps:
        part, within = divmod(at, node.args[0].size)
        return (yield Element(node.args[part], within, scope))

    def _select(self, node: Node, at: int, scope: int) -> _Steps:
        """An index or a value shrink: one case for each place at which it can start."""
        source, axes = node.args[0], windows(node)
        starts = [_starts(axis.offset, axis.last) for axis in axes]
        cases = math.prod(map(len, starts))
        self._begun += cases - 1
        if self.is_exhausted:
            return self._unknown(node.dtype)
        offsets = yield from self._gather(Element(axis.offset, 0, scope) for axis in axes)
        for axis, offset in zip(axes, offsets, strict=True):
            if axis.offset.literal is None or not 0 <= axis.offset.literal.bits <= axis.last:
                self.faults.append((node, self.theory.outside(offset, 0, axis.last)))
        within = [0] * (len(source.shape) - len(node.shape)) + coordinates(at, node.shape)
        chosen = None
        for start in itertools.product(*starts):
            place = [sum(pair) for pair in itertools.zip_longest(within, start, fillvalue=0)]
            case = yield Element(source, element_at(place, source.shape), scope)
            if chosen not in (None, case):
                pairs = zip(offsets, map(self.theory.number, start), strict=True)
                is_here = all_of(f"(= {offset} {value})" for offset, value in pairs)
                case = self.script.define(self.theory.sorts[node.dtype], f"(ite {is_here} {case} {chosen})")
            chosen = case
        return chosen or self._unknown(node.dtype)

    def _call(self, node: Node, at: int, scope: int) -> _Steps:
        call = Element(node, 0, scope)
        if call not in self._scopes:
            self._calls.append(call)
            self._scopes[call] = len(self._calls)
        return (yield Element(node.args[0], at, self._scopes[call]))

    def _param(self, node: Node, at: int, scope: int) -> _Steps:
        if scope:
            call = self._calls[scope - 1]
            return (yield Element(call.node.inputs[slot_of(node)], at, call.scope))
        name = self._unknown(node.dtype)
        self.params[node, at] = self.bits(node.dtype, name)
        if node.attrs.limits is not None:
            self.script.require(f"(not {self.outside(node.dtype, name, *limits_of(node))})")
        return name

    def outside(self, dtype: DType, term: str, lo: int, hi: int) -> str:
        """Of an i32, or of a bool as 0 or 1."""
        return self.theory.outside(
            self.theory.apply("bool_to_i32", term) if dtype == "bool" else term, lo, hi
        )

    def _range(self, node: Node, at: int, scope: int) -> _Steps:
        bound = yield Element(node.args[0])
        name = self.counters[node] = self._unknown("i32")
        if node.args[0].literal is None:
            self.trip_counts.append(bound)
        self.script.require(f"(not {self.theory.apply('cmplt_i32', name, self.theory.number(0))})")
        self.script.require(self.theory.apply("cmplt_i32", name, bound))
        return name

    def _offset(self, memory: Node) -> _Steps:
        if not memory.is_view:
            return self.theory.number(0)
        parent, offset = yield from self._gather(map(Element, memory.args))
        self.faults.append((memory, self.theory.outside(offset, 0, memory.args[0].size - memory.size)))
        return self.bits("i32", self.theory.apply("add_i32", parent, offset))

    def _load(self, node: Node, at: int, scope: int) -> _Steps:
        is_fixed = self._is_fixed(node)
        if is_fixed and node.storage.op == "alloc":
            return self.theory.literal(Literal(node.dtype, 0))
        address = self.theory.apply("add_i32", (yield Element(node.args[0])), self.theory.number(at))
        value = self._unknown(node.dtype)
        self.cells.append(Cell(node.storage, self.bits("i32", address), self.bits(node.dtype, value)))
        # Tying every pair of loads together is quadratic.
        if is_fixed and len(self._fixed) < 32:
            for storage, other_address, other_value in self._fixed:
                if storage is node.storage:
                    self.script.require(f"(=> (= {address} {other_address}) (= {value} {other_value}))")
            self._fixed.append((node.storage, address, value))
        return value


def limits_of(node: Node) -> Interval:
    """What a param's limits allow, or else its dtype."""
    limits = node.attrs.limits
    return Interval(limits[0].bits, limits[1].bits) if limits else FULL[node.dtype]


def _starts(offset: Node, last: int) -> range:
    if offset.literal is not None and 0 <= offset.literal.bits <= last:
        return range(offset.literal.bits, offset.literal.bits + 1)
    return range(last + 1)


_STEPS: dict[str, Callable[[Encoder, Node, int, int], _Steps]] = {
    "reduce": Encoder._reduce,
    "stack": Encoder._stack,
    "index": Encoder._select,
    "shrink": Encoder._select,
    "call": Encoder._call,
    "param": Encoder._param,
    "range": Encoder._range,
    "load": Encoder._load,
}
