"""How many reports a campaign gives for one bug, and for a compiler with five unrelated ones."""

import json
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from benchmarks.measure import FIGURES_FILE, at_least, at_most, campaign
from corpus import Corpus
from fuzz.campaign.replay import replay_all
from fuzz.campaign.settings import Options
from fuzz.mutants import Mutant, select
from fuzz.mutants.score import choose, mutant_command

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


def together(names: str, seconds: float, seed: int) -> None:
    """A bug counts as found if a compiler with that bug alone fails one of the reproducers."""
    mutants = select(names)
    week, found = max(mutant.week for mutant in mutants), 0
    with tempfile.TemporaryDirectory() as folder:
        reports = _reports(names, week, Path(folder), seconds, seed)
        entries, _ = Corpus(folder).entries()
        for mutant in mutants:
            alone = Options(f"{mutant_command(mutant.name)} --week={week}", week=week)
            shown_by = [each.entry.record.id for each in replay_all(entries, alone, None, 1) if each.finding]
            print(f"{mutant.name:32}{', '.join(shown_by) or 'NOT FOUND'}", flush=True)
            found += bool(shown_by)
    at_least("bugs found together", found, len(mutants))
    at_most("reports for them", len(reports), 8)


@click.command(help=f"{__doc__} With no NAMES, all mutants.")
@click.argument("names", nargs=-1)
@click.option("--every", default=1, metavar="N", help="Take only every Nth mutant.")
@click.option("--seconds", default=60.0, show_default=True, help="For each campaign.")
@click.option("--bugs", default=_FIVE_BUGS, metavar="NAME+NAME...", help="The bugs to plant together.")
@click.option("--only", type=click.Choice(["single", "together"]), help="Run one half.")
@click.option("--seed", default=1, show_default=True)
@click.option("--side-by-side", is_flag=True, help="Run a one-job campaign on each core.")
@click.option(
    "--keep", type=click.Path(path_type=Path), metavar="DIR", help="Keep each mutant's corpus here."
)
def main(
    names: tuple[str, ...],
    every: int,
    seconds: float,
    bugs: str,
    only: str | None,
    seed: int,
    side_by_side: bool,
    keep: Path | None,
) -> None:
    if only != "together":
        one_at_a_time(choose(names, None, None)[::every], seconds, seed, side_by_side, keep)
    if only != "single":
        together(bugs, seconds, seed)


if __name__ == "__main__":
    main()
