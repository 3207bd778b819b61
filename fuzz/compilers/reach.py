"""What the search has seen of a Python compiler: the parts of it that ran.

probes.py is the half that runs inside the compiler.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec


class Probe(NamedTuple):
    """The start of a run of statements, or of a branch within one, which then has no `statements`."""

    file: str
    function: str  # Empty outside any.
    line: int
    column: int
    statements: int


class _ProbedFile(msgspec.Struct):
    file: str
    places: list[tuple[str, int, int, int]]


def read_probes(text: bytes) -> list[Probe]:
    probed = msgspec.json.decode(text, type=_ProbedFile)
    return [Probe(probed.file, *place) for place in probed.places]


@dataclass
class Reach:
    """The probes of the files that a compiler has loaded, and those that some call has passed."""

    probes: set[Probe] = field(default_factory=set)
    passed: set[Probe] = field(default_factory=set)
    is_whole: bool = True  # False once a command's calls have gone cold, and so unseen.

    def add(self, other: "Reach") -> None:
        self.probes |= other.probes
        self.passed |= other.passed
        self.is_whole &= other.is_whole

    @property
    def statements(self) -> tuple[int, int]:
        """How many were reached, and of how many."""
        reached, total = (sum(each.statements for each in some) for some in (self.passed, self.probes))
        return reached, total

    def never_entered(self) -> list[Probe]:
        """The start of each such function, with all its statements. The largest come first."""
        entered = {(each.file, each.function) for each in self.passed}
        idle: defaultdict[tuple[str, str], list[Probe]] = defaultdict(list)
        for each in self.probes:
            if each.function and (each.file, each.function) not in entered:
                idle[each.file, each.function].append(each)
        starts = [
            min(some)._replace(statements=sum(each.statements for each in some)) for some in idle.values()
        ]
        return sorted(starts, key=lambda start: (-start.statements, start))
