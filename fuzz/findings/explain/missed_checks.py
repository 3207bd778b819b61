"""Where a Python compiler should have refused the invalid program that it took."""

import re
from collections import Counter, defaultdict
from functools import cached_property

from fuzz.compilers.backtraces import Frame
from fuzz.findings.explain.traced import FailingPath, Run
from oracle.rules import RULES

_REFUSING = re.compile(
    r"\b(?:raise|assert|need|require|expect|ensure|check|reject|fail|die|error|invalid)\w*\b[ (]"
)
_FILLER = frozenset(
    {"the", "and", "that", "its", "has", "have", "for", "each", "with", "are", "not", "only", "line"}
    | {"one", "most", "least", "every", "must"}
)


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[a-z]{3,}", text.lower()) if word not in _FILLER}


class MissedCheck:
    """Scores for lines, by what the compiler's other refusals show. `spectrum` is that of the ranking."""

    def __init__(self, path: FailingPath, missed: str, spectrum: dict[Frame, float]) -> None:
        self._path, self._evidence, self._missed, self._spectrum = path, path.evidence, missed, spectrum

    @property
    def is_made_elsewhere(self) -> bool:
        """Whether the rule is checked, but off the failing run's path."""
        checks = {site for site, rules in self._refusals.items() if rules == {self._missed}}
        return bool(checks) and checks.isdisjoint(self._path.ran)

    @cached_property
    def _refusals(self) -> dict[Frame, set[str]]:
        """The rules that each check was seen to refuse a program for."""
        rules: dict[Frame, set[str]] = defaultdict(set)
        for run in self._evidence.passing:
            for site in self._path.sites(run.trace)[:1] if run.rule and run.role != "front" else ():
                rules[site].add(run.rule or "")
        return rules

    def where_twins_are_refused(self) -> dict[Frame, float]:
        """A check that stops a like program, and not the failing one, is too weak or lacks a sibling."""
        scores: dict[Frame, float] = {}
        missed = self._missed
        for run in self._evidence.passing:
            if not run.rule or run.role in ("trivial", "front"):
                continue
            sites = self._path.sites(run.trace)[:2]
            # A check that serves other rules too is mostly a helper, whose callers are what differs.
            is_shared = any(len(self._refusals[site]) > 1 for site in sites[:1])
            is_own = run.rule == missed and not is_shared
            kinship = 0.95 if is_own else _kinship(run, missed)
            for site, distance in zip(sites, (0.7, 1.0) if is_shared else (1.0, 0.4), strict=False):
                is_near = any(Frame(site.file, line) in self._path.ran for line in self._path.function(site))
                is_passed = 1.0 if site in self._path.ran else 0.8 * is_near
                own = (
                    kinship * distance * is_passed * (0.6 + 0.4 * min(1.0, 3 * self._spectrum.get(site, 0.2)))
                )
                scores[site] = max(scores.get(site, 0), own)
                is_alike = run.role == "neighbour" or is_own
                for frame, share in (
                    self._path.leading_up_to(site, self._spectrum).items() if is_alike else ()
                ):
                    scores[frame] = max(scores.get(frame, 0), 0.8 * own * share)
        return scores

    def idle_checks(self) -> dict[Frame, float]:
        """Those that refused nothing, though they stand among the checks for the missed rule's siblings."""
        stage = RULES[self._missed].stage
        runs = (run for run in self._evidence.passing if run.role == "stranger" and run.rule)
        busy = {
            site
            for run in runs
            if RULES[run.rule or ""].stage == stage
            for site in self._path.sites(run.trace)[:2]
        }
        counts = Counter(site._replace(line=line) for site in busy for line in self._path.function(site))
        idle = (
            frame
            for frame in counts.keys() & self._path.ran - busy
            if _REFUSING.search(self._path.text(frame))
        )
        return {frame: counts[frame] / max(counts.values()) for frame in idle}

    def where_checks_are(self) -> dict[Frame, float]:
        """The checks that the failing program got past, by how many words they share with the rule."""
        wanted, stems, missed = _stems(self._evidence.words), {}, self._missed
        # A check that refuses programs for one rule is seldom meant for another.
        for frame in self._path.ran - {site for site, rules in self._refusals.items() if missed not in rules}:
            source = self._path.sources[frame.file]
            near = " ".join(source.text(line) for line in source.statement_at(frame.line)[:2])
            stems[frame] = (_stems(near) & wanted, bool(_REFUSING.search(near)))
        counts = Counter(stem for shared, _ in stems.values() for stem in shared)
        return {
            frame: min(1.0, 0.25 + sum(0.6 / counts[stem] ** 0.5 for stem in shared))
            * (0.6 if is_check else 0.25)
            * (0.4 + 0.6 * min(1.0, 3 * self._spectrum.get(frame, 0)))
            for frame, (shared, is_check) in stems.items()
        }


def _kinship(refused: Run, missed: str) -> float:
    """How much the place at which a run was refused tells of where the missed rule belongs."""
    if refused.rule == missed:
        return 0.7
    if RULES[refused.rule or ""].stage != RULES[missed].stage:
        return 0.1
    return 0.4 if refused.role == "neighbour" else 0.25
