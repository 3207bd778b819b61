"""One unit while it runs in a worker: its programs, and what it tells the coordinator."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from fuzz.campaign.coverage import LISTED, reached
from fuzz.campaign.mix import builds_quickly
from fuzz.campaign.settings import Settings
from fuzz.checks.case import Case
from fuzz.checks.detours import detoured
from fuzz.checks.harness import Emit, Harness
from fuzz.checks.outcome import Failed, NotJudged, Outcome, Passed
from fuzz.compilers.reach import Reach
from fuzz.findings.finding import UnconfirmedFailure
from fuzz.findings.triggers import Triggers, conditions_of, written_triggers
from fuzz.surface.traits import surface_triggers
from oracle.limits import Refused

_PROGRESS_SECONDS = 0.1


@dataclass(eq=False)
class TestProgram:
    """A generated program that is ready for a compiler."""

    case: Case
    intent: str  # What kind of program it is.
    is_listed: bool = False  # Whether it has the turn of a listed case.
    has_failed: bool = False
    has_outcome: bool = False
    is_covered: bool = False  # Whether it has been counted towards the coverage.

    @cached_property
    def triggers(self) -> Triggers:
        source = self.case.source
        return (
            surface_triggers(source.data)
            if self.case.has_verdict_only
            else written_triggers(source, self.case.dialect)
        )


class Progress(NamedTuple):
    """All that a unit has done so far.

    It is sent as the unit goes, so that one which is cut short still counts.
    """

    counts: Counter[str]
    coverage: Counter[str]
    reach: Reach


@dataclass
class UnitContext:
    """Counts each outcome, and hands each failure to the coordinator.

    A failure is not counted here. Triage counts it, once it is known what it was.
    """

    harness: Harness
    settings: Settings
    index: int
    emit: Emit
    coverage: Counter[str] = field(default_factory=Counter)
    _told_at: float = 0.0

    def count(self, name: str, amount: int = 1) -> None:
        self.harness.counts[name] += amount

    def record(self, command: str, programs: Sequence[TestProgram], outcome: Outcome) -> None:
        """The outcome of programs that shared a file."""
        if isinstance(outcome, Passed):
            self.count("passed", len(programs))
            self.count(f"passed_{command}", len(programs))
        elif isinstance(outcome, NotJudged):
            self.count(outcome.reason, len(programs))
        else:
            self.count("failed_pack", len(programs) - 1)
            self.report(programs, outcome)
        was_run = not isinstance(outcome, NotJudged)
        for program in programs:
            self.count("programs_with_outcome", not (program.has_outcome or program.case.is_derived))
            if program.is_listed and not program.has_outcome and outcome != NotJudged("unfinished"):
                self.coverage[LISTED] += 1
            program.has_outcome = True
            if was_run and not (program.is_covered or program.case.is_derived):
                program.is_covered = True
                with self.harness.timing("coverage and variants"), suppress(Refused):
                    self.coverage.update(reached(program.case))
        if time.monotonic() - self._told_at > _PROGRESS_SECONDS:
            self.tell_progress()

    def report(self, programs: Sequence[TestProgram], failed: Failed) -> None:
        for program in programs:
            program.has_failed = True
        triggers = frozenset().union(*(program.triggers for program in programs))
        for source in [failed.source] if failed.source else [program.case.source for program in programs]:
            triggers |= (
                frozenset() if self.harness.command_judge else conditions_of(source, self.harness.dialect)
            )
        is_quick = builds_quickly(self.index, self.settings)
        # A program that failed on another of its inputs has been printed afresh.
        detours = self.harness.target.detours
        alone = failed.source and detoured(failed.source, detours)
        pack = tuple(detoured(member, detours) for member in failed.pack)
        for failure in failed.failures:
            self.emit(UnconfirmedFailure(failure, alone, triggers, pack, failed.earlier, is_quick))

    def tell_progress(self) -> None:
        self._told_at = time.monotonic()
        self.emit(Progress(self.harness.counts, self.coverage, self.harness.reach))
