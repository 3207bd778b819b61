"""A campaign that is run for its reproducers alone, so that they can serve as tests."""

import time
from pathlib import Path

from corpus import Corpus
from fuzz.campaign.coordinator import Campaign
from fuzz.campaign.launch import run_campaign
from fuzz.campaign.settings import Settings
from fuzz.campaign.state import State
from fuzz.campaign.stored import Budget
from fuzz.checks.commands import COMMANDS
from fuzz.doctor.profile import Profile
from fuzz.doctor.setup import Options
from fuzz.findings.finding import Finding
from fuzz.findings.grouping import Bug
from fuzz.workers import Pool


class _Unwatched:
    def tick(self, campaign: Campaign) -> None: ...

    def found(self, campaign: Campaign, bug: Bug) -> None: ...

    def settled(self, campaign: Campaign, bug: Bug) -> None: ...


def hunt(settings: Settings, seconds: float, pool: Pool, folder: Path) -> list[Finding]:
    """The findings that always fail from their own file. It closes the pool; its corpus is in `folder`."""
    state, corpus = State(Options(seed=settings.seed), Budget(seconds)), Corpus(folder)
    corpus.ensure_writable()
    campaign, _ = run_campaign(
        settings, Profile(settings.target), state, corpus, pool, _Unwatched(), time.monotonic()
    )
    if campaign.is_interrupted:
        raise KeyboardInterrupt
    return [
        each
        for bug in campaign.bugs
        for each in bug.findings
        if each.command in COMMANDS.values() and each.failure.check != "batch"
        if not each.disputed_rows and each.repeats_failed == each.repeats
    ]
