"""For one program: how far each offset, index and argument really goes, and what that makes its view."""

import typing
from functools import cache, partial
from typing import NamedTuple

from fuzz.prover.bounds import decide, encodings
from fuzz.prover.prover import Prover
from fuzz.prover.replay import Witness
from oracle.graph import Graph, Node
from oracle.intervals import FULL, Interval
from oracle.literals import MAX, MIN
from oracle.refine import Refinement
from oracle.smt.claims import Claim, claims_of, escape
from oracle.smt.values import Encoder

Safety = typing.Literal["proven", "safe but unprovable", "unsafe", "undecided"]

# Examining one claim can mean running the whole program, so claims times nodes are held to this.
# Those that the intervals do not prove come first.
MOST_WORK = 100_000


class Extreme(NamedTuple):
    """No input goes beyond `bound`. It is exact if the interpreter has seen an input reach it."""

    bound: int
    witness: Witness | None


class ClaimRange(NamedTuple):
    """How far the value of one claim really goes, and whether that keeps it in bounds."""

    claim: Claim
    refined: Interval
    least: Extreme | None  # Both are None for a value that no run computes.
    greatest: Extreme | None
    safety: Safety
    witness: Witness | None  # Of an unsafe one.


def claim_ranges(graph: Graph, prover: Prover) -> list[ClaimRange]:
    claims = [claim for claim in claims_of(graph.nodes) if claim.kind != "counter"]
    refinement = Refinement((claim.value for claim in claims), graph.dialect)
    computed = [claim for claim in claims if claim.value.literal is None]
    computed.sort(key=lambda claim: claim.follows_from(claim.value.interval))
    examined = set(computed[: MOST_WORK // (len(graph.nodes) + 1) + 1])
    extremes = cache(partial(_extreme, graph, prover=prover))  # Many claims can be about one value.
    found = []
    with prover.timed():
        for claim in claims:
            refined = refinement.interval(claim.value)
            if claim in examined:
                least, greatest = extremes(claim.value, -1), extremes(claim.value, 1)
                found.append(ClaimRange(claim, refined, least, greatest, *_classify(graph, claim, prover)))
            else:
                found.append(_by_intervals(claim, refined))
    return found


def _by_intervals(claim: Claim, refined: Interval) -> ClaimRange:
    """Without Z3, which is exact for a literal."""
    literal, interval = claim.value.literal, claim.value.interval
    witness = literal and Witness(literal.bits, {}, {}, {})
    least, greatest = (Extreme(end, witness) for end in interval)
    if claim.follows_from(interval):
        return ClaimRange(claim, refined, least, greatest, "proven", None)
    return ClaimRange(claim, refined, least, greatest, "unsafe" if witness else "undecided", witness)


def _classify(graph: Graph, claim: Claim, prover: Prover) -> tuple[Safety, Witness | None]:
    decision = decide(graph, claim.value, claim.allowed, prover)
    if decision.witness is not None:
        return "unsafe", decision.witness
    if claim.follows_from(claim.value.interval):
        return "proven", None
    return "safe but unprovable" if decision.is_safe else "undecided", None


def _up_to(reach: int, sign: int) -> Interval:
    """The values whose product with `sign` is at most `reach`."""
    return Interval(MIN, reach) if sign > 0 else Interval(-reach, MAX)


def _extreme(graph: Graph, value: Node, sign: int, prover: Prover) -> Extreme | None:
    floor, reach = sorted(sign * end for end in FULL[value.dtype])
    for encoder in encodings(graph):
        reach = _tighten(encoder, value, sign, Interval(floor - 1, reach), prover)
        if reach < floor:
            return None
        witness = decide(graph, value, _up_to(reach - 1, sign), prover).witness
        if witness is not None:
            return Extreme(sign * reach, witness)
    return Extreme(sign * reach, None)


def _tighten(encoder: Encoder, value: Node, sign: int, between: Interval, prover: Prover) -> int:
    """The least reach that Z3 proves, by bisection. Its first guess is that the interval is exact."""
    low, high = between
    guess = max(sign * end for end in value.interval)
    guesses = [guess - 1, guess]
    while low < high:
        probe = min(max(guesses.pop(), low), high - 1) if guesses else (low + high) // 2
        status = prover.ask(escape(encoder, value, _up_to(probe, sign))._replace(wanted=())).status
        if status == "unknown":
            break
        low, high = (low, probe) if status == "unsat" else (probe + 1, high)
    return int(high)
