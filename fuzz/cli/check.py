"""`fuzz check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fuzz.cli import options
from fuzz.cli.files import command_line, prepare_for_files, tests_in
from fuzz.cli.project import ProjectCommand
from fuzz.cli.terminal import echo
from fuzz.errors import FINDINGS, NO_EVIDENCE, OUR_BUG
from fuzz.text import plural

if TYPE_CHECKING:
    from fuzz.findings.own_files import Checked
    from fuzz.report.junit import Suite

# Each takes a second or two, and a suite that fails everywhere should say so soon.
_MOST_EXPLAINED = 5


@click.command(cls=ProjectCommand, epilog="Example: fuzz check --compiler ./mlc tests/*.uir")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@options.several(
    options.compiler, options.dialect, options.week, options.only, options.disputed, options.budgets
)
@options.several(
    options.reference, options.judge, options.jobs, options.cc, options.gpu, options.sandbox, options.as_json
)
@options.junit
def check(files: tuple[Path, ...], jobs: int | None, as_json: bool, suite: "Suite", **asked: Any) -> int:
    """Compare a compiler with the oracle on your own files and folders, as the grader would and beyond."""
    from fuzz.checks.cross_check import is_our_bug
    from fuzz.checks.judged_tests import taught_by
    from fuzz.checks.outcome import Tally
    from fuzz.findings.explain.explaining import Explain
    from fuzz.findings.own_files import TRIVIAL_FILE, for_own_files, of_breakdowns
    from fuzz.report import text
    from fuzz.report.checked import CheckReport, file_lines, file_row
    from fuzz.report.slowest import SlowestCall
    from fuzz.report.testcases import of_checked
    from fuzz.workers import run_locally

    files = tests_in(files)
    profile, tasks = prepare_for_files(files, asked, jobs, "check")
    target, tally, rows, codes = profile.target, Tally(), [], {0}
    slowest: SlowestCall | None = None

    def report(name: str, checked: "Checked", again: str | None) -> None:
        tally.add(*checked.by_command.values())
        codes.update(OUR_BUG if is_our_bug(target, each.failure) else FINDINGS for each in checked.findings)
        suite.add(of_checked(name, checked, target, again))
        rows.append(file_row(name, checked, target))
        if rows[-1].unsupported:
            echo(f"unsupported: {name}: {rows[-1].unsupported}", err=True)
        elif not as_json:
            echo(*file_lines(name, checked, target, again))

    for path, done in zip(files, run_locally(tasks, jobs), strict=True):
        checked, slow = done.result, done.slowest
        if slow and slow.seconds > (slowest.seconds if slowest else 0):
            slowest = SlowestCall(round(slow.seconds, 2), slow.command, str(path))
        if checked.findings and tally.failed < _MOST_EXPLAINED:
            own = taught_by(for_own_files(target), checked.findings[0].source)
            explaining = [Explain(own, finding) for finding in checked.findings]
            checked = checked._replace(findings=tuple(each.result for each in run_locally(explaining, 1)))
        report(str(path), checked, command_line("shrink", path, target, asked["disputed"]))
    if profile.breakdowns:
        report(TRIVIAL_FILE, of_breakdowns(target, profile.breakdowns), None)
    suite.conclude(tally)
    shortfall = None if tally.failed else tally.shortfall()
    c_compiler = None if target.toolchain is None else str(target.toolchain)
    if as_json:
        echo(text.as_json(CheckReport(rows, tally.counts(), shortfall, c_compiler, slowest)))
    else:
        echo(c_compiler and f"kernels are built with {c_compiler}", str(slowest) if slowest else None)
        echo(*text.outcome_lines(plural(len(rows), "file"), tally.counts()), shortfall)
    return max(codes) or (NO_EVIDENCE if shortfall else 0)
