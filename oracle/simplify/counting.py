"""The size of a simplified program, as the grader measures it."""

from oracle.dialect import Dialect
from oracle.expanded import has_lists
from oracle.program import Program

OUT = "out"


def reachable(program: Program) -> Program:
    """The statements that `%out` reaches by name, call bodies included."""
    wanted = {OUT}
    for statement in reversed(program):
        if statement.name in wanted:
            wanted.update(statement.references)
    return tuple(statement for statement in program if statement.name in wanted)


def op_count(program: Program, dialect: Dialect) -> int:
    """Duplicates count twice. Literals, params, aliases and brackets are free."""
    free = ("const", "param", "alias", "list") if has_lists(dialect) else ("const", "param")
    return sum(statement.op not in free for statement in reachable(program))
