"""How far a campaign has come, kept in its corpus so that it can be resumed."""

import json
import os
import secrets
import time
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from fuzz.campaign.settings import Budget, Options
from fuzz.errors import SetupError

FORMAT = 1
FOLDER = ".campaigns"
STATUS_FILE = "status.jsonl"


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

    def is_finished(self, index: int) -> bool:
        return index < self.first_unfinished or index in self.finished

    def finish(self, index: int) -> None:
        self.finished.add(index)
        while self.first_unfinished in self.finished:
            self.finished.remove(self.first_unfinished)
            self.first_unfinished += 1

    def save(self, corpus: Path) -> None:
        document = {**vars(self), "options": asdict(self.options), "budget": self.budget._asdict()}
        document |= {"format": FORMAT, "finished": sorted(self.finished)}
        path = corpus / FOLDER / f"{self.name}.json"
        draft = path.with_suffix(".tmp")
        try:
            path.parent.mkdir(exist_ok=True)
            draft.write_text(json.dumps(document), encoding="utf-8")
            os.replace(draft, path)
        except OSError as error:
            raise _cannot_write(path, error) from None

    def log(self, corpus: Path, figures: dict[str, Any]) -> None:
        """Add a line of status to the file that all campaigns of this corpus share."""
        try:
            with (corpus / STATUS_FILE).open("a", encoding="utf-8") as file:
                file.write(json.dumps({"format": FORMAT, "campaign": self.name, **figures}) + "\n")
        except OSError as error:
            raise _cannot_write(corpus / STATUS_FILE, error) from None


def _cannot_write(path: Path, error: OSError) -> SetupError:
    return SetupError(f"cannot write {path} ({error.strerror}): free some space, then go on with --resume")


def latest_unfinished(corpus: Path) -> State:
    for path in sorted((corpus / FOLDER).glob("*.json"), key=lambda path: path.stat().st_mtime, reverse=True):
        state = _read(path)
        if not state.is_over:
            return state
    raise SetupError(f"{corpus} has no unfinished campaign to resume: name its corpus with --corpus")


def _read(path: Path) -> State:
    try:
        document = json.loads(path.read_text(encoding="utf-8"))
        if document.pop("format") > FORMAT:
            raise SetupError(f"{path} was written by a newer uirfuzz: upgrade to resume it")
        options: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value
            for key, value in document["options"].items()
        }
        document |= {"options": Options(**options), "budget": Budget(**document["budget"])}
        document |= {"finished": set(document["finished"])}
        return State(**document | {key: Counter(document[key]) for key in ("counts", "coverage")})
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise SetupError(
            f"{path} is damaged: move it away, or start a new campaign without --resume"
        ) from None
