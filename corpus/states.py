"""Whether each finding is open or fixed, and when that was last seen."""

from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path

from msgspec import Struct

from corpus.entry import RECORD_FILE, Entry
from corpus.errors import CorpusError
from corpus.files import decode, dump_json, to_document, write_whole

FORMAT = 1


class State(Struct, frozen=True):
    """How the last check of one finding came out. Each field is a stored key."""

    is_fixed: bool
    checked: datetime
    compiler: str | None

    @property
    def word(self) -> str:
        return "fixed" if self.is_fixed else "open"


class _Stored(Struct):
    findings: dict[str, State]


def now() -> datetime:
    return datetime.now(timezone.utc).replace(microsecond=0)


def read_states(path: Path) -> dict[str, State]:
    """If the file is lost or damaged, all are taken to be open, and the next replay knows better."""
    with suppress(OSError, CorpusError):
        return decode(path.read_bytes(), _Stored, FORMAT, path, "").findings
    return {}


def write_states(path: Path, states: dict[str, State]) -> None:
    write_whole(path, dump_json(to_document(_Stored(states), FORMAT)))


def as_saved(entry: Entry) -> State:
    """For one that has not been replayed since it was last seen to fail."""
    with suppress(OSError):
        seconds = int((entry.folder / RECORD_FILE).stat().st_mtime)
        return State(False, datetime.fromtimestamp(seconds, timezone.utc), entry.record.compiler)
    return State(False, now(), entry.record.compiler)
