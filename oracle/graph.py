"""The typed graph that checking gives, and the walk over it."""

import math
import sys
import typing
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from oracle.intervals import Interval
from oracle.literals import DType, Literal
from oracle.ops import WRITING_OPS
from oracle.program import Attrs, Program, Shape, spell_list

if TYPE_CHECKING:
    from oracle.dialect import Dialect

T = TypeVar("T")

# A marker is the bracket dialect's `[]`.
Kind = typing.Literal["value", "memory", "effect", "assertion", "marker"]


class Type(NamedTuple):
    kind: Kind
    dtype: DType = "bool"  # Means something only for values and memory.
    shape: Shape = ()

    def __str__(self) -> str:
        if self.kind not in ("value", "memory"):
            return self.kind
        name = self.dtype + (spell_list(self.shape) if self.shape else "")
        return name if self.kind == "value" else f"memory {name}"


class Node:
    """One operation. Equal statements give the same node, so nodes compare by identity.

    Ids rise in order of first definition, so operands have lower ids than their users.
    """

    __slots__ = (
        "args",
        "attrs",
        "dtype",
        "has_memory",
        "id",
        "inputs",
        "interval",
        "kind",
        "line",
        "name",
        "op",
        "open",
        "params",
        "primitive",
        "shape",
        "storage",
        "stores",
        "version",
    )

    id: int
    op: str
    args: tuple["Node", ...]
    inputs: tuple["Node", ...]  # The args that the walk visits: all but the body of a call.
    attrs: Attrs
    kind: Kind
    dtype: DType
    shape: Shape
    primitive: str  # The scalar operation of an elementwise op or a reduce, else "".
    interval: Interval
    open: frozenset["Node"]  # Open ranges.
    params: frozenset["Node"]  # Params in the cone.
    has_memory: bool  # Whether the cone holds memory.
    version: "Node"  # Only on memory, loads, stores and mmas, as is `storage`.
    storage: "Node"
    stores: tuple["Node", ...]  # Only on effects: the listed stores.
    line: int
    name: str  # Of the first statement that gave this node; "" for literals and the inside of sugar.

    @property
    def type(self) -> Type:
        return Type(self.kind, self.dtype, self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def literal(self) -> Literal | None:
        return self.attrs.value

    @property
    def is_view(self) -> bool:
        return self.op == "shrink" and self.kind == "memory"

    @property
    def writes(self) -> bool:
        """Whether it targets a version, as a store does. An mma targets that of its first operand."""
        return self.op in WRITING_OPS

    @property
    def label(self) -> str:
        """How messages refer to the node."""
        if self.literal is not None:
            return str(self.literal)
        return f"%{self.name}" if self.name and "." not in self.name else f"the {self.op} on line {self.line}"

    def __hash__(self) -> int:
        # Not the address, so that sets of nodes have the same order in every run.
        return self.id

    def __repr__(self) -> str:
        return f"<{self.id} {self.op} {self.label}>"


# The loops around a node, as their ranges, outermost first.
Home = tuple[Node, ...]


@dataclass(frozen=True)
class Graph:
    """A program that passed the static rules of its dialect."""

    dialect: "Dialect"
    program: Program
    nodes: list[Node]
    names: dict[str, Node]
    contents: dict[int, bytes]  # Initial contents by slot, as in a data file. Absent means zeros.
    _derived: dict[object, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def derived(self, compute: Callable[["Graph"], T]) -> T:
        """`compute(self)`, worked out once and shared, so nobody may change it."""
        # A graph that is still being built has more nodes next time.
        key = compute, len(self.nodes)
        if key not in self._derived:
            self._derived[key] = compute(self)
        return typing.cast(T, self._derived[key])

    @property
    def buffers(self) -> list[Node]:
        """In slot order, which is the order of the kernel's arguments."""
        return sorted((node for node in self.nodes if node.op == "buffer"), key=slot_of)

    @property
    def has_axes(self) -> bool:
        return any(node.attrs.axis for node in self.nodes)

    @property
    def asserts(self) -> list[tuple[str, Node]]:
        return [(s.name, self.names[s.name]) for s in self.program if s.op == "assert"]


def slot_of(node: Node) -> int:
    assert node.attrs.slot is not None
    return node.attrs.slot


def walk(roots: Iterable[Node], known: Container[Node] = ()) -> list[Node]:
    """Depth-first post-order: roots in turn, operands left to right, each node once, no call bodies.

    Nodes in `known` are left out, with everything that only they lead to.
    """
    order: list[Node] = []
    # Addresses hash much faster than nodes do.
    seen: set[int] = set()
    for root in roots:
        if id(root) in seen or root in known:
            continue
        seen.add(id(root))
        path = [(root, iter(root.inputs))]
        while path:
            node, operands = path[-1]
            for operand in operands:
                if id(operand) in seen or operand in known:
                    continue
                seen.add(id(operand))
                if operand.inputs:
                    path.append((operand, iter(operand.inputs)))
                    break
                order.append(operand)
            else:
                order.append(node)
                path.pop()
    return order


def needed_by(roots: Iterable[Node], nodes: Sequence[Node]) -> list[Node]:
    """Those of `nodes`, which are in order of definition, that `roots` reach, call bodies included."""
    needed = set(roots)
    for node in reversed(nodes):
        if node in needed:
            needed.update(node.args)
    return [node for node in nodes if node in needed]


def size_with_calls_replaced(nodes: Sequence[Node]) -> int:
    """How many nodes these stand for if no copies merge."""
    copied: dict[Node, list[Node]] = {}  # By body.
    calls = [node for node in nodes if node.op == "call"]
    for call in calls:
        if (body := call.args[0]) not in copied:
            copied[body] = [part for part in walk([body]) if part.params and part.op != "param"]
            calls += [part for part in copied[body] if part.op == "call"]
    sizes: dict[Node, int] = {}

    def size(parts: Sequence[Node]) -> int:
        return min(sum(sizes[part.args[0]] if part.op == "call" else 1 for part in parts), sys.maxsize)

    for body in sorted(copied, key=lambda node: node.id):
        sizes[body] = size(copied[body])
    return size(nodes)


def users_of(nodes: Iterable[Node]) -> dict[Node, list[Node]]:
    """For each operand of `nodes`, those of them that use it, once each."""
    users: dict[Node, list[Node]] = {}
    for node in nodes:
        for operand in dict.fromkeys(node.inputs):
            users.setdefault(operand, []).append(node)
    return users
