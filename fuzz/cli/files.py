"""Reading the user's own files, and telling which dialect they are in."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from corpus import RECORD_FILE, Corpus, CorpusError, Record
from corpus.errors import UnknownFinding
from corpus.record import decode
from fuzz.cli.terminal import echo
from fuzz.errors import SetupError
from fuzz.process import join_command
from fuzz.report.hints import hints, takes_marks
from fuzz.source import Source
from fuzz.surface.traits import official_form
from oracle import limits
from oracle.checks.data import RELATIVE_URL
from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.dialects import DIALECT_NAMES, get_dialect, week_problem
from oracle.dialects.text import enforce_length
from oracle.ops import DEFAULT_WEEK

if TYPE_CHECKING:
    from fuzz.checks.harness import Target
    from fuzz.doctor.profile import Profile
    from fuzz.findings.own_files import CheckFile

# For a file that parses in no dialect: spellings that only one of them has.
_TELLTALES = {
    "classic": re.compile(r"\b(?:shape|data|order|pads)=|= *const\b|\bparam +\d"),
    "bracket": re.compile(r"\b(?:addrspace|axis|lda)=|\bdtype=i8|[ \t]\[|\b0x\d"),
}


class Loaded(NamedTuple):
    """A user's file, and the dialect that it is taken to be in."""

    source: Source
    dialect: Dialect
    assumption: str | None  # A line to show if the dialect was only assumed.


def tests_in(paths: Sequence[Path]) -> tuple[Path, ...]:
    """With each folder replaced by the `.uir` files below it, less hidden ones and a build tool's copies."""
    found: list[Path] = []
    for path in paths:
        below = sorted(path.rglob("*.[uU][iI][rR]")) if path.is_dir() else [path]
        tests = [each for each in below if not any(map(is_passed_over, each.relative_to(path).parts))]
        if not tests:
            raise SetupError(f"{path} holds no .uir file: check the path")
        found += tests
    return tuple(found)


def tests_or_finding(word: Path, corpus: Path) -> tuple[Path, ...]:
    """As `tests_in`, but a finding's folder or id stands for its reproducer. A path that exists is no id."""
    if os.path.lexists(word) or not re.fullmatch(r"[\w-]+", str(word)):
        with suppress(CorpusError):
            if record := record_in(word):
                return (word / record.file,)
        return tests_in([word])
    try:
        return (Corpus(corpus).get(str(word)).path,)
    except UnknownFinding as error:
        raise SetupError(f"cannot read {word}, since there is no such file, and {error}") from None


def record_in(folder: Path) -> Record | None:
    """None unless it is a finding's folder. Raises CorpusError if its record is of no use."""
    if not os.path.isfile(folder / RECORD_FILE):
        return None
    try:
        record = decode(read_bytes(folder / RECORD_FILE))
    except (SetupError, limits.Refused) as error:
        raise CorpusError(str(error)) from None
    if record.dialect not in DIALECT_NAMES or week_problem(record.dialect, record.week):
        raise CorpusError(f"there is no week {record.week} of a {record.dialect} dialect")
    return record


def is_passed_over(name: str) -> bool:
    return name.startswith(".") or name == "_build"


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limits.FILE_BYTES.most + 1)
    except OSError as error:
        raise SetupError(f"cannot read {path} ({error.strerror}): check the path") from None
    limits.FILE_BYTES.enforce(len(data))
    return data


def dialects_shown_by(data: bytes) -> list[str]:
    """The dialects that the text could be in."""
    parsing, telling = [], []
    for name in DIALECT_NAMES:
        with suppress(Invalid):
            dialect = get_dialect(name)
            enforce_length(dialect.decode(data), has_list_operands=False)
            # Lines that end in a bare CR would hide all that follows the first comment.
            text = re.sub(r"\r(?!\n)", "\n", dialect.decode(data))
            telling += [name] if _TELLTALES[name].search(re.sub(r"#.*", "", text)) else []
            # The classic dialect has no answer for a program of the parallel weeks.
            with suppress(limits.Refused):
                dialect.parse(text)
                parsing.append(name)
    possible = parsing or list(DIALECT_NAMES)
    return [name for name in possible if name in telling] or possible


def load(path: Path, dialect_name: str | None, week: int | None, anothers: Path | None = None) -> Loaded:
    """No link is followed out of `anothers`, the real path of a folder that someone else has filled."""
    data = read_bytes(_kept_in(anothers, path))
    assumption = None
    if dialect_name is None:
        shown = dialects_shown_by(data)
        candidates = [name for name in shown if not week_problem(name, week or DEFAULT_WEEK)] or shown
        named = [name for name in candidates if path.name.startswith(_test_prefixes(name))]
        dialect_name = (named or candidates)[0]
        if len(named or candidates) > 1:
            assumption = f"the text does not show its dialect, so {dialect_name} is assumed; see --dialect"
    if problem := week_problem(dialect_name, week or DEFAULT_WEEK):
        raise SetupError(problem)
    dialect = get_dialect(dialect_name, week or DEFAULT_WEEK)
    return Loaded(Source(data, _data_files(data, dialect, path.parent, anothers)), dialect, assumption)


def refuse_official(path: Path, data: bytes, compiler: str | None, command: str) -> None:
    """A file of the official course is neither valid nor invalid to us. A refusal test may hold anything."""
    is_meant_to_fail = path.name.startswith("rejected_") or re.search(rb"#\s*expect:\s*invalid", data)
    may_be_a_slip = bool(is_meant_to_fail) or dialects_shown_by(data) == ["classic"]
    if form := official_form(data, may_be_a_slip=may_be_a_slip):
        from fuzz.doctor.setup import cure_for_official

        raise SetupError(
            f"{path} has {form}, which only the official course's language has: "
            + cure_for_official(compiler, command)
        )


def _test_prefixes(dialect_name: str) -> tuple[str, ...]:
    return tuple(filter(None, get_dialect(dialect_name).contract.test_prefixes.values()))


def _data_files(data: bytes, dialect: Dialect, folder: Path, anothers: Path | None) -> dict[str, bytes]:
    """Those that are missing are left for the checker to name."""
    files = {}
    with suppress(Invalid):
        for url in re.findall(rf"\burl=({RELATIVE_URL.pattern})", dialect.decode(data)):
            path = _kept_in(anothers, folder / url)
            with suppress(OSError):
                if path.is_file() and path.stat().st_size <= 4 * limits.ELEMENTS.most:
                    files[url] = path.read_bytes()
    return files


def _kept_in(folder: Path | None, path: Path) -> Path:
    spelled, real = Path(os.path.abspath(path)), Path(os.path.realpath(path))
    if folder and spelled.is_relative_to(folder) and not real.is_relative_to(folder):
        raise SetupError(f"{os.path.relpath(path, folder)} is linked out of its folder: copy the file in")
    return path


def prepare_for_files(
    paths: Sequence[Path], asked: dict[str, Any], jobs: int | None, command: str
) -> tuple["Profile", list["CheckFile"]]:
    """Examines the compiler, and gives a task for each file. The built-in one takes the files' dialect."""
    from fuzz.doctor.setup import Options, prepare
    from fuzz.report.summary import NO_COMPILER, profile_lines

    loaded = [load(path, asked["dialect"], asked["week"], Options(**asked).confined_to) for path in paths]
    pairs = list(zip(paths, loaded, strict=True))
    if asked["judge"] is not None:
        profile = prepare(Options(**asked), jobs)
        echo(*profile_lines(profile), err=True)
        return profile, [task_for(each, profile.target, asked["disputed"]) for each in loaded]
    for path, each in pairs if asked["dialect"] is None else ():
        refuse_official(path, each.source.data, asked["compiler"], f"{command} {join_command(path)}")
    if asked["compiler"] is None:
        shown = {each.dialect.name: path for path, each in pairs if not each.assumption}
        if len(shown) > 1:
            mixed = " and ".join(f"{path} is {name}" for name, path in shown.items())
            raise SetupError(f"{mixed}: check one dialect at a time, or name it with --dialect")
        asked = {**asked, "dialect": next(iter(shown), loaded[0].dialect.name)}
        echo(None if shown else loaded[0].assumption, err=True)
    profile = prepare(Options(**asked), jobs)
    for path, each in pairs:
        show_hints(path, each.source.data, profile.target.dialect if each.assumption else each.dialect)
    echo(None if asked["compiler"] else NO_COMPILER, *profile_lines(profile), err=True)
    return profile, [task_for(each, profile.target, asked["disputed"]) for each in loaded]


def task_for(loaded: Loaded, target: "Target", is_disputed: bool) -> "CheckFile":
    """With --disputed a byte-order mark is left in, for the compiler to make of it what it will."""
    from fuzz.findings.own_files import CheckFile

    source = loaded.source if is_disputed else as_graded(loaded.source, get_dialect(target.dialect_name))
    return CheckFile(target, source, None if loaded.assumption else loaded.dialect.name)


def as_graded(source: Source, dialect: Dialect) -> Source:
    """The grader hands every test over as plain UTF-8. A form that the dialect rejects stays as it is."""
    with suppress(Invalid):
        if takes_marks(dialect):
            return source._replace(data=dialect.decode(source.data).encode())
    return source


def show_hints(path: Path, data: bytes, dialect: Dialect) -> None:
    echo(*(f"{path}: {hint}" for hint in hints(data, dialect)), err=True)


def command_line(command: str, path: Path, target: "Target", is_disputed: bool) -> str:
    """Another `fuzz` command on a file, with those of the user's flags that decide what fails."""
    compiler = ["--compiler", target.compiler.command] if target.compiler.command else []
    compiler += ["--judge", str(target.judge.compiler.command)] if target.judge else []
    return join_command("fuzz", command, str(path), *compiler, *target.flags, *["--disputed"] * is_disputed)
