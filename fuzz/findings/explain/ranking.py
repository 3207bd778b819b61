"""Ranks the lines of a Python compiler, from its traces on the failing program and on the experiments."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from fuzz.compilers.backtraces import Frame
from fuzz.compilers.tracing import Trace
from fuzz.findings.explain.python_source import PythonSource

_WEAK = 0.1
_HELPER_LINES = 6


class Run(NamedTuple):
    """A traced run that came out right."""

    trace: Trace
    rule: str | None  # That its program breaks, if it was rightly refused.
    role: str  # "neighbour", "trivial" for an unrelated program, or "front" if it only read the failing one.


@dataclass
class Evidence:
    """All that is known of where a failure comes from."""

    failing: list[Trace]  # The finding's own comes first.
    passing: list[Run]
    stops_early: bool  # The compiler refused a valid program, or crashed.
    missed_rule: str | None  # Of the invalid program that it took.
    op: str  # Of the statement at which the failure starts.
    c_text: list[str]  # The line of its C that is at fault, and those of the helpers that this calls.


def ranked(evidence: Evidence, sources: dict[str, PythonSource]) -> list[Frame]:
    """Likeliest first, less those for which the evidence is weak."""
    scores = _Ranking(evidence, sources).scores()
    return [frame for frame, score in scores.most_common() if score >= _WEAK and frame.file in sources]


def _lines(trace: Trace) -> set[Frame]:
    return {Frame(jump.file, jump.end) for jump in trace.jumps if jump.end}


class _Ranking:
    def __init__(self, evidence: Evidence, sources: dict[str, PythonSource]) -> None:
        self._evidence, self._sources, self._own = evidence, sources, evidence.failing[0]
        self._ran = _lines(self._own)

    def scores(self) -> Counter[Frame]:
        return Counter()
