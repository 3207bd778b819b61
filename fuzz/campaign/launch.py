"""Sets a campaign up and runs it, stopping cleanly on Ctrl-C or SIGTERM."""

from corpus import Corpus, Damaged, Record
from fuzz.campaign.coordinator import Campaign, Watcher
from fuzz.campaign.settings import Settings
from fuzz.campaign.state import State
from fuzz.checks.harness import Target
from fuzz.doctor.profile import Profile
from fuzz.findings.finding import from_trivial_file
from fuzz.findings.replay import misfit
from fuzz.process.signals import on_interrupt
from fuzz.workers import Pool


def run_campaign(
    settings: Settings,
    profile: Profile,
    state: State,
    corpus: Corpus,
    pool: Pool,
    watcher: Watcher,
    started: float,
) -> tuple[Campaign, list[Damaged]]:
    target, (entries, damaged) = settings.target, corpus.entries()
    saved = [entry for entry in entries if _concerns(entry.record, target)]
    campaign = Campaign(settings, state, corpus, pool, watcher, started)
    state.save(corpus.path)

    def interrupt() -> None:
        campaign.is_interrupted = True

    with on_interrupt(interrupt):
        campaign.run(saved, [from_trivial_file(target, *sighting) for sighting in profile.sightings])
    return campaign, damaged


def _concerns(record: Record, target: Target) -> bool:
    """Whether a saved finding is replayed first.

    That the built-in compiler passes another's shows nothing.
    """
    is_anothers = target.compiler.is_built_in and record.compiler is not None
    is_left_out = bool(record.disputed_rows) and not target.demands.includes_disputed
    return misfit(record, target) is None and not is_anothers and not is_left_out
