"""The hooks that are registered once --uir-compiler is given."""

import pickle
from collections.abc import Generator
from pathlib import Path
from typing import Any

import click
import pytest

from fuzz.checks.outcome import Tally
from fuzz.cli import options as flags
from fuzz.cli.files import is_passed_over
from fuzz.doctor.profile import Profile
from fuzz.doctor.setup import Options, prepare
from fuzz.errors import NO_EVIDENCE, SetupError
from fuzz.report.summary import language_line, profile_lines
from fuzz.report.text import outcome_lines
from fuzz.text import safe
from pytest_uirfuzz.items import MARK, NOT_JUDGED, PARTLY_PASSED, TRIALS, UirItem, collector_for
from pytest_uirfuzz.trials import Trials

_PROFILE_KEY = "uirfuzz_profile"


@click.command()
@flags.several(flags.compiler, flags.dialect, flags.week, flags.only, flags.cc, flags.reference, flags.judge)
@flags.several(flags.sandbox, flags.disputed, flags.budgets)
def _parse(**asked: Any) -> Options:
    return Options(**asked)


def _options(config: pytest.Config) -> Options:
    """Read by the rules of the `fuzz` command's own flags."""
    words = []
    for flag in _parse.params:
        given = config.getoption(f"uir_{flag.name}")
        values = given if isinstance(given, list) else [] if given in (None, False) else [given]
        words += [f"--{flag.name}" if value is True else f"--{flag.name}={value}" for value in values]
    try:
        options: Options = _parse.main(words, standalone_mode=False)
    except click.UsageError as error:
        raise pytest.UsageError(error.format_message().replace("'--", "'--uir-", 1)) from None
    return options


class Plugin:
    """Examines the compiler, collects the tests, and sums up what was judged."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._options = _options(config)
        self._tally = Tally()
        config.addinivalue_line("markers", f"{MARK}: a finding or a .uir file, run on --uir-compiler")

    @property
    def _profile(self) -> Profile:
        return self._config.stash[TRIALS].profile

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        """The compiler is examined once, so that all of pytest-xdist's workers demand the same of it."""
        handed_over = getattr(self._config, "workerinput", {}).get(_PROFILE_KEY)
        named = [Path(word.partition("::")[0]) for word in self._config.args if self._options.confine]
        corpora = {record.parents[1] for path in named for record in path.rglob("*/record.json")}
        try:
            profile = (
                pickle.loads(handed_over)
                if handed_over
                else prepare(self._options, None, [*corpora], is_for_replay=True)
            )
        except SetupError as error:
            raise pytest.UsageError(str(error)) from None
        trials = self._config.stash[TRIALS] = Trials(self._options, profile)
        self._config.add_cleanup(trials.close)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_PROFILE_KEY] = pickle.dumps(self._profile)

    def pytest_report_header(self) -> list[str]:
        target = self._profile.target
        head = f"uirfuzz: testing {self._options.compiler}: {language_line(target)}"
        return [safe(head), *profile_lines(self._profile)]

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """dune copies the whole project to `_build`, and macOS puts a `._` file beside each in an archive."""
        return is_passed_over(collection_path.name) or None

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.File | None:
        return collector_for(file_path, parent)

    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        if self._profile.breakdowns:
            name = "uirfuzz-doctor"
            items.insert(0, UirItem.from_parent(session, name=name, nodeid=name, trial=Trials.breakdowns))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """A skip is put down to the .uir file, and not to the line of this plugin that raised it."""
        report = yield
        if isinstance(item, UirItem) and isinstance(report.longrepr, tuple):
            report.longrepr = (str(item.path), 1, report.longrepr[2])
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if MARK in report.keywords and report.when == "call":
            properties = dict(report.user_properties)
            self._tally.passed += report.passed
            self._tally.failed += report.failed
            self._tally.reasons.update([str(properties[NOT_JUDGED])] if NOT_JUDGED in properties else [])
            self._tally.partly_passed += PARTLY_PASSED in properties

    @property
    def _shortfall(self) -> str | None:
        """A run that chose none of our tests is pytest's own affair."""
        return self._tally.shortfall() if self._tally.not_judged and not self._tally.failed else None

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """pytest exits 0 when tests are only skipped, even if that is all of them."""
        is_worker = hasattr(self._config, "workerinput")
        if self._shortfall and session.exitstatus == pytest.ExitCode.OK and not is_worker:
            session.exitstatus = NO_EVIDENCE

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        """pytest gives the reasons for skips only with -rs, and a skipped file is easily taken for a pass."""
        skipped = [report for report in terminalreporter.getreports("skipped") if MARK in report.keywords]
        if skipped and not terminalreporter.hasopt("s"):
            terminalreporter.section("not judged by uirfuzz")
            for report in sorted(skipped, key=lambda report: report.nodeid):
                reason = report.longrepr[2].removeprefix("Skipped: ")
                terminalreporter.line(safe(f"{report.nodeid}: {reason}"))
        if self._tally != Tally():
            for line in filter(None, [*outcome_lines("uirfuzz", self._tally.counts()), self._shortfall]):
                terminalreporter.line(line)
