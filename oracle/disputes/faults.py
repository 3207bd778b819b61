"""Rows about faults: those that a compiler need not meet, and those that only the reference misses."""

from oracle.checks.bounds import unproven
from oracle.disputes.case import Case
from oracle.graph import Graph, Node, slot_of
from oracle.literals import MAX, MIN

_DISCARDING_OPS = ("index", "shrink", "where", "store")


def is_absorbed(case: Case) -> bool:
    probe = case.idle_fault
    # A fault that folds on the spot, like `div 0 0`, passes through nothing.
    return probe is not None and (
        bool(probe.passed_through - {*_DISCARDING_OPS, "stack", "call"})
        or "where" in probe.passed_through
        or not (is_discarded(case) or is_hoisted(case))
    )


def is_discarded(case: Case) -> bool:
    return case.idle_fault is not None and not case.idle_fault.passed_through.isdisjoint(_DISCARDING_OPS)


def is_hoisted(case: Case) -> bool:
    return case.idle_fault is not None and case.idle_fault.skipped_a_loop


def an_index_really_faults(case: Case, graph: Graph) -> bool:
    if case.command != "run":
        return False
    from oracle.disputes.probing import probe_first_fault

    probe = probe_first_fault(graph)
    return probe is not None and probe.matters


def _may_fault(node: Node) -> bool:
    """By itself, on some input."""
    match node.primitive or node.op:
        case "div_trunc" | "mod_trunc":
            return bool(node.args[1].interval.lo <= 0 <= node.args[1].interval.hi)
        case "shl_checked":
            return bool(node.args[1].interval.lo < 0 or node.args[1].interval.hi > 31)
        case "f32_to_i32_checked":
            return node.args[0].literal is None or not MIN <= node.args[0].literal.value <= MAX
        case "index":
            return unproven(node) is not None
    return False


def ignored_argument_may_fault(case: Case) -> bool:
    if case.faults or not case.runs:
        return False
    risky: set[Node] = set()  # Something in the cone may fault, bodies included.
    drops: set[Node] = set()  # Replacing the calls drops such a node.
    needs: dict[Node, frozenset[int]] = {}  # The slots that remain once the calls are replaced.
    for node in case.graph.nodes:
        kept = node.inputs
        if node.op == "call":
            kept = tuple(node.inputs[slot] for slot in needs[node.args[0]])
        needs[node] = frozenset().union(*(needs[operand] for operand in kept if operand.params))
        if node.op == "param":
            needs[node] = frozenset({slot_of(node)})
        if _may_fault(node) or not risky.isdisjoint(node.args):
            risky.add(node)
        if not drops.isdisjoint(node.args) or any(used in risky and used not in kept for used in node.inputs):
            drops.add(node)
    # A param outside every call is a fault too.
    return any(root in drops or len(root.params) > len(needs[root]) for roots in case.runs for root in roots)
