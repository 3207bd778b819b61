"""How many bugs `--judge` finds, and how small it makes them. They are planted in the nested control."""

import json
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.measure import FUZZ, at_least, at_most, campaign
from fuzz.mutants import MUTANTS

_CONTROL = Path(__file__).parents[1] / "tests" / "control" / "nested"
_BUGS = Path(__file__).with_name("bugs") / "nested" / "bugs.json"


class Trial(NamedTuple):
    """A compiler with one bug, and what it is tested with."""

    name: str
    compiler: list[str]
    judge: list[str]
    seeds: Path


def _nested(scratch: Path) -> Iterator[Trial]:
    right = _CONTROL / "nested.py"
    for bug in json.loads(_BUGS.read_text()):
        faulty = scratch / f"nested{bug['id']}.py"
        faulty.write_text(right.read_text().replace(bug["old"], bug["new"], 1))
        yield Trial(
            bug["id"], [sys.executable, str(faulty)], [sys.executable, str(right)], _CONTROL / "seeds"
        )


def _mutants(scratch: Path) -> Iterator[Trial]:
    for each in MUTANTS.values():
        if each.dialect == "bracket" and "run" in each.commands:
            # Both get one week, or they would differ without the bug. Budgets exist in week 1 alone.
            language = ["--dialect", "bracket", "--week", "1" if each.stage == "budget" else "6"]
            if not (seeds := scratch / "".join(language)).exists():
                flags = ["--count", "30", "--only", "run", "--seed", "1", "--out", str(seeds)]
                subprocess.run([*FUZZ, "generate", *language, *flags], check=True)
            compiler = [*FUZZ, "mutants", "run", each.name, *language]
            yield Trial(each.name, compiler, [*FUZZ, "oracle", *language], seeds)


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@click.option(
    "--mutants", is_flag=True, help="Instead, the bracket mutants of verdicts against `fuzz oracle`."
)
@click.option("--seconds", default=60.0, show_default=True, help="For each bug.")
@click.option("--jobs", default=2, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(names: tuple[str, ...], mutants: bool, seconds: float, jobs: int, seed: int) -> None:
    sizes = []
    with tempfile.TemporaryDirectory() as scratch:
        trials = [
            x for x in (_mutants if mutants else _nested)(Path(scratch)) if not names or x.name in names
        ]
        for name, compiler, judge, seeds in trials:
            who = ("--compiler", shlex.join(compiler), "--judge", shlex.join(judge), "--seeds", seeds)
            budget = ("--stop-after", 1, "--seconds", seconds, "--jobs", jobs, "--seed", seed)
            found = campaign(Path(scratch, name), *who, *budget)["findings"][:1]
            sizes += [each["statements"] for each in found]
            for each in found:
                program = "; ".join(Path(each["path"]).read_text(errors="replace").splitlines())
                name += f" after {each['found_after_seconds']:.0f} s: {program[:200]}"
            print(name if found else f"{name} was missed", flush=True)
    at_least(f"share of the bugs found ({len(sizes)})", len(sizes) / len(trials), 0.8 if mutants else 0.85)
    if not mutants:
        at_most("median ops in a reproducer", statistics.median(sizes or [0]), 5)


if __name__ == "__main__":
    main()
