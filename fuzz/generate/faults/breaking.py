"""Picks a fault from the table and applies it."""

import math
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from types import ModuleType

from fuzz.choices import Choices, in_turn
from fuzz.generate.faults import (
    attributes,
    bounds,
    budgets,
    calls,
    closing,
    data,
    gradients,
    loops,
    operands,
    ordering,
    parallel,
    runtime,
    text,
    verdict_files,
)
from fuzz.generate.faults.patch import Patch, Unsuitable
from fuzz.generate.faults.table import Broken, Fault
from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.graph import Graph
from oracle.rules import RULES


def _declared_in(*modules: ModuleType) -> list[Fault]:
    return [each for module in modules for each in vars(module).values() if isinstance(each, Fault)]


FAULTS = (
    *_declared_in(text, attributes, data, operands, calls, gradients),
    *bounds.AT_EACH_SITE,
    *_declared_in(bounds, ordering, loops, runtime, verdict_files, parallel),
    *budgets.FAULTS,
)

# A fault draws its details blindly, and gives up if they need a feature that is barred.
_ATTEMPTS = 8
_LEAST_WEIGHT_OF_A_RULE = 7


def breakable_rules(dialect: Dialect, features: frozenset[str]) -> set[str]:
    return {fault.rule for fault in _usable(dialect, features, None)}


def break_program(
    choices: Choices, graph: Graph, features: frozenset[str], rule: str | None = None, turn: int | None = None
) -> Broken | None:
    """`graph` has the verdict pass. None if no fault, or none for `rule`, suits it and the features.

    Successive values of `turn` go through the table far more evenly than chance would.
    """
    return _one_of(_usable(graph.dialect, features, rule), choices, graph, features, turn)


def miss_by_one(
    choices: Choices, graph: Graph, features: frozenset[str], turn: int | None = None
) -> Broken | None:
    """An offset whose interval is one too wide for its place. No other fault has so many forms."""
    weights = {fault: fault.weight for fault in bounds.OFF_BY_ONE if fault.suits(graph.dialect, features)}
    return _one_of(weights, choices, graph, features, turn)


def break_parallel_rule(
    choices: Choices, graph: Graph, features: frozenset[str], turn: int | None = None
) -> Broken | None:
    """On a bare base most are in kernel form, so that `render-cuda` has only the fault to refuse."""
    weights = {
        fault: fault.weight for fault in _declared_in(parallel) if fault.suits(graph.dialect, features)
    }
    return _one_of(weights, choices, graph, features, turn)


def _one_of(
    weights: dict[Fault, int], choices: Choices, graph: Graph, features: frozenset[str], turn: int | None
) -> Broken | None:
    if not weights:
        return None
    # One draw for everything: Hypothesis favours small draws, which would starve the end of the table.
    details = choices.bulk()
    for attempt in range(_ATTEMPTS):
        chooser = in_turn(turn) if turn is not None and attempt < _ATTEMPTS // 2 else details
        with suppress(Unsuitable):
            return apply_fault(chooser.weighted(weights), Patch(details, graph, features))
    return None


def apply_fault(fault: Fault, p: Patch) -> Broken:
    """Raises Unsuitable."""
    stage = RULES[fault.rule].stage
    fault.function(p)
    if p.lines:
        closing.close(p)
    if p.has("assert") and not p.dialect.has_test_files and p.choices.chance(0.1):
        closing.add_failing_assert(p, is_early=stage != "run")
    source = p.garble(p.text())
    p.require(stage == "budget" or not _outgrew_a_budget(p.dialect, source))
    return Broken(source, fault.name, fault.rule, p.files)


@lru_cache(maxsize=256)
def _usable(dialect: Dialect, features: frozenset[str], rule: str | None) -> dict[Fault, int]:
    usable = [fault for fault in FAULTS if rule in (None, fault.rule) and fault.suits(dialect, features)]
    totals: Counter[str] = Counter()
    for fault in usable:
        totals[fault.rule] += fault.weight
    newest = max((RULES[name].week for name in totals), default=1)
    # A compiler's bugs are mostly in what was written last.
    factors = {
        name: math.ceil(_LEAST_WEIGHT_OF_A_RULE / total) * (2 if RULES[name].week == newest > 1 else 1)
        for name, total in totals.items()
    }
    return {fault: fault.weight * factors[fault.rule] for fault in usable}


def _outgrew_a_budget(dialect: Dialect, source: bytes) -> bool:
    """Size is judged before most rules, so it would hide the fault."""
    try:
        if dialect.has_budgets:
            dialect.admit_test(source)
    except Invalid as error:
        return RULES[error.diagnostic.rule].stage == "budget"
    return False
