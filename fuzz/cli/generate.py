"""`fuzz generate`."""

import itertools
import json
import os
import secrets
from contextlib import closing
from pathlib import Path

import click

from corpus.files import write_whole
from fuzz.cli import options
from fuzz.cli.project import ProjectCommand, is_typed
from fuzz.cli.terminal import echo
from fuzz.errors import SetupError
from fuzz.text import plural
from oracle.dialects import DIALECT_NAMES
from oracle.ops import LAST_WEEK


@click.command(cls=ProjectCommand, epilog="Example: fuzz generate --count 50 --out tests/fuzzed --week 3")
@click.option("--count", type=click.IntRange(min=1), default=20, metavar="N", help="Default: 20.")
@click.option(
    "--best",
    type=click.IntRange(1, 100),
    metavar="N",
    help="Instead, N small tests that between them catch the most mutants.",
)
@click.option(
    "--out", type=click.Path(path_type=Path), required=True, metavar="DIR", help="Where to put them."
)
@click.option("--dialect", type=click.Choice(DIALECT_NAMES), default="classic", help="Default: classic.")
@click.option(
    "--week", type=click.IntRange(1, LAST_WEEK), default=LAST_WEEK, metavar="N", help="Default: the last."
)
@options.several(options.seed, options.only, options.skip_ops)
@options.several(options.family, options.disputed, options.stress, options.as_json)
def generate(
    count: int,
    best: int | None,
    out: Path,
    dialect: str,
    week: int,
    seed: int | None,
    only: tuple[str, ...],
    skip_ops: tuple[str, ...],
    family: str | None,
    disputed: bool,
    stress: bool,
    as_json: bool,
) -> None:
    """Write test files, valid and broken, as the course's grader takes them."""
    from fuzz.checks.commands import COMMANDS
    from fuzz.checks.handing_in import tests_to_hand_in, with_claim
    from fuzz.generate.samples import Recipe
    from fuzz.mutants.best import best_tests
    from fuzz.report.mutants import best_lines

    if best is not None:
        _refuse_beside_best()
    chosen, only = None, only or tuple(COMMANDS)
    seed = secrets.randbelow(10**9) if seed is None else seed
    try:
        recipe = Recipe(dialect, week, frozenset(skip_ops), disputed and not best, family)
        if best is None:
            with closing(tests_to_hand_in(recipe, seed, only, stress=stress)) as endless:
                tests = list(itertools.islice(endless, count))
        else:
            chosen = best_tests(recipe, seed, only, best)
            tests = [each.test for each in chosen.chosen]
    except ValueError as error:
        raise SetupError(str(error)) from None
    files = {out / name: content for test in tests for name, content in test.source.files.items()}
    _write_new(files | {out / test.name: with_claim(test, recipe.dialect).data for test in tests})
    if as_json:
        rows: list[dict[str, object]] = [
            {"file": str(out / name), "command": command, "verdict": answer.verdict, "rule": answer.rule}
            for name, _, command, answer in tests
        ]
        for row, each in zip(rows, chosen.chosen if chosen else [], strict=False):
            row.update(statements=each.statements, catches=each.catches)
        score = {"caught": chosen.caught, "missed": chosen.missed} if chosen else {}
        echo(json.dumps({"seed": seed, "tests": rows, **score}))
    else:
        echo(*best_lines(chosen) if chosen else [])
        written = plural(len(tests), f"{recipe.dialect_name} test")
        echo(f"wrote {written} for week {recipe.week} to {out}, with seed {seed}")


def _write_new(files: dict[Path, bytes]) -> None:
    """Writes none if one would replace something else."""
    cure = "choose another folder with --out"
    try:
        for path, content in files.items():
            if os.path.lexists(path) and not (path.is_file() and path.read_bytes() == content):
                raise SetupError(f"{path} exists already: {cure}")
        for path, content in files.items():
            write_whole(path, content)
    except OSError as error:
        raise SetupError(f"cannot write to {path.parent} ({error.strerror}): {cure}") from None


def _refuse_beside_best() -> None:
    for name in ("count", "family", "disputed", "stress"):
        if is_typed(name):
            raise SetupError(f"--best N writes N small, firm tests: leave out --{name}")
