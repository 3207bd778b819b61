"""Rebuilds a value from its leaves up: calls replaced, constants folded, rules applied."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from oracle.builder import Builder
from oracle.features import LONGEST_UNROLLED
from oracle.flatten import substitute
from oracle.graph import Graph, Node, needed_by
from oracle.limits import Limit
from oracle.literals import Literal
from oracle.simplify.patterns import Rewrite, constant_of, filled, heads_of

if TYPE_CHECKING:
    from oracle.interpreter.machine import Machine

# What a rule builds is simplified in the next pass. The cap also ends a table whose rules undo each other.
MOST_PASSES = 8
# Nested calls can stand for exponentially many nodes.
GROWTH = Limit(50_000, "nodes from replacing calls")


def rewrite(root: Node, graph: Graph, rewrites: Mapping[str, Rewrite]) -> Node:
    """`root` reaches no memory. The result holds no calls. Raises Refused if it would be too large."""
    nodes = graph.nodes
    for _ in range(MOST_PASSES):
        rewriter = Rewriter(Builder(graph.dialect), rewrites)
        root, nodes = rewriter.rebuild(root, nodes), rewriter.builder.nodes
        if not rewriter.has_changed:
            break
    return root


class Rewriter:
    def __init__(self, builder: Builder, rewrites: Mapping[str, Rewrite]) -> None:
        self.builder = builder
        self.has_changed = False
        self._machine: Machine | None = None
        self._by_head: dict[object, list[Rewrite]] = {}
        for rule in rewrites.values():
            assert isinstance(rule.pattern, tuple)
            self._by_head.setdefault(rule.pattern[0], []).append(rule)

    def rebuild(self, root: Node, nodes: list[Node]) -> Node:
        image: dict[Node, Node] = {}
        for node in needed_by([root], nodes):
            copy = self.builder.copy(node, image)
            image[node] = self.inline(copy) if node.op == "call" else self.improve(copy)
            self.has_changed |= image[node] is not copy
            GROWTH.enforce(len(self.builder.nodes) - 4 * len(nodes))
        return image[root]

    def inline(self, call: Node) -> Node:
        return substitute(self.builder, call.args[0], call.inputs)

    def improve(self, node: Node) -> Node:
        if node.op in ("const", "stack") or constant_of(node) is not None:
            return node
        return self.apply_rules(node) or self.fold_interval(node) or self.fold_constant(node) or node

    def fold_interval(self, node: Node) -> Node | None:
        if node.interval.lo != node.interval.hi:
            return None
        return filled(self.builder, Literal(node.dtype, node.interval.lo), node.shape)

    def apply_rules(self, node: Node) -> Node | None:
        rules = (rule for head in heads_of(node) for rule in self._by_head.get(head, ()))
        return next(filter(None, (rule.apply(self.builder, node) for rule in rules)), None)

    def fold_constant(self, node: Node) -> Node | None:
        if node.params or len(node.shape) > 1 or node.size > LONGEST_UNROLLED:
            return None
        # NumPy is slow to load, and many programs have nothing to fold.
        from oracle.interpreter.arrays import to_literals
        from oracle.interpreter.machine import Machine

        self._machine = self._machine or Machine()
        value = self._machine.evaluate([node])[0]
        if self._machine.faults:
            return None
        items = [self.builder.literal(item) for item in to_literals(value)]
        return self.builder.op("stack", *items) if node.shape else items[0]
