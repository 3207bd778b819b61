"""`fuzz shrink`."""

import json
from pathlib import Path
from typing import Any

import click

from corpus.files import write_whole
from fuzz.cli import options
from fuzz.cli.project import ProjectCommand, is_typed
from fuzz.errors import SetupError
from fuzz.source import Source


class _Output:
    """Holds the best so far on disk, so that an interrupted shrink loses nothing."""

    def __init__(self, original: Path, chosen: Path | None) -> None:
        self.path = chosen or original.with_name(f"{original.stem}.min{original.suffix}")
        if self.path.exists() and original.exists() and self.path.samefile(original):
            raise SetupError(f"{self.path} is the input file, which is never overwritten: choose another -o")
        if self.path.is_dir():
            raise SetupError(f"{self.path} is a folder: give -o the name of a file")
        self.is_written = False
        self._is_beside_original = self.path.resolve().parent == original.resolve().parent

    def write(self, source: Source) -> None:
        try:
            kept = {} if self._is_beside_original else source.files
            for name, content in {**kept, self.path.name: source.data}.items():
                write_whole(self.path.parent / name, content)
            self.is_written = True
        except OSError as error:
            raise SetupError(
                f"cannot write {self.path} ({error.strerror}): choose another place with -o"
            ) from None


@click.command(cls=ProjectCommand, epilog="Example: fuzz shrink failing.uir --compiler ./mlc")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "-o", "--out", type=click.Path(path_type=Path), metavar="OUT", help="Default: NAME.min.uir beside FILE."
)
@click.option(
    "--test",
    metavar="CMD",
    help="Shrink while this exits 0. It gets no arguments, and finds the file in its working folder.",
)
@options.several(
    options.compiler, options.dialect, options.week, options.only, options.disputed, options.budgets
)
@options.several(options.reference, options.jobs, options.cc, options.wrap, options.as_json)
def shrink(
    file: Path, out: Path | None, test: str | None, jobs: int | None, as_json: bool, **asked: Any
) -> None:
    """Make a failing file as small as it gets. The file itself is never changed."""
    from fuzz.workers import all_cores

    if test is not None and is_typed("compiler"):
        raise SetupError("--test and --compiler each say what failing means: give only one")
    output, threads = _Output(file, out), min(4, jobs or all_cores())
    try:
        if test is not None:
            report, statements = _with_script(file, output, test, threads, asked)
        else:
            report, statements = _with_compiler(file, output, threads, asked)
    except KeyboardInterrupt:
        if output.is_written:
            click.echo(f"the smallest so far is in {output.path}", err=True)
        raise
    facts = {"file": str(file), "path": str(output.path), "statements": statements}
    click.echo(json.dumps(facts) if as_json else f"{report}\nwritten to {output.path}")


def _with_script(
    file: Path, output: _Output, test: str, threads: int, asked: dict[str, Any]
) -> tuple[str, int]:
    from fuzz.cli.files import load
    from fuzz.findings.scripted import shrink_with_script
    from fuzz.report.finding import program_lines

    source, dialect, assumption = load(file, asked["dialect"], asked["week"])
    if assumption is not None:
        click.echo(assumption, err=True)

    def keep(data: bytes) -> None:
        output.write(source._replace(data=data))

    shrunk = shrink_with_script(test, file, source, dialect, threads, keep)
    keep(shrunk.source)
    return "\n".join(program_lines(shrunk.source)), shrunk.statements


def _with_compiler(file: Path, output: _Output, threads: int, asked: dict[str, Any]) -> tuple[str, int]:
    from fuzz.checks.outcome import NotJudged
    from fuzz.cli.files import command_line, prepare_for_files
    from fuzz.findings.finding import Finding, UnconfirmedFailure
    from fuzz.findings.minimise import Minimise
    from fuzz.findings.records import to_record
    from fuzz.report.checked import remarks
    from fuzz.report.finding import format_finding
    from fuzz.workers import WorkerContext
    from oracle.limits import Refused

    def on_event(event: Finding | UnconfirmedFailure) -> None:
        if isinstance(event, Finding):
            output.write(event.source)
        else:
            click.echo(
                f"met another failure on the way, which a campaign can find: {event.failure.kind}", err=True
            )

    profile, (task,) = prepare_for_files([file], asked, threads)
    if not profile.target.demands.commands:
        raise SetupError(
            f"the compiler fails even on a trivial file, so nothing in {file} is the cause: fix that first"
        )
    with WorkerContext(on_event) as context:
        checked = context.run(task).result
        if isinstance(checked.outcome, NotJudged) and checked.outcome.reason == "too_large":
            raise Refused(str(checked.outcome))
        if not checked.findings:
            is_right = f"{asked['compiler'] or 'the built-in compiler'} gives the right answers"
            why = "; ".join(remarks(checked)) or is_right
            raise SetupError(f"{file} does not fail, so there is nothing to shrink: {why}")
        output.write(checked.findings[0].source)
        # The file may fail just because it uses an op that the compiler refuses.
        target = profile.target.demanding(refused={})
        finding = context.run(Minimise(target, checked.findings[0], threads=threads)).result
    output.write(finding.source)
    record, again = to_record(finding, target), command_line(["check", str(output.path)], asked)
    return format_finding(record, finding.source.data, record.kind, again), finding.statements
