"""This process's estate: made on first use, and cleared at exit or, after kill -9, by a janitor."""

import atexit
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fuzz.errors import SetupError
from fuzz.process.estate import Estate, remove_folder, unique_name
from fuzz.process.system import require_posix
from fuzz.process.tree import MARK_VARIABLE

# The janitor waits for the end of a pipe that only the owner holds. It is a shell until then, as that is
# far cheaper to start and to keep than Python.
_JANITOR_WAITS = 'read line; exec "$@"'
_JANITOR_CLEARS = """
import pathlib, sys
sys.path.insert(0, sys.argv[1])
from fuzz.process.estate import Estate
Estate(pathlib.Path(sys.argv[2]), sys.argv[3]).clear()
"""


class _TopLevel:
    """The estate of a top-level process, and the part of it that is this process's own."""

    def __init__(self) -> None:
        require_posix()
        try:
            folder = Path(tempfile.mkdtemp(prefix="uirfuzz-")).resolve()
        except OSError as error:
            raise _no_scratch(error) from None
        self.root = self.own = Estate(folder, f"{os.environ.get(MARK_VARIABLE, '')}{unique_name()}/")
        self._pid = os.getpid()
        clears = [sys.executable, "-c", _JANITOR_CLEARS, str(Path(__file__).parents[2])]
        self._janitor = subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR_WAITS, "janitor", *clears, str(folder), self.root.mark],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )
        os.register_at_fork(after_in_child=self._release_janitor)
        atexit.register(self._close)

    def _release_janitor(self) -> None:
        if self._janitor.stdin is not None:
            self._janitor.stdin.close()

    def _close(self) -> None:
        if os.getpid() == self._pid:
            self.root.clear()
            self._janitor.kill()
            self._janitor.wait()
            self._release_janitor()


_top_level: _TopLevel | None = None
_first_use = threading.Lock()


def _current() -> _TopLevel:
    global _top_level
    if _top_level is None:
        with _first_use:
            _top_level = _top_level or _TopLevel()
    return _top_level


def own_estate() -> Estate:
    return _current().own


def move_into(estate: Estate) -> None:
    """Make `estate` the home of this newly forked worker."""
    estate.occupy()
    _current().own = estate


def scratch_root() -> Path:
    """The folder that a top-level process shares with all its workers. It is removed at exit."""
    return _current().root.folder


@contextmanager
def scratch_dir() -> Iterator[Path]:
    """A new empty folder, removed after the block or when this worker is killed."""
    try:
        folder = Path(tempfile.mkdtemp(prefix="tmp-", dir=own_estate().folder))
    except OSError as error:
        raise _no_scratch(error) from None
    try:
        yield folder
    finally:
        remove_folder(folder)


def _no_scratch(error: OSError) -> SetupError:
    return SetupError(f"cannot make a scratch folder ({error.strerror}): set TMPDIR to a writable folder")
