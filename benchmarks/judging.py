"""How many bugs of a compiler for a nested dialect `--judge` finds, and how small it makes them."""

import json
import shlex
import statistics
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.measure import at_least, at_most, campaign

_CONTROL = Path(__file__).parents[1] / "tests" / "control" / "nested"
_BUGS = Path(__file__).with_name("bugs") / "nested" / "bugs.json"


@click.command(help=__doc__)
@click.argument("ids", nargs=-1)
@click.option("--seconds", default=60.0, show_default=True, help="For each bug.")
@click.option("--jobs", default=2, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(ids: tuple[str, ...], seconds: float, jobs: int, seed: int) -> None:
    bugs, sizes = [bug for bug in json.loads(_BUGS.read_text()) if not ids or bug["id"] in ids], []
    for bug in bugs:
        with tempfile.TemporaryDirectory() as scratch:
            faulty = Path(scratch, "nested.py")
            faulty.write_text((_CONTROL / "nested.py").read_text().replace(bug["old"], bug["new"], 1))
            compiler, judge = (
                shlex.join([sys.executable, str(each)]) for each in (faulty, _CONTROL / "nested.py")
            )
            flags = (
                "--compiler",
                compiler,
                "--judge",
                judge,
                "--seeds",
                _CONTROL / "seeds",
                "--stop-after",
                1,
            )
            found = campaign(
                Path(scratch, "findings"), *flags, "--seconds", seconds, "--jobs", jobs, "--seed", seed
            )
            print(f"{bug['id']} {bug['summary']}")
            for each in found["findings"][:1]:
                sizes.append(each["statements"])
                program = "; ".join(Path(each["path"]).read_text(errors="replace").splitlines())
                print(
                    f"   after {each['found_after_seconds']:.0f} s, "
                    f"shrunk in {each['shrink_seconds']:.0f}: {program}",
                    flush=True,
                )
    at_least(f"share of the bugs that were found ({len(sizes)})", len(sizes) / len(bugs), 0.85)
    at_most("median ops in a reproducer", statistics.median(sizes or [0]), 5)


if __name__ == "__main__":
    main()
