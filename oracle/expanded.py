"""From nodes back to statements."""

from collections.abc import Mapping, Sequence
from itertools import count

from oracle.dialect import Dialect
from oracle.graph import Node
from oracle.program import Operand, Program, Statement


def statement_of(node: Node, name: str, operands: Mapping[Node, Operand], dialect: Dialect) -> Statement:
    """Of a node that is no literal. Operands that are literals are written inline."""
    # Writing the default would make a week 4 program one of week 5.
    attrs = node.attrs._replace(pop=None) if node.attrs.pop == 1 else node.attrs
    op = "list" if node.op == "stack" and dialect.has_list_operands else node.op
    return Statement(name, op, tuple(arg.literal or operands[arg] for arg in node.args), attrs)


def program_of(nodes: Sequence[Node], names: Mapping[Node, str], dialect: Dialect) -> Program:
    """A statement for each node, operands first. Literals are written inline, and others get fresh names."""
    taken = set(names.values())
    fresh = (name for name in map("e{}".format, count()) if name not in taken)
    operands: dict[Node, Operand] = {}
    statements = []
    for node in nodes:
        if node.literal is None:
            operands[node] = name = names.get(node) or next(fresh)
            statements.append(statement_of(node, name, operands, dialect))
        elif node in names:
            statements.append(Statement(names[node], "const", (node.literal,)))
    return tuple(statements)
