"""One finding's folder: reading it and writing it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from corpus.errors import CorpusError, DamageError, NewerFormatError
from corpus.files import write_whole
from corpus.record import Record, decode, encode, is_inner_path

RECORD_FILE = "record.json"
ORIGINAL_FILE = "original.uir"
KERNEL_FILE = "kernel.c"
CUDA_FILE = "kernel.cu"
PASSING_FILE = "passing.uir"
HARNESS_FILE = "harness.c"


def code_in(files: Mapping[str, bytes]) -> tuple[str, bytes]:
    """The name and the text of the C or the CUDA among a finding's files. The text may be empty."""
    name = CUDA_FILE if CUDA_FILE in files else KERNEL_FILE
    return name, files.get(name, b"")


@dataclass(frozen=True)
class Entry:
    """A finding as it was when read. Later changes on disk do not show here."""

    record: Record
    folder: Path
    source: bytes
    # All but the record and the reproducer, by relative path: what `Corpus.save` was given.
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)

    @property
    def path(self) -> Path:
        """The reproducer."""
        return self.folder / self.record.file

    @property
    def data_files(self) -> dict[str, bytes]:
        """The files that a program's `url=` may name."""
        evidence = (ORIGINAL_FILE, KERNEL_FILE, CUDA_FILE, HARNESS_FILE)
        return {name: content for name, content in self.files.items() if name not in evidence}


@dataclass(frozen=True)
class Damaged:
    """A folder or file that could not be read, and why."""

    path: Path
    reason: str


def read_entry(folder: Path) -> Entry:
    """Raises DamageError if the folder holds no whole entry, and CorpusError if its format is newer."""
    try:
        record = decode(_read_file(folder, RECORD_FILE))
    except NewerFormatError as error:
        raise NewerFormatError(f"{folder} {error}") from None
    if record.id != folder.name:
        raise DamageError(f"the record's id, {record.id}, is not the folder's name")
    source = _read_file(folder, record.file)
    names = [name for name in _file_names(folder) if name not in (RECORD_FILE, record.file)]
    return Entry(record, folder, source, {name: _read_file(folder, name) for name in names})


def write_entry(folder: Path, record: Record, source: bytes, files: Mapping[str, bytes]) -> None:
    """Fill a new folder. Making it appear at once is the caller's job."""
    contents = {RECORD_FILE: encode(record)}
    for name, content in [(record.file, source), *files.items()]:
        if not is_inner_path(name) or name in contents:
            raise CorpusError(f"cannot save the finding {record.id}: {name!r} is not a free relative path")
        contents[name] = content
    for name, content in contents.items():
        write_whole(folder / name, content)


def _file_names(folder: Path) -> list[str]:
    paths = [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]
    return sorted(path.relative_to(folder).as_posix() for path in paths if os.path.isfile(path))


def _read_file(folder: Path, name: str) -> bytes:
    path = folder / name
    try:
        if not path.is_file():
            raise DamageError(f"{name} is missing")
        return path.read_bytes()
    except OSError as error:
        raise DamageError(f"cannot read {name}: {error.strerror}") from None
