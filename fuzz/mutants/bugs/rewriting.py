"""A pass of peephole rules, which the built-in compiler has no place for, as a student would add one."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from oracle.builder import Builder
from oracle.graph import Graph, Node

# Gives a node to put in the place of this one, or None.
Peephole = Callable[[Builder, Node], Node | None]


def rewritten(graph: Graph, peephole: Peephole, ops: Sequence[str]) -> Graph:
    """A copy in which the peephole has seen each value that matches `ops`.

    Those are the op of the value, then that of its first operand, and so on, as far as they go.
    """
    builder = Builder(graph.dialect)
    image: dict[Node, Node] = {}
    for node in graph.nodes:
        builder.line = node.line
        args = tuple(image[operand] for operand in node.args)
        copy = builder.unchecked(node.op, args, node.attrs, node.type)
        result = peephole(builder, copy) if node.kind == "value" and _matches(copy, ops) else None
        # A value that left its loops could leave an end with nothing to repeat.
        image[node] = result if result is not None and result.open == copy.open else copy
    return replace(
        graph, nodes=builder.nodes, names={name: image[node] for name, node in graph.names.items()}
    )


def _matches(node: Node, ops: Sequence[str]) -> bool:
    return not ops or (node.op == ops[0] and (len(ops) == 1 or _matches(node.args[0], ops[1:])))


def literal_tail(node: Node, primitive: str) -> tuple[Node, Node] | None:
    """x and c, if the node is `primitive x c` for a literal c, or `primitive c x` where that is the same."""
    if node.primitive != primitive or node.op == "reduce":
        return None
    first, second = node.args
    if second.literal is not None:
        return first, second
    return (second, first) if first.literal is not None and node.op in ("add", "mul") else None


def literal_chain(node: Node, outer: str, inner: str) -> tuple[Node, Node, Node] | None:
    """x, a and b, if the node is `(x inner a) outer b` for literals a and b."""
    last = literal_tail(node, outer)
    first = last and literal_tail(last[0], inner)
    return (*first, last[1]) if last and first else None


def chain_folder(primitive: str, combine: str) -> Peephole:
    """(x op a) op b becomes x op (a `combine` b), for literals a and b."""

    def fold(b: Builder, node: Node) -> Node | None:
        chain = literal_chain(node, primitive, primitive)
        return b.op(node.op, chain[0], b.op(combine, *chain[1:])) if chain else None

    return fold
