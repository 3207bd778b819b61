"""A campaign as it runs: a live status on a terminal, and plain lines when piped."""

import sys
from typing import Any, TextIO

from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from fuzz.campaign.bugs import Bug
from fuzz.campaign.coordinator import Campaign
from fuzz.campaign.forms import saved_forms
from fuzz.report.figures import status_figures
from fuzz.report.finding import format_finding, plural, replay_command, safe
from fuzz.report.screen import Screen

_LIVE_SECONDS = 0.5
_LINE_SECONDS = 10.0


def clock(seconds: float) -> str:
    minutes, rest = divmod(max(0, round(seconds)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def status_lines(figures: dict[str, Any]) -> list[str]:
    left = "" if figures["seconds_left"] is None else f", {clock(figures['seconds_left'])} left"
    reached, possible = (sum(column) for column in zip(*figures["coverage"].values(), strict=True))
    findings = f"{plural(figures['distinct_findings'], 'finding')}"
    if figures["distinct_findings"]:
        since = clock(figures["seconds_since_new_finding"])
        findings += f" from {plural(figures['sightings'], 'failure')}, the last new one {since} ago"
    return [
        f"{figures['progress']:.0%} after {clock(figures['seconds'])}{left}",
        f"{figures['programs']:,} programs ({figures['programs_per_second']:.0f}/s), "
        f"{figures['kernels']:,} kernels ({figures['kernels_per_second']:.0f}/s), "
        f"coverage {reached}/{possible}",
        findings,
    ]


def report_of(campaign: Campaign, bug: Bug) -> str:
    campaign.triage.save_sightings()
    entry = campaign.corpus.get(bug.id)
    text = format_finding(
        entry.record, entry.source, bug.id, replay_command(entry.record, campaign.corpus.path)
    )
    return text + (f"  other forms of it: {entry.folder}/also-*.uir\n" if saved_forms(entry) else "")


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

    def __enter__(self) -> "StatusWatcher":
        if self.is_live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def tick(self, campaign: Campaign) -> None:
        now = campaign.seconds
        if self._logged_at < 0:
            self._logged_at = now
        if now - self._logged_at >= _LINE_SECONDS:
            self._logged_at, figures = now, status_figures(campaign)
            campaign.checkpoint()
            campaign.state.log(campaign.corpus.path, figures)
            if not self.is_live:
                self.say(" | ".join(status_lines(figures)))
        if self.is_live and now - self._drawn_at >= _LIVE_SECONDS:
            self._drawn_at, figures = now, status_figures(campaign)
            grid = Table.grid()
            grid.add_row(ProgressBar(total=1, completed=figures["progress"], width=60))
            for line in status_lines(figures):
                grid.add_row(Text(line))
            self._live.update(grid, refresh=True)

    def found(self, campaign: Campaign, bug: Bug) -> None:
        failure = bug.finding.failure
        self.say(
            f"{clock(campaign.seconds)} found {failure.kind} ({safe(failure.summary, 100)}); shrinking it"
        )

    def settled(self, campaign: Campaign, bug: Bug) -> None:
        self.say("\n" + report_of(campaign, bug))


def progress_stream(as_json: bool) -> TextIO:
    return sys.stderr if as_json else sys.stdout
