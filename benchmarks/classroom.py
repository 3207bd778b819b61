"""A class of mutants, correct compilers, one that does not build and one that hangs, graded twice."""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import click

from benchmarks.measure import FUZZ, Cost, at_most, measured
from fuzz.grading.results import RESULTS_FILE, Results, load_results
from fuzz.grading.suite import Plan
from fuzz.mutants.score import choose
from oracle.dialects import DIALECT_NAMES
from oracle.ops import DEFAULT_WEEK

_BUILD = "install -m 755 mlc.sh mlc"
_CORRECT_SHARE = 5  # One in so many.
_CONTROL = Path(__file__).parents[1] / "tests" / "control" / "mlc.py"


def _commands(students: int, dialect: str, week: int) -> dict[str, str | None]:
    """What each student's script runs. None has no script, and so does not build."""
    language = (f"--dialect={dialect}", f"--week={week}")
    styles = [(*FUZZ, "oracle", *language), (*FUZZ, "oracle", "--lean", *language)]
    if dialect == "classic" and week <= 2:
        styles.append((sys.executable, str(_CONTROL)))
    correct = max(1, students // _CORRECT_SHARE)
    words = {f"correct-{at}": styles[at % len(styles)] for at in range(correct)}
    mutants, wanted = choose([], dialect, week), students - correct - 2
    for at in range(wanted):
        name = mutants[at * len(mutants) // wanted].name
        words[f"mutant-{at:02}-{name}"] = (*FUZZ, "mutants", "run", name, *language)
    commands = {name: f'{shlex.join(command)} "$@"' for name, command in words.items()}
    return {**commands, "hangs": "sleep 60", "does-not-build": None}


def _hand_in(folder: Path, commands: dict[str, str | None]) -> list[str]:
    for name, command in commands.items():
        (folder / name).mkdir(parents=True)
        if command is not None:
            (folder / name / "mlc.sh").write_text(f"#!/bin/sh\nexec {command}\n")
    return [str(folder / name) for name in commands]


def _grade(title: str, out: Path, arguments: list[str]) -> tuple[Results, Cost]:
    command = [*FUZZ, "grade", "--build", _BUILD, "--compiler", "./mlc", "--out", str(out), *arguments]
    command += ["--allow", str(_CONTROL)]
    with measured() as cost:
        finished = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if finished.returncode != 1:
        sys.exit(f"grading exited with {finished.returncode}:\n{finished.stdout}{finished.stderr}")
    print(f"{title}: {cost.wall:.0f} s, {cost.cpu:.0f} s of CPU", flush=True)
    return load_results(out), cost


def _confinement_cost(folder: Path, arguments: list[str]) -> None:
    """In the order ABBA, so that a machine that drifts favours neither."""
    cpu, files = {True: 0.0, False: 0.0}, set()
    for at, is_confined in enumerate((True, False, False, True)):
        out, flags = folder / f"run-{at}", ["--no-shrink"] if is_confined else ["--no-shrink", "--no-confine"]
        _, cost = _grade("confined" if is_confined else "not confined", out, [*arguments, *flags])
        cpu[is_confined] += cost.cpu
        files.add((out / RESULTS_FILE).read_bytes())
    at_most("CPU time confined, over that with --no-confine", cpu[True] / cpu[False], 1.05)
    print(f"the same results either way: {'yes' if len(files) == 1 else 'NO'}")


def _describe(results: Results) -> None:
    for student in results.students:
        total = student.total
        counts = f"{total.passed:4} passed{total.failed:4} failed{total.not_run:4} not run"
        print(
            f"{student.name:44}{student.mark or 0:7.2f}{counts}{len(student.bugs):3} bugs  {student.status}"
        )
    mutants = [student for student in results.students if student.name.startswith("mutant")]
    print(f"mutants that lose a mark: {sum(each.mark != 100 for each in mutants)} of {len(mutants)}")


@click.command()
@click.option("--students", type=click.IntRange(min=4), default=30, show_default=True)
@click.option("--programs", type=click.IntRange(min=3), default=Plan.programs, show_default=True)
@click.option("--dialect", type=click.Choice(DIALECT_NAMES), default="classic", show_default=True)
@click.option("--week", type=click.IntRange(1, DEFAULT_WEEK), default=DEFAULT_WEEK, show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option("--jobs", default=2, show_default=True)
@click.option("--no-hang", is_flag=True, help="Leave out the compiler that hangs, and its minutes.")
@click.option("--shrink", is_flag=True, help="Time the shrinking phase too, after both runs.")
@click.option("--confinement", is_flag=True, help="Measure only what confinement costs, over four runs.")
def main(students: int, no_hang: bool, shrink: bool, confinement: bool, **flags: Any) -> None:
    """Each run freezes its own suite from the seed, in a folder of its own."""
    commands = _commands(students, flags["dialect"], flags["week"])
    if no_hang:
        del commands["hangs"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        arguments = [*_hand_in(folder / "class", commands), *(f"--{flag}={to}" for flag, to in flags.items())]
        if confinement:
            _confinement_cost(folder, arguments)
            return
        results, first = _grade("first run", folder / "first", [*arguments, "--no-shrink"])
        _, second = _grade("second run", folder / "second", [*arguments, "--no-shrink"])
        files = {(folder / run / RESULTS_FILE).read_bytes() for run in ("first", "second")}
        if shrink:
            results, _ = _grade("shrinking", folder / "first", arguments)
    _describe(results)
    correct = [student for student in results.students if student.name.startswith("correct")]
    at_most("minutes for the slower run", max(first.wall, second.wall) / 60, 15)
    at_most("findings against correct compilers", sum(len(student.bugs) for student in correct), 0)
    at_most("tests that correct compilers did not face", sum(each.total.not_run for each in correct), 0)
    print(f"the same results on the second run: {'yes' if len(files) == 1 else 'NO'}")


if __name__ == "__main__":
    main()
