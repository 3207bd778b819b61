"""Rows about intervals: where another sound analysis would prove less, or more."""

from collections.abc import Sequence
from dataclasses import replace

from oracle import intervals
from oracle.builder import Builder
from oracle.checks.bounds import SHRINK_RULES, unproven, windows
from oracle.checks.ordering import NODE_RULES
from oracle.dialect import Dialect, NodeRule
from oracle.dialects.classic.intervals import INTERVALS
from oracle.disputes.case import Case
from oracle.graph import Graph, Node, needed_by
from oracle.intervals import FULL, INTEGERS, Arithmetic, Interval, IntervalRule, hull

SHRINKS = tuple(SHRINK_RULES)


def _lesson_mod(ar: Arithmetic, a: Interval, b: Interval) -> Interval:
    return Interval(0 if a.lo >= 0 else 1 - b.lo, b.lo - 1) if b.lo > 0 else FULL["i32"]


# The lessons have no rule for `div` or `index`, and a looser one for `mod`.
LESSON_RULES = {key: rule for key, rule in INTERVALS.items() if key not in ("div_trunc", "index")}
LESSON_RULES["mod_trunc"] = INTERVALS["mod_trunc"]._replace(combine=_lesson_mod)


def lessons_cannot_prove(case: Case) -> bool:
    if case.ops.isdisjoint(("div", "mod", "index")):
        return False
    computed = [each for node in case.nodes("shrink") for each in windows(node) if not each.offset.literal]
    builder = Builder(replace(case.dialect, intervals=LESSON_RULES))
    image: dict[Node, Node] = {}
    for node in needed_by((access.offset for access in computed), case.graph.nodes):
        image[node] = builder.copy(node, image)
    return not all(access._replace(offset=image[access.offset]).is_proven for access in computed)


def with_only_plain_shrink_proofs(dialect: Dialect) -> Dialect:
    """No analysis can save a literal offset that is outside, or a length that fits nowhere."""

    def plain(rule: NodeRule) -> NodeRule:
        return rule._replace(check=lambda node: rule.check(node) if _is_plainly_outside(node) else None)

    return replace(dialect, node_rules={**dialect.node_rules, **{k: plain(SHRINK_RULES[k]) for k in SHRINKS}})


def _is_plainly_outside(shrink: Node) -> bool:
    return any(each.last < 0 or (each.offset.literal and not each.is_proven) for each in windows(shrink))


def some_shrink_is_unsafe(case: Case, graph: Graph) -> bool:
    offending = (node for node in graph.nodes if node.op == "shrink" and unproven(node))
    return case.is_unsafe is not None and any(case.is_unsafe(graph, node) for node in offending)


def _source(node: Node) -> Sequence[Interval]:
    source = [node.args[0].interval]
    return [*source, Interval(0, 0)] if any(node.attrs.pads or ()) else source


def _reduced(node: Node) -> Sequence[Interval]:
    each, count = node.args[0].interval, node.args[0].size // node.size
    if node.attrs.op == "add":
        return [intervals.fit(INTEGERS, Interval(each.lo * count, each.hi * count))]
    result = each
    if node.attrs.op == "mul":
        # After 32 factors a product has overflowed, or only its sign still changes.
        for _ in range(min(count, 32 + count % 2) - 1):
            result = intervals.mul(INTEGERS, result, each)
    return [result]


_THROUGH_LATER_OPS = {
    **dict.fromkeys(
        ("identity", "stage", "expand", "reshape", "permute", "pad", "shrink"), IntervalRule(hull, _source)
    ),
    "reduce": IntervalRule(hull, _reduced),
}


def with_intervals_through_later_ops(dialect: Dialect) -> Dialect:
    return replace(dialect, intervals={**dialect.intervals, **_THROUGH_LATER_OPS})


def without_index_proofs(dialect: Dialect) -> Dialect:
    return dialect if dialect.is_week_1_mode else dialect.without("index-unproven")


def with_counters_in_slices(dialect: Dialect) -> Dialect:
    return replace(dialect, node_rules={**dialect.node_rules, "open-range": NODE_RULES["open-range"]})
