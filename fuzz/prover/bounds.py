"""Whether a value can leave an interval: Z3 looks for an input, and the interpreter replays it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from fuzz.prover.prover import Prover
from fuzz.prover.replay import Witness, find_escape, inputs_of_model, sample_inputs
from oracle.graph import Graph, Node
from oracle.intervals import Interval
from oracle.smt.claims import claims_of, escape, reads_input
from oracle.smt.script import Query
from oracle.smt.theories import BITS, INTEGERS, Theory
from oracle.smt.values import Encoder

# A loop that has to be replayed from its start had better be short.
SHORT_LOOP = 64
_MATH = frozenset({"exp2", "log2", "sqrt", "sin"})


class Decision(NamedTuple):
    """With neither a proof nor a witness, the question is undecided."""

    is_safe: bool
    witness: Witness | None = None


def encodings(graph: Graph) -> Iterator[Encoder]:
    """From the cheap and loose to the dear and exact."""
    levels: list[tuple[Theory, Callable[[Node], bool]]] = [
        (INTEGERS, lambda node: node.primitive == "xor_i32"),
        (BITS, lambda node: node.primitive in _MATH),
    ]
    is_fixed = reads_input(graph)
    for theory, is_opaque in levels:
        yield Encoder(theory, is_opaque, is_fixed)


def decide(graph: Graph, value: Node, interval: Interval, prover: Prover) -> Decision:
    """Does `value` stay in `interval` on every input?"""
    for encoder in encodings(graph):
        query = escape(encoder, value, interval)
        answer = prover.ask(query)
        if answer.status == "unsat":
            return Decision(True)
        if answer.status == "sat":
            witness = find_escape(graph, value, interval, inputs_of_model(graph, encoder, answer.values))
            if witness is None and encoder.trip_counts:
                short = prover.ask(_with_short_loops(encoder, value, interval))
                if short.status == "sat":
                    witness = find_escape(
                        graph, value, interval, inputs_of_model(graph, encoder, short.values)
                    )
            if witness is not None:
                return Decision(False, witness)
        if encoder.theory is INTEGERS:
            witness = find_escape(graph, value, interval, sample_inputs(graph, value))
            if witness is not None:
                return Decision(False, witness)
    return Decision(False)


def _with_short_loops(encoder: Encoder, value: Node, interval: Interval) -> Query:
    short = (f"(not {encoder.theory.outside(trips, 0, SHORT_LOOP)})" for trips in encoder.trip_counts)
    return escape(encoder, value, interval, *short)


def really_unsafe(graph: Graph, node: Node, prover: Prover) -> bool:
    """Whether the interpreter has seen an input take this view, value shrink, index or call out of bounds."""
    with prover.timed():
        return any(decide(graph, claim.value, claim.allowed, prover).witness for claim in claims_of([node]))
