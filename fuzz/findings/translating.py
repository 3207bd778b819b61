"""A saved reproducer in the other dialect, since both share most of their mistakes."""

from contextlib import suppress
from dataclasses import replace

from corpus import Entry
from fuzz.checks.commands import COMMANDS
from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.dialects import get_dialect
from oracle.limits import Refused
from oracle.program import Program
from oracle.verdict import judge
from shrinker.printing import Style

# The key, among a record's `extra`, that names the dialect it came from.
TRANSLATED = "translated_from"


def in_dialect(entry: Entry, name: str) -> Entry:
    """The entry as it is if it is in that dialect, or would test something else in it."""
    record = entry.record
    if record.dialect == name or record.kind == "state-leak" or record.command not in COMMANDS:
        return entry
    own, other, command = get_dialect(record.dialect), get_dialect(name), COMMANDS[record.command]
    with suppress(Invalid, Refused):
        text = _printed(own.parse(own.decode(entry.source)), other)
        was, now = judge(entry.source, own, entry.folder), judge(text, other, entry.folder)
        is_alike = was.rule == now.rule or (command.name != "run" and was.well_formed and now.well_formed)
        if is_alike:
            record = replace(record, dialect=name, disputed_rows=(), extra={TRANSLATED: record.dialect})
            data = {file: held for file, held in entry.files.items() if not file.endswith(".uir")}
            return replace(entry, record=record, source=command.header * now.well_formed + text, files=data)
    return entry


def _printed(program: Program, dialect: Dialect) -> bytes:
    plain = tuple(s._replace(op="stack") if s.op == "list" else s for s in program)
    return Style(fixed_names=frozenset({"out"})).text(plain, dialect)
