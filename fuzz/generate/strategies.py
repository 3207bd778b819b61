"""The generator as Hypothesis strategies."""

from collections.abc import Iterable

from hypothesis import strategies as st

from fuzz.choices.strategies import from_choices
from fuzz.generate.faults import breakable_rules
from fuzz.generate.samples import FAMILY_INTENTS, Intent, Recipe, Sample, draw_sample
from oracle.ops import DEFAULT_WEEK

_VALID_KINDS = ("valid", "sweep", "short", "deep", "long", "stress", *FAMILY_INTENTS)


def samples(recipe: Recipe, intent: Intent, rule: str | None = None) -> st.SearchStrategy[Sample]:
    return from_choices(lambda choices: draw_sample(choices, recipe, intent, rule))


def programs(
    week: int = DEFAULT_WEEK,
    dialect: str = "classic",
    *,
    skip_ops: Iterable[str] = (),
    kind: Intent = "valid",
) -> st.SearchStrategy[Sample]:
    """Well-typed programs that do not fault, and whose asserts are meant to hold."""
    if kind not in _VALID_KINDS:
        raise ValueError(f"there is no kind {kind!r}: choose from {', '.join(_VALID_KINDS)}")
    return samples(
        Recipe(dialect, week, frozenset(skip_ops), family=kind if kind in FAMILY_INTENTS else None), kind
    )


def near_misses(
    week: int = DEFAULT_WEEK, dialect: str = "classic", *, skip_ops: Iterable[str] = ()
) -> st.SearchStrategy[Sample]:
    """Well-typed programs with an assert that fails by one, or by one bit."""
    return samples(Recipe(dialect, week, frozenset(skip_ops)), "near-miss")


def simplify_programs(
    week: int = DEFAULT_WEEK, dialect: str = "classic", *, skip_ops: Iterable[str] = ()
) -> st.SearchStrategy[Sample]:
    """Programs that define `%out` as a function of a few params."""
    return samples(Recipe(dialect, week, frozenset(skip_ops)), "simplify")


def broken_programs(
    week: int = DEFAULT_WEEK,
    dialect: str = "classic",
    *,
    rule: str | None = None,
    skip_ops: Iterable[str] = (),
) -> st.SearchStrategy[Sample]:
    """Valid programs plus one named fault, which breaks `sample.rule`. `rule` asks for that rule alone."""
    recipe = Recipe(dialect, week, frozenset(skip_ops))
    rules = breakable_rules(recipe.dialect, recipe.features)
    if rule is not None and rule not in rules:
        raise ValueError(f"no fault breaks {rule!r} in {dialect} week {week}; try {', '.join(sorted(rules))}")
    # Now and then no fault suits the program that was drawn.
    return samples(recipe, "broken", rule).filter(lambda sample: sample.rule is not None)
