"""A campaign's counts, with the work of the units that have not finished."""

from collections import Counter
from collections.abc import Sequence

from fuzz.campaign.context import Progress
from fuzz.campaign.state import State
from fuzz.campaign.unit import Unit
from fuzz.checks.outcome import REASONS, NotJudged, Tally
from fuzz.compilers.reach import Reach
from fuzz.findings.replay import Replayed

_COSTS = ("compiler_calls", "shrink_calls", "z3_")


class Totals:
    """Only finished units go into the state, since a resumed campaign runs the others again.

    What a running, cancelled or lost unit has done is kept here, and counts in this run's figures.
    """

    def __init__(self, state: State) -> None:
        self._state = state
        self._unfinished: dict[int, Progress] = {}
        self._of_this_run: Counter[str] = Counter()
        self.reach = Reach()  # Of this run alone, since the compiler may have changed before a resume.

    @property
    def counts(self) -> Counter[str]:
        return sum(
            (each.counts for each in self._unfinished.values()), self._state.counts + self._of_this_run
        )

    @property
    def coverage(self) -> Counter[str]:
        return sum((each.coverage for each in self._unfinished.values()), self._state.coverage)

    @property
    def tally(self) -> Tally:
        """Of the checks, each of which is one program put to one command."""
        counts = self.counts
        return Tally(counts["passed"], counts["failed"], +Counter({name: counts[name] for name in REASONS}))

    def note_progress(self, unit: Unit, progress: Progress) -> None:
        self._unfinished[unit.index] = progress
        self.reach.add(progress.reach)

    def finish(self, unit: Unit, counts: Counter[str], coverage: Counter[str]) -> None:
        self._unfinished.pop(unit.index, None)
        self._state.counts.update(counts)
        self._state.coverage.update(coverage)
        self._state.finish(unit.index)

    def lose(self, unit: Unit) -> None:
        counts = self._unfinished[unit.index].counts if unit.index in self._unfinished else Counter()
        self._of_this_run["lost"] += len(unit.intents) - counts["programs_with_outcome"]
        self._state.finish(unit.index, is_lost=True)

    def add_costs(self, counts: Counter[str]) -> None:
        """Of confirming, shrinking or replaying, whose programs and kernels are no new tests."""
        self._state.counts.update({name: count for name, count in counts.items() if name.startswith(_COSTS)})

    def close(self, replayed: Sequence[Replayed], waiting_failures: int) -> None:
        """At the end of the run: count all that will get no outcome in it."""
        for index, (counts, _, _) in self._unfinished.items():
            if index not in self._state.lost_units:
                self._of_this_run["unfinished"] += counts["programs"] - counts["programs_with_outcome"]
        self._of_this_run["unexamined"] += waiting_failures
        self._of_this_run.update(
            each.outcome.reason for each in replayed if isinstance(each.outcome, NotJudged)
        )
