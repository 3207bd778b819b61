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
    """A program with all the features of one of these sets would probably only show a known bug again."""

    avoided: tuple[Triggers, ...] = ()  # Such a program is drawn again, or else kept from the compiler.
    packs: bool = True
    set_apart: tuple[Triggers, ...] = ()  # It is drawn again, or else packed only with its like.
    set_apart_in_simplify: tuple[Triggers, ...] = ()
