"""The compiler under test, and what it makes of a finding or a file."""

from pathlib import Path
from typing import TypeVar

from corpus import Entry
from fuzz.checks.fairness import rests_on
from fuzz.checks.harness import HarnessTask
from fuzz.checks.outcome import NotJudged
from fuzz.cli.files import command_line, load, refuse_official, task_for
from fuzz.doctor.profile import Profile
from fuzz.doctor.setup import Options
from fuzz.errors import SetupError
from fuzz.findings.own_files import TRIVIAL_FILE, of_breakdowns
from fuzz.findings.replay import Replay
from fuzz.process import join_command
from fuzz.report.junit import Row
from fuzz.report.testcases import of_checked, of_not_judged, of_replayed
from fuzz.workers import LocalPool, run_all
from oracle.limits import Refused

T = TypeVar("T")


class Trials:
    """Runs each finding or file in a worker, so that a hang or a crash cannot take pytest down."""

    def __init__(self, options: Options, profile: Profile) -> None:
        self.options, self.profile = options, profile
        self._pool = LocalPool(1)

    def close(self) -> None:
        self._pool.close()

    def breakdowns(self) -> Row:
        target = self.profile.target
        return of_checked(TRIVIAL_FILE, of_breakdowns(target, self.profile.breakdowns), target, None)

    def replay(self, entry: Entry) -> Row:
        record = entry.record
        if record.blame == "disputed" and not self.options.disputed:
            why = f"not judged: {rests_on(record.disputed_rows)}; see --disputed"
            return of_not_judged(record.id, NotJudged("left_out_as_disputed", why))
        return of_replayed(self._run(Replay(self.profile.target, entry)), self.options.compiler)

    def check(self, path: Path) -> Row:
        options, target = self.options, self.profile.target
        try:
            loaded = load(path, options.dialect, options.week, options.confined_to)
        except Refused as error:
            return of_not_judged(str(path), NotJudged("too_large", f"not judged: {error}"))
        try:
            if options.dialect is None and options.judge is None:
                refuse_official(path, loaded.source.data, options.compiler, f"check {join_command(path)}")
        except SetupError as error:
            return of_not_judged(str(path), NotJudged("official", f"not judged: {error}"))
        checked = self._run(task_for(loaded, target, options.disputed))
        return of_checked(str(path), checked, target, command_line("shrink", path, target, options.disputed))

    def _run(self, task: HarnessTask[T]) -> T:
        try:
            (done,) = run_all(self._pool, [task])
        finally:
            # After a time-out of pytest's own, the next test must not wait for this one.
            for unfinished in self._pool.tasks:
                self._pool.cancel(unfinished)
        return done.result
