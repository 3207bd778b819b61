"""A unit of work under `--judge`: tests are bred from the user's own, and drawn by our generator too."""

import itertools
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from fuzz.campaign.context import TestProgram, UnitContext
from fuzz.campaign.mix import drawn_before, intents_of
from fuzz.campaign.unit import Unit
from fuzz.checks.case import Case, NoAnswer
from fuzz.checks.commands import RUN
from fuzz.checks.harness import Emit, Harness
from fuzz.checks.judged_tests import GENERATION, bred_tests, own_tests
from fuzz.checks.outcome import NotJudged
from fuzz.choices import seeded
from fuzz.generate.batches import draw_batch
from fuzz.generate.samples import Intent
from fuzz.process import require_scratch_space
from fuzz.source import Source
from fuzz.surface.asking import ACCEPTED

# Units grow, since later generations lie further from the seeds.
_FIRST_GENERATIONS, _MOST_GENERATIONS = 8, 24
# Where the judge takes little of our own language, only one of our programs in so many is worth its cost.
_VALID_STRIDE, _REFUSED_STRIDE = 3, 5
_REFUSED = ("listed", "broken", "off-by-one", "budget")


class JudgeFault(NamedTuple):
    """The event of a file that the judge crashed, hung or wavered on."""

    source: Source
    why: NotJudged


@dataclass(frozen=True)
class JudgedUnit(Unit):
    """It emits each `JudgeFault` too. Its coverage counts the ops of the tests that the judge accepted."""

    @property
    def _own_intents(self) -> list[int]:
        """Positions in an ordinary unit."""
        is_whole, intents = self.settings.speaks_ours, enumerate(intents_of(self.index, self.settings))
        strides = {
            at: 1 if is_whole else _REFUSED_STRIDE if kind in _REFUSED else _VALID_STRIDE
            for at, kind in intents
            if kind != "targeted"
        }
        return [at for at, stride in strides.items() if (at + self.index) % stride == 0]

    @property
    def intents(self) -> list[Intent]:
        is_first = self.index == 0
        generations = min(_MOST_GENERATIONS, _FIRST_GENERATIONS * (1 + self.index // 2))
        bred = GENERATION * (generations if not self.settings.speaks_ours else generations // 6)
        count = len(self.settings.seeds) * is_first + bred + len(self._own_intents)
        return list[Intent](["mutant"] * count)[: self.most_programs]

    def work(self, harness: Harness, emit: Emit) -> Counter[str]:
        require_scratch_space()
        settings, judge, language = self.settings, harness.command_judge, self.settings.language
        assert judge is not None and language is not None
        harness.look_past(self.steering.passed)
        context, left = UnitContext(harness, settings, self.index, emit), len(self.intents)
        choices = seeded(f"{settings.seed}/{self.index}")

        def run(cases: Sequence[Case]) -> None:
            nonlocal left
            self._run(context, cases[:left])
            left -= len(cases[:left])

        run([harness.case(seed) for seed in settings.seeds] if self.index == 0 else [])
        own = self._own_intents[: left // 2]
        if self.index % 2:
            run(self._own(context, own))
            own = []
        for cases in itertools.takewhile(lambda _: left > len(own), bred_tests(harness, language, choices)):
            run(cases[: left - len(own)])
            if left <= len(own):
                break
        run(self._own(context, own))
        for data, why in judge.faults.items():
            emit(JudgeFault(Source(data), why))
        context.count("judge_questions", judge.asked)
        return context.coverage

    def _own(self, context: UnitContext, positions: list[int]) -> list[Case]:
        settings, index = self.settings, self.index
        assert settings.language is not None
        with context.harness.timing("generating"):
            intents, before = intents_of(index, settings), drawn_before(index, settings)
            samples = draw_batch(str(settings.seed), settings.recipe, intents, index, positions, before)
            choices = seeded(f"{settings.seed}/{index}/own")
            return own_tests(context.harness, settings.language, choices, [each.source for each in samples])

    def _run(self, context: UnitContext, cases: Sequence[Case]) -> None:
        harness, judge = context.harness, context.harness.command_judge
        assert judge is not None
        programs = {case: TestProgram(case, "mutant", is_covered=True) for case in cases}
        context.count("programs", len(cases))
        for case, verdict in zip(cases, judge.verdicts(cases), strict=True):
            context.count(f"judged_{verdict}", verdict is not None)
            if verdict in ACCEPTED:
                context.coverage.update(f"op:{op}" for op in programs[case].triggers)
        if cases and harness.counts["programs"] == len(cases):
            # One test of each unit is asked again, so that a judge which wavers shows where nothing fails.
            with suppress(NoAnswer):
                judge.insist(cases[-1])
        mode = self.target.screening(most_packed=1)
        for some, outcome in RUN.check(harness, cases, mode):
            context.record(RUN.name, [programs[case] for case in some], outcome)
        context.tell_progress()
