"""Sets a campaign up, runs it, and stops it cleanly on Ctrl-C or SIGTERM."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from corpus import Corpus, Damaged
from fuzz.campaign.coordinator import Campaign, Watcher
from fuzz.campaign.findings import Finding, describe
from fuzz.campaign.pool import LocalPool, Pool, all_cores
from fuzz.campaign.replay import misfit
from fuzz.campaign.settings import Settings
from fuzz.campaign.state import State
from fuzz.checks.bench import Bench
from fuzz.compilers.doctor import Profile


def open_pool(settings: Settings, jobs: int | None) -> Pool:
    return LocalPool(settings, jobs or all_cores())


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


def doctors_findings(profile: Profile) -> list[Finding]:
    bench = Bench(profile.target)
    with bench.working(), bench.prover:
        return [describe(bench, bench.case(source), failure) for source, failure in profile.sightings]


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
    campaign = Campaign(settings, state, corpus, pool, watcher, started)
    campaign.checkpoint()

    def interrupt() -> None:
        campaign.is_interrupted = True

    with on_interrupt(interrupt):
        campaign.run(fitting, doctors_findings(profile))
    return campaign, damaged
