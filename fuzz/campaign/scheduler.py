"""Which unit comes next, and when its failures may go to triage."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

from fuzz.campaign.judged_unit import JudgedUnit
from fuzz.campaign.settings import Settings
from fuzz.campaign.state import State
from fuzz.campaign.steering import Steering
from fuzz.campaign.unit import Unit
from fuzz.findings.finding import UnconfirmedFailure
from fuzz.source import Source

_FIRST_ROUND = 4
_LONGEST_ROUND = 512
_PARENTS = 6


def _parents(index: int, seeds: Sequence[Source]) -> tuple[Source, ...]:
    """The user's own tests take turns at being mutated."""
    count = min(_PARENTS, len(seeds))
    return tuple(seeds[(index * count + at) % len(seeds)] for at in range(count))


class UnitScheduler:
    """Against the clock, failures are handed on as they arrive, and each unit gets the latest steering.

    With a budget of programs alone the findings must not depend on timing. Failures are then handed on in the
    order of their units, and steering changes only between rounds, once all earlier work is done.
    """

    def __init__(self, settings: Settings, state: State, steering: Callable[[int], Steering]) -> None:
        self.is_repeatable = state.budget.seconds is None
        self._settings, self._state, self._latest_steering = settings, state, steering
        self._steering = Steering()
        self._index = self._round_end = 0
        # As counted, since the release that ran the finished units may have had other programs in them.
        self._dealt_programs = state.counts["programs"]
        self._held = state.held
        self._taken_back: deque[Unit] = deque()

    @property
    def is_exhausted(self) -> bool:
        most = self._state.budget.programs
        return (most is not None and self._dealt_programs >= most) or not self._settings.commands

    @property
    def holds_failures(self) -> bool:
        """Those that wait for an earlier unit do not count: after a resume, it has yet to be dealt."""
        return any(some for index, some in self._held.items() if index < self._state.first_unfinished)

    def next_unit(self, is_all_quiet: bool) -> Unit | None:
        if self._taken_back:
            return self._taken_back.popleft()
        while not self.is_exhausted:
            if self._index >= self._round_end or not self.is_repeatable:
                if self.is_repeatable and not is_all_quiet:
                    return None
                self._round_end = self._index + min(_LONGEST_ROUND, max(_FIRST_ROUND, self._index))
                self._steering = self._latest_steering(self._index)
            most, settings = self._state.budget.programs, self._settings
            left = None if most is None else most - self._dealt_programs
            if settings.target.judge is None:
                steering = self._steering._replace(parents=_parents(self._index, settings.seeds))
                unit = Unit(settings.target, replace(settings, seeds=()), self._index, steering, left)
            else:
                unit = JudgedUnit(settings.target, settings, self._index, self._steering, left)
            self._index += 1
            # A unit that an earlier run lost gets another chance.
            if not self._state.is_finished(unit.index) or unit.index in self._state.lost_units:
                self._dealt_programs += len(unit.intents)
                return unit
        return None

    def take_back(self, unit: Unit) -> None:
        """It was stopped early, and is the next to be dealt if the campaign goes on after all."""
        self.forget(unit.index)
        self._taken_back.append(unit)

    def hold(self, index: int, failure: UnconfirmedFailure) -> None:
        self._held.setdefault(index, deque()).append(failure)

    def forget(self, index: int) -> None:
        """The unit will run again, and report the same failures again."""
        self._held.pop(index, None)

    def next_failure(self) -> UnconfirmedFailure | None:
        for index in sorted(self._held):
            if self.is_repeatable and index >= self._state.first_unfinished:
                return None
            if self._held[index]:
                return self._held[index].popleft()
            del self._held[index]
        return None
