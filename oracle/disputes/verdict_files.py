"""Rows about what the bracket dialect asks of a test file, and of week 1."""

from dataclasses import replace

from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.dialects.bracket import VERDICT_RULES
from oracle.disputes.case import Case
from oracle.graph import Graph, needed_by
from oracle.ops import ELEMENTWISE


def has_vector_arithmetic_in_week_1(case: Case) -> bool:
    return case.dialect.is_week_1_mode and any(
        node.shape and node.op in ELEMENTWISE for node in case.graph.nodes
    )


def alias_follows_assert(case: Case) -> bool:
    return case.command == "run" and case.graph.program[-1].op != "assert"


def with_reachability_after_expansion(dialect: Dialect) -> Dialect:
    def finish_test(source: str, graph: Graph) -> None:
        try:
            dialect.finish_test(source, graph)
        except Invalid as error:
            if error.diagnostic.rule != "unreachable-binding" or not _all_feed_the_assert(source, graph):
                raise

    return dialect if dialect.is_week_1_mode else replace(dialect, finish_test=finish_test)


def _all_feed_the_assert(source: str, graph: Graph) -> bool:
    """As written or once expanded, and with no param outside a call."""
    name, assertion = graph.asserts[0]
    written = VERDICT_RULES.written(source)
    as_written = written.reachable(written.ids[name], through_bodies=True)
    roots = (node for name, node in graph.names.items() if written.ids[name] in as_written)
    return not assertion.params and set(needed_by(roots, graph.nodes)).issuperset(graph.names.values())
