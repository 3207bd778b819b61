"""Finds the programs that have shown something new of the compiler, so that they can be kept and mutated."""

from collections.abc import Hashable, Iterator, Sequence

from fuzz.checks.case import Case
from fuzz.checks.command import Command
from fuzz.checks.commands import RUN, SIMPLIFY
from fuzz.checks.harness import Harness, Mode
from fuzz.checks.packs import pack
from fuzz.source import Source

# The calls that one step of a unit may spend on this, where they are quick and where they are not.
_MOST_CALLS, _MOST_SLOW_CALLS = 30, 6
_QUICK_SECONDS = 0.03


def novel(
    harness: Harness, command: Command, cases: Sequence[Case], news: set[Hashable], mode: Mode
) -> Iterator[Source]:
    """The cases have shown the `news` between them. They are halved until each piece of it has one owner."""
    is_quick = harness.reach.probes or harness.target.start_seconds < _QUICK_SECONDS
    calls = _MOST_CALLS if is_quick else _MOST_SLOW_CALLS
    pending = [
        ([case for case in cases if case.graph and not (case.source.files or case.is_respelled)], news)
    ]
    while pending and calls > 0:
        some, wanted = pending.pop()
        if wanted and len(some) == 1:
            yield some[0].source
        elif wanted and some:
            first, rest = some[: len(some) // 2], some[len(some) // 2 :]
            own = harness.with_target(harness.target)
            with harness.timing("guidance"):
                _call(own, command, first, mode)
            calls -= own.counts["compiler_calls"]
            pending += [(first, wanted & own.reach.signals), (rest, wanted - own.reach.signals)]


def _call(harness: Harness, command: Command, cases: list[Case], mode: Mode) -> None:
    """In as few calls as the command allows. The answers have been checked already."""
    if command is RUN and harness.target.takes_many_files:
        harness.verdicts(cases, mode)
        return
    can_pack = (
        command is not SIMPLIFY and len(cases) > 1 and not (command is RUN and harness.dialect.has_test_files)
    )
    for case in [harness.case(pack(cases))] if can_pack else cases:
        if command is RUN:
            harness.verdicts([case], mode)
        else:
            harness.translate(command.name, case, mode)
