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
    same_as: str | None


class ReplayReport(Struct):
    """The whole of `--json`."""

    replayed: list[ReplayRow]
    damaged: list[str]
    outcomes: Counts
    shortfall: str | None


def replay_row(replayed: Replayed) -> ReplayRow:
    entry, outcome = replayed.entry, replayed.outcome
    reason = outcome.reason if isinstance(outcome, NotJudged) else None
    record, word = entry.record, word_for(outcome)
    return ReplayRow(
        record.id, replayed.state, str(entry.path), replayed.detail, word, reason, record.same_as
    )


def replay_line(replayed: Replayed) -> str:
    state = "not judged" if isinstance(replayed.outcome, NotJudged) else replayed.state
    record = replayed.entry.record
    likeness = f" (may be the same bug as {record.same_as})" * bool(record.same_as)
    return safe(": ".join(filter(None, (record.id + likeness, state, replayed.detail))))
