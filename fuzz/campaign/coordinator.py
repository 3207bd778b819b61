"""The campaign's loop. Only it writes the corpus."""

import time
from collections import Counter
from dataclasses import dataclass, replace
from typing import Protocol

from corpus import Corpus, Entry
from fuzz.campaign.bugs import Bug, steering_for
from fuzz.campaign.confirm import Confirm
from fuzz.campaign.dealer import Dealer
from fuzz.campaign.findings import Finding
from fuzz.campaign.minimise import Minimise
from fuzz.campaign.pool import Message, Pool
from fuzz.campaign.replay import Replay, Replayed
from fuzz.campaign.settings import Settings
from fuzz.campaign.state import State
from fuzz.campaign.suspects import Steering, Suspect
from fuzz.campaign.tasks import Done, Task, Unit
from fuzz.campaign.triage import Inquiry, Triage

# What is under way when the time is up gets this long to finish.
_GRACE_SECONDS = 2.5
_SHRINK_SECONDS = 90.0
# A second look that starts later than this before the end would not finish.
_LAST_LOOK_SECONDS = 15.0
_USUAL_SHRINK_SECONDS = 15.0
_RECENT_PACKS = 24


class Watcher(Protocol):
    def tick(self, campaign: "Campaign") -> None: ...

    def found(self, campaign: "Campaign", bug: Bug) -> None:
        """It has been confirmed and saved, and is about to be shrunk."""

    def settled(self, campaign: "Campaign", bug: Bug) -> None: ...


@dataclass
class _Running:
    task: Task
    inquiry: Inquiry | None
    started: float
    is_retry: bool = False


def _note_shrink_time(running: _Running) -> None:
    """At each step too, since the budget may cut a shrink short."""
    if running.inquiry is not None and running.inquiry.bug is not None:
        running.inquiry.bug.shrink_seconds = time.monotonic() - running.started


class Campaign:
    def __init__(
        self, settings: Settings, state: State, corpus: Corpus, pool: Pool, watcher: Watcher, started: float
    ) -> None:
        """`started` is when the command began, by `time.monotonic`."""
        self.settings, self.state, self.corpus = settings, state, corpus
        self.triage = Triage(settings, corpus, lambda bug: watcher.settled(self, bug))
        self.replayed: list[Replayed] = []
        self.errors: list[str] = []
        self.is_interrupted = False
        self._pool, self._watcher = pool, watcher
        self._origin = started - state.seconds
        self._dealer = Dealer(settings, state, self._steering)
        self._running: dict[int, _Running] = {}
        self._to_replay: list[Entry] = []
        self._recent_packs: Counter[str] = Counter()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._origin

    @property
    def seconds_left(self) -> float:
        return float("inf") if self.state.budget.seconds is None else self.state.budget.seconds - self.seconds

    @property
    def bugs(self) -> list[Bug]:
        return self.triage.bugs

    def run(self, earlier_findings: list[Entry], known: list[Finding]) -> None:
        """Replay the corpus, then go on until the budget is spent or `is_interrupted` is set."""
        self._to_replay = earlier_findings[::-1]
        for finding in known:
            self.triage.add(replace(finding, is_minimal=True), is_settled=True)
        try:
            while not self.is_interrupted and self.seconds_left > -_GRACE_SECONDS and not self._has_enough():
                self._dispatch()
                if not self._running:
                    break
                for message in self._pool.poll(0.1):
                    self._receive(message)
                self._watcher.tick(self)
            self.state.is_over = not self.is_interrupted
            if self.state.is_over and not self._has_enough():
                self.state.counts["unexamined"] += len(self.triage.to_confirm) + self._busy_with(
                    Confirm, Replay
                )
        finally:
            self._pool.close()
        self.triage.wind_up()
        self.checkpoint()

    def checkpoint(self) -> None:
        self.state.seconds = self.seconds
        self.state.counts.update(self.triage.counts)
        self.triage.counts.clear()
        self.triage.save_sightings()
        self.state.save(self.corpus.path)

    def _has_enough(self, *, even_unshrunk: bool = False) -> bool:
        most = self.state.budget.findings
        return most is not None and sum(bug.is_settled or even_unshrunk for bug in self.bugs) >= most

    def _steering(self) -> Steering:
        self.triage.forgive()
        steering, recent = steering_for(self.bugs), self._recent_packs
        if recent["packs"] < _RECENT_PACKS:
            return steering
        # Each unit without packs wears the record down, so that packing is tried again later.
        most_fail = recent["failed_packs"] > 0.75 * recent["packs"]
        self._recent_packs = Counter({name: count * 7 // 8 for name, count in recent.items()})
        return steering._replace(packs=not most_fail)

    def _busy_with(self, *kinds: type) -> int:
        return sum(isinstance(running.task, kinds) for running in self._running.values())

    def _start(self, task: Task, inquiry: Inquiry | None = None, *, is_retry: bool = False) -> None:
        self._running[id(task)] = _Running(task, inquiry, time.monotonic(), is_retry)
        self._pool.submit(task)

    def _dispatch(self) -> None:
        size, dealer = self._pool.size, self._dealer
        while self._to_replay and len(self._running) < size and not (dealer.is_repeatable and self._running):
            self._start(Replay(self._to_replay.pop()))
        if self._to_replay or self._busy_with(Replay):
            return
        self._dispatch_inquiries()
        if self._has_enough(even_unshrunk=True):
            for paused in [each.task for each in self._running.values() if isinstance(each.task, Unit)]:
                self._pool.cancel(paused)
                del self._running[id(paused)]
                dealer.take_back(paused)
            return
        while self.seconds_left > 0 and len(self._running) < size:
            unit = dealer.next_unit(is_all_quiet=not self._running and not dealer.holds_suspects)
            if unit is None:
                return
            self._start(unit)

    def _dispatch_inquiries(self) -> None:
        triage, size, is_repeatable = self.triage, self._pool.size, self._dealer.is_repeatable
        triage.takes_second_looks = self.seconds_left > _LAST_LOOK_SECONDS
        while True:
            is_idle = not (triage.to_confirm or triage.to_shrink or self._busy_with(Confirm, Minimise))
            suspect = self._dealer.next_suspect() if is_idle or not is_repeatable else None
            if suspect is None:
                break
            triage.offer(suspect)
        # An inquiry does not wait for a unit to end: a first finding should come at once.
        at = next((at for at, (_, each) in enumerate(triage.to_shrink) if self._may_shrink(each)), None)
        if at is not None:
            task, inquiry = triage.to_shrink[at]
            del triage.to_shrink[at]
            threads = min(size, 4) if self._has_enough(even_unshrunk=True) and not is_repeatable else 1
            self._start(
                replace(task, seconds=None if is_repeatable else _SHRINK_SECONDS, threads=threads), inquiry
            )
        may_confirm = not self._busy_with(Confirm) and not (is_repeatable and self._busy_with(Minimise))
        if triage.to_confirm and may_confirm and not self._has_enough(even_unshrunk=True):
            self._start(*triage.to_confirm.popleft())

    def _may_shrink(self, inquiry: Inquiry) -> bool:
        """Half the workers shrink, or all if the new bugs would otherwise be left large at the end."""
        if self._dealer.is_repeatable:
            return not self._busy_with(Confirm, Minimise)
        under_way = [each.inquiry for each in self._running.values() if isinstance(each.task, Minimise)]
        slots = max(1, self._pool.size // 2)
        if inquiry.bug is None:
            return len(under_way) < slots
        unshrunk = sum(not bug.is_settled for bug in self.bugs)
        if unshrunk * _USUAL_SHRINK_SECONDS > slots * self.seconds_left:
            slots = self._pool.size
        return sum(each is not None and each.bug is not None for each in under_way) < slots

    def _receive(self, message: Message) -> None:
        task, kind, content = message
        running = self._running.get(id(task))
        if running is None:
            return
        if kind == "event":
            self._receive_event(running, content)
            return
        del self._running[id(task)]
        if kind == "done":
            self.state.counts.update(content.counts)
            self._conclude(running, content)
        elif kind == "lost" and not running.is_retry:
            if isinstance(task, Unit):
                self._dealer.forget(task.index)
            self.state.counts["retried_tasks"] += 1
            self._start(task, running.inquiry, is_retry=True)
        else:
            self._give_up(running, content, is_our_bug=kind == "error")

    def _receive_event(self, running: _Running, event: Suspect | Finding) -> None:
        if isinstance(event, Finding):
            assert running.inquiry is not None
            self.triage.improved(running.inquiry, event)
            _note_shrink_time(running)
        elif isinstance(running.task, Unit):
            self._dealer.hold(running.task.index, event)
        else:
            self.triage.offer(event)

    def _conclude(self, running: _Running, done: Done) -> None:
        task, inquiry = running.task, running.inquiry
        if isinstance(task, Unit):
            self.state.coverage.update(done.result)
            self.state.finish(task.index)
            self._recent_packs.update({name: done.counts[name] for name in ("packs", "failed_packs")})
            self.checkpoint()
        elif isinstance(task, Replay):
            self.replayed.append(done.result)
            if done.result.finding is not None and task.entry.record.id not in (bug.id for bug in self.bugs):
                self.triage.adopt(task.entry, done.result.finding)
        elif isinstance(task, Confirm) and inquiry is not None:
            bug = self.triage.confirmed(inquiry, done.result)
            if bug is not None:
                self._stamp(bug)
                self._watcher.found(self, bug)
        elif inquiry is not None:
            _note_shrink_time(running)
            if inquiry.bug is not None:
                inquiry.bug.shrink_calls = done.counts["shrink_calls"]
            bug = self.triage.shrunk(inquiry, done.result)
            if not bug.seconds:
                self._stamp(bug)

    def _stamp(self, bug: Bug) -> None:
        under_way = (running.task for running in self._running.values())
        in_hand = sum(self._dealer.programs_in(task) for task in under_way if isinstance(task, Unit))
        bug.seconds, bug.programs = self.seconds, self.state.counts["programs"] + in_hand

    def _give_up(self, running: _Running, reason: str, *, is_our_bug: bool) -> None:
        task, inquiry = running.task, running.inquiry
        if is_our_bug:
            self.state.counts["internal_errors"] += 1
            self.errors = [*self.errors, reason][:3]
        if isinstance(task, Unit):
            self.state.lost_units.append(task.index)
            self.state.finish(task.index)
        elif isinstance(task, Confirm) and inquiry is not None:
            self.triage.confirmed(inquiry, None)
        elif isinstance(task, Minimise) and inquiry is not None:
            self.triage.shrunk(inquiry, inquiry.bug.finding if inquiry.bug else task.finding)
