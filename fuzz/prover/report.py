"""Everything that Z3 has to say about one file."""

from pathlib import Path
from typing import NamedTuple

from fuzz.prover.crosscheck import build_unproven, cross_check
from fuzz.prover.orders import VERSION_RULES, Explanation, could_c_run_it, explain_order
from fuzz.prover.prover import Disagreement, Prover
from fuzz.prover.races import LoopSafety, loop_safety
from fuzz.prover.ranges import ClaimRange, claim_ranges
from oracle.check import build, read
from oracle.checks.races import RACE_RULES
from oracle.diagnostics import Diagnostic, Invalid
from oracle.dialect import Dialect
from oracle.graph import Graph
from oracle.limits import Refused
from oracle.smt.claims import BOUNDS_RULES
from oracle.verdict import Judgement


class Report(NamedTuple):
    diagnostic: Diagnostic | None  # The first static rule that the program breaks.
    bounds: list[ClaimRange]  # As far as the program can be typed.
    ordering: Explanation | None  # None where there is no store, or another rule is in the way.
    loops: list[LoopSafety]  # Empty where another rule than those on races is in the way.
    disagreements: list[Disagreement]


def prove_program(data: bytes, dialect: Dialect, prover: Prover, folder: Path | None = None) -> Report:
    """Raises Refused if the oracle has no answer."""
    try:
        judgement = Judgement("pass", None, None, read(data, dialect, folder))
    except Invalid as error:
        judgement = Judgement("invalid", None, error.diagnostic, None)
    bounds = claim_ranges(judgement.graph or build_unproven(data, dialect, folder), prover)
    disagreements = cross_check(data, judgement, dialect, None, prover, folder)
    disagreements += [wrong for each in bounds for wrong in _beyond_interval(each)]
    lenient = dialect.without(RACE_RULES)
    try:
        loops = loop_safety(read(data, lenient, folder), prover)
    except Invalid:
        loops = []
    ordering = _ordering(data, lenient, prover, folder)
    return Report(judgement.diagnostic, bounds, ordering, loops, disagreements)


def _beyond_interval(found: ClaimRange) -> list[Disagreement]:
    seen = [end.witness for end in (found.least, found.greatest) if end and end.witness]
    return [
        Disagreement(
            "range", f"{found.claim} is said to be in {found.refined}, and is {w.value} on {w.input}"
        )
        for w in seen
        if not found.refined.lo <= w.value <= found.refined.hi
    ]


def _ordering(data: bytes, dialect: Dialect, prover: Prover, folder: Path | None) -> Explanation | None:
    strict = dialect.without(*BOUNDS_RULES.values())
    for rules, explain in ((strict, explain_order), (strict.without(*VERSION_RULES), could_c_run_it)):
        try:
            graph = _placed(data, rules, folder)
            return explain(graph, prover) if any(node.writes for node in graph.nodes) else None
        except Invalid:
            continue
        except Refused:
            return Explanation("undecided", [])
    return None


def _placed(data: bytes, dialect: Dialect, folder: Path | None) -> Graph:
    """A graph that passes every rule but the cycle test."""
    try:
        return read(data, dialect, folder)
    except Invalid as error:
        if error.diagnostic.rule != "ordering-cycle":
            raise
        return build(dialect.parse(dialect.decode(data)), dialect, folder)
