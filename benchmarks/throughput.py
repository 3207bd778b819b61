"""Kernels per CPU-second over a whole campaign against a Python control, now and at an earlier commit.

The control notes each file that it is given, so both campaigns are counted by what reached the compiler.
"""

import marshal
import re
import shutil
import statistics
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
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

    kernels: int
    cpu: float
    findings: int
    sizes: dict[str, list[int]]  # By command, the statements of each distinct program.

    @property
    def rate(self) -> float:
        return self.kernels / self.cpu

    def __str__(self) -> str:
        lines = [f"{self.kernels:,} kernels in {self.cpu:.0f} CPU seconds, {self.findings} findings"]
        for command, sizes in self.sizes.items():
            lines.append(f"  {command:10}{len(sizes):6,} programs of {statistics.mean(sizes):.1f} statements")
        return "\n".join(lines)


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


def _measure(dialect: str, seconds: float, seed: int, tree: Path) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(ROOT / "tests" / "control" / dialect, Path(scratch, "compiler"))
        script, log = copy / "compile", Path(scratch, "log")
        first, _, rest = script.read_text().partition("\n")
        script.write_text(f"{first}\n{_NOTING.format(log=str(log))}{rest}")
        flags = ("--compiler", script, "--dialect", dialect, "--week", 3, "--jobs", 1, "--seed", seed)
        with measured() as cost:
            figures = campaign(Path(scratch, "findings"), *flags, "--seconds", seconds, cwd=copy, tree=tree)
        return Result(figures["kernels"], cost.cpu, len(figures["findings"]), _sizes(log))


@click.command(help=__doc__)
@click.argument("commit")
@click.option("--dialect", type=click.Choice(["classic", "bracket"]), default="classic", show_default=True)
@click.option("--seconds", default=90.0, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(commit: str, dialect: str, seconds: float, seed: int) -> None:
    # Side by side, so that whatever else slows the machine slows both.
    with checked_out(commit) as tree, ProcessPoolExecutor(2) as pool:
        then, now = pool.map(partial(_measure, dialect, seconds, seed), (tree, ROOT))
    print(f"{commit}: {then}\nnow: {now}")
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
