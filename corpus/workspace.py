"""The hidden folder through which every change to a corpus goes, so that each is all or nothing."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from corpus.entry import RECORD_FILE
from corpus.errors import CorpusError
from corpus.files import dump_json, exclusive, free_name, keep_out_of_git, load_document, move, write_whole
from corpus.record import is_id

# A change takes milliseconds, so a lock held this long belongs to a suspended process.
LOCK_SECONDS = 60
_WRITTEN_FORMAT = 1
_DIGESTS = ".written.json"


class Workspace:
    """All methods but `exists` and `locked` need the lock."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._folder = root / ".work"
        self._scratch = self._folder / "scratch"
        # Whole entries on their way in. One that is found here outlived its writer.
        self._ready = self._folder / "ready"
        self._retired = self._folder / "retired"
        # Apart from the records, which people keep in git, since it changes at each replay.
        self.states = self._folder / "states.json"
        # For each entry, digests of the files that we wrote. Any other file in its folder is the user's.
        self._written = self._folder / "written"

    def exists(self) -> bool:
        return os.access(self._folder, os.W_OK)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Exclude other processes, and finish whatever a killed one left. The lock dies with its holder."""
        for folder in (self._ready, self._retired, self._written):
            folder.mkdir(parents=True, exist_ok=True)
        keep_out_of_git(self._folder)
        busy = f"another process keeps {self._root} locked; resume or end it"
        with exclusive(self._folder / "lock", LOCK_SECONDS, busy):
            self._install_ready()
            yield

    def scratch(self) -> Path:
        """A path at which nothing exists."""
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir(exist_ok=True)
        return self._scratch / "item"

    def install(self, staged: Path, id: str) -> None:
        """Make a staged folder the entry `id`. The first rename commits; anyone can do the rest."""
        write_whole(staged / _DIGESTS, dump_json({"format": _WRITTEN_FORMAT, "files": _digests(staged)}))
        move(staged, self._ready / id)
        self._install_ready()
        (self._retired / id).unlink(missing_ok=True)

    def users_files(self, id: str) -> list[str]:
        """Those in the entry's folder that we did not write, or that have been edited since."""
        ours = {}
        with suppress(OSError, CorpusError):
            ours = load_document((self._written / id).read_bytes(), _WRITTEN_FORMAT).get("files", {})
        return [name for name, digest in _digests(self._root / id).items() if ours.get(name) != digest]

    def remove(self, id: str, heir: Path) -> None:
        """Drop an entry's folder. The user's files in it move to `heir`, under a free name."""
        folder, taken = self._root / id, _digests(heir)
        own = _digests(folder)
        for name in self.users_files(id):
            if taken.get(name) != own[name]:
                (heir / name).parent.mkdir(parents=True, exist_ok=True)
                move(folder / name, free_name(heir / name))
        discarded = self.scratch()
        move(folder, discarded)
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
                if (self._root / ready.name).exists():
                    self.remove(ready.name, ready)
                with suppress(FileNotFoundError):
                    move(ready / _DIGESTS, self._written / ready.name)
                move(ready, self._root / ready.name)


def _digests(folder: Path) -> dict[str, str]:
    """Of all that lies below an entry's folder but its record. A link or a device has its path for one."""
    paths = [path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()]
    return {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        if path.is_file() and not path.is_symlink()
        else str(path)
        for path in paths
        if path != folder / RECORD_FILE
    }
