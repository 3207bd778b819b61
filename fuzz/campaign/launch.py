"""Sets a campaign up and runs it, stopping cleanly on Ctrl-C or SIGTERM."""

from corpus import Corpus, Damaged, Record
from fuzz.campaign.coordinator import Campaign, Watcher
from fuzz.campaign.settings import Settings
from fuzz.campaign.state import State
from fuzz.checks.commands import COMMANDS
from fuzz.checks.disturbance import out_of_order
from fuzz.checks.harness import Harness, Target
from fuzz.doctor.profile import Profile
from fuzz.errors import SetupError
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
    campaign = Campaign(settings, state, corpus, pool, watcher, started + profile.build_seconds)
    state.save(corpus.path)

    def interrupt() -> None:
        campaign.is_interrupted = campaign.was_signalled = True

    with on_interrupt(interrupt):
        campaign.run(saved, [from_trivial_file(target, *sighting) for sighting in profile.sightings])
    is_all_clear = not (campaign.bugs or campaign.is_interrupted or campaign.stopped_by)
    if is_all_clear and (complaint := _left_out_of_order(target)):
        campaign.stopped_by = SetupError(complaint)
    return campaign, damaged


def _left_out_of_order(target: Target) -> str | None:
    """The time may have run out while the workers were waiting for an edited compiler to work again."""
    with Harness(target) as harness:
        commands = [COMMANDS[name] for name in target.demands.commands if not target.compiler.is_built_in]
        complaints = (out_of_order(harness, each.name, each.trivial(harness.dialect)) for each in commands)
        return next(filter(None, complaints), None)


def _concerns(record: Record, target: Target) -> bool:
    """Whether a saved finding is replayed first. That our own compiler passes another's shows nothing."""
    is_anothers = target.compiler.is_built_in and record.compiler is not None
    is_left_out = bool(record.disputed_rows) and not target.demands.includes_disputed
    is_others = (record.judged_as is None) != (target.judge is None)
    return misfit(record, target) is None and not is_others and not is_anothers and not is_left_out
