"""A simplifier that keeps the type and the bits of `%out`, and adds no fault."""

from collections.abc import Mapping

from oracle.check import check
from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.expanded import program_of
from oracle.graph import Graph, Node, walk
from oracle.limits import Refused
from oracle.program import Program, reached_by
from oracle.simplify.patterns import Rewrite
from oracle.simplify.rewriter import rewrite
from oracle.simplify.rules import REWRITES

__all__ = ["REWRITES", "NoOutput", "Rewrite", "op_count", "simplify"]

OUT = "out"


class NoOutput(ValueError):
    """The program does not define `%out`."""


def simplify(graph: Graph, rewrites: Mapping[str, Rewrite] = REWRITES) -> Program:
    """A valid program with an equivalent `%out` and no more ops. Raises NoOutput."""
    if OUT not in graph.names:
        raise NoOutput(f"there is no %{OUT} to simplify")
    out, dialect = graph.names[OUT], graph.dialect
    written = reached_by([OUT], graph.program)
    if out.kind != "value" or any(_depends_on_order(graph.names[statement.name]) for statement in written):
        return graph.program
    try:
        result = rewrite(out, graph, rewrites)
        program = program_of(walk([result]), {result: OUT}, dialect)
        check(program, dialect)
    except (Invalid, Refused):
        # A rewrite lost an interval that a proof needs, or the calls are too many to replace.
        return written
    # Sugar and calls can be shorter than what they stand for.
    return program if op_count(program, dialect) <= op_count(written, dialect) else written


def op_count(program: Program, dialect: Dialect) -> int:
    """The grader's measure: duplicates count twice, and literals, params, aliases and brackets are free."""
    free = ("const", "param", "alias", "list") if dialect.has_list_operands else ("const", "param")
    return sum(statement.op not in free for statement in reached_by([OUT], program))


def _depends_on_order(node: Node) -> bool:
    """What a load sees is decided by the whole program, unused statements included."""
    return node.has_memory or bool(node.open)
