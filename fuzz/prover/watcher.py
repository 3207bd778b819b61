"""Holds the intervals to the values that a run of the interpreter really meets."""

from fuzz.prover.prover import Disagreement
from oracle.flatten import Flat
from oracle.graph import Node
from oracle.interpreter.arrays import Array
from oracle.refine import Refinement
from oracle.smt.claims import claims_of


class IntervalWatcher:
    """An observer for `run_outputs(flat, ...)` that looks at every offset, index and counter."""

    def __init__(self, flat: Flat) -> None:
        # A param outside a call faults, and what is computed from it means nothing.
        values = {claim.value for claim in claims_of(flat.homes)}
        watched = [node for node in values if node.literal is None and not node.params]
        refinement = Refinement(watched, flat.graph.dialect)
        # A refined interval lies inside the standard one, so one test serves both.
        self._intervals = {node: refinement.interval(node) for node in watched}
        self._escapes: dict[Node, int] = {}

    def __call__(self, node: Node, value: Array, active: Array) -> None:
        interval = self._intervals.get(node)
        if interval is None:
            return
        items = value.tolist()
        if min(items) < interval.lo or max(items) > interval.hi:
            for row, counts in enumerate(active.tolist()):
                item = items[row % len(items)]
                if counts and not interval.lo <= item <= interval.hi:
                    self._escapes.setdefault(node, item)

    def disagreements(self) -> list[Disagreement]:
        found = []
        for node, seen in self._escapes.items():
            is_standard = not node.interval.lo <= seen <= node.interval.hi
            check, interval = (
                ("interval", node.interval) if is_standard else ("refined", self._intervals[node])
            )
            found.append(
                Disagreement(check, f"{node.label} is said to be in {interval}, and a run gave {seen}")
            )
        return found
