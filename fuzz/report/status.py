"""A campaign as it runs: a live status on a terminal, and plain lines when piped."""

from typing import TextIO, TypeVar

from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from corpus.files import dump_json, to_document
from fuzz.campaign.coordinator import Campaign
from fuzz.campaign.state import log_status
from fuzz.findings.grouping import Bug
from fuzz.findings.records import saved_variants
from fuzz.report.figures import STATUS_FORMAT, Status, status_of
from fuzz.report.finding import format_finding, replay_command
from fuzz.report.screen import Screen
from fuzz.text import clock, plural, safe

_Self = TypeVar("_Self", bound="StatusWatcher")
_LIVE_SECONDS = 0.5
_LINE_SECONDS = 10.0


def status_lines(status: Status) -> list[str]:
    left = "" if status.seconds_left is None else f", {clock(status.seconds_left)} left"
    reached, possible = (sum(column) for column in zip(*status.coverage.values(), strict=True))
    findings = plural(status.distinct_findings, "finding")
    if status.seconds_since_new_finding is not None:
        since = clock(status.seconds_since_new_finding)
        findings += f" from {plural(status.sightings, 'failure')}, the last new one {since} ago"
    return [
        f"{status.progress:.0%} after {clock(status.seconds)}{left}",
        f"{status.programs:,} programs ({status.programs_per_second:.0f}/s), "
        f"{status.kernels:,} kernels ({status.kernels_per_second:.0f}/s), coverage {reached}/{possible}",
        findings,
    ]


def logged_status(campaign: Campaign) -> Status:
    """The status, once it has been added to the corpus's status file."""
    status = status_of(campaign)
    log_status(campaign.corpus.path, dump_json(to_document(status, STATUS_FORMAT)))
    return status


def report_of(campaign: Campaign, bug: Bug) -> str:
    campaign.triage.save_sightings()
    entry = campaign.triage.saved.entries[bug.id]
    again = replay_command(entry.record, campaign.corpus.path)
    variants = f"  variants of it: {entry.folder}/also-*.uir\n" * bool(saved_variants(entry))
    return format_finding(entry.record, entry.source, bug.id, again, entry.path) + variants


class StatusWatcher(Screen):
    """Findings go to `out` as they settle. With `--json` that is stderr, since stdout is JSON only."""

    def __init__(self, out: TextIO) -> None:
        super().__init__(out)
        self._live = Live(
            console=self.console,
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._drawn_at = self._logged_at = float("-inf")

    def __enter__(self: _Self) -> _Self:
        if self.is_live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def tick(self, campaign: Campaign) -> None:
        now = campaign.seconds
        if self._logged_at < 0:
            self._logged_at = now
            if left := len(campaign.to_replay):
                self.say(f"replaying the saved findings first, of which {left:,} are left")
        if now - self._logged_at >= _LINE_SECONDS:
            campaign.checkpoint()
            self._logged_at, status = now, logged_status(campaign)
            if not self.is_live:
                self.say(" | ".join(status_lines(status)))
        if self.is_live and now - self._drawn_at >= _LIVE_SECONDS:
            self._drawn_at, status = now, status_of(campaign)
            grid = Table.grid()
            grid.add_row(ProgressBar(total=1, completed=status.progress, width=60))
            for line in status_lines(status):
                grid.add_row(Text(line))
            self._live.update(grid, refresh=True)

    def found(self, campaign: Campaign, bug: Bug) -> None:
        failure = bug.finding.failure
        self.say(
            f"{clock(campaign.seconds)} found {failure.kind} ({safe(failure.summary, 100)}); shrinking it"
        )

    def settled(self, campaign: Campaign, bug: Bug) -> None:
        self.say("\n" + report_of(campaign, bug))
