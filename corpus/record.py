"""What is known about a finding, and its form as JSON."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Annotated, Any

from msgspec import Meta, to_builtins

from corpus.errors import CorpusError, DamageError
from corpus.explanation import Explanation
from corpus.files import convert, dump_json, load_document

FORMAT = 1
BLAMES = ("firm", "hidden", "disputed")
_ID = r"[A-Za-z0-9][A-Za-z0-9_-]*-[0-9a-f]{6}"
_Count = Annotated[int, Meta(ge=0)]


@dataclass(frozen=True, kw_only=True)
class Record(Explanation):
    """A finding's `record.json`. Each field is a key of the stored format, and docs/corpus.md explains it."""

    id: Annotated[str, Meta(pattern=rf"\A{_ID}\Z")]
    kind: str
    blame: Annotated[str, Meta(pattern=rf"\A({'|'.join(BLAMES)})\Z")] = "firm"
    command: str = "run"
    signature: str = ""
    triggers: tuple[str, ...] = ()
    dialect: str
    week: _Count
    seed: int | None = None
    compiler: str | None = None
    judge: str | None = None
    judged_as: str | None = None
    flags: tuple[str, ...] = ()
    versions: Mapping[str, Any] = field(default_factory=dict)
    summary: str = ""
    expected: str = ""
    actual: str = ""
    notes: tuple[str, ...] = ()
    stderr: str = ""
    disputed_rows: tuple[str, ...] = ()
    sightings: _Count = 1
    statements: _Count = 0
    original_statements: _Count = 0
    shrunk: bool = False
    repeats: _Count = 0
    repeats_failed: _Count = 0
    file: str = "case.uir"
    same_as: str | None = None
    resembles: str | None = None
    # Keys that this version does not know, kept so that a rewrite does not drop them.
    extra: Mapping[str, Any] = field(default_factory=dict)

    @property
    def flaky(self) -> bool:
        return self.repeats_failed < self.repeats

    @property
    def explanation(self) -> Explanation:
        return Explanation(**{item.name: getattr(self, item.name) for item in fields(Explanation)})


_KEYS = [item.name for item in fields(Record) if item.name != "extra"]


def make_id(kind: str, identity: bytes) -> str:
    """The same kind and identity, such as a shrunk program's text, always give the same id."""
    return f"{kind}-{hashlib.sha256(identity).hexdigest()[:6]}"


def is_id(name: str) -> bool:
    return re.fullmatch(_ID, name) is not None


def is_inner_path(path: str) -> bool:
    """Whether this is a relative path with forward slashes that stays inside its folder on any system."""
    is_plain = path.isprintable() and not re.search(r"[\\:]", path)
    return is_plain and all(part not in ("", ".", "..") for part in path.split("/"))


def encode(record: Record) -> bytes:
    """Raises CorpusError for a record that could not be read back."""
    known = {
        "format": FORMAT,
        "id": record.id,
        **{key: getattr(record, key) for key in _KEYS},
        **to_builtins(record.explanation),
        "versions": {**record.versions},
    }
    try:
        encoded = dump_json(known | {key: record.extra[key] for key in record.extra if key not in known}, 2)
        decode(encoded)
    except (TypeError, ValueError, DamageError) as error:
        raise CorpusError(f"cannot save the finding {record.id!r}: {error}") from None
    return encoded


def decode(encoded: bytes) -> Record:
    """Raises DamageError for anything but a record, and NewerFormatError for one of a newer format."""
    try:
        document = load_document(encoded, FORMAT)
        known = {key: document.pop(key) for key in _KEYS if key in document}
        record = convert({**known, "extra": document}, Record)
    except DamageError as error:
        raise DamageError(f"the record cannot be read ({error})") from None
    if "/" in record.file or not is_inner_path(record.file):
        raise DamageError("the record's 'file' is not a file name")
    return record
