"""What the doctor has learnt about a compiler."""

from dataclasses import dataclass, field
from typing import NamedTuple

from fuzz.checks.bench import Target
from fuzz.checks.failure import Failure
from fuzz.source import Source


class Sighting(NamedTuple):
    """A failure on a program that is already as small as can be."""

    source: Source
    failure: Failure


@dataclass
class Profile:
    target: Target
    commands: list[str] = field(default_factory=list)  # Those that work.
    refused: set[str] = field(default_factory=set)  # Features that it cannot run.
    unrendered: set[str] = field(default_factory=set)  # Features that it runs but cannot render.
    slips: list[str] = field(default_factory=list)  # One line each.
    untested: list[str] = field(default_factory=list)  # One line each.
    sightings: list[Sighting] = field(default_factory=list)

    @property
    def breakdowns(self) -> list[Sighting]:
        """Where a command hangs, floods or dies on a trivial file, and so is not tested further."""
        return [sighting for sighting in self.sightings if sighting.failure.kind != "missing-op"]
