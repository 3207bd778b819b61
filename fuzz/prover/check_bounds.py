"""The bounds rules against Z3 and the interpreter, for one program."""

from collections.abc import Sequence

from fuzz.prover.bounds import as_intervals_see_it, decide
from fuzz.prover.prover import Disagreement, Prover
from fuzz.prover.replay import Witness, find_witness, leaves, sample_inputs
from oracle.graph import Graph
from oracle.intervals import FULL, Interval
from oracle.refine import Refinement
from oracle.smt.claims import Claim, claims_of, escape
from oracle.smt.script import Answer


class AcceptedBounds:
    """The claims that the checker accepted. Send `queries` to Z3, and hand the answers to `conclude`."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.claims = [
            claim
            for claim in claims_of(graph.nodes)
            if claim.rule in graph.dialect.rules or claim.follows_from(claim.value.interval)
        ]
        computed = [claim for claim in self.claims if not _is_trivial(claim)]
        refinement = self._refinement = Refinement((claim.value for claim in computed), graph.dialect)
        # The interval says more than the rule needs, and is the same wherever the same offset is used.
        self._goals = {
            (claim.value, _within(refinement.interval(claim.value), claim.allowed)): claim
            for claim in computed
        }
        self.queries = [
            escape(as_intervals_see_it(refinement.used), *goal)._replace(wanted=()) for goal in self._goals
        ]

    def conclude(self, answers: Sequence[Answer], prover: Prover) -> list[Disagreement]:
        found = []
        for ((value, interval), claim), answer in zip(self._goals.items(), answers, strict=True):
            if answer.status != "unsat":
                decision = decide(self.graph, value, interval, prover)
                if decision.witness is not None:
                    found.append(_escaped(claim, self._refinement.interval(value), decision.witness))
                elif not decision.is_safe:
                    prover.stats["accepted_unconfirmed"] += 1
        count = sum(claim.kind != "counter" for claim in self.claims)
        prover.stats.update(
            views_proven=count, safe_views=count, safe_by_standard=count, safe_by_refined=count
        )
        return found


def class_rejected(graph: Graph, claim: Claim, prover: Prover) -> list[Disagreement]:
    """Count a claim that the intervals do not prove as unsafe, safe but unprovable, or undecided."""
    decision = decide(graph, claim.value, claim.allowed, prover)
    refined = Refinement([claim.value], graph.dialect).interval(claim.value)
    if decision.witness is not None:
        prover.stats["views_unsafe"] += 1
        is_foreseen = refined.lo <= decision.witness.value <= refined.hi
        return [] if is_foreseen else [_escaped(claim, refined, decision.witness)]
    if not decision.is_safe:
        prover.stats["views_undecided"] += 1
        return []
    prover.stats.update(views_unprovable=1, safe_views=1, safe_by_refined=int(claim.follows_from(refined)))
    witness = find_witness(graph, claim.value, leaves(claim.allowed), sample_inputs(graph, claim.value))
    if witness is None:
        return []
    facts = (
        f"Z3 keeps {claim} in {claim.allowed}, and the interpreter gives {witness.value} on {witness.input}"
    )
    return [Disagreement("encoding", facts)]


def _is_trivial(claim: Claim) -> bool:
    if claim.value.literal is not None:
        return claim.follows_from(Interval(claim.value.literal.bits, claim.value.literal.bits))
    return claim.allowed == FULL[claim.value.dtype]


def _within(interval: Interval, allowed: Interval) -> Interval:
    return Interval(max(interval.lo, allowed.lo), min(interval.hi, allowed.hi))


def _escaped(claim: Claim, refined: Interval, witness: Witness) -> Disagreement:
    """Blames the standard analysis, else the refined one, else a rule that asked for no proof."""
    said = {"interval": claim.value.interval, "refined": refined, "bounds": claim.allowed}
    check = next(check for check, (lo, hi) in said.items() if not lo <= witness.value <= hi)
    facts = f"{claim} is said to be in {said[check]}, and is {witness.value} on {witness.input}"
    return Disagreement(check, facts)
