"""The campaign's loop: it keeps the workers busy, routes what they send, and alone writes the corpus."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from corpus import Corpus, Entry
from fuzz.campaign.context import Progress
from fuzz.campaign.coverage import wanted_ops
from fuzz.campaign.judged_unit import JudgeFault
from fuzz.campaign.not_judged import LanguageRace
from fuzz.campaign.scheduler import UnitScheduler
from fuzz.campaign.settings import Settings
from fuzz.campaign.state import State
from fuzz.campaign.steering import Steering, steering_for
from fuzz.campaign.totals import Totals
from fuzz.campaign.triage import Triage, TriageJob
from fuzz.campaign.unit import Unit
from fuzz.checks.harness import Done, SlowCall, slowest
from fuzz.checks.outcome import NotJudged
from fuzz.errors import SetupError
from fuzz.findings.confirm import Confirm
from fuzz.findings.explain.explaining import Explain
from fuzz.findings.finding import Finding, UnconfirmedFailure
from fuzz.findings.grouping import Bug
from fuzz.findings.minimise import Minimise
from fuzz.findings.replay import Replay, Replayed, not_replayed, note_replays
from fuzz.workers import Message, Pool, Task

# Units and shrinks that are under way when the time is up get this long to finish.
_GRACE_SECONDS = 2.5
_SHRINK_SECONDS = 90.0
# A second look that starts later than this before the end would not finish.
_LAST_LOOK_SECONDS = 15.0
_USUAL_SHRINK_SECONDS = 6.0
# A shrink that has taken this long no longer keeps a lone worker from the search.
_LONG_SHRINK_SECONDS = 8.0
# What replaying the findings that turn out to be fixed may take: a share of the time, up to a limit.
_REPLAY_SHARE, _MOST_REPLAY_SECONDS = 0.2, 30.0
# Before this unit so much is missing that it is not worth aiming at.
_FIRST_AIMED_UNIT = 4
# The share of the workers' time that may go on second looks, and how close they may then be. See `Triage`.
_LOOKING_SHARE, _TIMED_LOOK_SPACING = 0.25, 1.2
_RESERVED_SHARE = 0.1
_REFINING = (Minimise, Explain)


class Watcher(Protocol):
    """Is told how a campaign goes. The terminal's is in `fuzz.report.status`."""

    def tick(self, campaign: "Campaign") -> None: ...

    def found(self, campaign: "Campaign", bug: Bug) -> None:
        """It has been confirmed and saved, and is about to be shrunk."""

    def settled(self, campaign: "Campaign", bug: Bug) -> None:
        """It has been shrunk, explained and grouped."""


@dataclass
class _Running:
    """A task that is with the pool."""

    task: Task[Any]
    job: TriageJob | None
    started: float
    is_retry: bool = False


class Campaign:
    """One run of `fuzz campaign`. `started` is when the command began, by `time.monotonic`."""

    def __init__(
        self, settings: Settings, state: State, corpus: Corpus, pool: Pool, watcher: Watcher, started: float
    ) -> None:
        self.settings, self.state, self.corpus = settings, state, corpus
        self.triage = Triage(settings, corpus, state.counts, lambda bug: watcher.settled(self, bug))
        self.totals = Totals(state)
        self.replayed: list[Replayed] = []
        self.errors: list[str] = []
        self.is_interrupted = False
        self.was_signalled = False  # A watcher can interrupt it too, and Ctrl-C must not be taken for that.
        self.stopped_by: SetupError | None = None
        self._pool, self._watcher = pool, watcher
        self._origin = started - state.seconds
        self._scheduler = UnitScheduler(settings, state, self._steering)
        if not self._scheduler.is_repeatable:
            self.triage.look_spacing = _TIMED_LOOK_SPACING
        self._running: dict[int, _Running] = {}
        self.to_replay: list[Entry] = []
        self.were_open: set[str] = set()  # The ids of the saved findings that were not known to be fixed.
        self._replay_seconds = min(_MOST_REPLAY_SECONDS, _REPLAY_SHARE * (state.budget.seconds or math.inf))
        self._looking_seconds = 0.0
        self.slowest: SlowCall | None = None
        self.slowest_path: Path | None = None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._origin

    @property
    def seconds_left(self) -> float:
        return math.inf if self.state.budget.seconds is None else self.state.budget.seconds - self.seconds

    @property
    def bugs(self) -> list[Bug]:
        return self.triage.bugs

    def run(self, saved: Sequence[Entry], from_doctor: Sequence[Finding]) -> None:
        """Replay the saved findings, then search until the budget is spent or `is_interrupted` is set."""
        states = self.corpus.states(saved)
        self.were_open = {id for id, state in states.items() if not state.is_fixed}
        # They are taken from the end: the open ones, their look-alikes, then the fixed, oldest first.
        turns = {id: (state.is_fixed, state.is_fixed and state.checked) for id, state in states.items()}
        self.to_replay = sorted(saved, key=lambda e: (turns[e.record.id], bool(e.record.same_as)))[::-1]
        for finding in from_doctor:
            self.triage.take_from_doctor(finding)
        try:
            while not self.is_interrupted and not self._has_enough():
                if self.seconds_left > -_GRACE_SECONDS:
                    self._dispatch()
                else:
                    self._confirm_what_is_left()
                if not self._running:
                    break
                for message in self._pool.poll(0.1):
                    self._receive(message)
                self._watcher.tick(self)
        except SetupError as error:
            self.stopped_by = error
        finally:
            self._pool.close()
        self._wind_up()

    def checkpoint(self) -> None:
        self.state.seconds = self.seconds
        self.triage.save_sightings()
        self.state.save(self.corpus.path, self.triage.to_resume)

    @property
    def has_lost_programs(self) -> bool:
        """Whether units were lost that --programs asked for, and that --resume would have time to run."""
        has_time = self.seconds_left > 0 and not self._has_enough()
        return bool(self.state.lost_units) and self.state.budget.programs is not None and has_time

    def _wind_up(self) -> None:
        self.state.is_over = not (self.is_interrupted or self.stopped_by or self.has_lost_programs)
        if self.state.is_over:
            for seen in [seen for some in self.state.held.values() for seen in some]:
                self.triage.offer(seen, may_confirm=False)
            self.state.held.clear()
        self.triage.wind_up(is_for_good=self.state.is_over)
        replaying = [each.task.entry for each in self._running.values() if isinstance(each.task, Replay)]
        unfinished = NotJudged("unfinished")
        self.replayed += [not_replayed(entry, unfinished) for entry in (*replaying, *self.to_replay)]
        self.slowest_path = self.slowest and self.triage.not_judged.save_slow(self.slowest)
        note_replays(self.corpus, self.replayed, self.settings.target.compiler.command)
        waiting = len(self.triage.uncounted()) + sum(map(len, self.state.held.values()))
        self.totals.close(self.replayed, waiting)
        self.checkpoint()

    def _has_enough(self, *, even_unshrunk: bool = False) -> bool:
        most = self.state.budget.findings
        return most is not None and sum(bug.is_settled or even_unshrunk for bug in self.bugs) >= most

    def _steering(self, index: int) -> Steering:
        self.triage.relax_back_off()
        settings, steering = self.settings, steering_for(self.bugs)
        if index < _FIRST_AIMED_UNIT or settings.target.judge or settings.recipe.family:
            return steering
        wanted = wanted_ops(self.state.coverage, settings.recipe)
        return steering._replace(wanted=wanted, passed=frozenset(self.totals.reach.passed))

    def _tasks(self, *kinds: type) -> list[Any]:
        return [running.task for running in self._running.values() if isinstance(running.task, kinds)]

    def _start(self, task: Task[Any], job: TriageJob | None = None, *, is_retry: bool = False) -> None:
        self._running[id(task)] = _Running(task, job, time.monotonic(), is_retry)
        self._pool.submit(task)

    def _cancel(self, task: Task[Any]) -> None:
        self._pool.cancel(task)
        del self._running[id(task)]

    def _dispatch(self) -> None:
        size, scheduler = self._pool.size, self._scheduler
        while self.to_replay and len(self._running) < (1 if scheduler.is_repeatable else size):
            self._start(Replay(self.settings.target, self.to_replay.pop(), is_patient=False))
        if self.to_replay or self._tasks(Replay):
            return
        self._offer_failures()
        self._dispatch_shrink()
        has_enough = self._has_enough(even_unshrunk=True)
        # What a unit found in the second half of the reserve would not be shrunk and explained in time.
        if has_enough or (self._reserve and self.seconds_left < self._reserve / 2):
            for unit in self._tasks(Unit):
                self._cancel(unit)
                scheduler.take_back(unit)
        if has_enough:
            return
        # A confirmation does not wait for a unit to end: a first finding should come at once.
        if not (scheduler.is_repeatable and self._tasks(*_REFINING)):
            self._dispatch_confirmation()
        while self.seconds_left > self._reserve and (len(self._running) < size or self._is_search_held_up):
            unit = scheduler.next_unit(is_all_quiet=not self._running and not scheduler.holds_failures)
            if unit is None:
                return
            self._start(unit)

    @property
    def _reserve(self) -> float:
        """Once there are bugs, what the last seconds find is mostly one of them again, and stays unshrunk."""
        if self._scheduler.is_repeatable or not self.bugs:
            return 0.0
        return min(_LAST_LOOK_SECONDS, _RESERVED_SHARE * (self.state.budget.seconds or 0))

    @property
    def _is_search_held_up(self) -> bool:
        since = time.monotonic() - _LONG_SHRINK_SECONDS
        is_long = (
            isinstance(each.task, Minimise) and each.started < since for each in self._running.values()
        )
        return all(is_long) and not self._scheduler.is_repeatable

    def _confirm_what_is_left(self) -> None:
        """Once the time is up the search and the shrinks stop, but a failure in hand may be the only one."""
        for task in self._tasks(Unit, *_REFINING):
            self._cancel(task)
        self._offer_failures()
        self._dispatch_confirmation()

    def _offer_failures(self) -> None:
        triage = self.triage
        has_share = self._looking_seconds <= _LOOKING_SHARE * self._pool.size * self.seconds
        triage.takes_second_looks = self._scheduler.is_repeatable or (
            has_share and self.seconds_left > _LAST_LOOK_SECONDS
        )
        while (
            seen := not (self._scheduler.is_repeatable and self._is_triaging)
            and self._scheduler.next_failure()
        ):
            triage.offer(seen)
        if not self._scheduler.is_repeatable:
            triage.look_again()

    @property
    def _is_triaging(self) -> bool:
        return bool(self.triage.to_confirm or self.triage.to_shrink or self._tasks(Confirm, *_REFINING))

    def _dispatch_confirmation(self) -> None:
        if self.triage.to_confirm and not self._tasks(Confirm):
            self._start(*self.triage.to_confirm.popleft())

    def _dispatch_shrink(self) -> None:
        waiting, is_repeatable = self.triage.to_shrink, self._scheduler.is_repeatable
        at = next((at for at, (_, job) in enumerate(waiting) if self._may_shrink(job)), None)
        if at is not None:
            task, job = waiting[at]
            del waiting[at]
            is_last_work = self._has_enough(even_unshrunk=True) and not is_repeatable
            threads = min(self._pool.size, 4) if is_last_work else 1
            seconds = math.inf if is_repeatable else _SHRINK_SECONDS
            task = replace(task, threads=threads)
            self._start(replace(task, seconds=seconds) if isinstance(task, Minimise) else task, job)

    def _may_shrink(self, job: TriageJob) -> bool:
        """Half the workers shrink, or all if the new bugs would otherwise be left large at the end."""
        if self._scheduler.is_repeatable:
            return not self._tasks(Confirm, *_REFINING)
        under_way = [each.job for each in self._running.values() if isinstance(each.task, _REFINING)]
        slots = max(1, self._pool.size // 2)
        if job.bug is None:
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
        if isinstance(task, Minimise) and running.job is not None and running.job.bug is not None:
            # At each message, since the budget may cut a shrink short.
            running.job.bug.shrink_seconds = time.monotonic() - running.started
        if kind == "event":
            self._receive_event(running, content)
            return
        del self._running[id(task)]
        if kind == "done":
            self._conclude(running, content)
        elif kind == "lost" and not running.is_retry:
            if isinstance(task, Unit):
                self._scheduler.forget(task.index)
            self.state.counts["retried_tasks"] += 1
            self._start(task, running.job, is_retry=True)
        else:
            self._give_up(running, content, is_our_bug=kind == "error")

    def _receive_event(
        self,
        running: _Running,
        event: Progress | UnconfirmedFailure | Finding | JudgeFault | LanguageRace,
    ) -> None:
        if isinstance(event, Finding):
            assert running.job is not None
            self.triage.improved(running.job, event)
        elif not isinstance(running.task, Unit):
            assert isinstance(event, UnconfirmedFailure)
            self.triage.offer(event)
        elif isinstance(event, JudgeFault):
            self.triage.not_judged.save_judge_fault(*event)
        elif isinstance(event, LanguageRace):
            self.triage.not_judged.save_language_race(event)
        elif isinstance(event, Progress):
            self.totals.note_progress(running.task, event)
        else:
            self._scheduler.hold(running.task.index, event)

    def _conclude(self, running: _Running, done: Done[Any]) -> None:
        task, job = running.task, running.job
        self.slowest = slowest(self.slowest, done.slowest)
        if isinstance(task, Unit):
            self.totals.finish(task, done.counts, done.result)
            self.checkpoint()
            return
        self.totals.add_costs(done.counts)
        if job is not None and job.presumed is not None:
            self._looking_seconds += time.monotonic() - running.started
        if isinstance(task, Replay):
            self.replayed.append(done.result)
            if done.result.finding is not None:
                self.triage.adopt(done.result)
            elif not self._scheduler.is_repeatable:
                self._replay_seconds -= (time.monotonic() - running.started) / self._pool.size
                if self._replay_seconds < 0:
                    self.replayed += [
                        not_replayed(each, NotJudged("replay_share")) for each in self.to_replay
                    ]
                    self.to_replay.clear()
        elif isinstance(task, Confirm) and job is not None:
            if bug := self.triage.confirmed(job, done.result):
                self._stamp(bug)
                self._watcher.found(self, bug)
        elif isinstance(task, Minimise) and job is not None:
            if job.bug is not None:
                job.bug.shrink_calls = done.counts["shrink_calls"]
            self.triage.shrunk(job, done.result)
        elif job is not None:
            if job.bug is not None:
                job.bug.explain_seconds = time.monotonic() - running.started
            bug = self.triage.explained(job, done.result)
            if not bug.seconds:
                self._stamp(bug)

    def _stamp(self, bug: Bug) -> None:
        in_hand = sum(len(unit.intents) for unit in self._tasks(Unit))
        bug.seconds, bug.programs = self.seconds, self.state.counts["programs"] + in_hand

    def _give_up(self, running: _Running, reason: str, *, is_our_bug: bool) -> None:
        task, job = running.task, running.job
        if is_our_bug:
            self.state.counts["internal_errors"] += 1
            self.errors = [*self.errors, reason][:3]
        if isinstance(task, Unit):
            self.totals.lose(task)
        elif isinstance(task, Replay):
            self.replayed.append(not_replayed(task.entry, NotJudged("lost")))
        elif isinstance(task, Confirm) and job is not None:
            self.triage.confirmed(job, NotJudged("lost"))
        elif isinstance(task, Minimise) and job is not None:
            self.triage.shrunk(job, job.bug.finding if job.bug else task.finding)
        elif isinstance(task, Explain) and job is not None:
            self.triage.explained(job, task.finding)
