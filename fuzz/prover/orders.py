"""For one program: an order that it can run in, why it has none, or whether the order matters."""

import itertools
import typing
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fuzz.prover.check_ordering import name_events, whole_ordering
from fuzz.prover.prover import Prover
from fuzz.prover.replay import STEP_LIMIT, inputs_of_model, sample_inputs, spell_elements
from oracle.accesses import Access, accesses
from oracle.flatten import Flat, flatten
from oracle.graph import Graph, Home, Node, slot_of
from oracle.interpreter.arrays import NUMPY_DTYPES, Array, bits_of, to_literals
from oracle.interpreter.run import run_outputs
from oracle.smt.ordering import Order, Ordering, Reason
from oracle.smt.theories import INTEGERS
from oracle.smt.values import Encoder

Outcome = typing.Literal["schedule", "cycle", "one result", "orders differ", "undecided"]

# The rules that a program can break and still be a list of C statements.
VERSION_RULES = (
    "two-stores-one-version",
    "store-never-sequenced",
    "after-wrong-store",
    "after-wrong-loop",
    "two-afters-one-version",
)
MOST_PAIRS = 200
# Past this many events in a block, their pairs are too many to list.
MOST_EVENTS = 500


class Run(NamedTuple):
    order: list[str]
    buffers: dict[int, str]  # What it leaves, by slot.


class Explanation(NamedTuple):
    outcome: Outcome
    lines: list[str]  # A schedule, or the links of a cycle.
    runs: tuple[Run, ...] = ()  # Two that differ,
    inputs: Mapping[int, str] = {}  # and the buffers that both start from.


def explain_order(graph: Graph, prover: Prover) -> Explanation:
    """A schedule of all live nodes, or the statements that conflict."""
    ordering = whole_ordering(graph)
    found = _some_orders(ordering, prover)
    return found if isinstance(found, Explanation) else Explanation("schedule", _outline(found))


def could_c_run_it(graph: Graph, prover: Prover) -> Explanation:
    """For a graph that breaks `VERSION_RULES`, with every store run, whether an after names it or not."""
    flat = flatten(graph)
    ordering = whole_ordering(flat.graph)
    orders = _some_orders(ordering, prover)
    if isinstance(orders, Explanation):
        return orders
    if any(len(order) > MOST_EVENTS for order in orders.values()):
        return Explanation("undecided", _outline(orders))
    outcome: Outcome = "one result"
    races = _races(flat, ordering)
    for home, pair, first, second in itertools.islice(races, MOST_PAIRS):
        inputs = _overlap(flat.graph, first, second, prover)
        if inputs is None:
            continue
        outcome, timeline = "undecided", ordering.timelines[home]
        answers = prover.ask_all([timeline.query(pair), timeline.query(pair[::-1])])
        if all(answer.status == "sat" for answer in answers):
            both = [{**orders, home: timeline.order(answer)} for answer in answers]
            difference = _difference(flat, ordering, both, inputs)
            if difference is not None:
                return difference
    return Explanation("undecided" if next(races, None) else outcome, _outline(orders))


def _some_orders(ordering: Ordering, prover: Prover) -> dict[Home, Order] | Explanation:
    orders = {}
    for home, timeline in ordering.timelines.items():
        if timeline.is_in_order:
            orders[home] = timeline.events
            continue
        answer = prover.ask(timeline.query())
        if answer.status == "unsat":  # Naming every demand, as a core needs, slows Z3 down.
            answer = prover.ask(timeline.query(wants_core=True))
        if answer.status == "unsat":
            return Explanation("cycle", [_in_words(*link) for link in timeline.conflict(answer)])
        if answer.status == "unknown":
            return Explanation("undecided", [])
        orders[home] = timeline.order(answer)
    return orders


def _in_words(first: Node, then: Node, reason: Reason) -> str:
    earlier, later = (f"{node.label} (line {node.line})" for node in (reason.earlier, reason.later))
    if reason.overwrites:
        why = f"{earlier} reads version {reason.earlier.version.label}, which {later} overwrites"
    else:
        why = f"{later} depends on {earlier}"
    return f"{name_events([first])} must run before {name_events([then])}: {why}"


def _outline(orders: Mapping[Home, Order]) -> list[str]:
    lines = []
    pending: list[tuple[Home, Node]] = [((), event) for event in reversed(orders[()])]
    while pending:
        home, event = pending.pop()
        what = "loop" if event.op == "range" else event.op
        lines.append(f"{'  ' * len(home)}{what} {event.label} (line {event.line})")
        pending += [((*home, event), inner) for inner in reversed(orders.get((*home, event), []))]
    return lines


def _races(flat: Flat, ordering: Ordering) -> Iterator[tuple[Home, tuple[int, int], Access, Access]]:
    """Two accesses of one storage, not both loads, inside two events that may run either way round."""
    inside: dict[Node, list[Access]] = {}
    for node in ordering.nodes:
        for event in (node, *flat.homes[node]):
            inside.setdefault(event, []).extend(accesses(node))
    for home, timeline in ordering.timelines.items():
        for pair in timeline.free_pairs():
            for first, second in itertools.product(*(inside.get(timeline.events[at], ()) for at in pair)):
                if first.storage is second.storage and (first.is_write or second.is_write):
                    yield home, pair, first, second


def _overlap(graph: Graph, first: Access, second: Access, prover: Prover) -> list[Array] | None:
    """Inputs on which two accesses may touch one element, or None if they never do."""
    encoder = Encoder(INTEGERS, lambda node: node.primitive == "xor_i32")
    (a, a_size), (b, b_size) = ((encoder.term(each.memory), each.size) for each in (first, second))
    goals = [f"(< {a} (+ {b} {b_size}))", f"(< {b} (+ {a} {a_size}))", encoder.no_fault]
    answer = prover.ask(encoder.script.query("integers", goals, encoder.wanted))
    if answer.status == "unsat":
        return None
    # Elements that all differ show which of them was read.
    distinct = [
        (np.arange(buffer.size) + 11 * at + 1).astype(NUMPY_DTYPES[buffer.dtype])[None]
        for at, buffer in enumerate(graph.buffers)
    ]
    batches = [sample_inputs(graph, first.node).buffers, distinct]
    if answer.status == "sat":
        batches.append(inputs_of_model(graph, encoder, answer.values).buffers)
    return [np.concatenate(rows) for rows in zip(*batches, strict=True)]


def _difference(
    flat: Flat, ordering: Ordering, both: Sequence[Mapping[Home, Order]], inputs: list[Array]
) -> Explanation | None:
    outputs = [run_outputs(flat, inputs, block=ordering.block(each), step_limit=STEP_LIMIT) for each in both]
    differs = np.zeros_like(outputs[0].usable)
    for left, right in zip(outputs[0].buffers, outputs[1].buffers, strict=True):
        differs |= (bits_of(left) != bits_of(right)).any(axis=1)
    differs &= outputs[0].usable & outputs[1].usable
    if not differs.any():
        return None

    def by_slot(buffers: Sequence[Array]) -> dict[int, str]:
        pairs = zip(flat.graph.buffers, buffers, strict=True)
        return {slot_of(node): spell_elements(to_literals(rows[differs.argmax()])) for node, rows in pairs}

    runs = (Run(_outline(each), by_slot(result.buffers)) for each, result in zip(both, outputs, strict=True))
    return Explanation("orders differ", [], tuple(runs), by_slot(inputs))
