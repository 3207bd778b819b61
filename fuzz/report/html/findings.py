"""What the page shows of one finding."""

import re
from dataclasses import dataclass

from corpus import Entry, Record, code_in
from corpus.explanation import Place
from corpus.record import BLAMES
from corpus.states import State
from fuzz.findings.explain.c_line import named_lines
from fuzz.report.finding import SUSPECTS_SHOWN, dispute, history, own_command, remark_of, replay_command
from fuzz.report.html.cells import Drawing, draw
from fuzz.report.html.listing import Line, listing
from fuzz.report.html.memory import scenes_of
from fuzz.report.listing import last_checked

BLAME_MEANINGS = {
    "firm": "The published rules decide it.",
    "hidden": "It is wrong, but the grader cannot see it.",
    "disputed": "The course's text and its reference differ here, so a correct compiler may too.",
}
# How the oracle names a line in a record that has not been explained.
_PROGRAM_LINE = re.compile(r"^why: line (\d{1,9}):", re.MULTILINE)


@dataclass(frozen=True)
class FindingView:
    anchor: str
    record: Record
    blame_meaning: str
    facts: list[str]
    program: list[Line]
    remark: str  # On its marked line.
    disputes: list[str]
    drawings: list[Drawing]
    code: list[Line]
    suspects: tuple[Place, ...]
    yourself: str | None
    again: str
    is_fixed: bool
    checked: str  # When, last. Empty where that is not kept.

    @property
    def has_guilty_line(self) -> bool:
        return any(line.is_marked for line in self.code)


def most_pressing_first(entries: list[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (BLAMES.index(entry.record.blame), -entry.record.sightings))


def finding_view(entry: Entry, anchor: str, state: State | None = None) -> FindingView:
    record, code = entry.record, code_in(entry.files)[1]
    broken_lines = [int(number) for number in _PROGRAM_LINE.findall("\n".join(record.notes))]
    c_lines = named_lines("\n".join([record.summary, *record.notes]), code)
    return FindingView(
        anchor,
        record,
        BLAME_MEANINGS[record.blame],
        [
            f"judged by {record.judge}" if record.judge else f"{record.dialect}, week {record.week}",
            *history(record),
        ],
        listing(entry.source, [record.marked_line] if record.marked_line else broken_lines),
        remark_of(record) if record.marked_line else "",
        [*map(dispute, record.disputed_rows)],
        [draw(scene) for scene in ([] if record.judged_as else scenes_of(entry))],
        listing(code, c_lines or [place.line for place in [record.c_line] if place]),
        record.suspect_lines[:SUSPECTS_SHOWN],
        own_command(record, entry.path),
        replay_command(record, entry.folder.parent),
        is_fixed=state is not None and state.is_fixed,
        checked=last_checked(entry, state) if state else "",
    )
