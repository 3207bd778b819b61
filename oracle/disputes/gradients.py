"""Rows about `gradient`."""

from dataclasses import replace

from oracle.checks.bounds import windows
from oracle.dialect import Dialect
from oracle.disputes.case import Case
from oracle.features import typed_part
from oracle.graph import Node, walk
from oracle.literals import i32
from oracle.program import Program, Statement


def obstacle_is_off_the_gradient(case: Case) -> bool:
    names = case.graph.names
    for statement in case.graph.program:
        if statement.op == "gradient" and len(statement.references) == 2:
            y, x = (names[name] for name in statement.references)
            if _path_has_obstacle(y, x):
                return True
    return False


def _path_has_obstacle(y: Node, x: Node) -> bool:
    reached = {x}
    for node in walk([y]):
        # A body with no params of x's can hold x itself.
        in_body = node.op == "call" and not x.params and x in walk([node.args[0]])
        if node is not x and (in_body or not reached.isdisjoint(node.inputs)):
            if _has_no_derivative(node):
                return True
            reached.add(node)
    return False


def _has_no_derivative(node: Node) -> bool:
    if node.op in ("call", "load") or node.attrs.op == "mul":
        return True
    return any(access.offset.literal is None for access in windows(node))


def with_literal_indices_in_range(dialect: Dialect) -> Dialect:
    def parse(source: str) -> Program:
        program = dialect.parse(source)
        names = typed_part(program, dialect).names
        return tuple(
            _in_range(s, names[s.name]) if s.op == "index" and s.name in names else s for s in program
        )

    return replace(dialect, parse=parse)


def _in_range(index: Statement, node: Node) -> Statement:
    source, *positions = index.operands
    for axis, access in enumerate(windows(node)):
        if access.offset.literal is not None and not access.is_proven:
            positions[axis] = i32(0)
    return index._replace(operands=(source, *positions))


def param_is_erased(case: Case) -> bool:
    """Whether the result reaches a param outside every call, as written."""
    top = {"run": "assert", "render": "after"}.get(case.command)
    reached: set[str] = set()
    for statement in reversed(case.graph.program):
        if statement.op == top or statement.name in reached:
            if statement.op == "param":
                return True
            operands = statement.operands[1:] if statement.op == "call" else statement.operands
            reached.update(operand for operand in operands if isinstance(operand, str))
    return False


def gradient_stands_for_literal(case: Case) -> bool:
    computed: set[str] = set()
    for statement in case.graph.program:
        if statement.op == "assert" and statement.operands[1] in computed:
            return True
        if statement.op == "gradient" or not computed.isdisjoint(statement.references):
            computed.add(statement.name)
    return False
