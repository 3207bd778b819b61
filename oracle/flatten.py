"""The form in which memory programs run: calls replaced by their bodies, and every node placed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from oracle import limits
from oracle.builder import Builder
from oracle.graph import Graph, Home, Node, needed_by, size_with_calls_replaced, slot_of, walk
from oracle.placement import homes_of
from oracle.schedule import Block, schedule

# Calls that stand for too many nodes are still replaced if their copies merge into no more than this.
_MOST_COPIES_ON_TRUST = 20_000


@dataclass(frozen=True)
class Flat:
    graph: Graph  # No node that reaches memory has a call in its cone.
    image: dict[Node, Node]  # From the original graph's nodes, for those that reach memory and their cones.
    homes: dict[Node, Home]
    finals: list[Node]  # The final version of each buffer, in slot order.

    @cached_property
    def outputs_schedule(self) -> Block:
        """Raises Invalid for a cycle that only replacing the calls brought out, which is a fault."""
        return schedule(self.finals, self.homes)


def flatten(graph: Graph, also: Sequence[Node] = ()) -> Flat:
    """`also` names nodes without memory whose calls are to be replaced too."""
    return _flatten(graph, also) if also else graph.derived(_flatten)


def _flatten(graph: Graph, also: Sequence[Node] = ()) -> Flat:
    roots = [*(node for node in graph.nodes if node.has_memory or node.op == "range"), *also]
    if any(node.op == "call" for node in graph.nodes):
        graph, image = inline_calls(graph, roots)
    else:
        image = {node: node for node in graph.nodes}
    return Flat(graph, image, homes_of(graph), final_versions(graph))


def final_versions(graph: Graph) -> list[Node]:
    following = {node.args[0]: node for node in graph.nodes if node.op == "after" and not node.open}
    finals = []
    for version in graph.buffers:
        while version in following:
            version = following[version]
        finals.append(version)
    return finals


def inline_calls(graph: Graph, roots: Sequence[Node]) -> tuple[Graph, dict[Node, Node]]:
    """A new graph of `roots` without calls, in which equal nodes have merged again, and the way into it."""
    builder = Builder(graph.dialect)
    image: dict[Node, Node] = {}
    nodes = needed_by(roots, graph.nodes)
    unmerged = size_with_calls_replaced(nodes)
    for node in nodes:
        if len(builder.nodes) > len(nodes) + _MOST_COPIES_ON_TRUST:
            limits.NODES.enforce(unmerged)
        builder.line = node.line
        if node.op == "call":
            image[node] = substitute(builder, image[node.args[0]], [image[each] for each in node.inputs])
        else:
            image[node] = builder.copy(node, image)
        image[node].name = image[node].name or node.name
    names = {name: image[node] for name, node in graph.names.items() if node in image}
    program = tuple(statement for statement in graph.program if statement.name in names)
    return Graph(graph.dialect, program, builder.nodes, names, graph.contents), image


def substitute(builder: Builder, body: Node, arguments: Sequence[Node]) -> Node:
    """`body`, which holds no calls, with the arguments put for its params."""
    copies: dict[Node, Node] = {}
    for node in walk([body]):
        if node.op == "param":
            copies[node] = arguments[slot_of(node)]
        elif node.params:
            copies[node] = builder.copy(node, copies)
    return copies.get(body, body)
