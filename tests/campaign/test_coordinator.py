import time

import pytest

from corpus import Corpus
from fuzz.campaign.coordinator import Campaign
from fuzz.campaign.state import State
from fuzz.campaign.stored import Budget
from fuzz.campaign.triage import TriageJob
from fuzz.campaign.unit import Unit
from fuzz.checks.failure import Failure
from fuzz.doctor.setup import Options
from fuzz.findings.finding import Finding
from fuzz.findings.minimise import Minimise
from fuzz.source import Source
from tests.targets import settings_of


class Onlooker:
    """A pool of two whose tasks never end, and a watcher that interrupts after a few turns."""

    size = 2

    def __init__(self):
        self.tasks, self.turns = [], 0

    def submit(self, task):
        self.tasks.append(task)

    def poll(self, seconds):
        return []

    def tick(self, campaign):
        self.turns += 1
        campaign.is_interrupted = self.turns > 5

    def close(self):
        pass

    def settled(self, campaign, bug):
        pass


@pytest.mark.parametrize(
    ("budget", "queued", "started"),
    [
        (Budget(seconds=3600), "first second third", "first"),
        (Budget(seconds=10), "first second third", "first second"),
        (Budget(seconds=3600), "repeat first", "repeat first"),
        (Budget(seconds=3600), "first repeat", "first"),
        (Budget(programs=100), "repeat first", "repeat"),
    ],
)
def test_new_bugs_are_shrunk_first_and_by_all_workers_if_time_is_short(tmp_path, budget, queued, started):
    onlooker, settings = Onlooker(), settings_of(commands=("run",))
    state = State(Options(), budget)
    campaign = Campaign(settings, state, Corpus(tmp_path), onlooker, onlooker, time.monotonic())
    for name in queued.split():
        failure = Failure("run", "crash", name, "")
        finding = Finding(Source(name.encode()), failure, frozenset(), None, (), 40, 1, "case.uir")
        bug = None if name == "repeat" else campaign.triage._add(finding)
        campaign.triage.to_shrink.append((Minimise(settings.target, finding), TriageJob(name, bug=bug)))
    campaign.run([], [])
    shrinks = [task.finding.failure.detail for task in onlooker.tasks if isinstance(task, Minimise)]
    assert shrinks == started.split()


@pytest.mark.parametrize(("seconds", "tasks"), [(3600, [Minimise]), (0, [Minimise, Unit])])
def test_a_lone_workers_search_goes_on_beside_a_long_shrink(tmp_path, monkeypatch, seconds, tasks):
    monkeypatch.setattr("fuzz.campaign.coordinator._LONG_SHRINK_SECONDS", seconds)
    onlooker, settings = Onlooker(), settings_of(commands=("run",))
    onlooker.size, state = 1, State(Options(), Budget(seconds=3600))
    campaign = Campaign(settings, state, Corpus(tmp_path), onlooker, onlooker, time.monotonic())
    finding = Finding(Source(b""), Failure("run", "crash", "", ""), frozenset(), None, (), 40, 1, "case.uir")
    job = TriageJob("", bug=campaign.triage._add(finding))
    campaign.triage.to_shrink.append((Minimise(settings.target, finding), job))
    campaign.run([], [])
    assert [type(task) for task in onlooker.tasks] == tasks
