"""The slice and digit rules against Z3 and the interpreter: do two iterations really meet?"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from fuzz.prover.bounds import SHORT_LOOP, as_intervals_see_it, encodings
from fuzz.prover.prover import Disagreement, Prover
from fuzz.prover.replay import STEP_LIMIT, inputs_of_model, spell_elements
from oracle.accesses import Access
from oracle.checks.nesting import named
from oracle.checks.races import Contended, breach_in, contended, shifting_terms
from oracle.diagnostics import Invalid
from oracle.flatten import Flat, flatten
from oracle.graph import Graph, Node, slot_of, walk
from oracle.interpreter.arrays import Array, initial_buffers, to_literals
from oracle.interpreter.run import machine_for
from oracle.limits import Refused
from oracle.schedule import schedule
from oracle.smt.races import collision
from oracle.smt.script import Answer

Safety = Literal["safe", "racy", "safe but unprovable", "undecided"]


class Touch(NamedTuple):
    """One access, in one iteration."""

    access: Access
    iteration: int


class Race(NamedTuple):
    """Two iterations that the interpreter saw touch one cell."""

    counter: Node
    cell: int
    first: Touch
    second: Touch
    inputs: dict[int, str]  # By slot, the buffers that the offsets are computed from.

    def __str__(self) -> str:
        first, second = (
            f"{access} at {self.counter.label} = {iteration} (line {access.node.line})"
            for access, iteration in (self.first, self.second)
        )
        given = ", ".join(f"slot {slot} = {items}" for slot, items in self.inputs.items())
        return f"{first} and {second} both touch cell {self.cell}" + f", on {given}" * bool(given)


class LoopSafety(NamedTuple):
    """One parallel loop and one storage that it writes."""

    loop: Contended
    rule: str | None  # The slice or digit rule that refuses it.
    safety: Safety
    race: Race | None

    @property
    def is_language_race(self) -> bool:
        return self.race is not None and self.rule is None


class _Raced(Exception):
    """Stops the replay."""


def _replay(flat: Flat, loop: Contended, inputs: Sequence[Array]) -> Race | None:
    """Runs the nest that holds the loop, on one input, until two of its iterations meet."""
    touched: dict[int, list[Touch]] = {}
    watched: dict[Node, list[Access]] = {}
    for access in loop.accesses:
        watched.setdefault(access.node, []).append(access)

    def watch(node: Node, value: Array, active: Array) -> None:
        if node is loop.counter and value[0] == 0:
            touched.clear()
        for access in watched.get(node, ()):
            now = Touch(access, int(machine.values[loop.counter][0]))
            for cell in access.cells(int(machine.values[access.memory][0])):
                for before in touched.setdefault(cell, []):
                    if before.iteration != now.iteration and (before.access.is_write or access.is_write):
                        raise _Raced(cell, before, now)
                if all(before.access != access for before in touched[cell]):
                    touched[cell].append(now)

    machine = machine_for(flat.graph, inputs, step_limit=STEP_LIMIT, observer=watch)
    outermost = flat.homes[loop.counter][0]
    ends = [node for node in flat.homes if node.op == "end" and node.args[-1] is outermost]
    try:
        with suppress(Invalid, Refused):
            machine.run(schedule(ends, flat.homes))
    except _Raced as raced:
        cell, first, second = raced.args
        read = {node.storage for node in walk(_offsets(first, second)) if node.op == "load"}
        pairs = zip(flat.graph.buffers, inputs, strict=True)
        given = {slot_of(each): spell_elements(to_literals(rows[0])) for each, rows in pairs if each in read}
        return Race(loop.counter, cell, first, second, given)
    return None


def _offsets(*touches: Touch) -> list[Node]:
    return [term for touch in touches for term in touch.access.terms]


def _decide(flat: Flat, loop: Contended, prover: Prover) -> tuple[bool, Race | None]:
    """Whether Z3 shows that no iterations meet, and else two that do, if any are seen to."""
    for encoder in encodings(flat.graph):
        answer = prover.ask(collision(encoder, loop, flat.homes))
        if answer.status == "unsat":
            return True, None
        race = _replay(flat, loop, initial_buffers(flat.graph))
        if race is None and answer.status == "sat" and encoder.trip_counts:
            short = [f"(not {encoder.theory.outside(trips, 0, SHORT_LOOP)})" for trips in encoder.trip_counts]
            answer = prover.ask(collision(encoder, loop, flat.homes, *short))
        if race is None and answer.status == "sat":
            race = _replay(flat, loop, inputs_of_model(flat.graph, encoder, answer.values).buffers)
        if race is not None:
            return False, race
    return False, None


def loop_safety(graph: Graph, prover: Prover) -> list[LoopSafety]:
    """For a graph that has passed every rule but those on races. Raises Invalid if it has no schedule."""
    flat, found = flatten(graph), []
    for loop in contended(flat.homes) if graph.has_axes else ():
        breach = breach_in(loop)
        is_safe, race = _decide(flat, loop, prover)
        proven: Safety = "safe but unprovable" if breach else "safe"
        found.append(
            LoopSafety(
                loop, breach and breach[0], "racy" if race else proven if is_safe else "undecided", race
            )
        )
    return found


def count_refused(graph: Graph, prover: Prover) -> None:
    with suppress(Invalid):
        refused = (each for each in loop_safety(graph, prover) if each.rule)
        prover.stats.update(f"loops_{each.safety.split()[-1]}" for each in refused)


def language_race(flat: Flat) -> Race | None:
    """Two iterations that meet on the program's own data, although the digit rule accepts their loop."""
    rows = initial_buffers(flat.graph)
    doubted = (loop for loop in contended(flat.homes) if shifting_terms(loop, flat.homes))
    return next(filter(None, (_replay(flat, loop, rows) for loop in doubted)), None)


class AcceptedRaces:
    """The loops that the rules accept. Send `queries` to Z3, and hand the answers to `conclude`."""

    def __init__(self, graph: Graph) -> None:
        self.flat = flatten(graph)
        self.loops = contended(self.flat.homes)
        self.queries = [
            collision(as_intervals_see_it(), loop, self.flat.homes)._replace(wanted=()) for loop in self.loops
        ]

    def conclude(self, answers: Sequence[Answer], prover: Prover) -> list[Disagreement]:
        found = []
        for loop, answer in zip(self.loops, answers, strict=True):
            is_safe, race = (True, None) if answer.status == "unsat" else _decide(self.flat, loop, prover)
            prover.stats["loops_proven"] += is_safe
            prover.stats["loops_unconfirmed"] += not (is_safe or race)
            if race is not None and not shifting_terms(loop, self.flat.homes):
                found.append(Disagreement("races", f"the rules accept {named(loop.counter)}, and {race}"))
        return found
