"""Which files are tests, and how an outcome reaches pytest."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from corpus import ORIGINAL_FILE, RECORD_FILE, CorpusError, Damaged
from corpus.entry import read_entry
from corpus.errors import DamageError
from corpus.record import is_id
from fuzz.errors import InternalError, SetupError
from fuzz.report.junit import Row
from fuzz.report.testcases import of_damaged
from fuzz.text import safe
from pytest_uirfuzz.trials import Trials

MARK = "uir"
# Properties of a skipped test, which reach the summary and pytest's JUnit file.
NOT_JUDGED, PARTLY_PASSED = "not_judged", "partly_passed"
TRIALS = pytest.StashKey[Trials]()

Trial = Callable[[Trials], Row]


class UirItem(pytest.Item):
    """One finding or file as a test. One that is not judged is skipped."""

    def __init__(self, *, trial: Trial, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._trial = trial
        self.add_marker(MARK)

    def runtest(self) -> None:
        row = self._row()
        if row.state == "skipped":
            self.user_properties.append((NOT_JUDGED, row.kind))
            self.user_properties += [(PARTLY_PASSED, True)] * row.is_partly_passed
            pytest.skip(safe(row.message.replace("see --", "see --uir-")))
        if row.state != "passed":
            pytest.fail(row.text.rstrip(), pytrace=False)

    def _row(self) -> Row:
        try:
            return self._trial(self.config.stash[TRIALS])
        except SetupError as error:
            return Row(self.name, "error", text=safe(f"error: {error}"))
        except InternalError as error:
            return Row(self.name, "error", text=f"error in uirfuzz itself; please report it:\n{error}")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, safe(self.nodeid)


class UirFile(pytest.File):
    """A file of the user's own, which is compared as by `fuzz check`."""

    def collect(self) -> Iterator[UirItem]:
        yield UirItem.from_parent(self, name="check", trial=lambda trials: trials.check(_short(self.path)))


class FindingFile(pytest.File):
    """The file that stands for a finding's folder."""

    def collect(self) -> Iterator[UirItem]:
        folder = self.path.parent
        try:
            entry = replace(read_entry(folder), folder=_short(folder))
        except DamageError as error:
            row = of_damaged(Damaged(folder, str(error)))
            yield UirItem.from_parent(self, name="replay", trial=lambda _: row)
        except CorpusError as error:
            raise self.CollectError(safe(str(error))) from None
        else:
            yield UirItem.from_parent(self, name="replay", trial=lambda trials: trials.replay(entry))


def collector_for(path: Path, parent: pytest.Collector) -> pytest.File | None:
    if path.suffix != ".uir" and path.name != RECORD_FILE:
        return None
    if _is_finding(path.parent):
        if path == _representative(path.parent):
            return FindingFile.from_parent(parent, path=path)
        # A finding's other programs are the same bug again, so they count only when named.
        if not parent.session.isinitpath(path):
            return None
    return UirFile.from_parent(parent, path=path) if path.suffix == ".uir" else None


def _is_finding(folder: Path) -> bool:
    """A damaged one lacks one of the signs, and a folder of tests such as `week-202401` may have one."""
    signs = (is_id(folder.name), (folder / RECORD_FILE).exists(), (folder / ORIGINAL_FILE).exists())
    return sum(signs) >= 2


def _representative(folder: Path) -> Path:
    """The reproducer. For a finding that cannot be read, any file that is sure to be there."""
    try:
        return read_entry(folder).path
    except CorpusError:
        return folder / (RECORD_FILE if (folder / RECORD_FILE).exists() else ORIGINAL_FILE)


def _short(path: Path) -> Path:
    """As the user would type it."""
    return Path(os.path.relpath(path)) if path.is_relative_to(Path.cwd()) else path
