"""What is known about a finding, and its form as JSON."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from typing import Any

from corpus.errors import CorpusError, DamageError

FORMAT = 1
BLAMES = ("firm", "hidden", "disputed")
COMMANDS = ("run", "render", "simplify")
ID_PATTERN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]*-[0-9a-f]{6}")


@dataclass(frozen=True, kw_only=True)
class Record:
    """docs/corpus.md explains each field."""

    id: str
    kind: str
    blame: str = "firm"
    command: str = "run"
    signature: str = ""
    triggers: tuple[str, ...] = ()
    dialect: str
    week: int
    seed: int | None = None
    compiler: str | None = None
    versions: Mapping[str, Any] = field(default_factory=dict)
    summary: str = ""
    expected: str = ""
    actual: str = ""
    rule: str = ""
    notes: tuple[str, ...] = ()
    stderr: str = ""
    disputed_rows: tuple[str, ...] = ()
    sightings: int = 1
    statements: int = 0
    original_statements: int = 0
    shrunk: bool = False
    repeats: int = 0
    repeats_failed: int = 0
    file: str = "case.uir"
    # Keys that this version does not know, kept so that a rewrite does not drop them.
    extra: Mapping[str, Any] = field(default_factory=dict)

    @property
    def flaky(self) -> bool:
        return self.repeats_failed < self.repeats


def make_id(kind: str, identity: bytes) -> str:
    """The same kind and identity, such as a shrunk program's text, always give the same id."""
    return f"{kind}-{hashlib.sha256(identity).hexdigest()[:6]}"


def is_id(value: object) -> bool:
    return isinstance(value, str) and ID_PATTERN.fullmatch(value) is not None


def is_inner_path(value: object) -> bool:
    """Whether this is a relative path with forward slashes that stays inside its folder on any system."""
    if not isinstance(value, str) or not value.isprintable() or re.search(r"[\\:]", value):
        return False
    return all(part not in ("", ".", "..") for part in value.split("/"))


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _is_count(value: object) -> bool:
    return type(value) is int and value >= 0


def _is_lines(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(line, str) for line in value)


_Shape = tuple[Callable[[Any], bool], str]
_TEXT: _Shape = (_is_text, "a string")
_COUNT: _Shape = (_is_count, "a whole number")
_LINES: _Shape = (_is_lines, "a list of strings")
_SHAPES: dict[str, _Shape] = {
    "id": (is_id, "a kind, a dash and six hex digits"),
    "blame": (lambda value: value in BLAMES, "one of " + ", ".join(BLAMES)),
    "command": (lambda value: value in COMMANDS, "one of " + ", ".join(COMMANDS)),
    "seed": (lambda value: value is None or type(value) is int, "an integer or null"),
    "compiler": (lambda value: value is None or _is_text(value), "a string or null"),
    "versions": (lambda value: isinstance(value, dict), "an object"),
    "shrunk": (lambda value: isinstance(value, bool), "true or false"),
    "file": (lambda value: is_inner_path(value) and "/" not in value, "a file name"),
    **dict.fromkeys(("kind", "signature", "dialect", "summary", "expected", "actual"), _TEXT),
    **dict.fromkeys(("rule", "stderr"), _TEXT),
    **dict.fromkeys(("triggers", "notes", "disputed_rows"), _LINES),
    **dict.fromkeys(("week", "sightings", "statements", "original_statements"), _COUNT),
    **dict.fromkeys(("repeats", "repeats_failed"), _COUNT),
}
_STORED = tuple(item for item in fields(Record) if item.name != "extra")


def encode(record: Record) -> bytes:
    """Raises CorpusError for a record that could not be read back."""
    document: dict[str, Any] = {"format": FORMAT}
    document.update((item.name, getattr(record, item.name)) for item in _STORED)
    document["versions"] = dict(record.versions)
    for key, value in record.extra.items():
        document.setdefault(key, value)
    try:
        encoded = (json.dumps(document, indent=2) + "\n").encode("ascii")
        decode(encoded)
    except (TypeError, ValueError, DamageError) as error:
        raise CorpusError(f"cannot save the finding {record.id!r}: {error}") from None
    return encoded


def decode(encoded: bytes) -> Record:
    """Raises DamageError for anything but a record, and CorpusError for one of a newer format."""
    try:
        document = json.loads(encoded)
    except (ValueError, RecursionError):
        raise DamageError("the record is not JSON") from None
    if not isinstance(document, dict):
        raise DamageError("the record is not a JSON object")
    _check_format(document.pop("format", None))
    known = {}
    for item in _STORED:
        if item.name in document:
            known[item.name] = _checked(item.name, document.pop(item.name))
        elif item.default is MISSING and item.default_factory is MISSING:
            raise DamageError(f"the record has no '{item.name}'")
    return Record(**known, extra=document)


def _check_format(version: object) -> None:
    if type(version) is not int or version < 1:
        raise DamageError("the record has no format version")
    if version > FORMAT:
        raise CorpusError(
            f"it has format {version}, and this uirfuzz reads only format {FORMAT}; "
            "upgrade uirfuzz or choose another corpus"
        )


def _checked(name: str, value: Any) -> Any:
    fits, description = _SHAPES[name]
    if not fits(value):
        raise DamageError(f"the record's '{name}' is not {description}")
    return tuple(value) if isinstance(value, list) else value
