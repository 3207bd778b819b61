"""One generated file, and what it was meant to be."""

import tempfile
import typing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from fuzz.choices import Choices
from fuzz.families.drawing import Modelled, draw_kernel, is_available, require_available
from fuzz.families.target import Target
from fuzz.generate import valid
from fuzz.generate.faults import Broken, at_budget_edge, break_parallel_rule, break_program, miss_by_one
from fuzz.generate.functions import identity, simplify_program, simplify_sweep
from fuzz.generate.lists import has_a_firm_verdict, listed
from fuzz.generate.parallel import out_of_kernel_form, parallel, smallest_kernel
from fuzz.generate.spelling import respell
from fuzz.generate.tensor_sweeps import aimed_sweep
from fuzz.generate.valid import Built, valid_program
from fuzz.source import Source
from oracle.check import check
from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.dialects import get_dialect, week_problem
from oracle.features import feature_weeks, features_up_to
from oracle.graph import Graph
from oracle.ops import DEFAULT_WEEK
from shrinker.size import parse

Intent = typing.Literal[
    "valid",
    "sweep",
    "kernel-sweep",
    "near-miss",
    "kernel",
    "short",
    "small",
    "respelled",
    "aimed",
    "targeted",
    "mutant",
    "deep",
    "long",
    "stress",
    "parallel",
    "parallel-kernel",
    "not-kernel",
    "listed-kernel",
    "lanes",
    "streams",
    "simplify",
    "simplify-sweep",
    "identity",
    "broken",
    "off-by-one",
    "broken-kernel",
    "budget",
    "listed",
]

FAMILY_INTENTS: tuple[Intent, ...] = ("lanes", "streams")
PARALLEL_INTENTS: tuple[Intent, ...] = ("parallel", "parallel-kernel")
FUNCTION_INTENTS: tuple[Intent, ...] = ("simplify", "simplify-sweep", "identity")

# A respelled program cannot join a pack. Before there are kernels, the parser is much of a compiler.
_RESPELLED_SHARE, _RESPELLED_SHARE_WITHOUT_KERNELS = 0.12, 0.3


class _Kind(NamedTuple):
    """How a program of one intent is built, and what it is to a compiler unless a fault is then applied."""

    build: Callable[..., Built]
    delivered_as: Intent
    may_respell: bool = True


_KINDS: dict[Intent, _Kind] = {
    "valid": _Kind(valid_program, "valid"),
    "sweep": _Kind(valid_program, "valid", may_respell=False),
    "kernel-sweep": _Kind(partial(valid_program, as_test=False), "kernel", may_respell=False),
    "near-miss": _Kind(partial(valid_program, holds=False), "near-miss"),
    "kernel": _Kind(partial(valid_program, as_test=False), "kernel"),
    "short": _Kind(partial(valid_program, plan=valid.short, as_test=False), "kernel"),
    "small": _Kind(partial(valid_program, plan=valid.short), "valid", may_respell=False),
    "respelled": _Kind(partial(valid_program, plan=valid.small), "valid"),
    "aimed": _Kind(valid_program, "valid", may_respell=False),
    "deep": _Kind(partial(valid_program, plan=valid.deep), "deep", may_respell=False),
    "long": _Kind(partial(valid_program, plan=valid.long), "valid", may_respell=False),
    "stress": _Kind(partial(valid_program, plan=valid.stress), "stress", may_respell=False),
    "parallel": _Kind(partial(valid_program, plan=parallel), "valid"),
    "parallel-kernel": _Kind(partial(valid_program, plan=parallel, as_test=False), "kernel"),
    "not-kernel": _Kind(partial(valid_program, plan=out_of_kernel_form, as_test=False), "kernel"),
    "listed-kernel": _Kind(partial(valid_program, as_test=False), "kernel", may_respell=False),
    "simplify": _Kind(simplify_program, "simplify"),
    "simplify-sweep": _Kind(simplify_sweep, "simplify", may_respell=False),
    "identity": _Kind(identity, "simplify", may_respell=False),
    # A small base costs less, and leaves fewer ways for another bug to hide the fault.
    "broken": _Kind(partial(valid_program, plan=valid.small), "valid"),
    "off-by-one": _Kind(partial(valid_program, plan=valid.bare), "valid"),
    "broken-kernel": _Kind(partial(valid_program, plan=valid.bare), "valid"),
    "budget": _Kind(partial(valid_program, plan=valid.small), "valid"),
}


@dataclass(frozen=True)
class Recipe:
    """The language that programs are drawn from."""

    dialect_name: str = "classic"
    week: int = DEFAULT_WEEK
    skipped: frozenset[str] = frozenset()  # Features to leave out.
    disputed: bool = False  # Whether to use what the course's text and its reference read differently.
    family: str | None = None  # The only family of kernels to draw, and then nothing else.
    wanted: tuple[tuple[str, ...], ...] = ()  # For an "aimed" program: runs of ops that it is to hold.

    def __post_init__(self) -> None:
        if problem := week_problem(self.dialect_name, self.week):
            raise ValueError(problem)
        known = feature_weeks(get_dialect(self.dialect_name))
        for name in sorted(self.skipped - known.keys()):
            raise ValueError(f"there is no op {name!r} to skip; choose from {', '.join(sorted(known))}")
        if self.family is not None:
            require_available(self.family, Target(self.dialect, self.features))

    @property
    def dialect(self) -> Dialect:
        return get_dialect(self.dialect_name, self.week)

    @cached_property
    def features(self) -> frozenset[str]:
        return features_up_to(self.dialect, self.week) - self.skipped

    @cached_property
    def families(self) -> tuple[Intent, ...]:
        chosen = [name for name in FAMILY_INTENTS if self.family in (None, name)]
        return tuple(name for name in chosen if is_available(name, self.dialect, self.features))

    @property
    def has_budgets(self) -> bool:
        return self.dialect.has_budgets


class Sample(NamedTuple):
    source: Source
    intent: Intent
    rule: str | None = None  # The one that a broken program breaks.
    fault: str | None = None  # What was done to it.
    is_respelled: bool = False
    modelled: Modelled | None = None  # A family's inputs, and what its model makes of them.

    @property
    def text(self) -> str:
        return self.source.text


def draw_sample(
    choices: Choices, recipe: Recipe, intent: Intent, rule: str | None = None, turn: int | None = None
) -> Sample:
    """`rule` asks for a broken program that breaks it. If no fault suits the program, it stays valid."""
    if intent in FAMILY_INTENTS:
        modelled = draw_kernel(choices, intent, recipe.dialect, recipe.features)
        return Sample(Source(recipe.dialect.format(modelled.program).encode()), intent, modelled=modelled)
    if intent == "listed":
        cases = listed(recipe.dialect, recipe.features)
        if (
            turn is not None
            and turn < len(cases)
            and has_a_firm_verdict(cases[turn], recipe.dialect, recipe.features)
        ):
            text = cases[turn]
            is_plain = recipe.dialect.format(parse(text, recipe.dialect) or ()).encode() == text
            return Sample(Source(text), intent, is_respelled=not is_plain)
        intent = "broken"
    build, delivered_as, may_respell = _KINDS[intent]
    if intent in ("sweep", "kernel-sweep"):
        build = partial(build, plan=partial(valid.sweep, turn=turn))
    if intent == "stress":
        build = partial(build, plan=partial(valid.stress, turn=turn))
    if intent == "listed-kernel":
        build = partial(build, plan=partial(smallest_kernel, turn=turn))
    if intent == "identity":
        build = partial(build, turn=turn)
    if intent == "aimed":
        build = partial(build, plan=partial(aimed_sweep, wanted=recipe.wanted))
    if intent not in FUNCTION_INTENTS:
        build = partial(build, disputed=recipe.disputed)
    built = build(choices, recipe.dialect, recipe.features)
    breakers: dict[Intent, Callable[[Choices, Graph, frozenset[str]], Broken | None]] = {
        "broken": partial(break_program, rule=rule, turn=turn),
        "off-by-one": partial(miss_by_one, turn=turn),
        "broken-kernel": partial(break_parallel_rule, turn=turn),
        "budget": at_budget_edge,
    }
    graph = _graph_of(built, recipe.dialect) if intent in breakers else None
    broken = None if graph is None else breakers[intent](choices, graph, recipe.features)
    if broken is not None:
        source = Source(broken.data, {**built.files, **broken.files})
        return Sample(source, "budget" if intent == "budget" else "broken", broken.rule, broken.fault)
    share = _RESPELLED_SHARE if "buffer" in recipe.features else _RESPELLED_SHARE_WITHOUT_KERNELS
    if intent == "respelled" or (may_respell and choices.chance(share)):
        data = respell(
            choices, built.program, recipe.dialect, disputed=recipe.disputed, features=recipe.features
        )
        return Sample(Source(data, built.files), delivered_as, is_respelled=True)
    return Sample(Source(recipe.dialect.format(built.program).encode(), built.files), delivered_as)


def _graph_of(built: Built, dialect: Dialect) -> Graph | None:
    """None if the program is no base for a fault: over a budget already, or invalid after all."""
    try:
        if dialect.has_budgets:
            dialect.admit_test(dialect.format(built.program).encode())
        if not built.files:
            return check(built.program, dialect)
        with tempfile.TemporaryDirectory(prefix="uirfuzz-") as folder:
            return check(built.program, dialect, Source(b"", built.files).write(Path(folder)).parent)
    except Invalid:
        return None
