"""Generated programs as test files, named and headed as the course's grader takes them."""

import itertools
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fuzz.generate.batches import draw_batch
from fuzz.generate.samples import Intent, Recipe, Sample
from fuzz.prover import Prover, really_unsafe
from fuzz.source import HEADERS, Source
from oracle.commands import Command
from oracle.diagnostics import Invalid
from oracle.disputes import disputed_rows
from oracle.interpreter.run import own_outputs
from oracle.limits import Refused
from oracle.render import render
from oracle.verdict import Judgement, judge

_MIX: tuple[tuple[Intent, Command], ...] = (
    ("valid", "run"),
    ("valid", "render"),
    ("broken", "run"),
    ("valid", "run"),
    ("near-miss", "run"),
    ("valid", "render"),
    ("broken", "run"),
    ("simplify", "simplify"),
    ("budget", "run"),
    ("stress", "run"),
)
_FOR_FAMILIES: tuple[Command, ...] = ("run", "render")
# The grader's limit on the size of C has to leave room for other styles than ours.
_MOST_OWN_C_BYTES = 5_000


class GeneratedTest(NamedTuple):
    name: str
    source: Source
    command: Command
    judgement: Judgement


def suite(
    recipe: Recipe, seed: int, commands: tuple[str, ...], folder: Path, *, stress: bool = False
) -> Iterator[GeneratedTest]:
    """Endless. `folder` is scratch space. Only firm programs, unless the recipe allows disputed ones."""
    left_out = {
        "budget": not recipe.has_budgets,
        "stress": not stress,
        "render": "buffer" not in recipe.features,
    }
    whole = [(family, command) for family in recipe.families for command in _FOR_FAMILIES]
    offered = whole if recipe.family else _MIX
    mix = [pair for pair in offered if pair[1] in commands and not any(left_out.get(part) for part in pair)]
    if not mix:
        raise ValueError(f"{recipe.family or f'week {recipe.week}'} has no tests for {', '.join(commands)}")
    numbers = itertools.count()
    with Prover() as prover:
        for batch in itertools.count():
            samples = draw_batch(f"suite/{seed}/{batch}", recipe, [intent for intent, _ in mix])
            for at, (sample, (_, command)) in enumerate(zip(samples, mix, strict=True)):
                beside = sample.source.write(folder / f"{batch}-{at}").parent if sample.source.files else None
                judgement = _judged_if_fair(sample, command, recipe, beside, prover)
                if judgement is not None:
                    yield _as_test(next(numbers), sample, command, judgement, recipe)


def _judged_if_fair(
    sample: Sample, command: Command, recipe: Recipe, folder: Path | None, prover: Prover
) -> Judgement | None:
    data, dialect = sample.source.data, recipe.dialect
    try:
        judgement = judge(data, dialect, folder)
        graph = judgement.graph
        if command != "run" and (graph is None or not data[:1].isascii()):
            return None
        if (
            command == "render"
            and graph
            and (not own_outputs(graph) or len(render(graph)) > _MOST_OWN_C_BYTES)
        ):
            return None
    except (Invalid, Refused):
        return None
    is_unsafe = partial(really_unsafe, prover=prover)
    if not recipe.disputed and disputed_rows(
        data, judgement, dialect, command, folder=folder, is_unsafe=is_unsafe
    ):
        return None
    return judgement


def _as_test(
    number: int, sample: Sample, command: Command, judgement: Judgement, recipe: Recipe
) -> GeneratedTest:
    topic = command if command != "run" else (judgement.rule or judgement.verdict).replace("-", "_")
    prefix = recipe.dialect.contract.test_prefixes[judgement.verdict] if command == "run" else ""
    stem = f"t{number:04}"
    # Tests share a folder, so each gets data files of its own.
    data, files = (
        sample.source.data,
        {f"{stem}/{url}": content for url, content in sample.source.files.items()},
    )
    for url in sample.source.files:
        data = data.replace(f"url={url}".encode(), f"url={stem}/{url}".encode())
    source = Source(HEADERS.get(command, b"") + data, files)
    return GeneratedTest(f"{prefix}{stem}_{topic}.uir", source, command, judgement)
