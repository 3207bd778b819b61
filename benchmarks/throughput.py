"""Kernels per CPU-second over a whole campaign against a Python control, now and at an earlier commit.

The control notes each file that it is given, so both campaigns are counted by what reached the compiler.
"""

import marshal
import re
import shutil
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.measure import ROOT, at_least, campaign, checked_out, measured

_NOTING = """\
if __name__ == "__main__":
    import marshal, os, sys
    with open({log!r}, "ab") as log:
        for path in filter(os.path.isfile, sys.argv[1:]):
            with open(path, "rb") as file:
                log.write(marshal.dumps((sys.argv[1], file.read())))
"""
# In a pack, each program's names start with its number, and its buffers have other slots.
_STATEMENT = re.compile(rb"^[ \t]*%(p\d+_)?.*", re.MULTILINE)
_FROM_PACKING = re.compile(rb"(?<=%)p\d+_|slot=\d+")


class Result(NamedTuple):
    """What one campaign did."""

    rate: float
    sizes: dict[str, list[int]]  # By command, the statements of each distinct program.


def _sizes(log: Path) -> dict[str, list[int]]:
    programs: defaultdict[str, set[tuple[bytes, ...]]] = defaultdict(set)
    with log.open("rb") as file:
        while file.peek(1):
            word, text = marshal.load(file)
            members = defaultdict(list)
            for statement in _STATEMENT.finditer(text):
                members[statement[1]].append(_FROM_PACKING.sub(b"", statement[0]))
            programs[word if word in ("render", "simplify") else "run"].update(map(tuple, members.values()))
    return {command: [*map(len, some)] for command, some in sorted(programs.items())}


def _measure(name: str, tree: Path, dialect: str, seconds: float, seed: int) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(ROOT / "tests" / "control" / dialect, Path(scratch, "compiler"))
        script, log = copy / "compile", Path(scratch, "log")
        first, _, rest = script.read_text().partition("\n")
        script.write_text(f"{first}\n{_NOTING.format(log=str(log))}{rest}")
        flags = ("--compiler", script, "--dialect", dialect, "--week", 3, "--jobs", 1, "--seed", seed)
        with measured() as cost:
            figures = campaign(Path(scratch, "findings"), *flags, "--seconds", seconds, cwd=copy, tree=tree)
        result = Result(figures["kernels"] / cost.cpu, _sizes(log))
    kernels, findings = figures["kernels"], len(figures["findings"])
    print(f"{name}: {kernels:,} kernels in {cost.cpu:.0f} CPU seconds, {findings} findings")
    for command, sizes in result.sizes.items():
        print(f"  {command:10}{len(sizes):6,} programs of {statistics.mean(sizes):.1f} statements")
    return result


@click.command(help=__doc__)
@click.argument("commit")
@click.option("--dialect", type=click.Choice(["classic", "bracket"]), default="classic", show_default=True)
@click.option("--seconds", default=90.0, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(commit: str, dialect: str, seconds: float, seed: int) -> None:
    with checked_out(commit) as tree:
        then = _measure(commit, tree, dialect, seconds, seed)
    now = _measure("now", ROOT, dialect, seconds, seed)
    at_least("kernels per CPU-second, now over then", now.rate / then.rate, 2.5)
    at_least(
        "size of a kernel's program",
        statistics.mean(now.sizes["render"]) / statistics.mean(then.sizes["render"]),
        1,
    )
    for command in ("run", "simplify"):
        at_least(f"programs for {command}", len(now.sizes[command]) / len(then.sizes[command]), 1)


if __name__ == "__main__":
    main()
