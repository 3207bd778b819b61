"""A simplifier that keeps the type and the bits of `%out`, and adds no fault."""

from collections.abc import Mapping

from oracle.check import check
from oracle.diagnostics import Invalid
from oracle.expanded import program_of
from oracle.graph import Graph, Node, walk
from oracle.limits import Refused
from oracle.program import Program
from oracle.simplify.counting import OUT, op_count, reachable
from oracle.simplify.patterns import Rewrite
from oracle.simplify.rewriter import rewrite
from oracle.simplify.rules import REWRITES

__all__ = ["REWRITES", "NoOutput", "Rewrite", "op_count", "simplify"]


class NoOutput(ValueError):
    """The program does not define `%out`."""


def simplify(graph: Graph, rewrites: Mapping[str, Rewrite] = REWRITES) -> Program:
    """A valid program with an equivalent `%out` and no more ops. Raises NoOutput."""
    if OUT not in graph.names:
        raise NoOutput(f"there is no %{OUT} to simplify")
    out, dialect = graph.names[OUT], graph.dialect
    written = reachable(graph.program)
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


def _depends_on_order(node: Node) -> bool:
    """What a load sees is decided by the whole program, unused statements included."""
    return node.has_memory or bool(node.open)
