"""What `fuzz list` and `fuzz show` say of a saved finding."""

from corpus import Entry
from corpus.states import State
from fuzz.report.explained import Explained
from fuzz.text import one_line


class ListedRow(Explained, kw_only=True):
    """A finding in `--json`."""

    id: str
    state: str
    last_checked: str
    kind: str
    blame: str
    command: str
    summary: str
    path: str
    same_as: str | None
    resembles: str | None


def listed_row(entry: Entry, state: State) -> ListedRow:
    record = entry.record
    own = {key: getattr(record, key) for key in ListedRow.__struct_fields__ if hasattr(record, key)}
    return ListedRow(state=state.word, last_checked=state.checked.isoformat(), path=str(entry.path), **own)


def last_checked(entry: Entry, state: State) -> str:
    """In local time. A check with another compiler says less, so that one is named."""
    when = f"{state.checked.astimezone():%Y-%m-%d %H:%M}"
    other = f" with {one_line(state.compiler or 'the built-in compiler', 60)}"
    return when + other * (state.compiler != entry.record.compiler)


def cells(entry: Entry, state: State) -> list[str]:
    record, computed = entry.record, entry.record.computed
    what = (
        f"{computed.op} should give {computed.expected}, and gives {computed.actual}"
        if computed
        else record.summary
    )
    grouped = f" (grouped with {record.same_as})" * bool(record.same_as)
    return [
        record.id,
        state.word,
        last_checked(entry, state),
        record.blame,
        one_line(f"{record.command}: {what}", 80) + one_line(grouped),
    ]
