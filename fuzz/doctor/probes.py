"""The smallest program that shows whether a compiler has a feature."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fuzz.checks.command import Command
from fuzz.checks.commands import RENDER_CUDA
from fuzz.generate.exemplars import DATA_FILES, exemplars, with_assert
from fuzz.process import scratch_dir
from fuzz.source import Source
from oracle.check import check
from oracle.dialect import Dialect
from oracle.dialects import get_dialect
from oracle.features import features_of, features_up_to, week_of
from oracle.graph import Graph
from oracle.literals import i32
from oracle.ops import DEFAULT_WEEK
from oracle.program import Attrs, Program, Statement


class Probe(NamedTuple):
    """A small program that uses some features, as a test and as a kernel."""

    features: frozenset[str]
    needs: frozenset[str]  # Other features that its programs use.
    week: int
    test: Graph  # Asserts %x.
    kernel: Graph  # Stores %x in a buffer too.

    @property
    def name(self) -> str:
        return "/".join(sorted(self.features))

    def suits(self, command: Command) -> bool:
        """Only a probe that has a kernel is anything to `render-cuda`."""
        return command is not RENDER_CUDA or "global" in self.features | self.needs

    def graph(self, command: Command) -> Graph:
        """The store of %x is in no kernel, so `render-cuda` gets the program without it."""
        return self.kernel if command.builds_kernels and command is not RENDER_CUDA else self.test

    def source(self, command: Command) -> Source:
        graph = self.graph(command)
        files = DATA_FILES if any(buffer.attrs.url for buffer in graph.buffers) else {}
        return Source(graph.dialect.format(graph.program).encode(), files)


def probes(dialect: Dialect, week: int) -> list[Probe]:
    """Each after those that it needs."""
    wanted = exemplars(features_up_to(dialect, week))
    dialect = get_dialect(dialect.name, DEFAULT_WEEK)
    with scratch_dir() as folder:
        Source(b"", DATA_FILES).write(folder)
        found = [_probe(dialect, features, body, folder) for features, body in wanted.items()]
    return sorted(found, key=lambda probe: probe.week)


def _probe(dialect: Dialect, features: frozenset[str], body: Program, folder: Path) -> Probe:
    graph, test = check(body, dialect, folder), check(with_assert(body, dialect, folder), dialect, folder)
    output: Sequence[Statement] = (
        Statement("o", "buffer", attrs=Attrs(dtype=graph.names["x"].dtype, size=1, slot=1)),
        Statement("oview", "shrink", ("o", i32(0)), Attrs(shape=())),
        Statement("ostore", "store", ("oview", "x")),
        Statement("ofinal", "after", ("o", "ostore")),
    )
    needs = features_of(graph) - features - {"const"}
    return Probe(features, needs, week_of(features, dialect), test, check((*body, *output), dialect, folder))
