"""Tighter intervals: each arm of a `where` is judged knowing how its condition came out.

For %i at least 0, `where (cmplt %i 4) %i 0` is [0, 3]. No verdict depends on this analysis.
"""

from collections.abc import Iterable, Mapping
from copy import copy

from oracle.dialect import Dialect
from oracle.graph import Node
from oracle.intervals import FULL, Interval, interval_of

# Each `where` judges its arms again, so both the nesting and the work in all are bounded.
MOST_NESTED = 3
MOST_STEPS = 5000

Facts = Mapping[Node, Interval]
# The dialect's rules read intervals from nodes, so a node with a tighter one is stood in for by a copy.
_Copies = dict[Node, Node]


class Refinement:
    """The refined intervals of `roots` and of the values that they are computed from."""

    def __init__(self, roots: Iterable[Node], dialect: Dialect) -> None:
        self._rules = dialect.intervals
        self._steps = 0
        self._copies: _Copies = {}
        # The nodes of which the analysis used more than their dtype.
        self.used: set[Node] = set()
        cone = _values_behind(roots, with_bodies=True)
        if any(node.op == "where" for node in cone):
            self._narrow(cone, {}, self._copies, 0)

    def interval(self, node: Node) -> Interval:
        return self._copies.get(node, node).interval

    def _narrow(self, cone: list[Node], facts: Facts, copies: _Copies, depth: int) -> None:
        self._steps += len(cone)
        for node in cone:
            stand_in, interval = node, self.interval(node)
            # A call's body has params of its own, of which the caller's facts say nothing.
            known = self._copies if node.op == "call" else copies
            if node.op != "load" and any(arg in known for arg in node.args):
                stand_in = copy(node)
                stand_in.args = tuple(known.get(arg, arg) for arg in node.args)
                interval = _meet(interval, interval_of(stand_in, self._rules))
            if node.op == "where" and depth < MOST_NESTED and self._steps < MOST_STEPS:
                interval = _meet(interval, self._arms(node, facts, copies, depth))
            interval = _meet(interval, facts.get(node, interval))
            if stand_in is not node or interval != node.interval:
                copies[node] = copy(node) if stand_in is node else stand_in
                copies[node].interval = interval
                if interval != FULL[node.dtype] and interval != facts.get(node):
                    self.used.add(node)

    def _arms(self, where: Node, facts: Facts, copies: _Copies, depth: int) -> Interval:
        condition, holds, tests = where.args[0], True, [where.args[0]]
        while condition.primitive == "xor_bool" and condition.args[1].literal is not None:
            holds ^= bool(condition.args[1].literal.bits)
            condition = condition.args[0]
            tests.append(condition)
        # Of vectors, a condition speaks of one element and an interval of them all.
        if condition.primitive != "cmplt_i32" or where.shape:
            return where.interval
        self.used.update(tests)
        found = []
        for arm, is_less in zip(where.args[1:], (holds, not holds), strict=True):
            learnt = _learn(condition, is_less, copies)
            if learnt is not None:
                narrowed: _Copies = {}
                self._narrow(_values_behind([arm]), {**facts, **learnt}, narrowed, depth + 1)
                found.append(narrowed.get(arm, arm).interval)
        if not found:
            return where.interval
        return Interval(min(part.lo for part in found), max(part.hi for part in found))


def _learn(comparison: Node, is_less: bool, copies: _Copies) -> Facts | None:
    """What an outcome says of the two sides, or None if it cannot come about."""
    low, high = comparison.args if is_less else comparison.args[::-1]
    gap = int(is_less)
    below, above = copies.get(low, low).interval, copies.get(high, high).interval
    if below.lo + gap > above.hi:
        return None
    return {
        low: Interval(below.lo, min(below.hi, above.hi - gap)),
        high: Interval(max(above.lo, below.lo + gap), above.hi),
    }


def _meet(a: Interval, b: Interval) -> Interval:
    """Intervals with nothing in common belong to an arm that is never chosen, where either will do."""
    both = Interval(max(a.lo, b.lo), min(a.hi, b.hi))
    return both if both.lo <= both.hi else a


def _values_behind(roots: Iterable[Node], with_bodies: bool = False) -> list[Node]:
    """The i32 and bool values that the roots are computed from, as far back as loads, operands first."""
    seen = set(roots)
    pending = list(seen)
    while pending:
        node = pending.pop()
        for operand in node.args if with_bodies else node.inputs:
            if operand not in seen and operand.kind == "value" and operand.dtype != "f32":
                seen.add(operand)
                pending.append(operand)
    return sorted(seen, key=lambda node: node.id)
