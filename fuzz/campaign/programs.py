"""A unit's programs: each kind is drawn, steered and judged when it is first asked for."""

from collections.abc import Collection

from fuzz.campaign.steering import steered
from fuzz.campaign.survey import Subject, Work, survey
from fuzz.campaign.suspects import Steering, Triggers
from fuzz.checks.case import Case
from fuzz.checks.spellings import traits
from fuzz.generate.batches import draw_batch
from fuzz.generate.samples import FUNCTION_INTENTS, Intent, Recipe, Sample

# One unit in so many goes on meeting known bugs, which counts them and shows what else hides behind them.
_UNSTEERED_SAMPLE = 4
_REDRAWN: tuple[Intent, ...] = ("valid", "kernel", "short", "sweep", "near-miss", *FUNCTION_INTENTS)


class Programs:
    def __init__(self, work: Work, intents: list[Intent], steering: Steering) -> None:
        self._work, self._intents = work, intents
        self._steering = steering if work.index % _UNSTEERED_SAMPLE else Steering()
        self._subjects: dict[int, list[Subject]] = {}
        self._avoided: set[Case] = set()

    def of(self, intents: Collection[Intent]) -> list[Subject]:
        wanted = [at for at, intent in enumerate(self._intents) if intent in intents]
        missing = [at for at in wanted if at not in self._subjects]
        functions = [at for at in missing if self._intents[at] in FUNCTION_INTENTS]
        self._draw([at for at in missing if at not in functions], self._steering.set_apart)
        self._draw(functions, self._steering.set_apart_in_simplify)
        return [subject for at in wanted for subject in self._subjects[at]]

    def unavoided(self, intents: Collection[Intent]) -> list[Subject]:
        return [subject for subject in self.of(intents) if subject.case not in self._avoided]

    def _draw(self, positions: list[int], set_apart: tuple[Triggers, ...]) -> None:
        work, known = self._work, self._steering.avoided + set_apart
        with work.timing("generating"):
            samples = self._drawn(positions, work.settings.recipe)
            found = self._traits(samples) if known else {}
            # A sweep holds nearly every op, so leaving out all that show a known bug would leave none.
            again = [at for at in _showing(known, found) if self._intents[at] in _REDRAWN]
            if again:
                redrawn = self._drawn(again, steered(work.settings.recipe, known, work.index))
                samples |= redrawn
                found |= self._traits(redrawn)
        showing, avoided = _showing(known, found), _showing(self._steering.avoided, found)
        work.count("steered_away", len(avoided))
        for at, sample in samples.items():
            self._subjects[at] = survey(work, [sample], first=at)
            for subject in self._subjects[at]:
                subject.is_set_apart = at in showing
        self._avoided.update(subject.case for at in avoided for subject in self._subjects[at])

    def _drawn(self, positions: list[int], recipe: Recipe) -> dict[int, Sample]:
        seed, number = str(self._work.settings.seed), self._work.index
        samples = draw_batch(seed, recipe, self._intents, number, positions) if positions else []
        return dict(zip(positions, samples, strict=True))

    def _traits(self, samples: dict[int, Sample]) -> dict[int, Triggers]:
        return {at: traits(sample.source.data, self._work.bench.dialect) for at, sample in samples.items()}


def _showing(known: tuple[Triggers, ...], found: dict[int, Triggers]) -> list[int]:
    return [at for at, own in found.items() if any(each <= own for each in known)]
