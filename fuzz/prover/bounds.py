"""Whether a value can leave an interval: Z3 looks for an input, and the interpreter replays it."""

import itertools
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

from fuzz.prover.prover import Prover
from fuzz.prover.replay import Test, Witness, find_witness, inputs_of_model, leaves, sample_inputs
from oracle.graph import Graph, Node
from oracle.intervals import FULL, Interval
from oracle.smt.claims import claims_of, escape, reads_input
from oracle.smt.script import Query
from oracle.smt.theories import BITS, INTEGERS, MATH_FUNCTIONS
from oracle.smt.values import Encoder

# A loop that has to be replayed from its start had better be short.
SHORT_LOOP = 64


class Decision(NamedTuple):
    """With neither a proof nor a witness, the question is undecided."""

    is_safe: bool
    witness: Witness | None = None


def encodings(graph: Graph) -> Iterator[Encoder]:
    """From the cheap and loose to the dear and exact."""
    is_fixed = reads_input(graph)
    yield Encoder(INTEGERS, lambda node: node.primitive == "xor_i32", is_fixed)
    yield Encoder(BITS, lambda node: node.primitive in MATH_FUNCTIONS, is_fixed)


def as_intervals_see_it(used: Container[Node] = ()) -> Encoder:
    """A sound proof by intervals holds whatever the nodes of which they know nothing come to.

    Leaving those unknown keeps the cone small, so that most queries have been asked before.
    """
    return Encoder(
        INTEGERS, lambda node: node.interval == FULL[node.dtype] and node.op != "stack" and node not in used
    )


def decide(graph: Graph, value: Node, interval: Interval, prover: Prover) -> Decision:
    """Does `value` stay in `interval` on every input?"""

    def question(encoder: Encoder, *also: str) -> Query:
        return escape(encoder, value, interval, *also)

    return search(graph, value, question, leaves(interval), prover)


def search(
    graph: Graph, value: Node, question: Callable[..., Query], test: Test, prover: Prover, levels: int = 2
) -> Decision:
    """`question(encoder, *conditions)` asks Z3 for what `test` recognises in the interpreter."""
    for encoder in itertools.islice(encodings(graph), levels):
        answer, witness = prover.ask(question(encoder)), None
        if answer.status == "unsat":
            return Decision(True)
        if answer.status == "sat":
            witness = find_witness(graph, value, test, inputs_of_model(graph, encoder, answer.values))
        if answer.status == "sat" and witness is None and encoder.trip_counts:
            short = (f"(not {encoder.theory.outside(trips, 0, SHORT_LOOP)})" for trips in encoder.trip_counts)
            answer = prover.ask(question(encoder, *short))
            if answer.status == "sat":
                witness = find_witness(graph, value, test, inputs_of_model(graph, encoder, answer.values))
        if witness is None and encoder.theory is INTEGERS:
            witness = find_witness(graph, value, test, sample_inputs(graph, value))
        if witness is not None:
            return Decision(False, witness)
    return Decision(False)


def really_unsafe(graph: Graph, node: Node, prover: Prover) -> bool:
    """Whether the interpreter has seen an input take this view, value shrink, index or call out of bounds."""
    with prover.timed():
        return any(decide(graph, claim.value, claim.allowed, prover).witness for claim in claims_of([node]))
