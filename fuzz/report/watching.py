"""What `fuzz watch` says while a campaign runs."""

import time
from typing import TextIO

from fuzz.campaign.coordinator import Campaign
from fuzz.compilers.files import SourceFiles
from fuzz.findings.grouping import Bug
from fuzz.findings.replay import note_replays
from fuzz.report.replayed import replay_line
from fuzz.report.status import StatusWatcher

_LOOK_SECONDS = 0.5


class SourceWatcher(StatusWatcher):
    """Gives each saved finding one line, and stops the campaign when the compiler's source changes."""

    def __init__(self, out: TextIO, source: SourceFiles) -> None:
        super().__init__(out)
        self.has_stopped_it = False
        self._source, self._told, self._looked_at = source, 0, 0.0

    def tick(self, campaign: Campaign) -> None:
        news, self._told = campaign.replayed[self._told :], len(campaign.replayed)
        note_replays(campaign.corpus, news, campaign.settings.target.compiler.command)
        for replayed in news:
            was_open = replayed.entry.record.id in campaign.were_open
            if replayed.state == "fixed" and was_open:
                self.say(f"{replayed.entry.record.id}: just fixed")
            elif was_open or replayed.finding:
                self.say(replay_line(replayed) + " (it had been fixed)" * (not was_open))
        super().tick(campaign)
        if time.monotonic() - self._looked_at > _LOOK_SECONDS and not campaign.is_interrupted:
            # Ctrl-C may set the flag during this look, so it is never written back as False.
            if self._source.changes():
                self.has_stopped_it = campaign.is_interrupted = True
            self._looked_at = time.monotonic()

    def settled(self, campaign: Campaign, bug: Bug) -> None:
        is_new = all(replayed.entry.record.id != bug.id for replayed in campaign.replayed)
        if is_new and not self.has_stopped_it:
            super().settled(campaign, bug)
