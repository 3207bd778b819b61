"""Keeping known bugs from hiding others: from their triggers to programs without them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from fuzz.checks.failure import KINDS
from fuzz.compilers.reach import Probe
from fuzz.findings.grouping import Bug
from fuzz.findings.triggers import Triggers, without_conditions
from fuzz.generate.samples import Recipe
from fuzz.source import Source

# The feature without which a trigger cannot arise, where their names differ.
_FEATURE_OF_TRIGGER = {
    "reduce-axes": "pop",
    "computed-index": "index",
    "nested-call": "call",
    **dict.fromkeys(("after-in-loop", "computed-bound", "empty-loop", "nested-loop", "sunk-load"), "range"),
}
# Without one of these hardly anything else could be tried.
_INDISPENSABLE = frozenset(
    {"add", "assert", "buffer", "shrink", "load", "store", "after", "stack", "const", "global", "local"}
)


class Steering(NamedTuple):
    """What a unit is told of the campaign so far.

    A program with all the triggers of one known bug is drawn again.
    """

    avoided: tuple[Triggers, ...] = ()  # If it still has them, it is kept from the compiler.
    set_apart: tuple[Triggers, ...] = ()  # If it still has them, it is packed only with its like.
    set_apart_in_simplify: tuple[Triggers, ...] = ()
    detours: frozenset[str] = frozenset()  # See `fuzz.checks.detours`.
    wanted: tuple[tuple[str, ...], ...] = ()  # The pairs of ops that have been reached least.
    parents: tuple[Source, ...] = ()  # Those of the user's own tests that it is to mutate.
    passed: frozenset[Probe] = frozenset()  # The parts of a Python compiler that are known to have run.


def steering_for(bugs: Sequence[Bug]) -> Steering:
    """Only a bug that is slow to meet keeps programs from the compiler, since other bugs may need them."""
    avoided: list[Triggers] = []
    set_apart: list[Triggers] = []
    in_simplify: list[Triggers] = []
    for bug in bugs:
        for known in bug.avoidable if bug.is_settled else []:
            apart = in_simplify if known.failure.check == "simplify" else set_apart
            (avoided if KINDS[known.failure.kind].is_limit else apart).append(
                without_conditions(bug.trigger_in(known))
            )
    detours = frozenset().union(*(bug.detours for bug in bugs))
    return Steering(tuple(avoided), tuple(set_apart), tuple(in_simplify), detours)


def steered(recipe: Recipe, known: tuple[Triggers, ...], turn: int) -> Recipe:
    """Less one op of each known bug. A bug that needs several loses another at each turn."""
    ops = {primitive: op for (op, _, _), primitive in recipe.dialect.primitives.items()}
    skipped = set(recipe.skipped)
    for triggers in known:
        named = {ops.get(name) or _FEATURE_OF_TRIGGER.get(name, name) for name in triggers}
        options = sorted((named & recipe.features) - _INDISPENSABLE)
        if options and skipped.isdisjoint(options):
            skipped.add(options[turn % len(options)])
    return replace(recipe, skipped=frozenset(skipped), family=None)
