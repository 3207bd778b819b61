"""From nodes back to statements."""

from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import count

from oracle.dialect import Dialect
from oracle.graph import Graph, Node
from oracle.program import Operand, Program, Statement


def written_names(graph: Graph) -> dict[Node, str]:
    """Each node's first name, except that `%out` wins over any other."""
    names = {node: name for name, node in reversed(graph.names.items()) if "." not in name}
    if "out" in graph.names and graph.names["out"].kind == "value":
        names[graph.names["out"]] = "out"
    return names


def program_of(nodes: Sequence[Node], names: Mapping[Node, str], dialect: Dialect) -> Program:
    """A statement for each node, operands first. Literals are written inline, and others get fresh names."""
    fresh = fresh_names("e", set(names.values()))
    stack = "list" if dialect.has_list_operands else "stack"
    operands: dict[Node, Operand] = {}
    statements = []
    for node in nodes:
        if node.literal is not None:
            operands[node] = node.literal
            if node in names:
                statements.append(Statement(names[node], "const", (node.literal,)))
            continue
        operands[node] = name = names.get(node) or next(fresh)
        # Writing the default would make a week 4 program one of week 5.
        attrs = node.attrs._replace(pop=None) if node.attrs.pop == 1 else node.attrs
        op = stack if node.op == "stack" else node.op
        statements.append(Statement(name, op, tuple(operands[operand] for operand in node.args), attrs))
    return tuple(statements)


def fresh_names(prefix: str, taken: Container[str]) -> Iterator[str]:
    return (name for name in map(f"{prefix}{{}}".format, count()) if name not in taken)
