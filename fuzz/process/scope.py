"""What a process owns, and how that is cleared away: at exit or, after kill -9, by a janitor."""

import atexit
import os
import secrets
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from fuzz.errors import SetupError
from fuzz.process.system import HAS_POSIX, require_posix
from fuzz.process.tree import MARK_VARIABLE, Tree

_LEAST_FREE_BYTES = 8 * 2**20
# The janitor waits for the end of a pipe that only the owner holds. It is a shell until then, as that is
# far cheaper to start and to keep than Python.
_JANITOR_WAITS = 'read line; exec "$@"'
_JANITOR_CLEARS = """
import shutil, sys
sys.path.insert(0, sys.argv[1])
from fuzz.process.tree import Tree
Tree(sys.argv[2], []).kill()
shutil.rmtree(sys.argv[3], ignore_errors=True)
"""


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
        require_posix()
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
    temporary = new_folder(None, "uirfuzz-")
    atexit.register(temporary.cleanup)
    folder = Path(temporary.name).resolve()
    mark = f"{os.environ.get(MARK_VARIABLE, '')}{secrets.token_hex(6)}/"
    if HAS_POSIX:
        clears = [sys.executable, "-c", _JANITOR_CLEARS, str(Path(__file__).parents[2]), mark, str(folder)]
        janitor = subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR_WAITS, "janitor", *clears],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )
        atexit.register(_end_processes, mark, janitor)
    return ProcessScope(folder, folder, mark)


def _end_processes(mark: str, janitor: subprocess.Popen[bytes]) -> None:
    Tree(mark, []).kill()
    with janitor:
        janitor.kill()


def new_folder(parent: Path | None, prefix: str) -> TemporaryDirectory[str]:
    try:
        return TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True)
    except OSError as error:
        cure = "free some space, or set TMPDIR to a writable folder"
        raise SetupError(f"cannot make a scratch folder ({error.strerror}): {cure}") from None


def scratch_root() -> Path:
    """The folder that a top-level process shares with all its workers. It is removed at exit."""
    return own_scope().root


@contextmanager
def scratch_dir() -> Iterator[Path]:
    """A new empty folder, removed after the block or when this worker is killed."""
    with new_folder(own_scope().folder, "tmp-") as name:
        yield Path(name)


def full_disk() -> SetupError:
    return SetupError(f"the disk that holds {scratch_root().parent} is full: free some space, or set TMPDIR")


def require_scratch_space() -> None:
    """On a full disk every build fails, which is not the compiler's fault."""
    if shutil.disk_usage(scratch_root()).free < _LEAST_FREE_BYTES:
        raise full_disk()


def require_room_to_build() -> None:
    """Names what keeps a program from being built and run in a scratch folder, if it is this machine."""
    import resource

    require_scratch_space()
    if 0 <= (most := resource.getrlimit(resource.RLIMIT_FSIZE)[0]) < _LEAST_FREE_BYTES:
        raise SetupError(f"`ulimit -f` limits files to {most:,} bytes, too few to build C: raise it")
    if os.statvfs(scratch_root()).f_flag & getattr(os, "ST_NOEXEC", 0):
        raise SetupError(f"{scratch_root().parent} is mounted noexec: set TMPDIR to a folder that is not")


def has_address_limit() -> bool:
    import resource

    return resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY
