"""A finding in a few lines."""

import shlex
import textwrap
from pathlib import Path

from corpus import Record
from fuzz.checks.commands import without_header
from fuzz.text import plural, printable, safe
from oracle.disputes import ROWS

DEFAULT_CORPUS = Path("findings")
_MOST_LINES = 40
_LONGEST_LINE = 200
_STDERR_LINES = 6


def program_lines(data: bytes) -> list[str]:
    lines = [printable(line, _LONGEST_LINE) for line in without_header(data).rstrip(b"\n").split(b"\n")]
    return lines[:_MOST_LINES] + [f"... ({len(lines):,} lines in all)"] * (len(lines) > _MOST_LINES)


def replay_command(record: Record, corpus: Path) -> str:
    words = ["fuzz", "replay", record.id]
    words += ["--compiler", record.compiler] if record.compiler else []
    words += record.flags
    return shlex.join(words if corpus == DEFAULT_CORPUS else [*words, "--corpus", str(corpus)])


def history(record: Record) -> list[str]:
    """How it was found, in a few phrases. One from the user's own file has no sightings."""
    shrunk = f"shrunk from {plural(record.original_statements, 'statement')} to {record.statements}"
    phrases = {
        f"seen {'once' if record.sightings == 1 else f'{record.sightings:,} times'}": record.sightings,
        shrunk: record.original_statements > record.statements,
        "not fully shrunk": record.sightings and not record.shrunk,
        f"flaky: failed {record.repeats_failed} of {record.repeats} times": record.flaky,
        f"may be the same bug as {record.same_as}": record.same_as,
    }
    return [phrase for phrase, holds in phrases.items() if holds]


def dispute(row: str) -> str:
    """A record may name a row that this release does not know."""
    return f"{ROWS[row].name}: {ROWS[row].sentence}" if row in ROWS else row


def format_finding(record: Record, data: bytes, title: str, again: str | None) -> str:
    details = [f"{record.command}: {record.summary}", *record.notes, f"rule: {record.rule}"]
    details += [f"disputed, as {dispute(row)}" for row in record.disputed_rows]
    if record.blame == "hidden":
        details.append("hidden: this is wrong, but the grader cannot see it")
    details += [f"stderr: {line}" for line in record.stderr.splitlines()[-_STDERR_LINES:]]
    details += [f"again: {again}"] if again else []
    head = "   ".join(filter(None, (title, record.blame, ", ".join(history(record)))))
    body = textwrap.indent("\n".join(program_lines(data)), "    ")
    return "\n\n".join([safe(head), body, textwrap.indent("\n".join(map(safe, details)), "  ")]) + "\n"
