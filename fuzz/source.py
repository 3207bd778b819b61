"""A program's bytes, with the data files that it names."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

# What the course's grader calls every test.
CASE_FILE = "case.uir"
COMMENT = re.compile(rb"#[^\n]*")


class Source(NamedTuple):
    """One test file as a compiler gets it."""

    data: bytes
    files: Mapping[str, bytes] = {}  # By path, relative to the program's folder.

    @property
    def text(self) -> str:
        """For people to read. A broken program may hold bytes that are not UTF-8."""
        return self.data.decode(errors="backslashreplace")

    def without_unnamed_files(self) -> "Source":
        return self._replace(
            files={name: held for name, held in self.files.items() if name.encode() in self.data}
        )

    def write(self, folder: Path, name: str = CASE_FILE) -> Path:
        for relative, content in {**self.files, name: self.data}.items():
            (folder / relative).parent.mkdir(parents=True, exist_ok=True)
            (folder / relative).write_bytes(content)
        return folder / name


# Every dialect reads these two alike. The first passes, and the second fails its assert.
TRIVIAL = Source(b"%t = assert 1 1\n")
TRIVIAL_FAILING = Source(b"%t = assert 1 2\n")
