"""Rows about intervals: where another sound analysis would prove less, or more."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from oracle import intervals
from oracle.checks.bounds import SHRINK_RULES, accesses, unproven
from oracle.checks.ordering import NODE_RULES
from oracle.dialects.classic.intervals import where
from oracle.disputes.case import Case, Reading
from oracle.graph import Graph, Node, walk
from oracle.intervals import FULL, INTEGERS, Arithmetic, Interval, IntervalRule, hull

SHRINKS = tuple(SHRINK_RULES)


def _lesson_mod(ar: Arithmetic, a: Interval, b: Interval) -> Interval:
    return Interval(0 if a.lo >= 0 else 1 - b.lo, b.lo - 1) if b.lo > 0 else FULL["i32"]


_LESSON_RULES: dict[str, Callable[..., Interval]] = {
    "add_i32": intervals.add,
    "mul_i32": intervals.mul,
    "max_i32": intervals.maximum,
    "mod_trunc": _lesson_mod,
    "where": where,
    "bool_to_i32": lambda ar, flag: Interval(0, 1),
    "range": intervals.counter,
}


def _lesson_interval(node: Node, known: dict[Node, Interval]) -> Interval:
    if node.literal is not None:
        return node.interval
    rule = _LESSON_RULES.get(node.primitive or node.op)
    if rule is None or node.op == "reduce" or (node.op == "mod" and node.args[1].literal is None):
        return FULL[node.dtype]
    return rule(INTEGERS, *(known[operand] for operand in node.args))


def lessons_cannot_prove(case: Case) -> bool:
    # The lessons' rules differ from the reference's only at these ops.
    if case.ops.isdisjoint(("div", "mod", "index")):
        return False
    computed = [each for node in case.nodes("shrink") for each in accesses(node) if not each.offset.literal]
    known: dict[Node, Interval] = {}
    for node in walk(access.offset for access in computed):
        known[node] = _lesson_interval(node, known)
    return any(known[access.offset].lo < 0 or known[access.offset].hi > access.last for access in computed)


def without_shrink_proofs(reading: Reading) -> Reading:
    return reading._replace(dialect=reading.dialect.without(*SHRINKS))


def some_shrink_is_unsafe(case: Case, graph: Graph) -> bool:
    offending = [node for node in graph.nodes if node.op == "shrink" and unproven(node)]
    if any(each.offset.literal and not each.is_proven for node in offending for each in accesses(node)):
        return True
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


def with_intervals_through_later_ops(reading: Reading) -> Reading:
    dialect = reading.dialect
    return reading._replace(dialect=replace(dialect, intervals={**dialect.intervals, **_THROUGH_LATER_OPS}))


def without_index_proofs(reading: Reading) -> Reading | None:
    if reading.dialect.is_week_1_mode:
        return None
    return reading._replace(dialect=reading.dialect.without("index-unproven"))


def with_counters_in_slices(reading: Reading) -> Reading:
    rules = {**reading.dialect.node_rules, "open-range": NODE_RULES["open-range"]}
    return reading._replace(dialect=replace(reading.dialect, node_rules=rules))
