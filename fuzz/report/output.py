"""Writes a report to the file that the user named."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from corpus.files import write_whole
from fuzz.errors import SetupError
from fuzz.text import safe


def require_writable(path: Path, flag: str) -> None:
    """Fail before the work and not after it. `flag` is the option that names the file."""
    with _writing(path, flag) as target:
        tempfile.TemporaryFile(dir=target.parent).close()


def write_report(path: Path, content: bytes, flag: str) -> None:
    with _writing(path, flag) as target:
        write_whole(target, content)


@contextmanager
def _writing(path: Path, flag: str) -> Iterator[Path]:
    """The file itself, past any links."""
    target = Path(os.path.realpath(path))
    try:
        # Renaming would replace a device or a pipe, and ignores the file's own permissions.
        if path.exists() and not path.is_file():
            raise _cannot_write(path, "it is not a plain file", flag)
        if path.exists() and not os.access(path, os.W_OK):
            raise _cannot_write(path, "it is read-only", flag)
        if not target.parent.is_dir():
            raise _cannot_write(path, "its folder does not exist", flag)
        yield target
    except OSError as error:
        raise _cannot_write(path, error.strerror, flag) from None


def _cannot_write(path: Path, cause: str | None, flag: str) -> SetupError:
    return SetupError(safe(f"cannot write {path} ({cause}): name another file with {flag}"))
