"""Rows about what runs inside a loop, and in which order."""

from dataclasses import replace

from oracle.dialect import Dialect
from oracle.disputes.case import Case
from oracle.graph import Node, walk
from oracle.placement import place_by_open_ranges


def has_vector_in_loop(case: Case) -> bool:
    return any(node.open and node.shape and node.kind == "value" for node in case.graph.nodes)


def _stray_effects(case: Case) -> list[tuple[Node, Node]]:
    """Each end, with each of its effects that ignores its range."""
    ends = case.nodes("end")
    return [(end, effect) for end in ends for effect in end.args[:-1] if end.args[-1] not in effect.open]


def stray_effect_matters(case: Case) -> bool:
    for end, effect in _stray_effects(case):
        # With a second user, the effect's place can decide whether the program is valid at all.
        others = (node for node in (*case.nodes("end"), *case.nodes("after")) if node is not end)
        if any(effect in node.args for node in others) or (end in case.cone and not _once_is_enough(end)):
            return True
    return False


def _once_is_enough(end: Node) -> bool:
    """Whether the loop is sure to run, and reads nothing that is written in or before it."""
    cone = walk([end])
    written = {node.storage for node in cone if node.writes}
    reads_own = any((node.op == "mma" or (node.op == "load" and node.storage in written)) for node in cone)
    return _surely_runs(end.args[-1]) and all(map(_surely_runs, end.open)) and not reads_own


def _surely_runs(counter: Node) -> bool:
    return bool(counter.args[0].interval.lo >= 1)


def result_is_inside_loop(case: Case) -> bool:
    if case.faults and case.judgement.rule == "value-never-computed":
        return True
    if not _stray_effects(case):
        return False
    flat = case.flat
    return any(flat.homes.get(flat.image[root]) for roots in case.runs for root in roots)


def with_effects_hoisted(dialect: Dialect) -> Dialect:
    return replace(dialect, place=place_by_open_ranges)


def with_nodes_ordered_singly(dialect: Dialect) -> Dialect:
    """With no loop as an item, the only cycles left are loads that depend on their own overwriting."""
    return replace(dialect, place=lambda live: dict.fromkeys(live, ()), sink=lambda homes: homes)
