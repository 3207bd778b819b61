"""`fuzz generate`."""

import itertools
import json
import os
import secrets
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from corpus.files import write_whole
from fuzz.cli import options
from fuzz.cli.project import ProjectCommand, is_typed
from fuzz.cli.terminal import echo
from fuzz.errors import SetupError
from fuzz.text import plural
from oracle.dialects import DIALECT_NAMES, dialect_for
from oracle.ops import DEFAULT_WEEK, LAST_WEEK

_JUDGED_CANDIDATES = 400


@click.command(cls=ProjectCommand, epilog="Example: fuzz generate --count 50 --out tests/fuzzed --week 3")
@click.option("--count", type=click.IntRange(min=1), default=20, metavar="N", help="Default: 20.")
@click.option(
    "--best",
    type=click.IntRange(1, 100),
    metavar="N",
    help="Instead, the N tests that between them catch most.",
)
@click.option("--against", multiple=True, metavar="CMD...", help="Aim --best at these compilers.")
@click.argument("more_against", nargs=-1, metavar="")
@click.option(
    "--seconds", type=options.Duration(), default=30, metavar="N", help="To search each of them. Default: 30."
)
@click.option(
    "--out", type=click.Path(path_type=Path), required=True, metavar="DIR", help="Where to put them."
)
@click.option("--dialect", type=click.Choice(DIALECT_NAMES), help="Default: classic, if it has the week.")
@click.option(
    "--week",
    type=click.IntRange(1, LAST_WEEK),
    default=DEFAULT_WEEK,
    metavar="N",
    help=f"Default: {DEFAULT_WEEK}.",
)
@options.several(options.seed, options.only, options.skip_ops, options.judge, options.seeds)
@options.several(options.family, options.disputed, options.stress, options.as_json)
def generate(
    count: int,
    best: int | None,
    against: tuple[str, ...],
    more_against: tuple[str, ...],
    seconds: float,
    judge: str | None,
    seeds: str | None,
    out: Path,
    dialect: str | None,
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
    from fuzz.cli.aiming import aimed_tests, judged_tests
    from fuzz.doctor.setup import Options
    from fuzz.generate.samples import Recipe
    from fuzz.mutants.best import best_judged_tests, best_tests
    from fuzz.report.mutants import best_lines

    if best is not None:
        _refuse_beside_best()
    if more_against and not against:
        raise click.UsageError(f"Got unexpected extra argument ({more_against[0]})")
    if against and best is None:
        raise SetupError("--against aims the tests of --best: give both")
    if is_typed("seeds") and judge is None and not against:
        raise SetupError("--seeds serves --judge and --against: give one of them")
    dialect = dialect or dialect_for(week)
    seed = secrets.randbelow(10**9) if seed is None else seed
    # A judge has a dialect and a week of its own, unless they are named.
    named: dict[str, Any] = {
        key: value for key, value in (("dialect", dialect), ("week", week)) if judge is None or is_typed(key)
    }
    asked = Options(
        seed=seed,
        only=only,
        skip_ops=skip_ops,
        family=family,
        stress=stress,
        judge=judge,
        seeds=seeds,
        **named,
    )
    rivals, aimed = aimed_tests(asked, [*against, *more_against], seconds)
    chosen, only = None, only or tuple(COMMANDS)
    try:
        recipe = Recipe(dialect, week, frozenset(skip_ops), disputed and not best, family)
        if judge is not None:
            target, tests = judged_tests(asked, count if best is None else _JUDGED_CANDIDATES)
            recipe = Recipe(target.dialect_name, target.week)
            chosen = best_judged_tests(target, best, rivals, aimed, tests) if best else None
        elif best is None:
            with closing(tests_to_hand_in(recipe, seed, only, stress=stress)) as endless:
                tests = list(itertools.islice(endless, count))
        else:
            chosen = best_tests(recipe, seed, only, best, rivals, aimed)
        tests = [each.test for each in chosen.chosen] if chosen else tests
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
            row.update(statements=each.statements, catches=each.catches, breaks=each.breaks, adds=each.adds)
        score = {"caught": chosen.caught, "missed": chosen.missed} if chosen else {}
        echo(json.dumps({"seed": seed, "tests": rows, **score}))
    else:
        echo(*best_lines(chosen) if chosen else [])
        written = plural(len(tests), "test" if judge else f"{recipe.dialect_name} test")
        echo(f"wrote {written} for {judge or f'week {recipe.week}'} to {out}, with seed {seed}")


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
            raise SetupError(f"--best N writes N firm tests: leave out --{name}")
