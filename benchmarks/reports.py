"""How many reports a campaign gives for one bug, and for a compiler with five unrelated ones."""

import tempfile
from pathlib import Path

import click

from benchmarks.measure import at_least, at_most, campaign
from corpus import Corpus
from fuzz.campaign.replay import replay_all
from fuzz.campaign.settings import Options
from fuzz.mutants import Mutant, select
from fuzz.mutants.score import choose, mutant_command

_FIVE_BUGS = "tab-not-a-blank+view-one-past-end+mul-div-cancelled+fmaxf-for-max+reduce-starts-from-zero"


def _reports(name: str, week: int, corpus: Path, seconds: float, seed: int) -> list[str]:
    flags = ("--compiler", mutant_command(name), "--week", week, "--seconds", seconds, "--seed", seed)
    findings = campaign(corpus, *flags)["findings"]
    return [f"{finding['kind']} ({finding['statements']})" for finding in findings]


def one_at_a_time(mutants: list[Mutant], seconds: float, seed: int) -> None:
    counts = []
    for mutant in mutants:
        with tempfile.TemporaryDirectory() as folder:
            reports = _reports(mutant.name, mutant.week, Path(folder), seconds, seed)
        print(f"{mutant.name:32}{len(reports):3}  {', '.join(reports)}", flush=True)
        counts.append(len(reports))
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
def main(names: tuple[str, ...], every: int, seconds: float, bugs: str, only: str | None, seed: int) -> None:
    if only != "together":
        one_at_a_time(choose(names, None, None)[::every], seconds, seed)
    if only != "single":
        together(bugs, seconds, seed)


if __name__ == "__main__":
    main()
