"""The traces of a failure and of its experiments, and how to read the compiler's source along them."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from fuzz.compilers.backtraces import Frame
from fuzz.compilers.tracing import Trace
from fuzz.findings.explain.python_source import PythonSource

# A function this short that refuses a program does it for its caller, as `need(holds, message)` does.
_HELPER_LINES = 6


class Run(NamedTuple):
    """A traced run that came out right."""

    trace: Trace
    rule: str | None  # That its program breaks, if it was rightly refused.
    # "neighbour", "trivial" for an unrelated program, "stranger" for an unrelated one that breaks a like
    # rule, or "front" if it only read the failing one.
    role: str


@dataclass
class Evidence:
    """All that is known of where a failure comes from."""

    failing: list[Trace]  # The finding's own comes first.
    passing: list[Run]
    stops_early: bool  # The compiler refused a valid program, or crashed.
    has_crashed: bool
    missed_rule: str | None  # Of the invalid program that it took.
    words: str  # In which the oracle tells of that.
    cause: str
    op: str  # Of the statement at which the failure starts.
    ops: frozenset[str]  # Of the whole program.
    c_text: list[str]  # The line of its C that is at fault, and those of the helpers that this calls.


def lines_of(trace: Trace) -> set[Frame]:
    return {Frame(jump.file, jump.end) for jump in trace.jumps if jump.end}


class FailingPath:
    """The lines of the compiler that the failing run went through. `own` is its trace."""

    def __init__(self, evidence: Evidence, sources: dict[str, PythonSource]) -> None:
        self.evidence, self.sources, self.own = evidence, sources, evidence.failing[0]
        ran = (frame for frame in lines_of(self.own) if frame.file in sources)
        self.ran = {frame for frame in ran if not self._refuses_for_its_caller(frame)}

    def text(self, frame: Frame) -> str:
        return self.sources[frame.file].text(frame.line)

    def function(self, frame: Frame) -> range:
        return self.sources[frame.file].function_at(frame.line)

    def _refuses_for_its_caller(self, frame: Frame) -> bool:
        """Whether it lies in a short function that refuses with its caller's words, as `need` does."""
        body = [self.sources[frame.file].text(line) for line in self.function(frame)[1:]]
        refusals = [text for text in body if re.match(r"raise\b|(sys\.)?exit\(", text)]
        is_general = not any(re.search(r"""["'].*\w \w.*["']""", text) for text in refusals)
        is_short = len(body) < _HELPER_LINES and not any(re.match(r"return \S", text) for text in body)
        return bool(refusals) and is_general and is_short

    def sites(self, trace: Trace) -> list[Frame]:
        """The condition on which a run was refused, and then the calls that led there."""
        stack = [f for f in trace.raised_at if f.file in self.sources and not self._refuses_for_its_caller(f)]
        sites = [f._replace(line=self.sources[f.file].statement_at(f.line).start) for f in stack[:3]]
        if sites and not (trace is self.own and self.evidence.has_crashed):
            sites[0] = sites[0]._replace(line=self.sources[sites[0].file].guard_of(sites[0].line))
        return sites

    def leading_up_to(self, site: Frame, spectrum: dict[Frame, float]) -> dict[Frame, float]:
        """What a check is given is mostly worked out in the lines before it."""
        before = (site._replace(line=line) for line in self.function(site) if line < site.line)
        return {frame: spectrum[frame] for frame in before if frame in spectrum}
