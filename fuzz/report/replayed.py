"""What `fuzz replay` says of a finding, as a line and as JSON."""

from msgspec import Struct

from fuzz.checks.outcome import Counts, NotJudged, word_for
from fuzz.findings.replay import Replayed
from fuzz.text import safe


class ReplayRow(Struct):
    """A finding in `--json`."""

    id: str
    state: str
    path: str
    detail: str
    outcome: str
    reason: str | None


class ReplayReport(Struct):
    """The whole of `--json`."""

    replayed: list[ReplayRow]
    damaged: list[str]
    outcomes: Counts
    shortfall: str | None


def replay_row(replayed: Replayed) -> ReplayRow:
    entry, outcome = replayed.entry, replayed.outcome
    reason = outcome.reason if isinstance(outcome, NotJudged) else None
    return ReplayRow(
        entry.record.id, replayed.state, str(entry.path), replayed.detail, word_for(outcome), reason
    )


def replay_line(replayed: Replayed) -> str:
    state = "not judged" if isinstance(replayed.outcome, NotJudged) else replayed.state
    return safe(": ".join(filter(None, (replayed.entry.record.id, state, replayed.detail))))
