"""The size of a simplified program, as the grader measures it."""

from oracle.dialect import Dialect
from oracle.program import Program, reached_by

OUT = "out"


def reachable(program: Program) -> Program:
    """The statements that `%out` reaches by name, call bodies included."""
    return reached_by([OUT], program)


def op_count(program: Program, dialect: Dialect) -> int:
    """Duplicates count twice. Literals, params, aliases and brackets are free."""
    free = ("const", "param", "alias", "list") if dialect.has_list_operands else ("const", "param")
    return sum(statement.op not in free for statement in reachable(program))
