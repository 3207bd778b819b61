"""The hidden folder through which every change to a corpus goes, so that each is all or nothing."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from corpus.errors import CorpusError
from corpus.files import write_whole
from corpus.record import is_id

# A change takes milliseconds, so a lock held this long belongs to a suspended process.
LOCK_SECONDS = 60
LOCK_POLL_SECONDS = 0.005


class Workspace:
    """All methods but `exists` and `locked` need the lock."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._folder = root / ".work"
        self._scratch = self._folder / "scratch"
        # Whole entries on their way in. One that is found here outlived its writer.
        self._ready = self._folder / "ready"
        self._retired = self._folder / "retired"

    def exists(self) -> bool:
        return os.access(self._folder, os.W_OK)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Exclude other processes, and finish whatever a killed one left. The lock dies with its holder."""
        # It brings asyncio along, which commands that write no corpus should not wait for.
        from filelock import FileLock, Timeout

        for folder in (self._ready, self._retired):
            folder.mkdir(parents=True, exist_ok=True)
        ignore = self._folder / ".gitignore"
        if not ignore.exists():
            ignore.write_text("*\n")
        lock = FileLock(self._folder / "lock")
        try:
            lock.acquire(timeout=LOCK_SECONDS, poll_interval=LOCK_POLL_SECONDS)
        except Timeout:
            raise CorpusError(f"another process keeps {self._root} locked; resume or end it") from None
        try:
            self._install_ready()
            yield
        finally:
            lock.release()

    def scratch(self) -> Path:
        """A path at which nothing exists."""
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir(exist_ok=True)
        return self._scratch / "item"

    def install(self, staged: Path, id: str) -> None:
        """Make a staged folder the entry `id`. The first rename commits; anyone can do the rest."""
        staged.rename(self._ready / id)
        self._install_ready()
        (self._retired / id).unlink(missing_ok=True)

    def remove(self, folder: Path) -> None:
        discarded = self.scratch()
        folder.rename(discarded)
        shutil.rmtree(discarded, ignore_errors=True)

    def forward(self, id: str, into_id: str) -> None:
        """Remember where a retired entry went, for processes that still count sightings under its id."""
        write_whole(self._retired / id, into_id.encode())

    def follow(self, id: str) -> str:
        seen = set()
        while is_id(id) and id not in seen and not (self._root / id).exists():
            seen.add(id)
            if (self._retired / id).is_file():
                id = (self._retired / id).read_text(encoding="ascii", errors="replace")
        return id

    def _install_ready(self) -> None:
        for ready in sorted(self._ready.iterdir()):
            if is_id(ready.name):
                target = self._root / ready.name
                if target.exists():
                    self.remove(target)
                ready.rename(target)
