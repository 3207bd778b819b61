"""What a process owns, and how that is cleared away: at exit or, after kill -9, by a janitor."""

import atexit
import os
import secrets
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from fuzz.errors import SetupError
from fuzz.process.backends import system
from fuzz.process.launch import MARK_VARIABLE

_LEAST_FREE_BYTES = 8 * 2**20


class ProcessScope(NamedTuple):
    """A process's scratch folder, and the mark that everything it starts carries in its environment.

    A worker's scope lies inside its owner's, both on disk and in the mark. So the owner can clear it away
    with no help from the worker.
    """

    root: Path  # The top-level process's folder, which all its workers share.
    folder: Path
    mark: str

    def new_mark(self) -> str:
        """For a process that is about to be started."""
        return f"{self.mark}{secrets.token_hex(6)}/"


_scope: ProcessScope | None = None
_first_use = threading.Lock()


def own_scope() -> ProcessScope:
    global _scope
    with _first_use:
        _scope = _scope or _top_level_scope()
    return _scope


def enter_scope(scope: ProcessScope) -> None:
    """A new worker calls this first, with the scope that its owner made for it."""
    global _scope
    _scope = scope


def _top_level_scope() -> ProcessScope:
    folder = new_folder(None, "uirfuzz-")
    atexit.register(remove_folder, folder)
    (folder / "shared").mkdir()
    mark = f"{os.environ.get(MARK_VARIABLE, '')}{secrets.token_hex(6)}/"
    system.start_janitor(mark, folder)
    return ProcessScope(folder, folder, mark)


def new_folder(parent: Path | None, prefix: str) -> Path:
    try:
        return Path(mkdtemp(prefix=prefix, dir=parent)).resolve()
    except OSError as error:
        cure = "free some space, or set TMPDIR to a writable folder"
        raise SetupError(f"cannot make a scratch folder ({error.strerror}): {cure}") from None


def remove_folder(folder: Path) -> None:
    """Even if a command has locked it. TemporaryDirectory would follow a link in it, in older Pythons."""
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        system.remove_stubborn(folder)


def scratch_root() -> Path:
    """The folder that a top-level process shares with all its workers. It is removed at exit."""
    return own_scope().root


def shared_dir() -> Path:
    """The part of the scratch root that confined commands may read, and never write."""
    return scratch_root() / "shared"


@contextmanager
def scratch_dir() -> Iterator[Path]:
    """A new empty folder, removed after the block or when this worker is killed."""
    folder = new_folder(own_scope().folder, "tmp-")
    try:
        yield folder
    finally:
        remove_folder(folder)


def full_disk() -> SetupError:
    return SetupError(f"the disk that holds {scratch_root().parent} is full: free some space, or set TMPDIR")


def require_scratch_space() -> None:
    """On a full disk every build fails, which is not the compiler's fault."""
    if shutil.disk_usage(scratch_root()).free < _LEAST_FREE_BYTES:
        raise full_disk()


def require_room_to_build() -> None:
    """Names what keeps a program from being built and run in a scratch folder, if it is this machine."""
    require_scratch_space()
    if obstacle := system.obstacle_to_building(scratch_root(), _LEAST_FREE_BYTES):
        raise SetupError(obstacle)
