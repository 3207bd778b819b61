"""`fuzz generate`."""

import itertools
import json
import secrets
from contextlib import closing
from pathlib import Path

import click

from fuzz.cli import options
from fuzz.cli.project import ProjectCommand, is_typed
from fuzz.errors import SetupError
from fuzz.text import plural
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
@options.several(options.dialect, options.week, options.seed, options.only, options.skip_ops)
@options.several(options.family, options.disputed, options.stress, options.as_json)
def generate(
    count: int,
    best: int | None,
    out: Path,
    dialect: str | None,
    week: int | None,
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
    from fuzz.checks.generated import generated_tests
    from fuzz.generate.samples import Recipe
    from fuzz.mutants.best import best_tests
    from fuzz.report.mutants import best_lines

    if best is not None:
        _refuse_beside_best()
    chosen, only = None, only or tuple(COMMANDS)
    seed = secrets.randbelow(10**9) if seed is None else seed
    try:
        recipe = Recipe(
            dialect or "classic", week or LAST_WEEK, frozenset(skip_ops), disputed and not best, family
        )
        if best is None:
            with closing(generated_tests(recipe, seed, only, stress=stress)) as endless:
                tests = list(itertools.islice(endless, count))
        else:
            chosen = best_tests(recipe, seed, only, best)
            tests = [each.test for each in chosen.chosen]
    except ValueError as error:
        raise SetupError(str(error)) from None
    try:
        for test in tests:
            if (out / test.name).exists() and (out / test.name).read_bytes() != test.source.data:
                raise SetupError(f"{out / test.name} exists already: choose another folder with --out")
        paths = [test.source.write(out, test.name) for test in tests]
    except OSError as error:
        raise SetupError(
            f"cannot write to {out} ({error.strerror}): choose another folder with --out"
        ) from None
    if as_json:
        rows: list[dict[str, object]] = [
            {
                "file": str(path),
                "command": test.command,
                "verdict": test.judgement.verdict,
                "rule": test.judgement.rule,
            }
            for path, test in zip(paths, tests, strict=True)
        ]
        for row, each in zip(rows, chosen.chosen if chosen else [], strict=False):
            row.update(statements=each.statements, catches=each.catches)
        score = {"caught": chosen.caught, "missed": chosen.missed} if chosen else {}
        click.echo(json.dumps({"seed": seed, "tests": rows, **score}))
    else:
        for line in best_lines(chosen) if chosen else []:
            click.echo(line)
        written = plural(len(tests), f"{recipe.dialect_name} test")
        click.echo(f"wrote {written} for week {recipe.week} to {out}, with seed {seed}")


def _refuse_beside_best() -> None:
    for name in ("count", "family", "disputed", "stress"):
        if is_typed(name):
            raise SetupError(f"--best N writes N small, firm tests: leave out --{name}")
