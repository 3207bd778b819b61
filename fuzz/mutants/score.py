"""How soon a campaign catches each mutant, run as an outside compiler."""

import sys
import time
from collections.abc import Sequence

from msgspec import Struct, structs

from corpus import Corpus
from fuzz.campaign import early_pool
from fuzz.campaign.coordinator import Campaign
from fuzz.campaign.launch import run_campaign
from fuzz.campaign.settings import settings_for
from fuzz.campaign.state import State
from fuzz.campaign.stored import Budget
from fuzz.checks.cross_check import DISAGREEMENT
from fuzz.doctor.setup import Options, prepare
from fuzz.errors import SetupError
from fuzz.findings.grouping import Bug
from fuzz.mutants import MUTANTS, Mutant
from fuzz.process import join_command, scratch_dir


class Hunt(Struct, frozen=True):
    """One campaign against one mutant. Each field is a key of `--json`.

    `seconds` runs from before the workers start until the first finding is confirmed and saved.
    """

    name: str
    seed: int
    is_caught: bool
    seconds: float
    programs: int
    kind: str | None = None
    statements: int | None = None
    shrink_seconds: float | None = None
    shrink_calls: int | None = None


class _Lookout:
    """A watcher that shows nothing, and may stop the campaign at its first finding."""

    def __init__(self, stops_at_once: bool) -> None:
        self.stops_at_once = stops_at_once
        self.has_stopped = False

    def tick(self, campaign: Campaign) -> None:
        pass

    def found(self, campaign: Campaign, bug: Bug) -> None:
        if self.stops_at_once and bug.finding.failure.kind != DISAGREEMENT:
            self.has_stopped = campaign.is_interrupted = True

    def settled(self, campaign: Campaign, bug: Bug) -> None:
        bug.seconds = bug.seconds or campaign.seconds


def mutant_command(name: str) -> str:
    return join_command(sys.executable, "-m", "fuzz", "mutants", "run", name)


def choose(names: Sequence[str], dialect: str | None, week: int | None) -> list[Mutant]:
    for name in sorted(set(names) - MUTANTS.keys()):
        raise SetupError(f"there is no mutant {name!r}: see `fuzz mutants list`")
    fitting = [
        each
        for each in MUTANTS.values()
        if dialect in (None, each.dialect) and each.week <= (week or each.week)
    ]
    for mutant in (MUTANTS[name] for name in names if MUTANTS[name] not in fitting):
        own = f"the {mutant.dialect} dialect from week {mutant.week}"
        raise SetupError(f"{mutant.name} is a mutant of {own}, which --dialect or --week leaves out")
    return [MUTANTS[name] for name in names] or fitting


def hunt(
    mutant: Mutant,
    seed: int,
    seconds: float = 60,
    shrink: bool = True,
    jobs: int | None = None,
    cc: str | None = None,
    corpus: Corpus | None = None,
) -> Hunt:
    """A campaign that knows only the command and the week. The finding is kept if a `corpus` is given."""
    started = time.monotonic()
    options = Options(mutant_command(mutant.name), week=mutant.week, seed=seed, cc=cc)
    lookout, state = _Lookout(stops_at_once=not shrink), State(options, Budget(seconds, findings=1))
    with early_pool(jobs) as pool, scratch_dir() as folder:
        profile, corpus = prepare(options, jobs), corpus or Corpus(folder)
        corpus.ensure_writable()
        settings = settings_for(profile.target, options)
        campaign, _ = run_campaign(settings, profile, state, corpus, pool, lookout, started)
    if campaign.stopped_by:
        raise campaign.stopped_by
    if campaign.is_interrupted and not lookout.has_stopped:
        raise KeyboardInterrupt
    bug = next((bug for bug in campaign.bugs if bug.finding.failure.kind != DISAGREEMENT), None)
    if bug is None or bug.seconds > seconds:
        return Hunt(mutant.name, seed, False, round(campaign.seconds, 2), campaign.totals.counts["programs"])
    caught = Hunt(mutant.name, seed, True, round(bug.seconds, 2), bug.programs, bug.finding.failure.kind)
    if not shrink:
        return caught
    seconds, calls = round(bug.shrink_seconds, 2), bug.shrink_calls
    return structs.replace(
        caught, statements=bug.finding.statements, shrink_seconds=seconds, shrink_calls=calls
    )
