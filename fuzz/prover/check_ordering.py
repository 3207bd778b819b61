"""The ordering rules against Z3's schedules and against what the versions say, for one program."""

from collections.abc import Iterable, Sequence

import numpy as np

from fuzz.prover.prover import THOROUGH, Disagreement, Prover
from oracle.accesses import accesses
from oracle.diagnostics import Invalid
from oracle.flatten import flatten
from oracle.graph import Graph, Home, Node, slot_of
from oracle.interpreter.arrays import Array, bits_of, initial_buffers, to_literals
from oracle.interpreter.run import run_outputs
from oracle.interpreter.versions import outputs_by_versions
from oracle.placement import homes_of
from oracle.program import spell_list
from oracle.smt.ordering import Order, Ordering, Timeline
from oracle.smt.script import Answer, Query

# Each program is run three more times, so those runs are kept short and narrow.
STEP_LIMIT = 400
MOST_ROWS = 4
MOST_EVENTS = 100


def whole_ordering(graph: Graph) -> Ordering:
    """Of all live nodes together, as the cycle test takes them."""
    homes = homes_of(graph)
    return Ordering(homes, homes)


def in_doubt(ordering: Ordering) -> list[Timeline]:
    return [timeline for timeline in ordering.timelines.values() if not timeline.is_in_order]


def name_events(events: Iterable[Node]) -> str:
    return ", ".join(f"the loop of {node.label}" if node.op == "range" else node.label for node in events)


def confirm_cycle(graph: Graph, prover: Prover) -> list[Disagreement]:
    # These queries are linear, so only a vast block needs more than the usual rlimit.
    answers = prover.ask_all([timeline.query() for timeline in in_doubt(whole_ordering(graph))], THOROUGH)
    if all(answer.status == "sat" for answer in answers):
        return [Disagreement("cycle", "the checker sees a cycle, and Z3 finds an order for every block")]
    prover.stats["cycles_confirmed"] += any(answer.status == "unsat" for answer in answers)
    return []


class AcceptedOrdering:
    """A program with stores and no cycle. Send `queries` to Z3, and hand the answers to `conclude`."""

    def __init__(self, graph: Graph, inputs: Sequence[Array] | None) -> None:
        self.flat = flatten(graph)
        self.inputs = inputs
        self.ordering = Ordering(self.flat.finals, self.flat.homes)
        is_same_graph = self.flat.graph is graph
        # What feeds no output must have a place in some schedule too.
        events = {node for node in self.flat.homes if node.op == "range" or accesses(node)}
        self._is_whole = is_same_graph and events.issubset(self.ordering.nodes)
        self._doubted = [] if self._is_whole else in_doubt(whole_ordering(graph))
        self._asked = {home: _two_orders(timeline) for home, timeline in self.ordering.timelines.items()}
        self.queries = [timeline.query() for timeline in self._doubted]
        self.queries += [query for queries in self._asked.values() for query in queries]

    def conclude(self, answers: Sequence[Answer], prover: Prover) -> list[Disagreement]:
        unread = iter(answers)
        for timeline in self._doubted:
            if next(unread).status == "unsat":
                return [_no_order(timeline)]
        forwards: dict[Home, Order] = {}
        backwards: dict[Home, Order] = {}
        for home, queries in self._asked.items():
            timeline, given = self.ordering.timelines[home], [next(unread) for _ in queries]
            orders = [answer for answer in given if answer.status == "sat"]
            if orders:
                forwards[home] = timeline.events if timeline.is_in_order else timeline.order(orders[0])
                backwards[home] = timeline.order(orders[-1], backwards=True)
            elif given:
                # Replacing the calls can bring out a cycle, which is a fault and no broken rule.
                is_certain = self._is_whole and all(answer.status == "unsat" for answer in given)
                return [_no_order(timeline)] if is_certain else []
        choices = [forwards] if forwards == backwards else [forwards, backwards]
        return self._check_own_schedule() or self._run(choices, prover)

    def _check_own_schedule(self) -> list[Disagreement]:
        try:
            broken = self.ordering.broken_by(self.flat.outputs_schedule)
        except Invalid as error:
            return [Disagreement("cycle", f"Z3 finds a schedule, and the interpreter says: {error}")]
        if broken is None:
            return []
        facts = f"the interpreter does not run {broken.earlier.label} before {broken.later.label}"
        return [Disagreement("schedule", facts)]

    def _run(self, choices: list[dict[Home, Order]], prover: Prover) -> list[Disagreement]:
        if not self.flat.finals:
            return []
        given = initial_buffers(self.flat.graph) if self.inputs is None else self.inputs
        height = min(max(map(len, given)), MOST_ROWS)
        inputs = [np.broadcast_to(rows[:height], (height, rows.shape[1])) for rows in given]
        expected = None
        for orders in choices:
            outputs = run_outputs(self.flat, inputs, block=self.ordering.block(orders), step_limit=STEP_LIMIT)
            buffers = outputs.buffers
            if expected is None:
                inputs, buffers = ([rows[outputs.usable] for rows in each] for each in (inputs, buffers))
                if not outputs.usable.any():
                    return []
                expected = outputs_by_versions(self.flat, inputs, STEP_LIMIT * height)
            if expected is None:
                prover.stats["versions_silent"] += 1
                return []
            prover.stats["schedules_run"] += 1
            for buffer, wanted, left in zip(self.flat.graph.buffers, expected, buffers, strict=True):
                if not np.array_equal(bits_of(wanted), bits_of(left)):
                    return [self._differs(orders, buffer, wanted, left)]
        return []

    def _differs(self, orders: dict[Home, Order], buffer: Node, wanted: Array, left: Array) -> Disagreement:
        row = int((bits_of(wanted) != bits_of(left)).any(axis=1).argmax())
        order = name_events(orders.get((), self.ordering.timelines[()].events))
        said, seen = (spell_list(to_literals(rows[row])[:16]) for rows in (wanted, left))
        facts = f"the versions put {said} in slot {slot_of(buffer)}, and the order {order} leaves {seen}"
        return Disagreement("versions", facts)


def _two_orders(timeline: Timeline) -> list[Query]:
    """Queries for two orders that differ, or for the only one, or none where that is the order as written."""
    pairs = timeline.free_pairs() if 1 < len(timeline.events) <= MOST_EVENTS else []
    if not pairs:
        return [] if timeline.is_in_order else [timeline.query()]

    def interest(pair: tuple[int, int]) -> tuple[bool, int]:
        first, second = (timeline.events[at] for at in pair)
        may_collide = "range" in (first.op, second.op) or first.storage is second.storage
        return may_collide, pair[1] - pair[0]

    first, second = max(pairs, key=interest)
    swapped = timeline.query((second, first))
    return [swapped] if timeline.is_in_order else [timeline.query((first, second)), swapped]


def _no_order(timeline: Timeline) -> Disagreement:
    facts = f"the checker accepts the program, and Z3 finds no order for {name_events(timeline.events)}"
    return Disagreement("no-schedule", facts)
