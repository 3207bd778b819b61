"""Writes a report's file whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from corpus.entry import write_file
from fuzz.errors import SetupError
from fuzz.report.finding import safe


def require_writable(path: Path, flag: str) -> None:
    """Fail before the work and not after it. `flag` is the option that names the file."""
    with _drafting(path, flag) as (draft, _):
        draft.touch()


def write_whole(path: Path, content: bytes, flag: str) -> None:
    with _drafting(path, flag) as (draft, target):
        write_file(draft, content)
        draft.replace(target)


@contextmanager
def _drafting(path: Path, flag: str) -> Iterator[tuple[Path, Path]]:
    """A free name beside the file, and the file itself, past any links."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".uirfuzz-{secrets.token_hex(6)}.tmp"
    try:
        # Renaming would replace a device or a pipe, and ignores the file's own permissions.
        if path.exists() and not path.is_file():
            raise _cannot_write(path, "it is not a plain file", flag)
        if path.exists() and not os.access(path, os.W_OK):
            raise _cannot_write(path, "it is read-only", flag)
        if not target.parent.is_dir():
            raise _cannot_write(path, "its folder does not exist", flag)
        yield draft, target
    except OSError as error:
        raise _cannot_write(path, error.strerror, flag) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _cannot_write(path: Path, cause: str | None, flag: str) -> SetupError:
    return SetupError(safe(f"cannot write {path} ({cause}): name another file with {flag}"))
