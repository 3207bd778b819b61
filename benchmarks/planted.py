"""A compiler, and bugs that can be put into it.

A folder of bugs holds `bugs.json`, and for each bug NN.patch and a program NN.uir that shows it. `bugs.json`
names the corrected compiler's folder and its flags, labels each bug, and lists the sets of five.
"""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.measure import FUZZ


class Planted(msgspec.Struct):
    """One bug, and where its fix is."""

    id: str
    summary: str
    file: str
    lines: list[int]
    wrong_value: bool
    ops: list[str]  # Any of these is the op at fault.
    needs_stress: bool = False
    reports: int = 1  # If more, the others are of mistakes in the same patch that hide this one.


class BugSet(msgspec.Struct):
    """The whole of `bugs.json`."""

    corrected: str  # From FOLDER.
    flags: list[str]
    bugs: list[Planted]
    sets: list[list[str]]


class Subject:
    """Copies of one compiler, with any of its bugs put in."""

    def __init__(self, folder: Path, jobs: int) -> None:
        self.folder = folder.resolve()
        self.known = msgspec.json.decode((folder / "bugs.json").read_bytes(), type=BugSet)
        self.flags = [*self.known.flags, "--jobs", str(jobs)]

    @contextmanager
    def with_bugs(self, ids: Sequence[str]) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copytree(self.folder / self.known.corrected, Path(scratch, "compiler"))
            for id in ids:
                subprocess.run(["patch", "-sp1", "-i", self.folder / f"{id}.patch"], cwd=copy, check=True)
            yield copy

    def fuzz(self, copy: Path, *words: object) -> Any:
        command = [*FUZZ, *map(str, words), *self.flags, "--json"]
        return json.loads(subprocess.run(command, cwd=copy, capture_output=True).stdout or "null")

    def failing(self, corpus: Path, ids: Sequence[str]) -> set[str]:
        """The findings that a compiler with just these bugs fails."""
        with self.with_bugs(ids) as copy:
            replayed = self.fuzz(copy, "replay", "--corpus", corpus)
        return {each["id"] for each in replayed["replayed"] if each["state"] in ("still failing", "flaky")}
