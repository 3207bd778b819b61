"""How far a campaign has come, kept in its corpus so that it can be resumed."""

import errno
import os
import secrets
import socket
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from corpus.errors import DamageError
from corpus.files import decode, dump_json, to_document, write_whole
from fuzz.campaign.stored import FORMAT, Budget, StoredState, load_failures, store_failures
from fuzz.doctor.setup import Options
from fuzz.errors import SetupError
from fuzz.findings.finding import UnconfirmedFailure
from fuzz.process.census import GONE

FOLDER = ".campaigns"
STATUS_FILE = "status.jsonl"
# The unit under which failures that triage already had are saved, so that they come first again.
_BEFORE_ALL = -1


def _new_name() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"


@dataclass
class State:
    """The flags, the units that are finished, and the totals over those units."""

    options: Options
    budget: Budget
    name: str = field(default_factory=_new_name)
    seconds: float = 0.0
    first_unfinished: int = 0
    finished: set[int] = field(default_factory=set)  # Units beyond `first_unfinished`.
    lost_units: list[int] = field(default_factory=list)  # Given up on. They are among the finished.
    counts: Counter[str] = field(default_factory=Counter)
    coverage: Counter[str] = field(default_factory=Counter)
    is_over: bool = False
    held: dict[int, deque[UnconfirmedFailure]] = field(
        default_factory=dict
    )  # By unit, until triage takes them.

    def is_finished(self, index: int) -> bool:
        return index < self.first_unfinished or index in self.finished

    def finish(self, index: int, *, is_lost: bool = False) -> None:
        self.lost_units = sorted({*self.lost_units, index} if is_lost else {*self.lost_units} - {index})
        if not self.is_finished(index):
            self.finished.add(index)
        while self.first_unfinished in self.finished:
            self.finished.remove(self.first_unfinished)
            self.first_unfinished += 1

    def save(
        self, corpus: Path, in_triage: Sequence[UnconfirmedFailure] = (), *, is_running: bool = True
    ) -> None:
        # An unfinished unit runs again, and reports its failures again.
        failures = [(_BEFORE_ALL, each) for each in in_triage]
        failures += [
            (unit, each) for unit, some in self.held.items() if self.is_finished(unit) for each in some
        ]
        suspects, sources = store_failures([] if self.is_over else failures)
        stored = StoredState(
            name=self.name,
            options=self.options,
            budget=self.budget,
            process=_identity(os.getpid()) if is_running else None,
            seconds=self.seconds,
            is_over=self.is_over,
            first_unfinished=self.first_unfinished,
            finished=sorted(self.finished),
            lost_units=self.lost_units,
            counts=dict(self.counts),
            coverage=dict(self.coverage),
            suspects=suspects,
            sources=sources,
        )
        with writing(corpus / FOLDER / f"{self.name}.json") as path:
            write_whole(path, dump_json(to_document(stored, FORMAT)))


def log_status(corpus: Path, line: bytes) -> None:
    """Add a line to the file that all campaigns of this corpus share."""
    with writing(corpus / STATUS_FILE) as path, path.open("ab", buffering=0) as file:
        written = file.write(line)
        if written < len(line):
            # Half a line would spoil the next one too.
            file.truncate(file.tell() - written)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    try:
        yield path
    except OSError as error:
        raise SetupError(
            f"cannot write {path} ({error.strerror}): free some space, then go on with --resume"
        ) from None


def _identity(pid: int) -> tuple[str, int, int] | None:
    """What tells a running process from any other that had its id."""
    with suppress(*GONE):
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return socket.gethostname(), pid, round(process.create_time())
    return None


def latest_unfinished(corpus: Path) -> State:
    """A campaign that another process is still running is passed over."""
    running = None
    for path in sorted((corpus / FOLDER).glob("*.json"), key=lambda path: path.stat().st_mtime, reverse=True):
        state, process = _read(path)
        if state.is_over:
            continue
        if process is None or process[1] == os.getpid() or _identity(process[1]) != process:
            return state
        running = process[1]
    if running is not None:
        raise SetupError(f"the campaign in {corpus} is still running, as process {running}: stop it first")
    raise SetupError(f"{corpus} has no unfinished campaign to resume: name its corpus with --corpus")


def _read(path: Path) -> tuple[State, tuple[str, int, int] | None]:
    """The state, and the process that saved it."""
    cure = "move it away, or start a new campaign without --resume"
    try:
        stored = decode(path.read_bytes(), StoredState, FORMAT, path, cure)
        held = load_failures(stored.suspects, stored.sources)
    except (OSError, ValueError, IndexError) as error:
        raise DamageError(f"{path} is damaged ({error}): {cure}") from None
    state = State(
        stored.options,
        stored.budget,
        name=stored.name,
        seconds=stored.seconds,
        first_unfinished=stored.first_unfinished,
        finished=set(stored.finished),
        lost_units=stored.lost_units,
        counts=Counter[str](stored.counts),
        coverage=Counter(stored.coverage),
        is_over=stored.is_over,
        held=held,
    )
    return state, stored.process
