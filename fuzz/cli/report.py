"""`fuzz report`."""

from pathlib import Path

import click

from fuzz.cli import options
from fuzz.cli.project import ProjectCommand, is_typed
from fuzz.text import safe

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
    from fuzz.report.output import require_writable, write_report
    from fuzz.report.summary import damage_lines

    if is_typed("corpus") and folder not in (None, corpus):
        raise click.UsageError("give either FOLDER or --corpus")
    if out is not None:
        require_writable(out, "-o")
    folder = folder or corpus
    built, out = build_report(folder), out or folder / _PAGE
    for line in damage_lines(built.damaged):
        click.echo(line, err=True)
    write_report(out, built.html.encode(), "-o")
    click.echo(safe(f"wrote {out}: {built.contents}"))
    return 0
