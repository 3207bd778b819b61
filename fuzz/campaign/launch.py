"""Sets a campaign up, runs it, and stops it cleanly on Ctrl-C or SIGTERM."""

import signal
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from corpus import Corpus, Damaged
from fuzz.campaign.bugs import Bug
from fuzz.campaign.coordinator import Campaign, Watcher
from fuzz.campaign.findings import Finding, describe
from fuzz.campaign.pool import LocalPool, Pool, all_cores
from fuzz.campaign.replay import misfit
from fuzz.campaign.settings import Settings
from fuzz.campaign.state import State
from fuzz.campaign.tasks import Unit
from fuzz.checks.bench import Bench
from fuzz.compilers.doctor import Profile
from fuzz.errors import SetupError

# For each signature. It is several times what triage keeps waiting.
_MOST_IN_QUESTION = 32


def open_pool(
    settings: Settings, jobs: int | None, scheduler: str | None = None, say: Callable[[str], None] = print
) -> Pool:
    if scheduler is None:
        return LocalPool(settings, jobs or all_cores())
    try:
        from fuzz.campaign.cluster import ClusterPool
    except ImportError:
        raise SetupError("--scheduler needs Dask: install it with pip install 'uirfuzz[cluster]'") from None
    return ClusterPool(settings, scheduler, jobs, say)


class _Bookkeeper:
    """Drops from the state the suspects that have been dealt with, so that a resume gets only the others."""

    def __init__(self, watcher: Watcher, pool: Pool) -> None:
        self._watcher, self._pool = watcher, pool

    def tick(self, campaign: Campaign) -> None:
        triage, tasks = campaign.triage, self._pool.tasks
        is_inquiring = triage.to_confirm or triage.to_shrink or not all(isinstance(t, Unit) for t in tasks)
        suspects, campaign.state.in_question = campaign.state.in_question, []
        kept: Counter[str] = Counter()
        for suspect in suspects if is_inquiring else []:
            signature = suspect.failure.signature
            if kept[signature] < _MOST_IN_QUESTION and not any(bug.explains(suspect) for bug in triage.bugs):
                kept[signature] += 1
                campaign.state.in_question.append(suspect)
        self._watcher.tick(campaign)

    def found(self, campaign: Campaign, bug: Bug) -> None:
        self._watcher.found(campaign, bug)

    def settled(self, campaign: Campaign, bug: Bug) -> None:
        self._watcher.settled(campaign, bug)


@contextmanager
def on_interrupt(action: Callable[[], None]) -> Iterator[None]:
    """A flag that the loop looks at, unlike an exception, cannot strike in the middle of saving."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if is_main_thread else ()
    before = {number: signal.signal(number, lambda *_: action()) for number in signals}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def doctors_findings(profile: Profile, *, only_breakdowns: bool = False) -> list[Finding]:
    sightings = profile.breakdowns if only_breakdowns else profile.sightings
    bench = Bench(profile.target)
    with bench.working(), bench.prover:
        return [describe(bench, bench.case(source), failure) for source, failure in sightings]


def run_campaign(
    settings: Settings,
    profile: Profile,
    state: State,
    corpus: Corpus,
    pool: Pool,
    watcher: Watcher,
    started: float,
) -> tuple[Campaign, list[Damaged]]:
    entries, damaged = corpus.entries()
    fitting = [entry for entry in entries if misfit(entry, settings) is None]
    fitting = [entry for entry in fitting if settings.tries_disputed or not entry.record.disputed_rows]
    campaign = Campaign(settings, state, corpus, pool, _Bookkeeper(watcher, pool), started)
    campaign.checkpoint()

    def interrupt() -> None:
        campaign.is_interrupted = True

    with on_interrupt(interrupt):
        campaign.run(fitting, doctors_findings(profile))
    return campaign, damaged
