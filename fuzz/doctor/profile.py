"""What the doctor has learnt about a compiler."""

from dataclasses import dataclass, field
from typing import NamedTuple

from fuzz.checks.failure import Failure
from fuzz.checks.harness import Target
from fuzz.source import Source


class Sighting(NamedTuple):
    """A failure on a program that is already as small as can be."""

    source: Source
    failure: Failure
    is_flaky: bool = False  # It was seen once, and a second call went well.


@dataclass
class Profile:
    """The target to test, and what to tell the user about it."""

    target: Target
    slips: list[str] = field(default_factory=list)  # Ways in which it bends the contract, a line each.
    untested: list[str] = field(default_factory=list)  # What is left out and why, a line each.
    sightings: list[Sighting] = field(default_factory=list)
    build_seconds: float = 0.0  # What its first call took beyond the usual, which no budget is charged.
    confinement: str | None = None  # What --confine has been shown to enforce.
    seeds: tuple[Source, ...] = ()  # The user's own tests that are of use.
    lacking: frozenset[str] = frozenset()  # The features of our own language that the judge does not have.

    @property
    def breakdowns(self) -> list[Sighting]:
        """Where a command hangs, floods or dies on a trivial file."""
        return [sighting for sighting in self.sightings if sighting.failure.kind != "missing-op"]
