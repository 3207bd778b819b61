"""The hooks that are registered once --uir-compiler is given."""

import pickle
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import pytest

from fuzz.campaign.settings import Options
from fuzz.cli import options as flags
from fuzz.errors import SetupError
from fuzz.report.finding import safe
from pytest_uirfuzz.items import MARK, TRIALS, UirItem, collector_for
from pytest_uirfuzz.trials import Subject, Trials

_SUBJECT_KEY = "uirfuzz_subject"


@click.command()
@flags.several(flags.compiler, flags.dialect, flags.week, flags.only, flags.cc, flags.wrap, flags.reference)
def _parse(**asked: Any) -> Options:
    return Options(**asked)


def _options(config: pytest.Config) -> Options:
    """Read by the rules of the `fuzz` command's own flags."""
    given = {flag.name: config.getoption(f"uir_{flag.name}") for flag in _parse.params}
    words = [f"--{name}={value}" for name, value in given.items() if value is not None]
    try:
        options: Options = _parse.main(words, standalone_mode=False)
    except click.UsageError as error:
        raise pytest.UsageError(error.format_message().replace("'--", "'--uir-", 1)) from None
    return replace(options, disputed=config.getoption("uir_disputed"))


class Plugin:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._options = _options(config)
        config.addinivalue_line("markers", f"{MARK}: a finding or a .uir file, run on --uir-compiler")

    @property
    def _subject(self) -> Subject:
        return self._config.stash[TRIALS].subject

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        """The compiler is examined once, so that all of pytest-xdist's workers demand the same of it."""
        handed_over = getattr(self._config, "workerinput", {}).get(_SUBJECT_KEY)
        try:
            subject = pickle.loads(handed_over) if handed_over else Subject.examine(self._options)
        except SetupError as error:
            raise pytest.UsageError(str(error)) from None
        trials = self._config.stash[TRIALS] = Trials(subject)
        self._config.add_cleanup(trials.close)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_SUBJECT_KEY] = pickle.dumps(self._subject)

    def pytest_report_header(self) -> list[str]:
        target = self._subject.settings.target
        head = f"uirfuzz: testing {self._options.compiler}: {target.dialect_name} dialect, week {target.week}"
        return [safe(head), *self._subject.remarks]

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.File | None:
        return collector_for(file_path, parent)

    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        breakdown = self._subject.breakdown
        if breakdown is not None:
            name = "uirfuzz-doctor"
            items.insert(0, UirItem.from_parent(session, name=name, nodeid=name, trial=lambda _: breakdown))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """A skip is put down to the .uir file, and not to the line of this plugin that raised it."""
        report = yield
        if isinstance(item, UirItem) and isinstance(report.longrepr, tuple):
            report.longrepr = (str(item.path), 1, report.longrepr[2])
        return report

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        """pytest gives the reasons for skips only with -rs, and a skipped file is easily taken for a pass."""
        skipped = [report for report in terminalreporter.getreports("skipped") if MARK in report.keywords]
        if skipped and not terminalreporter.hasopt("s"):
            terminalreporter.section("not checked by uirfuzz")
            for report in sorted(skipped, key=lambda report: report.nodeid):
                reason = report.longrepr[2].removeprefix("Skipped: ")
                terminalreporter.line(safe(f"{report.nodeid}: {reason}"))
