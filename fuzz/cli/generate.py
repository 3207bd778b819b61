"""`fuzz generate`."""

import itertools
import json
import secrets
import tempfile
from pathlib import Path

import click

from fuzz.cli import options
from fuzz.errors import SetupError
from oracle.ops import LAST_WEEK


@click.command(epilog="Example: fuzz generate --count 50 --out tests/fuzzed --week 3")
@click.option("--count", type=click.IntRange(min=1), default=20, metavar="N", help="Default: 20.")
@click.option(
    "--out", type=click.Path(path_type=Path), required=True, metavar="DIR", help="Where to put them."
)
@options.several(options.dialect, options.week, options.seed, options.only, options.skip_ops)
@options.several(options.disputed, options.stress, options.as_json)
def generate(
    count: int,
    out: Path,
    dialect: str | None,
    week: int | None,
    seed: int | None,
    only: tuple[str, ...],
    skip_ops: tuple[str, ...],
    disputed: bool,
    stress: bool,
    as_json: bool,
) -> None:
    """Write test files, valid and broken, as the course's grader takes them."""
    from fuzz.generate.samples import Recipe
    from fuzz.generate.suite import suite
    from fuzz.report.finding import plural

    seed = secrets.randbelow(10**9) if seed is None else seed
    try:
        recipe = Recipe(dialect or "classic", week or LAST_WEEK, frozenset(skip_ops), disputed)
        with tempfile.TemporaryDirectory(prefix="uirfuzz-") as scratch:
            tests = list(itertools.islice(suite(recipe, seed, only, Path(scratch), stress=stress), count))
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
        rows = [
            {
                "file": str(path),
                "command": test.command,
                "verdict": test.judgement.verdict,
                "rule": test.judgement.rule,
            }
            for path, test in zip(paths, tests, strict=True)
        ]
        click.echo(json.dumps({"seed": seed, "tests": rows}))
    else:
        written = plural(count, f"{recipe.dialect_name} test")
        click.echo(f"wrote {written} for week {recipe.week} to {out}, with seed {seed}")
