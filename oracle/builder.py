"""Builds the graph one node at a time: types it, merges it with its equals, and applies the node rules."""

from collections.abc import Mapping, Sequence
from typing import Any

from oracle import limits
from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.graph import Node, Type
from oracle.intervals import interval_of
from oracle.literals import DType, Literal, literal
from oracle.ops import ELEMENTWISE, OPS
from oracle.program import NO_ATTRS, Attrs, Shape

_NONE: frozenset[Node] = frozenset()


class Builder:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.nodes: list[Node] = []
        self.line = 0
        self._known: dict[tuple[str, tuple[Node, ...], Attrs], Node] = {}
        self._literals: dict[Literal, Node] = {}

    def add(self, op: str, args: Sequence[Node], attrs: Attrs = NO_ATTRS) -> Node:
        """The node for one statement, with sugar expanded. Raises Invalid and adds nothing if it is wrong."""
        _check_form(op, args, attrs)
        expansion = self.dialect.expansions.get(op)
        if expansion is not None:
            return expansion(self, *args)
        if op == "reduce" and attrs.pop is None:
            attrs = attrs._replace(pop=1)
        key = (op, tuple(args), attrs)
        node = self._known.get(key)
        if node is None:
            node = self._new(*key, self.dialect.typing[op](self.dialect, op, args, attrs))
            for name, rule in self.dialect.node_rules_by_op.get(op, ()):
                facts = rule.check(node)
                if facts is not None:
                    raise Invalid(name, facts)
            self._keep(node)
        return node

    def op(self, op: str, /, *args: Node, **attrs: Any) -> Node:
        return self.add(op, args, Attrs(**attrs) if attrs else NO_ATTRS)

    def literal(self, value: Literal) -> Node:
        if value not in self._literals:
            self._literals[value] = self.unchecked(
                "const", (), Attrs(value=value), Type("value", value.dtype)
            )
        return self._literals[value]

    def constant(self, dtype: DType, value: float, shape: Shape = ()) -> Node:
        """A literal, expanded to `shape` unless that is scalar."""
        node = self.literal(literal(dtype, value))
        return self.op("expand", node, shape=shape) if shape else node

    def unchecked(self, op: str, args: tuple[Node, ...], attrs: Attrs, type_: Type) -> Node:
        """A node whose type is known, for passes that rebuild a graph which was checked before."""
        return self._known.get((op, args, attrs)) or self._keep(self._new(op, args, attrs, type_))

    def copy(self, node: Node, image: Mapping[Node, Node]) -> Node:
        """A node of a checked graph, with each operand replaced by its image if it has one."""
        return self.unchecked(node.op, tuple(image.get(arg, arg) for arg in node.args), node.attrs, node.type)

    def _keep(self, node: Node) -> Node:
        limits.NODES.enforce(len(self.nodes))
        self.nodes.append(node)
        if node.op not in self.dialect.unmerged_ops:
            self._known[node.op, node.args, node.attrs] = node
        return node

    def _new(self, op: str, args: tuple[Node, ...], attrs: Attrs, type_: Type) -> Node:
        node = Node()
        node.id, node.line, node.name = len(self.nodes), self.line, ""
        node.op, node.args, node.attrs = op, args, attrs
        node.kind, node.dtype, node.shape = type_
        limits.RANK.enforce(len(node.shape))
        node.inputs = args[1:] if op == "call" else args
        node.primitive = ""
        if op in ELEMENTWISE or op == "reduce":
            node.primitive = self.dialect.primitives[attrs.op or op, args[-1].dtype, node.dtype]
        _inherit(node)
        limits.LOOP_DEPTH.enforce(len(node.open))
        node.interval = interval_of(node, self.dialect.intervals)
        return node


def _check_form(op: str, args: Sequence[Node], attrs: Attrs) -> None:
    row = OPS[op]
    if len(args) < row.fewest or (row.most is not None and len(args) > row.most):
        wanted = row.fewest if row.most is not None else f"at least {row.fewest}"
        raise Invalid("operand-count", f"{op} takes {wanted} operand(s), not {len(args)}")
    for key in row.required:
        if getattr(attrs, key) is None:
            raise Invalid("missing-attribute", f"{op} needs its {key}")


def _inherit(node: Node) -> None:
    """Fill in what a node knows from its cone."""
    node.open = node.params = _NONE
    node.has_memory = node.kind == "memory"
    for operand in node.inputs:
        node.has_memory |= operand.has_memory
        if operand.open:
            node.open = node.open | operand.open if node.open else operand.open
        if not operand.params <= node.params:
            node.params = node.params | operand.params if node.params else operand.params
    match node.op:
        case "param":
            node.params = frozenset({node})
        case "range":
            node.open = frozenset({node})
        case "end":
            node.open -= {node.args[-1]}
            node.stores = tuple(dict.fromkeys(store for effect in node.args[:-1] for store in effect.stores))
        case "buffer" | "alloc":
            node.version = node.storage = node
        case "after":
            node.version, node.storage = node, node.args[0].storage
        case "shrink" | "load" | "store" | "mma" if node.args[0].kind == "memory":
            node.version, node.storage = node.args[0].version, node.args[0].storage
            if node.writes:
                node.stores = (node,)
