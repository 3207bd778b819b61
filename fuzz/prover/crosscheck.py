"""What a campaign asks of every program: do the checker, the interpreter and Z3 agree about it?"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fuzz.prover.check_bounds import AcceptedBounds, class_rejected
from fuzz.prover.check_ordering import AcceptedOrdering, confirm_cycle
from fuzz.prover.prover import Disagreement, Prover
from fuzz.prover.races import AcceptedRaces, count_refused
from oracle.check import Checker, build, read
from oracle.checks.races import RACE_RULES
from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.graph import Graph
from oracle.interpreter.arrays import Array
from oracle.limits import Refused
from oracle.rules import RULES
from oracle.smt.claims import BOUNDS_RULES, claims_of
from oracle.verdict import Judgement


def cross_check(
    data: bytes,
    judgement: Judgement,
    dialect: Dialect,
    inputs: Sequence[Array] | None,
    prover: Prover,
    folder: Path | None = None,
) -> list[Disagreement]:
    """`inputs` holds rows for each buffer in slot order, or is None for the program's own data."""
    with prover.timed():
        try:
            if judgement.graph is not None:
                return check_accepted(judgement.graph, inputs, prover)
            if judgement.rule in BOUNDS_RULES.values():
                return _check_out_of_bounds(build_unproven(data, dialect, folder), prover)
            if judgement.rule == "ordering-cycle":
                return confirm_cycle(build(dialect.parse(dialect.decode(data)), dialect, folder), prover)
            if judgement.rule and RULES[judgement.rule].stage == "races":
                count_refused(read(data, dialect.without(RACE_RULES), folder), prover)
        except Refused:
            prover.stats["too_large"] += 1
        return []


def check_accepted(graph: Graph, inputs: Sequence[Array] | None, prover: Prover) -> list[Disagreement]:
    checks: list[AcceptedBounds | AcceptedOrdering | AcceptedRaces] = [AcceptedBounds(graph)]
    if any(node.writes for node in graph.nodes):
        # Replacing the calls can leave loops that do not nest, which is a fault.
        with suppress(Invalid):
            checks.append(AcceptedOrdering(graph, inputs))
            checks += [AcceptedRaces(graph)] if graph.has_axes else []
    answers = iter(prover.ask_all([query for check in checks for query in check.queries]))
    found = []
    for check in checks:
        found += check.conclude([next(answers) for _ in check.queries], prover)
    return found


def build_unproven(data: bytes, dialect: Dialect, folder: Path | None = None) -> Graph:
    """The graph without the bounds rules, as far as the first statement that breaks another rule."""
    checker = Checker(dialect.without(*BOUNDS_RULES.values()), folder)
    with suppress(Invalid):
        for statement in dialect.parse(dialect.decode(data)):
            checker.add(statement)
    return checker.graph()


def _check_out_of_bounds(graph: Graph, prover: Prover) -> list[Disagreement]:
    for claim in claims_of(graph.nodes):
        if claim.rule in graph.dialect.rules and not claim.follows_from(claim.value.interval):
            return class_rejected(graph, claim, prover)
    return [Disagreement("bounds", "the checker rejects a program whose intervals all lie in bounds")]
