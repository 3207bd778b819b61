"""A program under construction, with the type, interval and value of everything in it so far."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple, TypeVar

from fuzz.choices import Choices
from fuzz.generate import numbers
from oracle.builder import Builder
from oracle.dialect import Dialect
from oracle.disputes.bounds import LESSON_RULES
from oracle.features import dtypes_of, missing_feature
from oracle.graph import Graph, Node, needed_by, slot_of, walk
from oracle.interpreter.arrays import Array, to_array
from oracle.interpreter.machine import Machine
from oracle.intervals import FULL, Interval
from oracle.literals import DType, Literal, literal, pack
from oracle.program import NO_ATTRS, Attrs, Operand, Shape, Statement, reached_by

T = TypeVar("T")

_BUDGETED_NODES = 40


@cache
def _as_taught(dialect: Dialect) -> Dialect:
    return replace(dialect, intervals=LESSON_RULES)


class Unavailable(Exception):
    """The step needs a feature that is switched off. What it has added so far is valid and stays."""


@dataclass(eq=False)
class Storage:
    """A buffer or an alloc, with its current version."""

    node: Node
    version: Node
    # The last store or loop, if no `after` names it yet.
    pending: Node | None = None
    owner: Node | None = None  # The range of the loop that it is private to. Nothing follows it outside.

    @property
    def whole(self) -> "Place":
        return Place(self, ())

    def at(self, offset: Node, shape: Shape = ()) -> "Place":
        return Place(self, ((offset, shape),))


class Place(NamedTuple):
    """Where a load or store goes: the offset and shape of each nested view of the current version."""

    storage: Storage
    path: tuple[tuple[Node, Shape], ...]

    @property
    def shape(self) -> Shape:
        return self.path[-1][1] if self.path else self.storage.node.shape


class Draft:
    """Builds a valid program, which the oracle types and evaluates statement by statement.

    Unless `disputed` is set, steps keep to what the course's text and its reference read alike.
    """

    def __init__(
        self,
        choices: Choices,
        dialect: Dialect,
        features: frozenset[str],
        *,
        has_budget: bool = True,
        disputed: bool = False,
    ) -> None:
        self._has_budget = has_budget and dialect.has_budgets
        self.choices = choices
        self.dialect = dialect
        self.features = features
        self.disputed = disputed
        self.builder = Builder(dialect)
        # The same nodes under the lessons' interval rules, as far as `provable` has needed them.
        self._lessons = Builder(_as_taught(dialect))
        self._in_lessons: dict[Node, Node] = {}
        self.statements: list[Statement] = []
        self.names: dict[Node, str] = {}
        self.used: set[Node] = set()
        self.files: dict[str, bytes] = {}
        self.contents: dict[int, bytes] = {}
        self.storages: list[Storage] = []
        self.places: list[Place] = []
        self.pool: list[Node] = []  # Values that the next step may use.
        self.counters: list[Node] = []  # Of the loops being built, outermost first.
        self.written: list[dict[Storage, tuple[Node, list[Node]]]] = []  # By loop: first version, effects.
        self.reserved: set[Node] = set()  # Buffers that the nest being built must leave alone.
        self.params: list[Node] = []  # Of the body being built.
        self.has_inputs = True  # Whether values may come from buffers.
        self.needs_outputs = True  # Whether results are stored even if nothing else touches memory.
        # Whether to run each finished nest, which only asserts and later steps need.
        self.follows_loops = True
        self.is_asserted = True  # Whether the program is to end in asserts on what it has computed.
        self.is_total = False  # Whether steps must not fault on any input, and not just on this one.
        self.usual_length: int | None = None  # What most vectors of this program have.
        self.roomy = 96  # No step grows a value that has more elements.
        self.machine = Machine()
        # None where a value changes from one iteration to the next.
        self._values: dict[Node, Array | None] = {}
        self._taste = choices.bulk()
        self._appetite = self._taste.pick((1.0, 0.6, 0.35, 0.2))
        self._likings: dict[object, int] = {}
        self.dtypes = dtypes_of(features)
        self._dtype_weights = {
            dtype: self._taste.pick((1, 2, 3) if dtype == "bool" else (1, 6, 12)) for dtype in self.dtypes
        }

    def has(self, *features: str) -> bool:
        return self.features.issuperset(features)

    def require(self, *features: str) -> None:
        if not self.has(*features):
            raise Unavailable(*features)

    @property
    def reaches_memory(self) -> bool:
        return self.has_inputs and not self.params and self.has("buffer", "load")

    @property
    def is_full(self) -> bool:
        """With what observing adds, more would rarely stay under a budget of 100 nodes."""
        return self._has_budget and len(self.builder.nodes) >= _BUDGETED_NODES

    @property
    def may_stack_anything(self) -> bool:
        """The text lets no vector depend on a loop's counter."""
        return self.disputed or not self.counters

    def provable(self, x: Node) -> Interval:
        """The interval to fit an offset by. The classic lessons prove less than the reference does."""
        if self.disputed or "index-unproven" in self.dialect.rules or not self.has("shrink"):
            return x.interval
        for node in walk([x], self._in_lessons):
            is_bounded = node.kind == "value" and node.interval != FULL[node.dtype]
            self._in_lessons[node] = self._lessons.copy(node, self._in_lessons) if is_bounded else node
        return self._in_lessons[x].interval

    def length(self) -> int:
        is_usual = self.usual_length is not None and self.choices.chance(0.8)
        return self.usual_length if self.usual_length and is_usual else numbers.length(self.choices)

    def favourite(self, weights: Mapping[T, int]) -> T:
        """A weighted choice, bent by this program's taste, which all but ignores some of the options."""
        for option in weights:
            if option not in self._likings:
                is_liked = self._taste.chance(self._appetite)
                self._likings[option] = self._taste.pick((10, 20, 40)) if is_liked else 1
        return self.choices.weighted({option: n * self._likings[option] for option, n in weights.items()})

    def keep_to(self, dtype: DType) -> None:
        """From now on nearly everything has this dtype, so that storage and values meet more often."""
        self._dtype_weights = {other: 20 if other == dtype else 1 for other in self.dtypes}

    def any_dtype(self, *, numeric: bool = False) -> DType:
        weights = {dtype: w for dtype, w in self._dtype_weights.items() if not numeric or dtype != "bool"}
        return self.choices.weighted(weights)

    def literal(self, value: Literal) -> Node:
        return self.builder.literal(value)

    def constant(self, dtype: DType, value: float) -> Node:
        return self.builder.literal(literal(dtype, value))

    def uniform(self, value: Literal, shape: Shape) -> Node:
        """`value` in every element, and never loaded, so that no other input can change it."""
        node = self.literal(value)
        return self.emit("expand", node, shape=shape) if shape else node

    def emit(self, op: str, /, *args: Node | int, **attrs: Any) -> Node:
        """Add a statement, unless an equal one is there. A plain int stands for an i32 literal."""
        self.require(op)
        nodes = [self.constant("i32", arg) if isinstance(arg, int) else arg for arg in args]
        statics = Attrs(**attrs) if attrs else NO_ATTRS
        statement = Statement(f"v{len(self.statements)}", op, tuple(map(self.operand, nodes)), statics)
        node = self.builder.add(op, nodes, statics)
        if missing_feature(self.features, statement, node, nodes):
            raise Unavailable(op)
        if node not in self.names:
            self.names[node] = statement.name
            self.statements.append(statement)
            self.used.update(nodes)
        self._track(node)
        return node

    def name_literal(self, value: Literal) -> Node:
        """Give a literal a statement of its own, by which later uses refer to it."""
        node = self.literal(value)
        if node not in self.names and self.has("const"):
            self.names[node] = self.append("const", value)
        return node

    def append(self, op: str, *operands: Operand) -> str:
        """Add a statement that nothing is built on, and give its name."""
        self.statements.append(Statement(f"v{len(self.statements)}", op, operands))
        return self.statements[-1].name

    def operand(self, node: Node) -> Operand:
        name = self.names.get(node) or node.literal
        assert name is not None
        return name

    def fill(self, buffer: Node, items: tuple[Literal, ...]) -> None:
        self.contents[slot_of(buffer)] = pack(buffer.dtype, items)
        self.machine.memory[buffer] = to_array(buffer.dtype, items)[None].copy()

    def graph(self, root: Node | None = None) -> Graph:
        """Of the statements so far, or of those that `root` reaches.

        It has no other node, since one more use of a load can keep that load out of a loop.
        """
        statements = self.statements if root is None else reached_by([self.operand(root)], self.statements)
        kept = {statement.name for statement in statements}
        nodes = needed_by((node for node, name in self.names.items() if name in kept), self.builder.nodes)
        return Graph(self.dialect, (), nodes, {}, self.contents)

    def value(self, node: Node) -> Array | None:
        """The node's value on the program's own data, as one row, if that is known."""
        if self.counters and node.op == "load":
            # It may sink into the loop.
            return None
        self._track(node)
        return self._values[node]

    def assume(self, node: Node, value: Array | None) -> None:
        self._values[node] = value

    def offer(self, node: Node) -> Node:
        """Make a value available to later steps. Few of those that sank to NaN or zero are."""
        value = self.value(node)
        is_dull = value is not None and node.dtype != "bool" and not ((value == value) & (value != 0)).any()
        if node.literal is None and (not is_dull or self.choices.chance(0.2)):
            self.pool.append(node)
        return node

    def recall(self, dtype: DType, shape: Shape = ()) -> Node | None:
        """An earlier value of this type, most often a recent one."""
        found = [node for node in self.pool[-40:] if node.dtype == dtype and node.shape == shape]
        if not found:
            return None
        return self.choices.pick(found[-3:] if self.choices.chance(0.5) else found)

    @contextmanager
    def body(self) -> Iterator[None]:
        """A scope in which params mean something new, and nothing reaches memory."""
        outer = self.pool, self.params, self._values
        self.pool = [node for node in self.pool[-6:] if not node.has_memory and not node.params]
        self.params = []
        self._values = {node: value for node, value in self._values.items() if not node.params}
        try:
            yield
        finally:
            self.pool, self.params, self._values = outer

    def _track(self, root: Node) -> None:
        if root in self._values:
            return
        for node in walk([root], self._values):
            inputs = () if node.op == "after" else node.inputs
            known = [value for operand in inputs if (value := self._values[operand]) is not None]
            varies = node.op in ("range", "param", "call", "end") or (
                self.counters and node.op in ("load", "store", "mma")
            )
            is_known = len(known) == len(inputs) and not varies
            self._values[node] = self.machine.compute(node, known) if is_known else None
