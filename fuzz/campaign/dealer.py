"""Which unit comes next, and when its suspects may be looked at."""

from collections import deque
from collections.abc import Callable

from fuzz.campaign.settings import Settings
from fuzz.campaign.state import State
from fuzz.campaign.suspects import Steering, Suspect
from fuzz.campaign.tasks import Unit

_FIRST_ROUND = 4
_LONGEST_ROUND = 512


class Dealer:
    """Against the clock, suspects are handed on as they arrive, and each unit gets the latest steering.

    With a budget of programs alone the findings must not depend on timing. Suspects are then handed on in the
    order of their units, and steering changes only between rounds, once all earlier work is done.
    """

    def __init__(self, settings: Settings, state: State, steering: Callable[[], Steering]) -> None:
        self.is_repeatable = state.budget.seconds is None
        self._settings, self._state, self._latest_steering = settings, state, steering
        self._steering = Steering()
        self._index = self._dealt_programs = self._round_end = 0
        self._held = state.held
        self._taken_back: deque[Unit] = deque()

    @property
    def is_exhausted(self) -> bool:
        most = self._state.budget.programs
        return (most is not None and self._dealt_programs >= most) or not self._settings.commands

    @property
    def holds_suspects(self) -> bool:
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
                self._steering = self._latest_steering()
            most = self._state.budget.programs
            unit = Unit(self._index, self._steering, None if most is None else most - self._dealt_programs)
            self._dealt_programs += self.programs_in(unit)
            self._index += 1
            if not self._state.is_finished(unit.index):
                return unit
        return None

    def take_back(self, unit: Unit) -> None:
        """It was stopped early, and is the next to be dealt if the campaign goes on after all."""
        self.forget(unit.index)
        self._taken_back.append(unit)

    def programs_in(self, unit: Unit) -> int:
        return len(unit.intents(self._settings))

    def hold(self, index: int, suspect: Suspect) -> None:
        self._held.setdefault(index, deque()).append(suspect)

    def forget(self, index: int) -> None:
        """The unit will run again, and report the same suspects again."""
        self._held.pop(index, None)

    def next_suspect(self) -> Suspect | None:
        for index in sorted(self._held):
            if self.is_repeatable and index >= self._state.first_unfinished:
                return None
            if self._held[index]:
                self._state.in_question.append(self._held[index].popleft())
                return self._state.in_question[-1]
            del self._held[index]
        return None
