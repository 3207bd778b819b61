"""What a process owns (a scratch folder, marked commands, workers) and how all that is cleared away.

A worker's estate lies inside its owner's, both on disk and in the mark, so anyone who knows an estate can
clear it without help from the process that held it.
"""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fuzz.process.system import HAS_POSIX
from fuzz.process.tree import Tree

if HAS_POSIX:
    import fcntl

_PID_FILE = "pid"
_WORKER_PREFIX = "worker-"


@dataclass(frozen=True)
class Estate:
    folder: Path
    mark: str

    def new_mark(self) -> str:
        return f"{self.mark}{unique_name()}/"

    def for_worker(self) -> "Estate":
        folder = self.folder / f"{_WORKER_PREFIX}{unique_name()}"
        folder.mkdir()
        return Estate(folder, self.new_mark())

    def occupy(self) -> None:
        """Record this process as the holder. The lock dies with it, so a reused id is never killed."""
        descriptor = os.open(self.folder / _PID_FILE, os.O_WRONLY | os.O_CREAT, 0o600)
        os.write(descriptor, str(os.getpid()).encode())
        fcntl.lockf(descriptor, fcntl.LOCK_EX)

    def clear(self, *also: int) -> None:
        """Kill the estate's workers and commands, and the processes `also`, and remove its files."""
        Tree(self.mark, [*also, *self._living_workers()]).kill()
        remove_folder(self.folder)

    def _living_workers(self) -> list[int]:
        pids = []
        folders = [self.folder]
        while folders:
            folder = folders.pop()
            with suppress(OSError):
                folders += folder.glob(f"{_WORKER_PREFIX}*")
            with suppress(FileNotFoundError), open(folder / _PID_FILE, "rb") as file:
                try:
                    fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except OSError:
                    pids.append(int(file.read()))
        return pids


def unique_name() -> str:
    return os.urandom(6).hex()


def remove_folder(folder: Path) -> None:
    """Remove a folder, even if a command took the permissions off parts of it."""
    shutil.rmtree(folder, ignore_errors=True)
    if not folder.exists():
        return
    with suppress(OSError):
        folder.chmod(0o700)
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                if not path.is_symlink():
                    path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
