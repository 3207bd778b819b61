"""What the page shows of one finding."""

import re
from dataclasses import dataclass

from corpus import KERNEL_FILE, Entry, Record
from corpus.record import BLAMES
from fuzz.report.finding import dispute, history, replay_command
from fuzz.report.html.cells import Drawing, draw
from fuzz.report.html.listing import Line, listing, split_lines
from fuzz.report.html.memory import scenes_of

BLAME_MEANINGS = {
    "firm": "The published rules decide it.",
    "hidden": "It is wrong, but the grader cannot see it.",
    "disputed": "The course's text and its reference differ here, so a correct compiler may too.",
}
# How the oracle, the sanitizer and the C compiler name a line, and how a rule on the text names a word.
_PROGRAM_LINE = re.compile(r"^why: line (\d{1,9}):", re.MULTILINE)
_C_LINE = re.compile(
    rf"^{re.escape(KERNEL_FILE)} line (\d{{1,9}}):|\.c:(\d{{1,9}}):\d+: (?:fatal )?error", re.M
)
_C_WORD = re.compile(r"the C (?:holds the word `|calls |function )(\w+)")


@dataclass(frozen=True)
class FindingView:
    anchor: str
    record: Record
    blame_meaning: str
    facts: list[str]
    program: list[Line]
    disputes: list[str]
    drawings: list[Drawing]
    code: list[Line]
    again: str

    @property
    def has_guilty_line(self) -> bool:
        return any(line.is_marked for line in self.code)


def most_pressing_first(entries: list[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (BLAMES.index(entry.record.blame), -entry.record.sightings))


def finding_view(entry: Entry, anchor: str) -> FindingView:
    record, code = entry.record, entry.files.get(KERNEL_FILE, b"")
    broken_lines = [int(number) for number in _PROGRAM_LINE.findall("\n".join(record.notes))]
    return FindingView(
        anchor,
        record,
        BLAME_MEANINGS[record.blame],
        [f"{record.dialect}, week {record.week}", *history(record)],
        listing(entry.source, broken_lines),
        [*map(dispute, record.disputed_rows)],
        [draw(scene) for scene in scenes_of(entry)],
        listing(code, _guilty_lines(record, code)),
        replay_command(record, entry.folder.parent),
    )


def _guilty_lines(record: Record, code: bytes) -> set[int]:
    """Only those that a tool named. Nothing tells which line computed a wrong value."""
    if word := _C_WORD.match(record.summary):
        pattern = re.compile(rf"\b{word[1]}\b".encode())
        return {number for number, line in enumerate(split_lines(code), 1) if pattern.search(line)}
    places = _C_LINE.findall("\n".join([record.summary, *record.notes]))
    return {int(by_sanitizer or by_compiler) for by_sanitizer, by_compiler in places}
