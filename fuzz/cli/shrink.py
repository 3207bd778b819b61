"""`fuzz shrink`."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import click

from corpus.files import free_name, write_whole
from fuzz.cli import options
from fuzz.cli.files import command_line, load, prepare_for_files, read_bytes
from fuzz.cli.project import ProjectCommand, is_typed
from fuzz.cli.terminal import echo
from fuzz.errors import SetupError
from fuzz.source import Source
from fuzz.text import plural

_MOST_THREADS = 4
_PROGRESS_SECONDS = 5.0
_jobs = click.option("--jobs", type=click.IntRange(min=1), metavar="N", help="Default: all cores, up to 4.")


class _Shrunk(NamedTuple):
    """What there is to say of a shrink."""

    report: str
    statements: int
    finding: object = None  # For --json.
    others: Sequence[str] = ()  # The files of other failures that it met.


class _Output:
    """Holds the best so far on disk, so that an interrupted shrink loses nothing. It replaces no file."""

    def __init__(self, original: Path, chosen: Path | None) -> None:
        self._wanted = chosen or original.with_name(f"{original.stem}.min{original.suffix}")
        if os.path.isdir(self._wanted):
            raise SetupError(f"{self._wanted} is a folder: give -o the name of a file")
        if os.path.exists(self._wanted) and self._wanted.samefile(original):
            raise SetupError(
                f"{self._wanted} is the input file, which is never overwritten: choose another -o"
            )
        self.path = self._wanted if self._holds(self._wanted, b"") else free_name(self._wanted)
        self.is_written = False
        self._lines = 0

    @staticmethod
    def _holds(path: Path, content: bytes) -> bool:
        return os.path.isfile(path) and path.read_bytes() == content

    def write(self, source: Source) -> None:
        files = {self.path.parent / name: content for name, content in source.files.items()}
        missing = {path: content for path, content in files.items() if not self._holds(path, content)}
        if taken := next(filter(os.path.lexists, missing), None):
            raise SetupError(f"{taken} is not the data file that the program needs: give -o another folder")
        try:
            for path, content in {**missing, self.path: source.data}.items():
                write_whole(path, content)
            self.is_written, self._lines = True, len(source.data.splitlines())
        except OSError as error:
            raise SetupError(f"cannot write {self.path} ({error.strerror}): choose another -o") from None

    @contextmanager
    def telling_progress(self) -> Iterator[None]:
        """From a thread, since a shrink can go a long time without a step."""
        is_over = threading.Event()

        def tell() -> None:
            while not is_over.wait(_PROGRESS_SECONDS):
                so_far = (
                    f"{plural(self._lines, 'line')} so far, in {self.path}"
                    if self.is_written
                    else "no step yet"
                )
                echo(f"shrinking: {so_far}", err=True)

        threading.Thread(target=tell, daemon=True).start()
        try:
            yield
        finally:
            is_over.set()

    def finish(self) -> str:
        """Says where the result is."""
        if self.path != self._wanted and self._holds(self._wanted, self.path.read_bytes()):
            self.path.unlink()
            self.path = self._wanted
        return f"written to {self.path}" + f", since {self._wanted} exists" * (self.path != self._wanted)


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
@options.several(
    options.reference, options.judge, _jobs, options.cc, options.gpu, options.sandbox, options.as_json
)
def shrink(
    file: Path, out: Path | None, test: str | None, jobs: int | None, as_json: bool, **asked: Any
) -> None:
    """Make a failing file as small as it gets. No file that exists is ever changed."""
    from fuzz.report import text
    from fuzz.workers import all_cores

    if test is not None and (other := next(filter(is_typed, ("compiler", "judge")), None)):
        raise SetupError(f"--test and --{other} each say what failing means: give only one")
    read_bytes(file)
    output, threads = _Output(file, out), min(_MOST_THREADS, jobs or all_cores())
    try:
        with output.telling_progress():
            if test is not None:
                shrunk = _with_script(file, output, test, threads, asked)
            else:
                shrunk = _with_compiler(file, output, threads, asked)
    except KeyboardInterrupt:
        echo(f"the smallest so far is in {output.path}" if output.is_written else None, err=True)
        raise
    place = output.finish()
    facts = {"file": str(file), "path": str(output.path), "statements": shrunk.statements}
    facts |= {"finding": shrunk.finding, "others": shrunk.others}
    echo(text.as_json(facts) if as_json else f"{shrunk.report}\n{place}")


def _with_script(file: Path, output: _Output, test: str, threads: int, asked: dict[str, Any]) -> _Shrunk:
    from fuzz.doctor.setup import Options
    from fuzz.findings.scripted import shrink_with_script
    from fuzz.report.finding import program_lines

    given = Options(**asked)
    source, dialect, assumption = load(file, given.dialect, given.week, given.confined_to)
    echo(assumption, err=True)

    def keep(data: bytes) -> None:
        output.write(source._replace(data=data))

    shrunk = shrink_with_script(test, given.sandbox(), file, source, dialect, threads, keep)
    keep(shrunk.source)
    return _Shrunk("\n".join(program_lines(shrunk.source)), shrunk.statements)


def _with_compiler(file: Path, output: _Output, threads: int, asked: dict[str, Any]) -> _Shrunk:
    from fuzz.checks.judged_tests import taught_by
    from fuzz.checks.outcome import NotJudged
    from fuzz.findings.confirm import Confirm
    from fuzz.findings.explain.explaining import Explain
    from fuzz.findings.finding import Finding, UnconfirmedFailure
    from fuzz.findings.minimise import Minimise
    from fuzz.findings.own_files import for_own_files
    from fuzz.findings.records import to_record
    from fuzz.report.checked import finding_row, remarks
    from fuzz.report.finding import format_finding
    from fuzz.workers import WorkerContext
    from oracle.limits import Refused

    met: list[UnconfirmedFailure] = []

    def on_event(event: Finding | UnconfirmedFailure) -> None:
        if isinstance(event, Finding):
            output.write(event.source)
        else:
            met.append(event)

    profile, (task,) = prepare_for_files([file], asked, threads, "shrink")
    if not profile.target.demands.commands:
        raise SetupError(
            f"the compiler fails even on a trivial file, so {file} is not the cause: fix that first"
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
        target = taught_by(for_own_files(profile.target), checked.findings[0].source)
        finding = context.run(Minimise(target, checked.findings[0], threads=threads)).result
        output.write(finding.source)
        output.finish()
        confirmed = [context.run(Confirm(target, seen)).result for seen in met]
        finding = context.run(Explain(target, finding, threads)).result
    others = []
    for other in confirmed:
        if isinstance(other, Finding) and other.failure.signature != finding.failure.signature:
            beside = _Output(file, output.path.with_name(f"{file.stem}.other{file.suffix}"))
            beside.write(other.source)
            echo(
                f"met another failure on the way, {other.failure.kind}, which is {beside.finish()}", err=True
            )
            others.append(str(beside.path))
    record, again = to_record(finding, target), command_line("check", output.path, target, asked["disputed"])
    report = format_finding(record, finding.source.data, record.kind, again, output.path)
    return _Shrunk(report, finding.statements, finding_row(record), others)
