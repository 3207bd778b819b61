"""Finds the programs that have shown something new of the compiler, so that they can be kept and mutated."""

from collections.abc import Hashable, Iterator, Sequence, Set

from fuzz.checks.case import Case
from fuzz.checks.command import Command
from fuzz.checks.commands import RUN
from fuzz.checks.harness import Harness, Mode
from fuzz.checks.packs import as_one_case, graph_of
from fuzz.source import Source

# Finding out which program of a call brought the news may send so much of a step's text again.
_SHARE_SENT_AGAIN = 0.06
# Few changes to a longer program fall on the part that was new, so a fresh one is worth as much.
_MOST_STATEMENTS = 80
# What a call costs besides its text, as so many bytes of it.
_WARM_CALL, _COLD_CALL = 500, 10_000


def novel(
    harness: Harness, command: Command, cases: Sequence[Case], known: Set[Hashable], mode: Mode
) -> Iterator[Source]:
    """Those of the cases, just checked, that have shown something not `known`. It empties `harness.news`.

    The programs of one call are halved until each piece of news has one owner, the cheapest calls first.
    """
    usable = {case for case in cases if case.graph and not (case.source.files or case.is_respelled)}
    pending = [([case for case in some if case in usable], news - known) for some, news in harness.news]
    harness.news.clear()
    overhead = _WARM_CALL if harness.reach.probes else _COLD_CALL
    left = 4 * overhead + _SHARE_SENT_AGAIN * _bytes_in(cases)
    while pending := [(some, news) for some, news in pending if news and any(map(_is_short, some))]:
        pending.sort(key=lambda each: -_bytes_in(each[0]))
        some, news = pending.pop()
        first, rest = some[: len(some) // 2], some[len(some) // 2 :]
        if not first:
            yield rest[0].source
        elif (cost := overhead + _bytes_in(first)) <= left:
            left -= cost
            with harness.timing("guidance"):
                shown = _signals_of(harness.with_target(harness.target), command, first, mode)
            pending += [(first, news & shown), (rest, news - shown)]


def _is_short(case: Case) -> bool:
    return len(graph_of(case).program) <= _MOST_STATEMENTS


def _bytes_in(cases: Sequence[Case]) -> int:
    return sum(len(case.source.data) for case in cases)


def _signals_of(harness: Harness, command: Command, cases: list[Case], mode: Mode) -> set[Hashable]:
    """From one call, as they had before. The answers have been checked already."""
    if command is not RUN:
        harness.translate(command.name, as_one_case(harness, cases), mode)
    else:
        harness.verdicts(cases if harness.target.takes_many_files else [as_one_case(harness, cases)], mode)
    return harness.reach.signals
