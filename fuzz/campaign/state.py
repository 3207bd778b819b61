"""How far a campaign has come, kept in its corpus so that it can be resumed."""

import errno
import json
import os
import secrets
import socket
import time
from collections import Counter, deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from fuzz.campaign.settings import Budget, Options
from fuzz.campaign.suspects import Suspect
from fuzz.checks.failure import Failure
from fuzz.errors import SetupError
from fuzz.process.system import HAS_POSIX
from fuzz.source import Source

if HAS_POSIX:
    import psutil

FORMAT = 1
FOLDER = ".campaigns"
STATUS_FILE = "status.jsonl"
# The unit under which suspects that were already in question are saved, so that they come first again.
_BEFORE_ALL = -1


def _new_name() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"


@dataclass
class State:
    options: Options
    budget: Budget
    name: str = field(default_factory=_new_name)
    seconds: float = 0.0
    first_unfinished: int = 0
    finished: set[int] = field(default_factory=set)  # Units beyond `first_unfinished`.
    lost_units: list[int] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    coverage: Counter[str] = field(default_factory=Counter)
    is_over: bool = False
    held: dict[int, deque[Suspect]] = field(default_factory=dict)  # By unit, until triage takes them.
    in_question: list[Suspect] = field(default_factory=list)  # Taken, and perhaps not yet dealt with.

    def is_finished(self, index: int) -> bool:
        return index < self.first_unfinished or index in self.finished

    def finish(self, index: int) -> None:
        self.finished.add(index)
        while self.first_unfinished in self.finished:
            self.finished.remove(self.first_unfinished)
            self.first_unfinished += 1

    def save(self, corpus: Path, *, is_running: bool = True) -> None:
        document = {**vars(self), "options": asdict(self.options), "budget": self.budget._asdict()}
        document |= {"format": FORMAT, "finished": sorted(self.finished)}
        del document["held"], document["in_question"]
        # An unfinished unit runs again, and reports its suspects again.
        suspects = [(_BEFORE_ALL, suspect) for suspect in self.in_question]
        suspects += [(unit, s) for unit, some in self.held.items() if self.is_finished(unit) for s in some]
        process = _identity(os.getpid()) if is_running else None
        document |= {"process": process, **_encode_suspects([] if self.is_over else suspects)}
        path = corpus / FOLDER / f"{self.name}.json"
        draft = path.with_suffix(".tmp")
        try:
            path.parent.mkdir(exist_ok=True)
            draft.write_text(json.dumps(document), encoding="utf-8")
            os.replace(draft, path)
        except OSError as error:
            with suppress(OSError):
                draft.unlink()
            raise _cannot_write(path, error) from None

    def log(self, corpus: Path, figures: dict[str, Any]) -> None:
        """Add a line of status to the file that all campaigns of this corpus share."""
        line = (json.dumps({"format": FORMAT, "campaign": self.name, **figures}) + "\n").encode()
        try:
            with (corpus / STATUS_FILE).open("ab", buffering=0) as file:
                written = file.write(line)
                if written < len(line):
                    # Half a line would spoil the next one too.
                    file.truncate(file.tell() - written)
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        except OSError as error:
            raise _cannot_write(corpus / STATUS_FILE, error) from None


def _cannot_write(path: Path, error: OSError) -> SetupError:
    return SetupError(f"cannot write {path} ({error.strerror}): free some space, then go on with --resume")


def _identity(pid: int) -> list[Any] | None:
    """What tells a running process from any other that had its id."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return [socket.gethostname(), pid, round(process.create_time())]
    return None


def _as_text(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: data.decode("latin-1") for name, data in files.items()}


def _as_bytes(files: Mapping[str, str]) -> dict[str, bytes]:
    return {name: text.encode("latin-1") for name, text in files.items()}


def _with_tuples(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}


def _encode_suspects(suspects: list[tuple[int, Suspect]]) -> dict[str, Any]:
    """Suspects share most of their sources, so each is written once and named by its position."""
    positions: dict[tuple[bytes, tuple[tuple[str, bytes], ...]], int] = {}

    def position(source: Source) -> int:
        return positions.setdefault((source.data, tuple(source.files.items())), len(positions))

    rows = [
        {
            "unit": unit,
            "failure": {**vars(suspect.failure), "evidence": _as_text(suspect.failure.evidence)},
            "source": None if suspect.source is None else position(suspect.source),
            "triggers": sorted(suspect.triggers),
            "pack": [position(source) for source in suspect.pack],
            "earlier": [position(source) for source in suspect.earlier],
        }
        for unit, suspect in suspects
    ]
    sources = [{"data": data.decode("latin-1"), "files": _as_text(dict(files))} for data, files in positions]
    return {"suspects": rows, "sources": sources}


def _decode_suspects(rows: list[Any], written: list[Any]) -> dict[int, deque[Suspect]]:
    sources = [Source(source["data"].encode("latin-1"), _as_bytes(source["files"])) for source in written]
    held: dict[int, deque[Suspect]] = {}
    for row in rows:
        failure = _with_tuples({**row["failure"], "evidence": _as_bytes(row["failure"]["evidence"])})
        suspect = Suspect(
            Failure(**failure),
            None if row["source"] is None else sources[row["source"]],
            frozenset(row["triggers"]),
            tuple(sources[at] for at in row["pack"]),
            tuple(sources[at] for at in row["earlier"]),
        )
        held.setdefault(row["unit"], deque()).append(suspect)
    return held


def latest_unfinished(corpus: Path) -> State:
    """A campaign that another process is still running is passed over."""
    running = None
    for path in sorted((corpus / FOLDER).glob("*.json"), key=lambda path: path.stat().st_mtime, reverse=True):
        state, pid = _read(path)
        if state.is_over:
            continue
        if pid in (None, os.getpid()):
            return state
        running = pid
    if running is not None:
        raise SetupError(f"the campaign in {corpus} is still running, as process {running}: stop it first")
    raise SetupError(f"{corpus} has no unfinished campaign to resume: name its corpus with --corpus")


def _read(path: Path) -> tuple[State, int | None]:
    """The state, and the process that saved it if that still runs."""
    try:
        document = json.loads(path.read_text(encoding="utf-8"))
        if document.pop("format") > FORMAT:
            raise SetupError(f"{path} was written by a newer uirfuzz: upgrade to resume it")
        options, process = _with_tuples(document["options"]), document.pop("process", None)
        document["held"] = _decode_suspects(document.pop("suspects", []), document.pop("sources", []))
        document |= {"options": Options(**options), "budget": Budget(**document["budget"])}
        document |= {"finished": set(document["finished"])}
        state = State(**document | {key: Counter(document[key]) for key in ("counts", "coverage")})
        return state, process[1] if process and _identity(process[1]) == process else None
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise SetupError(
            f"{path} is damaged: move it away, or start a new campaign without --resume"
        ) from None
