"""The bodies that have been kept so far, and which of them is to be a parent or a donor."""

from collections.abc import Callable

from fuzz.choices import Choices
from fuzz.surface.language import Fits, Language, Site, Specimen
from oracle.literals import DTYPES

_DONORS = 3


class Shelves:
    """It starts with the language's own specimens. `plain` are the sorts that have no structure."""

    def __init__(self, choices: Choices, language: Language) -> None:
        self.fits, self.plain = Fits(), language.scalar_names | {"list", *DTYPES}
        self._choices = choices
        # By op, and then by trait. Ops on scalars are shelved apart, since they show their bugs far sooner.
        self._shelves: tuple[dict[str, dict[tuple[str, ...], list[Specimen]]], ...] = ({}, {})
        for specimen in language.specimens:
            self.keep(specimen)

    def keep(self, specimen: Specimen) -> None:
        self.fits.note(specimen)
        # A refused test is a near miss already, and most changes leave it refused.
        for trait in specimen.traits if specimen.is_accepted else specimen.traits[:1]:
            self._shelves[trait[0] in self.plain].setdefault(trait[0], {}).setdefault(trait, []).append(
                specimen
            )

    def parent(self) -> Specimen:
        """By op and trait first, so that a rare structure gets the turns of a common one. Small ones win."""
        choices, (structures, scalars) = self._choices, self._shelves
        by_op = structures if structures and (not scalars or choices.chance(0.85)) else scalars
        shelf = choices.pick([*choices.pick([*by_op.values()]).values()])
        return min(choices.pick(shelf), choices.pick(shelf), key=lambda each: len(each.sites))

    def donated(self, weight: Callable[[Site], int]) -> tuple[Specimen, Site] | None:
        donors = [self.parent() for _ in range(_DONORS)]
        options = [(donor, site) for donor in donors if donor.is_accepted for site in donor.sites]
        weights = {at: weight(site) for at, (_, site) in enumerate(options)}
        return options[self._choices.weighted(weights)] if sum(weights.values()) else None
