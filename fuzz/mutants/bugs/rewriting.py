"""A pass of peephole rules, which the built-in compiler has no place for, as a student would add one."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from oracle.builder import Builder
from oracle.graph import Graph, Node

# Gives a node to put in the place of this one, or None.
Peephole = Callable[[Builder, Node], Node | None]


def rewritten(graph: Graph, peepholes: Sequence[Peephole]) -> Graph:
    """A copy in which each value has gone through the first peephole that takes it."""
    builder = Builder(graph.dialect)
    image: dict[Node, Node] = {}
    for node in graph.nodes:
        builder.line = node.line
        args = tuple(image[operand] for operand in node.args)
        copy = builder.unchecked(node.op, args, node.attrs, node.type)
        image[node] = _improved(builder, copy, peepholes) if node.kind == "value" else copy
    return replace(
        graph, nodes=builder.nodes, names={name: image[node] for name, node in graph.names.items()}
    )


def _improved(builder: Builder, node: Node, peepholes: Sequence[Peephole]) -> Node:
    for peephole in peepholes:
        result = peephole(builder, node)
        # A value that left its loops could leave an end with nothing to repeat.
        if result is not None and result.open == node.open:
            return result
    return node


def literal_tail(node: Node, primitive: str) -> tuple[Node, Node] | None:
    """x and c, if the node is `primitive x c` for a literal c, or `primitive c x` where that is the same."""
    if node.primitive != primitive or node.op == "reduce":
        return None
    first, second = node.args
    if second.literal is not None:
        return first, second
    return (second, first) if first.literal is not None and node.op in ("add", "mul") else None


def chain_folder(primitive: str, combine: str) -> Peephole:
    """(x op a) op b becomes x op (a `combine` b), for literals a and b."""

    def fold(builder: Builder, node: Node) -> Node | None:
        outer = literal_tail(node, primitive)
        inner = outer and literal_tail(outer[0], primitive)
        if outer is None or inner is None:
            return None
        return builder.op(node.op, inner[0], builder.op(combine, inner[1], outer[1]))

    return fold
