"""`fuzz explain`."""

import json
from pathlib import Path

import click

from corpus import RECORD_FILE, CorpusError
from fuzz.cli import options
from fuzz.cli.project import ProjectCommand, is_typed
from fuzz.cli.terminal import echo
from fuzz.errors import NO_EVIDENCE, SetupError
from fuzz.process import join_command
from oracle.limits import Refused
from oracle.ops import DEFAULT_WEEK

_ASSUMED = f"week {DEFAULT_WEEK} is assumed; see --week"


@click.command(cls=ProjectCommand, epilog="Example: fuzz explain wrong-output-3f9a1c")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@options.several(options.dialect, options.week, options.corpus, options.as_json)
def explain(
    files: tuple[Path, ...], dialect: str | None, week: int | None, corpus: Path, as_json: bool
) -> int:
    """Show the verdict, the rule, each statement's type, interval and value, and the final buffers.

    Each of FILES is a file, a folder, or a finding: its folder, its id or the start of that.

    Exits 0 whatever the verdict, and 2 if a file cannot be read or is not supported.
    """
    from fuzz.checks.case import Case
    from fuzz.checks.judges import OracleJudge
    from fuzz.cli.files import as_graded, load, refuse_official, tests_or_finding
    from fuzz.prover import Prover
    from fuzz.report.explanation import Explanation

    code, paths = 0, list[Path]()
    for word in files:
        try:
            paths += tests_or_finding(word, corpus)
        except (SetupError, CorpusError) as error:
            echo(f"error: {error}", err=True)
            code = NO_EVIDENCE
    prover = click.get_current_context().with_resource(Prover())
    for path in paths:
        try:
            its_dialect, its_week, origin = _language_of(path, dialect, week)
            loaded = load(path, its_dialect, its_week)
            case = Case(
                as_graded(loaded.source, loaded.dialect), loaded.dialect, OracleJudge(prover), path.parent
            )
            if origin == _ASSUMED and case.week > its_week:
                its_week, origin = case.week, f"it uses week {case.week}"
            explanation = Explanation(case, its_week)
            if as_json:
                echo(json.dumps({"file": str(path), **explanation.as_json()}))
            if its_dialect is None:
                refuse_official(path, loaded.source.data, None, f"check {join_command(path)}")
            if not as_json:
                notes = [f"({note})" for note in (loaded.assumption, origin) if note]
                first, *rest = explanation.as_lines()
                echo(f"{path}: {first}", *notes, *rest, "" if len(paths) > 1 else None)
        except SetupError as error:
            echo(f"error: {error}", err=True)
            code = NO_EVIDENCE
        except Refused as error:
            echo(f"unsupported: {path}: {error}", err=True)
            code = NO_EVIDENCE
    return code


def _language_of(path: Path, dialect: str | None, week: int | None) -> tuple[str | None, int, str | None]:
    """The dialect, the week and a note on it. Typed flags win, then a record, then uirfuzz.toml."""
    from fuzz.cli.files import record_in

    origin = f"week {week}, from uirfuzz.toml" if week else _ASSUMED
    try:
        if record := record_in(path.parent):
            if record.judged_as and not is_typed("dialect"):
                raise SetupError(
                    f"{path} is in the language of its judge, whose rules we do not know: "
                    f"see `fuzz show {record.id}`"
                )
            dialect = dialect if is_typed("dialect") else record.dialect
            week = week if is_typed("week") else record.week
            origin = f"week {week}, from the {RECORD_FILE} beside it"
    except CorpusError as error:
        echo(f"{path}: the {RECORD_FILE} beside it is ignored: {error}", err=True)
    return dialect, week or DEFAULT_WEEK, None if is_typed("week") else origin
