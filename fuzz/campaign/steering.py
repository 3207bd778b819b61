"""From the features that known bugs hinge on to a language without them."""

from dataclasses import replace

from fuzz.campaign.suspects import Triggers
from fuzz.generate.samples import Recipe

# The feature without which a trait of a program cannot arise, where their names differ.
_FEATURE_OF_TRAIT = {
    "reduce-axes": "pop",
    "computed-index": "index",
    "nested-call": "call",
    **dict.fromkeys(("after-in-loop", "computed-bound", "empty-loop", "nested-loop", "sunk-load"), "range"),
}
# Without one of these hardly anything else could be tried.
_INDISPENSABLE = frozenset({"add", "assert", "buffer", "shrink", "load", "store", "after", "stack", "const"})


def steered(recipe: Recipe, known: tuple[Triggers, ...], turn: int) -> Recipe:
    """Less one op of each known bug. A bug that needs several loses another at each turn."""
    ops = {primitive: op for (op, _, _), primitive in recipe.dialect.primitives.items()}
    skipped = set(recipe.skipped)
    for triggers in known:
        named = {ops.get(name) or _FEATURE_OF_TRAIT.get(name, name) for name in triggers}
        options = sorted((named & recipe.features) - _INDISPENSABLE)
        if options and skipped.isdisjoint(options):
            skipped.add(options[turn % len(options)])
    return replace(recipe, skipped=frozenset(skipped), family=None)
