"""`fuzz explain`."""

import json
from pathlib import Path

import click

from fuzz.cli import options
from fuzz.cli.project import ProjectCommand
from fuzz.cli.terminal import echo
from fuzz.errors import NO_EVIDENCE, SetupError
from oracle.limits import Refused
from oracle.ops import LAST_WEEK


@click.command(cls=ProjectCommand, epilog="Example: fuzz explain findings/wrong-output-3f9a1c/case.uir")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@options.several(options.dialect, options.week, options.as_json)
def explain(files: tuple[Path, ...], dialect: str | None, week: int | None, as_json: bool) -> int:
    """Show the verdict, the rule, each statement's type, interval and value, and the final buffers.

    Exits 0 whatever the verdict, and 2 if a file cannot be read or is not supported.
    """
    from fuzz.checks.case import Case
    from fuzz.checks.judges import OracleJudge
    from fuzz.cli.files import load, tests_in
    from fuzz.report.explanation import Explanation

    code = 0
    for path in (files := tests_in(files)):
        try:
            loaded = load(path, dialect, week)
            case = Case(loaded.source, loaded.dialect, OracleJudge(), path.parent)
            explanation = Explanation(case, week or LAST_WEEK)
            if as_json:
                echo(json.dumps({"file": str(path), **explanation.as_json()}))
            else:
                note = loaded.assumption and f"({loaded.assumption})"
                first, *rest = explanation.as_lines()
                echo(f"{path}: {first}", note, *rest, "" if len(files) > 1 else None)
        except SetupError as error:
            echo(f"error: {error}", err=True)
            code = NO_EVIDENCE
        except Refused as error:
            echo(f"unsupported: {path}: {error}", err=True)
            code = NO_EVIDENCE
    return code
