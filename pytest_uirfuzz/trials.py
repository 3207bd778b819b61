"""The compiler under test, and what it makes of a finding or a file."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from corpus import Entry
from fuzz.campaign.launch import doctors_findings
from fuzz.campaign.own_files import Checked, CheckFile
from fuzz.campaign.pool import LocalPool, run_all
from fuzz.campaign.replay import TRIES, Replay
from fuzz.campaign.settings import Options, Settings, prepare
from fuzz.campaign.tasks import Task
from fuzz.cli.files import command_line, load
from fuzz.report.junit import Outcome
from fuzz.report.outcomes import of_checked, of_replayed
from fuzz.report.summary import profile_lines
from oracle.limits import Refused


@dataclass(frozen=True)
class Subject:
    """What examining the compiler showed. It is pickled for pytest-xdist's workers."""

    options: Options
    settings: Settings
    remarks: list[str]
    # A command that breaks down on a trivial file is put to no other, and must not pass for that.
    breakdown: Outcome | None

    @classmethod
    def examine(cls, options: Options) -> "Subject":
        settings, profile = prepare(options)
        broken = doctors_findings(profile, only_breakdowns=True)
        breakdown = of_checked("a trivial file", Checked(broken, []), settings, None) if broken else None
        return cls(options, settings, profile_lines(profile), breakdown)


class Trials:
    """Runs each in a worker, which a hang or a crash cannot take pytest down with."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self._pool = LocalPool(subject.settings, 1)

    def close(self) -> None:
        self._pool.close()

    def replay(self, entry: Entry) -> Outcome:
        record, options = entry.record, self.subject.options
        if record.blame == "disputed" and not options.disputed:
            reason = f"disputed: it rests on {', '.join(record.disputed_rows)}; see --uir-disputed"
            return Outcome(record.id, "skipped", reason)
        return of_replayed(self._run(Replay(entry, TRIES)), options.compiler)

    def check(self, path: Path) -> Outcome:
        options, settings = self.subject.options, self.subject.settings
        try:
            source, dialect, assumption = load(path, options.dialect, options.week)
        except Refused as error:
            return of_checked(str(path), Checked([], [], str(error)), settings, None)
        checked = self._run(CheckFile(source))
        remarks = [remark.replace(" --", " --uir-") for remark in checked.remarks]
        if assumption is None and dialect.name != settings.target.dialect_name:
            # Both sides refuse such a file, which shows nothing.
            remarks.append(f"it looks like the {dialect.name} dialect, which the compiler does not speak")
        again = command_line(["shrink", str(path)], asdict(options))
        return of_checked(str(path), checked._replace(remarks=remarks), settings, again)

    def _run(self, task: Task) -> Any:
        try:
            (result,) = run_all(self._pool, [task])
        finally:
            # After a time-out of pytest's own, the next test must not wait for this one.
            for unfinished in self._pool.tasks:
                self._pool.cancel(unfinished)
        return result
