"""How many planted bugs a campaign catches, one at a time, and how soon each is shrunk and explained.

Each FOLDER is one of benchmarks/bugs, or like them. With --against, an earlier commit has the same turns.
"""

import statistics
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.measure import ROOT, at_least, at_most, campaign, checked_out
from benchmarks.planted import Planted, Subject


class Catch(NamedTuple):
    """One bug, as one campaign reported it."""

    seconds: float  # Until it was confirmed.
    whole_seconds: float  # Until the command had shrunk and explained it, and ended.
    statements: int

    def __str__(self) -> str:
        return f"{self.seconds:5.1f} {self.whole_seconds:5.1f} {self.statements:4}"


def hunt(
    subject: Subject, bug: Planted, tree: Path, seconds: float, seed: int, unplanted: int = 0
) -> Catch | None:
    """A finding that the corrected compiler fails too does not count, nor may it end the campaign."""
    wanted = bug.reports + unplanted
    with subject.with_bugs([bug.id]) as copy:
        corpus, started = copy / "findings", time.monotonic()
        flags = (*subject.flags, "--seconds", seconds, "--seed", seed, "--stop-after", wanted)
        found = campaign(corpus, *flags, *["--stress"] * bug.needs_stress, cwd=copy, tree=tree)["findings"]
        whole = time.monotonic() - started
        others = subject.failing(corpus, []) if found else set()
    if others:
        print(f"warning: the corrected compiler fails {' '.join(others)}")
    own = [each for each in found if each["id"] not in others and each["found_after_seconds"] <= seconds]
    if len(own) < bug.reports and len(found) >= wanted and whole < seconds:
        return hunt(subject, bug, tree, seconds, seed, unplanted + bug.reports - len(own))
    if len({each["kind"] for each in own}) < bug.reports:
        return None
    last = own[bug.reports - 1]
    return Catch(last["found_after_seconds"], whole, last["statements"])


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--against", metavar="COMMIT")
@click.option("--bug", "ids", multiple=True, help="Try only the bug with this id. May be repeated.")
@click.option("--seconds", default=60.0, show_default=True, help="For each bug.")
@click.option("--jobs", default=2, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(
    folders: list[Path], against: str | None, ids: list[str], seconds: float, jobs: int, seed: int
) -> None:
    rows = []
    print("seconds until confirmed and until reported, and statements")
    with ExitStack() as stack:
        trees = [ROOT, *([stack.enter_context(checked_out(against))] if against else [])]
        for subject in (Subject(folder, jobs) for folder in folders):
            for bug in (bug for bug in subject.known.bugs if bug.id in ids or not ids):
                rows.append(row := [hunt(subject, bug, tree, seconds, seed) for tree in trees])
                cells = " | ".join(f"{catch or 'MISSED'!s:>16}" for catch in row)
                print(f"{cells} | {bug.id} {bug.summary}", flush=True)
    caught = [sum(map(bool, column)) for column in zip(*rows, strict=True)]
    at_least(f"share caught ({caught[0]} of {len(rows)})", caught[0] / len(rows), 0.9)
    if against:
        at_least(f"caught beyond the {caught[1]} of {against}", caught[0] - caught[1], 1)
        both = [(now.whole_seconds, then.whole_seconds) for now, then in rows if now and then]
        ours, theirs = map(statistics.median, zip(*both, strict=True))
        at_most(
            f"median time to a report, where both have one ({ours:.1f} s, {theirs:.1f} s)", ours / theirs, 0.5
        )


if __name__ == "__main__":
    main()
