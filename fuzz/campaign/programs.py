"""A unit's programs: each kind is drawn, steered and judged when it is first asked for."""

import itertools
import zlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from fuzz.campaign.context import TestProgram, UnitContext
from fuzz.campaign.expected import compute_expected
from fuzz.campaign.mix import drawn_before
from fuzz.campaign.steering import Steering, steered
from fuzz.checks.outcome import NotJudged
from fuzz.choices import seeded
from fuzz.findings.triggers import Triggers, written_triggers
from fuzz.generate.batches import draw_batch
from fuzz.generate.mutation import Parent, mutant
from fuzz.generate.samples import FUNCTION_INTENTS, PARALLEL_INTENTS, Intent, Recipe, Sample
from oracle.limits import Refused

# One unit in so many goes on meeting known bugs, which counts them and shows what else hides behind them.
_UNSTEERED_SAMPLE = 4
# A compiler may switch mode for a whole file, so one program in so many is never packed.
_ALONE_SAMPLE = 16
_REDRAWN: tuple[Intent, ...] = (
    "valid",
    "kernel",
    "short",
    "sweep",
    "kernel-sweep",
    "near-miss",
    *PARALLEL_INTENTS,
    *FUNCTION_INTENTS,
)


class Programs:
    """The programs of one unit, one for each of `intents`.

    Drawing them late lets a first finding come early.
    """

    def __init__(self, unit: UnitContext, intents: list[Intent], steering: Steering) -> None:
        self._unit, self._intents = unit, intents
        self._steering = steering if unit.index % _UNSTEERED_SAMPLE else Steering()
        self._wanted, self._parents = steering.wanted, steering.parents
        self._drawn_before = drawn_before(unit.index, unit.settings)
        self._drawn_at: dict[int, list[TestProgram]] = {}
        self._avoided: set[TestProgram] = set()

    def of(self, intents: Collection[Intent]) -> list[TestProgram]:
        wanted = [at for at, intent in enumerate(self._intents) if intent in intents]
        missing = [at for at in wanted if at not in self._drawn_at]
        functions = [at for at in missing if self._intents[at] in FUNCTION_INTENTS]
        self._draw([at for at in missing if at not in functions], self._steering.set_apart)
        self._draw(functions, self._steering.set_apart_in_simplify)
        return [program for at in wanted for program in self._drawn_at[at]]

    def unavoided(self, intents: Collection[Intent]) -> list[TestProgram]:
        return [program for program in self.of(intents) if program not in self._avoided]

    def _draw(self, positions: list[int], set_apart: tuple[Triggers, ...]) -> None:
        if not positions:
            return
        unit, known = self._unit, self._steering.avoided + set_apart
        with unit.harness.timing("generating"):
            samples = self._samples(positions, unit.settings.recipe)
            found = self._triggers(samples) if known else {}
            # A sweep holds nearly every op, so leaving out all that show a known bug would leave none.
            again = [at for at in _showing(known, found) if self._intents[at] in _REDRAWN]
            if again:
                redrawn = self._samples(again, steered(unit.settings.recipe, known, unit.index))
                samples |= redrawn
                found |= self._triggers(redrawn)
        showing = _showing(known, found)
        for number, (at, sample) in enumerate(samples.items(), unit.index + 1):
            self._drawn_at[at] = compute_expected(unit, sample, at)
            for program in self._drawn_at[at]:
                program.is_listed = self._intents[at] == "listed"
                program.case.is_set_apart = at in showing
                program.case.goes_alone |= number % _ALONE_SAMPLE == 0
        for at in _showing(self._steering.avoided, found):
            self._avoided.update(self._drawn_at[at])
            unit.record("", self._drawn_at[at], NotJudged("steered_away"))

    def _samples(self, positions: list[int], recipe: Recipe) -> dict[int, Sample]:
        seed, number = str(self._unit.settings.seed), self._unit.index
        mutants, targeted = (
            [at for at in positions if self._intents[at] == kind] for kind in ("mutant", "targeted")
        )
        samples = dict(zip(mutants, self._mutants(len(mutants)), strict=False)) if mutants else {}
        if targeted:
            # Imported here, since Hypothesis is slow to load and a first finding should not wait for it.
            from fuzz.generate.targeting import draw_targeted

            drawn = draw_targeted(zlib.crc32(f"{seed}/{number}".encode()), recipe, len(targeted))
            samples |= zip(targeted, drawn, strict=False)
        rest = [at for at in positions if at not in samples]
        intents: list[Intent] = [
            "valid" if each in ("mutant", "targeted") else each for each in self._intents
        ]
        recipe = replace(recipe, wanted=self._wanted)
        samples |= zip(rest, draw_batch(seed, recipe, intents, number, rest, self._drawn_before), strict=True)
        return dict(sorted(samples.items()))

    def _mutants(self, count: int) -> list[Sample]:
        unit, parents = self._unit, []
        choices, recipe = seeded(f"{unit.settings.seed}/{unit.index}/mutants"), unit.settings.recipe
        for source in self._parents:
            with suppress(Refused):
                parents.append(Parent(source, recipe, unit.harness.case(source).folder))
        turns = itertools.islice(itertools.cycle(parents), count)
        return [mutant(choices, recipe, parent, choices.pick(parents)) for parent in turns]

    def _triggers(self, samples: dict[int, Sample]) -> dict[int, Triggers]:
        return {
            at: written_triggers(sample.source, self._unit.harness.dialect) for at, sample in samples.items()
        }


def _showing(known: tuple[Triggers, ...], found: dict[int, Triggers]) -> list[int]:
    return [at for at, own in found.items() if any(each <= own for each in known)]
