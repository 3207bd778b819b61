"""What `fuzz replay` says of a finding, as a line and as JSON."""

from msgspec import Struct

from corpus import Entry
from fuzz.checks.outcome import Counts, NotJudged, word_for
from fuzz.findings.replay import Replayed
from fuzz.findings.translating import TRANSLATED
from fuzz.report.finding import program_lines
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


def where_it_is(entry: Entry) -> list[str]:
    """A translated reproducer is in no file, so it is shown."""
    is_on_disk = TRANSLATED not in entry.record.extra
    return (
        [safe(f"  {entry.path}")] if is_on_disk else [f"    {line}" for line in program_lines(entry.source)]
    )


def replay_line(replayed: Replayed) -> str:
    state = "not judged" if isinstance(replayed.outcome, NotJudged) else replayed.state
    record = replayed.entry.record
    likeness = f" (grouped with {record.same_as})" * bool(record.same_as)
    return safe(": ".join(filter(None, (record.id + likeness, state, replayed.detail))))
