"""A finding in a few lines."""

import os
import textwrap
from pathlib import Path

from corpus import Record
from corpus.explanation import Place
from corpus.places import DEFAULT_CORPUS, grades_holding
from fuzz.checks.commands import without_header
from fuzz.compilers.backtraces import exception_line
from fuzz.process import join_command
from fuzz.text import one_line, plural, printable, safe
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.disputes import ROWS

SUSPECTS_SHOWN = 3
_MOST_LINES = 40
_LONGEST_LINE = 200
_STDERR_LINES = 6
_PLACE_COLUMN = 60
_WHOSE = {"render": "your C", "render-cuda": "your CUDA", "simplify": "after simplify it"}


def program_lines(data: bytes, marked: int = 0, remark: str = "") -> list[str]:
    """`marked` counts the lines of the file, whose header is not shown."""
    text = without_header(data)
    lines = [printable(line, _LONGEST_LINE) for line in text.rstrip(b"\n").split(b"\n")]
    if 0 <= (at := marked - 1 - data.count(b"\n") + text.count(b"\n")) < len(lines):
        lines[at] = f"{lines[at]:<25} <- {one_line(remark)}"
    return lines[:_MOST_LINES] + [f"... ({len(lines):,} lines in all)"] * (len(lines) > _MOST_LINES)


def remark_of(record: Record) -> str:
    """What to say beside the marked line."""
    computed = record.computed
    if computed is None:
        is_invalid = record.signature.endswith("->accepted")
        about = {
            "interval": "your interval for this is wrong",
            "spelling": "the spelling of this line matters",
        }
        return about.get(record.cause, "this breaks the rule" if is_invalid else "the failure starts here")
    subject = computed.where or f"the literal {computed.name}" * (computed.name == computed.expected)
    verb = (
        "leaves"
        if computed.op in ("store", "mma", "end")
        else "is"
        if record.command == "simplify"
        else "computes"
    )
    whose = _WHOSE.get(record.command, "your compiler")
    facts = f"should be {computed.expected}; {whose} {verb} {computed.actual}"
    return f"{subject}: {facts}" if subject else facts


def replay_command(record: Record, corpus: Path) -> str:
    words = ["fuzz", "replay", record.id]
    words += ["--compiler", record.compiler] if record.compiler else []
    words += record.flags
    # A graded finding is replayed in its submission's folder.
    corpus = corpus.absolute() if grades_holding(corpus) else corpus
    return join_command(*words, *["--corpus", str(corpus)] * (corpus != DEFAULT_CORPUS))


def own_command(record: Record, path: Path) -> str | None:
    """The user's compiler on the reproducer, without us. There is none for a compiler that is not theirs."""
    if (
        not record.compiler
        or record.dialect not in DIALECT_NAMES
        or {"--confine", "--wrap"} & {*record.flags}
    ):
        return None
    words = (
        get_dialect(record.dialect).contract.verdict_command if record.command == "run" else [record.command]
    )
    compiler = join_command(record.compiler) if Path(record.compiler).is_file() else record.compiler
    # cmd.exe would take the slash of ./mlc for a switch.
    program, space, rest = compiler.partition(" ")
    return f"{program.replace('/', os.sep)}{space}{rest} {join_command(*words, str(path))}"


def history(record: Record) -> list[str]:
    """How it was found, in a few phrases. One from the user's own file has no sightings."""
    shrunk = f"shrunk from {plural(record.original_statements, 'statement')} to {record.statements}"
    phrases = {
        f"seen {'once' if record.sightings == 1 else f'{record.sightings:,} times'}": record.sightings,
        shrunk: record.original_statements > record.statements,
        "not fully shrunk": record.sightings and not record.shrunk,
        f"flaky: failed {record.repeats_failed} of {record.repeats} times": record.flaky,
        f"grouped with {record.same_as}": record.same_as,
        f"may be the same bug as {record.resembles}": record.resembles,
    }
    return [phrase for phrase, holds in phrases.items() if holds]


def dispute(row: str) -> str:
    """A record may name a row that this release does not know."""
    return f"{ROWS[row].name}: {ROWS[row].sentence}" if row in ROWS else row


def _at(label: str, place: Place) -> str:
    return f"{f'{label}: {place.text}':<{_PLACE_COLUMN}}  {place.file}:{place.line}"


def _stderr_lines(stderr: str) -> list[str]:
    """Those that start or end with what went wrong, and a mark for the others."""
    lines, telling = stderr.splitlines(), exception_line(stderr)
    start = min(lines.index(telling) if telling in lines else 0, max(0, len(lines) - _STDERR_LINES))
    shown = [f"stderr: {line}" for line in lines[start : start + _STDERR_LINES]]
    before, after = start, len(lines) - start - len(shown)
    marks = [[f"stderr: ... ({plural(count, 'more line')})"] * bool(count) for count in (before, after)]
    return [*marks[0], *shown, *marks[1]]


def format_finding(
    record: Record, data: bytes, title: str, again: str | None, path: Path | None = None
) -> str:
    """`path` is where the program is on disk, if it is."""
    shown_below = (f"{record.c_line.file} line {record.c_line.line}:",) if record.c_line else ()
    notes = [note for note in record.notes if not note.startswith(shown_below)]
    details = [f"{record.command}: {record.summary}", *notes, *_stderr_lines(record.stderr)]
    facts = {"cause": record.because, "rule": record.rule, "passes with": record.passes_with}
    details += [f"{label}: {fact}" for label, fact in facts.items() if fact]
    details += [f"disputed, as {dispute(row)}" for row in record.disputed_rows]
    if record.blame == "hidden":
        details.append("hidden: this is wrong, but the grader cannot see it")
    details += [_at(_WHOSE.get(record.command, "your C"), record.c_line)] if record.c_line else []
    details += [_at("look at", place) for place in record.suspect_lines[:SUSPECTS_SHOWN]]
    commands = {"yourself": path and own_command(record, path), "again": again}
    details += [f"{label}: {command}" for label, command in commands.items() if command]
    head = "   ".join(filter(None, (title, record.blame, ", ".join(history(record)))))
    body = textwrap.indent("\n".join(program_lines(data, record.marked_line, remark_of(record))), "    ")
    return "\n\n".join([safe(head), body, textwrap.indent("\n".join(map(safe, details)), "  ")]) + "\n"
