"""Generated programs as test files, named and headed as the course's grader takes them."""

import itertools
from collections.abc import Generator
from typing import NamedTuple

from fuzz.checks.case import Case
from fuzz.checks.command import Command
from fuzz.checks.commands import COMMANDS, RENDER_CUDA, RUN
from fuzz.checks.fairness import Demands
from fuzz.checks.harness import Harness, Target
from fuzz.checks.judges import OracleJudge
from fuzz.generate.batches import draw_batch
from fuzz.generate.samples import PARALLEL_INTENTS, Intent, Recipe
from fuzz.source import Source
from oracle.diagnostics import Invalid
from oracle.limits import Refused
from oracle.render import render
from oracle.verdict import Judgement

# One batch of tests: the kind of program, and its command. A command that is not named gets valid programs.
_MIX: tuple[tuple[Intent, str], ...] = (
    ("valid", "run"),
    ("valid", "render"),
    ("broken", "run"),
    ("valid", "run"),
    ("near-miss", "run"),
    ("valid", "render"),
    ("broken", "run"),
    ("simplify", "simplify"),
    ("parallel-kernel", "render-cuda"),
    ("parallel", "run"),
    ("parallel-kernel", "render-cuda"),
    ("parallel-kernel", "render"),
    ("parallel-kernel", "render-cuda"),
    ("budget", "run"),
    ("stress", "run"),
)
# What a batch adds where tests are to catch as much as they can, and need not be easy to read.
_DENSE: tuple[tuple[Intent, str], ...] = (
    ("sweep", "run"),
    ("sweep", "render"),
    ("off-by-one", "run"),
    ("sweep", "run"),
    ("sweep", "render"),
    ("respelled", "run"),
    ("simplify-sweep", "simplify"),
)
_FOR_FAMILIES = ("run", "render", "render-cuda")
# The grader's limit on the size of C has to leave room for other styles than ours.
_MOST_OWN_C_BYTES = 5_000


class GeneratedTest(NamedTuple):
    """A test file, with the name to save it under."""

    name: str
    source: Source
    command: str
    judgement: Judgement


def generated_tests(
    recipe: Recipe, seed: int, commands: tuple[str, ...], *, stress: bool = False, is_dense: bool = False
) -> Generator[GeneratedTest, None, None]:
    """Endless. Only firm programs, unless the recipe allows disputed ones. It starts no process."""
    left_out = {"budget": not recipe.has_budgets, "stress": not stress}
    left_out |= dict.fromkeys(PARALLEL_INTENTS, "thread" not in recipe.features)
    whole = [(family, name) for family in recipe.families for name in _FOR_FAMILIES]
    named = {name for _, name in _MIX}
    others: list[tuple[Intent, str]] = [("valid", name) for name in commands if name not in named]
    mix = [
        (intent, COMMANDS[name])
        for intent, name in (whole if recipe.family else [*_MIX, *others, *_DENSE * is_dense])
        if name in commands and COMMANDS[name].needs <= recipe.features and not left_out.get(intent)
    ]
    if not mix:
        raise ValueError(f"{recipe.family or f'week {recipe.week}'} has no tests for {', '.join(commands)}")
    numbers = itertools.count()
    target = Target(recipe.dialect_name, recipe.week, Demands(commands, includes_disputed=recipe.disputed))
    with Harness(target) as harness:
        for batch in itertools.count():
            samples = draw_batch(f"suite/{seed}/{batch}", recipe, [intent for intent, _ in mix], batch)
            for sample, (_, command) in zip(samples, mix, strict=True):
                case = harness.case(sample.source, OracleJudge())
                if _makes_a_test(case, command) and command.why_not(target, case) is None:
                    yield as_test(next(numbers), case, command)


def _makes_a_test(case: Case, command: Command) -> bool:
    try:
        graph = case.graph
        if command is RUN:
            return True
        # A header cannot go in front of a byte-order mark.
        if graph is None or not case.source.data[:1].isascii():
            return False
        if command is RENDER_CUDA:
            return command.applies_to(case)
        return not command.builds_kernels or (bool(graph.buffers) and len(render(graph)) <= _MOST_OWN_C_BYTES)
    except (Invalid, Refused):
        return False


def as_test(number: int, case: Case, command: Command) -> GeneratedTest:
    judgement, is_verdict = case.judgement, command is RUN
    topic = (judgement.rule or judgement.verdict if is_verdict else command.name).replace("-", "_")
    prefix = case.dialect.contract.test_prefixes[judgement.verdict] if is_verdict else ""
    stem = f"t{number:04}"
    # Tests share a folder, so each gets data files of its own.
    data, files = case.source.data, {f"{stem}/{url}": content for url, content in case.source.files.items()}
    for url in case.source.files:
        data = data.replace(f"url={url}".encode(), f"url={stem}/{url}".encode())
    source = command.with_header(Source(data, files))
    return GeneratedTest(f"{prefix}{stem}_{topic}.uir", source, command.name, judgement)
