"""`fuzz report`."""

from pathlib import Path

import click

from fuzz.cli import options
from fuzz.cli.project import ProjectCommand, is_typed
from fuzz.cli.terminal import echo

_PAGE = "report.html"


@click.command(cls=ProjectCommand, epilog="Example: fuzz report findings -o report.html")
@click.argument("folder", required=False, type=click.Path(path_type=Path))
@click.option(
    "-o", "--out", type=click.Path(path_type=Path), metavar="FILE", help=f"Default: {_PAGE} in the folder."
)
@options.corpus
def report(folder: Path | None, out: Path | None, corpus: Path) -> int:
    """Write one HTML page, which works offline, for a corpus or for the results of `fuzz grade`."""
    from fuzz.report.html.page import build_report
    from fuzz.report.output import PAGE
    from fuzz.report.summary import damage_lines

    if is_typed("corpus") and folder not in (None, corpus):
        raise click.UsageError("give either FOLDER or --corpus")
    if out is not None:
        PAGE.require_writable(out)
    folder = folder or corpus
    built, out = build_report(folder), out or folder / _PAGE
    echo(*damage_lines(built.damaged), err=True)
    PAGE.write(out, built.html.encode())
    echo(f"wrote {out}: {built.contents}")
    return 0
