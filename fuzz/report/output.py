"""Writes a report to the file that the user named, which may replace only an earlier report."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from corpus.files import write_whole
from fuzz.errors import SetupError


class Output(NamedTuple):
    """An option that names a report's file, and what the start of such a report looks like."""

    flag: str
    noun: str
    start: re.Pattern[bytes]

    def require_writable(self, path: Path) -> None:
        """Fail before the work and not after it."""
        with _writing(path, self) as target:
            tempfile.TemporaryFile(dir=target.parent).close()

    def write(self, path: Path, content: bytes) -> None:
        with _writing(path, self) as target:
            write_whole(target, content)


JUNIT = Output("--junit", "JUnit XML", re.compile(rb"\A(<\?xml[^>]*>)?\s*<testsuite"))
PAGE = Output("-o", "a page of ours", re.compile(rb"\A<!DOCTYPE html>.* - uirfuzz</title>", re.DOTALL))
_START_BYTES = 4096


@contextmanager
def _writing(path: Path, output: Output) -> Iterator[Path]:
    """The file itself, past any links."""
    target = Path(os.path.realpath(path))
    try:
        if cause := _obstacle(target, output):
            raise OSError(0, cause)
        yield target
    except OSError as error:
        raise SetupError(
            f"cannot write {path} ({error.strerror}): name another file with {output.flag}"
        ) from None


def _obstacle(path: Path, output: Output) -> str | None:
    try:
        path.lstat()
    except FileNotFoundError:
        return None if path.parent.is_dir() else "its folder does not exist"
    # Renaming would replace a device or a pipe, and ignores the file's own permissions.
    if not path.is_file():
        return "it is not a plain file"
    if not os.access(path, os.W_OK):
        return "it is read-only"
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
    return f"it exists, and is not {output.noun}" if start and not output.start.search(start) else None
