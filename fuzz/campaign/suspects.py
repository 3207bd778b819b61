"""What units report, and what they are told about the bugs found so far."""

from typing import NamedTuple

from fuzz.checks.failure import Failure
from fuzz.source import Source

Triggers = frozenset[str]


class Suspect(NamedTuple):
    """A failure that has not been confirmed yet."""

    failure: Failure
    source: Source | None  # None if it is not known which program of a pack is to blame.
    triggers: Triggers
    pack: tuple[Source, ...] = ()  # The programs that shared the file.
    earlier: tuple[Source, ...] = ()  # The files that came before it in the same call.
    is_unoptimised: bool = False  # Whether it was seen in a quick build.


class Steering(NamedTuple):
    # A program with all the features of one of these sets would probably only show a known bug again.
    avoided: tuple[Triggers, ...] = ()
    packs: bool = True
