"""A folder of findings that several processes can share."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from corpus.entry import RECORD_FILE, Damaged, Entry, read_entry, write_entry
from corpus.errors import CorpusError, DamageError, UnknownFinding
from corpus.files import keep_out_of_git, move, write_whole
from corpus.record import Record, encode, is_id
from corpus.states import State, as_saved, now, read_states, write_states
from corpus.workspace import Workspace


class Corpus:
    """Opening and reading create nothing. Every failure is a CorpusError."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._workspace = Workspace(self.path)

    def ensure_writable(self) -> None:
        """Create the corpus if need be, and fail now rather than at the first finding."""
        with self._writing():
            probe = self._workspace.scratch()
            write_whole(probe, b"probe")
            probe.unlink()
            if not os.access(self.path, os.W_OK):
                raise PermissionError("Permission denied")
            keep_out_of_git(
                self.path, "/.gitignore\n/.campaigns\n/.not-judged\n/status.jsonl\n/report.html\n"
            )
            # On Windows git would otherwise change the line endings of a reproducer.
            with suppress(FileExistsError), (self.path / ".gitattributes").open("x") as file:
                file.write("* -text\n")

    def save(self, record: Record, source: bytes, files: Mapping[str, bytes] | None = None) -> Entry:
        """Create the entry, or replace it and the files that were saved with it.

        Replacing keeps unknown keys and the user's own files, and never lowers the sightings, as another
        process may have added some.
        """
        encode(record)  # The id must be sound before it is used as a path.
        with self._writing():
            earlier = self._make_way(record.id)
            if earlier is not None:
                sightings = max(record.sightings, earlier.sightings)
                record = replace(record, sightings=sightings, extra={**earlier.extra, **record.extra})
            return self._install(record, source, files or {})

    def add_sightings(self, id: str, count: int = 1) -> Entry:
        """Count more sightings of a finding, or of the one that it was retired into."""
        with self._writing():
            return self._add_sightings(self._read(self._workspace.follow(id)), count)

    def retire(self, id: str, into_id: str) -> Entry:
        """Drop an entry, moving its sightings and the user's files to `into_id`, which is made if need be."""
        if not is_id(into_id):
            raise CorpusError(f"{into_id!r} is not the id of a finding")
        with self._writing():
            into_id = self._workspace.follow(into_id)
            if self._workspace.follow(id) != id or id == into_id:
                return self._read(self._workspace.follow(id))
            entry = self._read(id)
            if self._make_way(into_id) is None:
                users = self._workspace.users_files(id)
                ours = {name: content for name, content in entry.files.items() if name not in users}
                self._install(replace(entry.record, id=into_id), entry.source, ours)
            else:
                self._add_sightings(self._read(into_id), entry.record.sightings)
            # In this order a kill can count sightings twice, but never lose them.
            self._workspace.forward(id, into_id)
            self._workspace.remove(id, self.path / into_id)
            return self._read(into_id)

    def states(self, entries: Iterable[Entry]) -> dict[str, State]:
        noted = read_states(self._workspace.states)
        return {entry.record.id: noted.get(entry.record.id) or as_saved(entry) for entry in entries}

    def note_checks(self, is_fixed: Mapping[str, bool], compiler: str | None) -> None:
        """A corpus that cannot be written can be replayed all the same."""
        with suppress(CorpusError), self._writing() if is_fixed else nullcontext():
            if new := {id: State(is_gone, now(), compiler) for id, is_gone in is_fixed.items()}:
                write_states(self._workspace.states, read_states(self._workspace.states) | new)

    def has_users_files(self, id: str) -> bool:
        """Whether the entry's folder holds more than was saved, or a file that has been edited since."""
        with self._reading():
            return bool(self._workspace.users_files(id))

    def entries(self) -> tuple[list[Entry], list[Damaged]]:
        """The sound entries and the damaged ones, each in order of name."""
        sound, damaged = [], []
        with self._reading():
            for name in self._names():
                try:
                    sound.append(read_entry(self.path / name))
                except DamageError as error:
                    damaged.append(Damaged(self.path / name, str(error)))
        return sound, damaged

    def get(self, prefix: str) -> Entry:
        """By its id, a retired id, or the start of the id or of its hex digits if only one fits."""
        with self._reading():
            names, prefix = self._names(), self._workspace.follow(prefix)
            by_digits = [name for name in names if is_id(name) and name[-6:].startswith(prefix.lower())]
            by_kind = [name for name in names if name.startswith(prefix)]
            matches = [prefix] if prefix in names else by_digits or by_kind
            if len(matches) > 1:
                raise CorpusError(f"{prefix!r} could be {' or '.join(matches[:3])}; give more of the id")
            if not matches:
                raise self._unknown(prefix)
            return self._read_folder(self.path / matches[0])

    def _names(self) -> list[str]:
        if not self.path.exists():
            return []
        folders = [path for path in self.path.iterdir() if path.is_dir()]
        return sorted(folder.name for folder in folders if not folder.name.startswith("."))

    def _unknown(self, id: str) -> CorpusError:
        return UnknownFinding(f"{self.path} has no finding {id!r}; `fuzz list` names them")

    def _read(self, id: str) -> Entry:
        if not is_id(id) or not (self.path / id).is_dir():
            raise self._unknown(id)
        return self._read_folder(self.path / id)

    def _read_folder(self, folder: Path) -> Entry:
        try:
            return read_entry(folder)
        except DamageError as error:
            raise DamageError(f"{folder} is damaged: {error}") from None

    def _make_way(self, id: str) -> Record | None:
        """The record now saved under this id. Anything else of that name is moved aside, never deleted."""
        folder = self.path / id
        if not os.path.lexists(folder):
            return None
        try:
            return read_entry(folder).record
        except DamageError:
            places = (self.path / f"{id}.damaged-{number}" for number in itertools.count(1))
            move(folder, next(place for place in places if not os.path.lexists(place)))
            return None

    def _install(self, record: Record, source: bytes, files: Mapping[str, bytes]) -> Entry:
        staged = self._workspace.scratch()
        write_entry(staged, record, source, files)
        self._workspace.install(staged, record.id)
        if (noted := read_states(self._workspace.states)).pop(record.id, None):
            write_states(self._workspace.states, noted)
        return Entry(record, self.path / record.id, source, dict(files))

    def _add_sightings(self, entry: Entry, count: int) -> Entry:
        record = replace(entry.record, sightings=entry.record.sightings + count)
        write_whole(entry.folder / RECORD_FILE, encode(record))
        return replace(entry, record=record)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with self._workspace.locked():
                yield
        except OSError as error:
            raise self._unusable("write to", error) from None

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with self._workspace.locked() if self._workspace.exists() else nullcontext():
                yield
        except OSError as error:
            raise self._unusable("read", error) from None

    def _unusable(self, action: str, error: OSError) -> CorpusError:
        cause = error.strerror or error
        return CorpusError(f"cannot {action} the corpus {self.path}: {cause}; choose another with --corpus")
