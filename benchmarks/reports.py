"""How many reports a campaign gives for one bug, and for a compiler with five unrelated ones."""

import json
import os
import random
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import click

from benchmarks.measure import FIGURES_FILE, at_least, at_most, campaign
from corpus import Corpus, regressions
from fuzz.cli.replay import replay_all
from fuzz.doctor.setup import Options
from fuzz.mutants import MUTANTS, Mutant, select
from fuzz.mutants.score import choose, mutant_command
from oracle.dialects import DIALECT_NAMES

_FIVE_BUGS = "tab-not-a-blank+view-one-past-end+mul-div-cancelled+fmaxf-for-max+reduce-starts-from-zero"


def _reports(name: str, week: int, corpus: Path, seconds: float, seed: int, *more: object) -> list[str]:
    flags = ("--compiler", mutant_command(name), "--week", week, "--seconds", seconds, "--seed", seed)
    figures = campaign(corpus, *flags, *more)
    (corpus / FIGURES_FILE).write_text(json.dumps(figures))
    return [f"{finding['kind']} ({finding['statements']})" for finding in figures["findings"]]


def one_at_a_time(
    mutants: list[Mutant], seconds: float, seed: int, side_by_side: bool = False, keep: Path | None = None
) -> None:
    def count(mutant: Mutant) -> int:
        with tempfile.TemporaryDirectory() as folder:
            corpus, jobs = (keep or Path(folder)) / mutant.name, ("--jobs", 1) if side_by_side else ()
            reports = _reports(mutant.name, mutant.week, corpus, seconds, seed, *jobs)
        print(f"{mutant.name:32}{len(reports):3}  {', '.join(reports)}", flush=True)
        return len(reports)

    with ThreadPoolExecutor(os.cpu_count() if side_by_side else 1) as threads:
        counts = list(threads.map(count, mutants))
    at_most("most reports for a mutant", max(counts), 2)
    at_least("share with exactly one report", counts.count(1) / len(counts), 0.8)


def _options(names: str, week: int) -> Options:
    return Options(f"{mutant_command(names)} --week={week}", week=week)


def drawn_sets(seed: int) -> Iterator[str]:
    """Five mutants of one dialect and of five stages, none of which undoes another."""
    draw = random.Random(seed)
    shipped = {entry.record.extra.get("mutant"): entry for entry in regressions().entries()[0]}
    for dialect in cycle(DIALECT_NAMES):
        fitting = [each for each in MUTANTS.values() if each.dialect == dialect and not each.large]
        while True:
            five = draw.sample(fitting, 5)
            if len({mutant.stage for mutant in five}) < len(five):
                continue
            names = "+".join(mutant.name for mutant in five)
            options = _options(names, max(mutant.week for mutant in five))
            if all(
                each.finding
                for each in replay_all([shipped[m.name] for m in five], options, None, are_regressions=True)
            ):
                yield names
                break


def together(names: str, seconds: float, seed: int, keep: Path | None = None) -> None:
    """A bug counts as found if a compiler with that bug alone fails one of the reproducers."""
    mutants = select(names)
    week, found = max(mutant.week for mutant in mutants), 0
    with tempfile.TemporaryDirectory() as folder:
        corpus = (keep or Path(folder)) / names
        reports = _reports(names, week, corpus, seconds, seed)
        entries, _ = Corpus(corpus).entries()
        for mutant in mutants:
            replayed = replay_all(entries, _options(mutant.name, week), None, are_regressions=True)
            shown_by = [each.entry.record.id for each in replayed if each.finding]
            print(f"{mutant.name:32}{', '.join(shown_by) or 'NOT FOUND'}", flush=True)
            found += bool(shown_by)
    at_least("bugs found together", found, len(mutants))
    at_most("reports for them", len(reports), 8)


@click.command(help=f"{__doc__} With no NAMES, all mutants.")
@click.argument("names", nargs=-1)
@click.option("--every", default=1, metavar="N", help="Take only every Nth mutant.")
@click.option("--seconds", default=60.0, show_default=True, help="For each campaign.")
@click.option("--bugs", default=_FIVE_BUGS, metavar="NAME+NAME...", help="The bugs to plant together.")
@click.option("--sets", default=0, metavar="N", help="Draw N sets of five bugs in place of --bugs.")
@click.option("--only", type=click.Choice(["single", "together"]), help="Run one half.")
@click.option("--seed", default=1, show_default=True)
@click.option("--side-by-side", is_flag=True, help="Run a one-job campaign on each core.")
@click.option("--keep", type=click.Path(path_type=Path), metavar="DIR", help="Keep each corpus here.")
def main(
    names: tuple[str, ...],
    every: int,
    seconds: float,
    bugs: str,
    sets: int,
    only: str | None,
    seed: int,
    side_by_side: bool,
    keep: Path | None,
) -> None:
    if only != "together":
        one_at_a_time(choose(names, None, None)[::every], seconds, seed, side_by_side, keep)
    if only != "single":
        for planted in islice(drawn_sets(seed), sets) if sets else [bugs]:
            together(planted, seconds, seed, keep)


if __name__ == "__main__":
    main()
