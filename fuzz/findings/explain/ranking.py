"""Ranks the lines of a Python compiler, from its traces on the failing program and on the experiments."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from fuzz.compilers.backtraces import Frame
from fuzz.compilers.tracing import Jump, Trace
from fuzz.findings.explain.python_source import PythonSource
from oracle.ops import OPS
from oracle.rules import RULES

# Scores run from 0 to about 1. A line that scores less than this is not worth a reader's time.
_WEAK = 0.15
# A function this short that refuses a program does it for its caller, as `need(holds, message)` does.
_HELPER_LINES = 6
# By cause or op: words in the name of a file or a function, or in a line, that deals with it.
_TOPICS = {
    "interval": re.compile(r"interval|bound|\b(?:lo|hi|low|high)\b|m(?:in|ax)_?m(?:in|ax)|vmin"),
    "order": re.compile(r"sched|order|place|home|topo|linear|sink|hoist|dep(?!th)|before|edge|load|snapshot"),
    "merge": re.compile(r"intern|key|cache|hash|table|memo|cse|dedup|serial|uniq|__eq__|\bmake\b"),
    "slots": re.compile(r"slot|sort|param|signature"),
    "assert": re.compile(r"assert|hold|equal|same|match|compar"),
    "const": re.compile(r"const|literal|float|intern|key|cache|hash|table"),
}
_REFUSING = re.compile(
    r"\b(?:raise|assert|need|require|expect|ensure|check|reject|fail|die|error|invalid)\w*\b[ (]"
)
# By cause: a line that runs for every program, so that no trace sets it apart but only its words.
_ALWAYS_RUN = {
    "merge": re.compile(
        r"(?i)\b\w*(key|serial|uniq|ident)\w* = |if .*(uniq|fresh|distinct)|"
        r"(table|cache|memo|intern|cse)\w*(\.\w+\(|\[)"
    ),
    "slots": re.compile(r"sort.*slot|slot.*sort"),
    "order": re.compile(r"(?i)(?=.*load)(?=.*(store|writer|version|edge|before))(if |\w+ = )"),
}
_MOST_CALLERS, _SHORT_FUNCTION = 2, 10
_FILLER = frozenset(
    {"the", "and", "that", "its", "has", "have", "for", "each", "with", "are", "not", "only", "line"}
    | {"one", "most", "least", "every", "must"}
)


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


def ranked(evidence: Evidence, sources: dict[str, PythonSource]) -> list[Frame]:
    """Likeliest first, less those for which the evidence is weak."""
    scores = _Ranking(evidence, sources).scores()
    return sorted((frame for frame in scores if scores[frame] >= _WEAK), key=lambda f: (-scores[f], f))


def _lines(trace: Trace) -> set[Frame]:
    return {Frame(jump.file, jump.end) for jump in trace.jumps if jump.end}


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[a-z]{3,}", text.lower()) if word not in _FILLER}


def _ops_in(text: str) -> set[str]:
    """As strings, or as the members of an enumeration."""
    words = re.findall(r"""["'](\w+)["']|\.([A-Z][A-Z\d_]+)\b""", text)
    return {(string or member).lower() for string, member in words}.intersection(OPS)


class _Ranking:
    """Each kind of evidence gives some lines a score, and a line's scores add up as chances do."""

    def __init__(self, evidence: Evidence, sources: dict[str, PythonSource]) -> None:
        self._evidence, self._sources, self._own = evidence, sources, evidence.failing[0]
        ran = (frame for frame in _lines(self._own) if frame.file in sources)
        self._ran = {frame for frame in ran if not self._refuses_for_its_caller(frame)}
        self._trivial = {
            jump for run in evidence.passing if run.role == "trivial" for jump in run.trace.jumps
        }
        self._scores: defaultdict[Frame, float] = defaultdict(float)

    def scores(self) -> dict[Frame, float]:
        evidence, spectrum = self._evidence, self._spectrum()
        templates = self._templates(spectrum)
        is_upstream = evidence.cause in ("interval", "spelling", "merge")
        if evidence.missed_rule and not is_upstream:
            # A traceback is firmer evidence than these.
            weight = 0.75 if evidence.has_crashed else 1.0
            self._add(self._where_checks_are(spectrum), weight)
            self._add(self._where_twins_are_refused(spectrum), weight)
            self._add(self._idle_checks(), 0.4 * weight)
            # Where the rule is checked off the failing run's path, that path is what lacks the check.
            checks = {site for site, rules in self._refusals.items() if rules == {evidence.missed_rule}}
            self._add(spectrum, 0.5 if checks and checks.isdisjoint(self._ran) else 0.25)
        else:
            self._add(spectrum, 0.55 if max(templates.values(), default=0) > 0.7 else 0.8)
            self._add(self._partings(), 0.4 if evidence.stops_early or evidence.cause != "value" else 0.15)
        if evidence.stops_early:
            sites = self._sites(self._own)
            is_symptom = evidence.cause in ("interval", "merge")
            self._add({site: 0.4**at for at, site in enumerate(sites)}, 0.4 if is_symptom else 0.9)
            self._add(self._leading_up_to(sites[0], spectrum) if sites else {}, 0.7)
        self._add(templates, 0.9)
        self._add(self._always_run(), 0.8)
        self._add(self._callees(spectrum), 0.6)
        self._add(self._definitions(), 1.0)
        return self._scores

    def _add(self, scores: dict[Frame, float], weight: float) -> None:
        for frame, score in scores.items():
            self._scores[frame] += (1 - self._scores[frame]) * weight * min(1.0, score)

    def _text(self, frame: Frame) -> str:
        return self._sources[frame.file].text(frame.line)

    def _with_its_tests(self, frame: Frame) -> str:
        return " ".join([self._text(frame), *self._sources[frame.file].tests_around(frame.line)])

    def _function(self, frame: Frame) -> range:
        return self._sources[frame.file].function_at(frame.line)

    def _refuses_for_its_caller(self, frame: Frame) -> bool:
        """Whether it lies in a short function that refuses with its caller's words, as `need` does."""
        body = [self._sources[frame.file].text(line) for line in self._function(frame)[1:]]
        refusals = [text for text in body if re.match(r"raise\b|(sys\.)?exit\(", text)]
        is_general = not any(re.search(r"""["'].*\w \w.*["']""", text) for text in refusals)
        is_short = len(body) < _HELPER_LINES and not any(re.match(r"return \S", text) for text in body)
        return bool(refusals) and is_general and is_short

    def _bearing(self, frame: Frame) -> float:
        """Less for a test that only passes the op on, and more for the code that is for that op alone."""
        source, text, op = self._sources[frame.file], self._text(frame), self._evidence.op
        named = _ops_in(text)
        if named and op not in named and re.match(r"(el)?if |case ", text):
            return 0.6 if named & self._evidence.ops and not op else 0.2
        is_named_after_it = op and op in re.split(r"[\W_]+", source.header_at(frame.line).lower())
        is_its_own = is_named_after_it or any(op in _ops_in(test) for test in source.tests_around(frame.line))
        return (1.6 if is_its_own else 1.0) * (1.0 if self._is_on_topic(frame) else 0.3)

    def _is_on_topic(self, frame: Frame) -> bool:
        header = self._sources[frame.file].header_at(frame.line)
        topic = _TOPICS.get(self._evidence.cause) or _TOPICS.get(self._evidence.op)
        words = f"{PurePath(frame.file).name} {header} {self._text(frame)}".lower()
        return topic is None or topic.search(words) is not None

    def _spectrum(self) -> dict[Frame, float]:
        """High for a line, or a branch from it, that every failing run takes and few passing runs do."""
        evidence = self._evidence

        def shares(traces: Sequence[Trace]) -> Callable[[Jump | Frame], float]:
            counts = Counter(part for trace in traces for part in (*trace.jumps, *_lines(trace)))
            return lambda part: counts[part] / max(1, len(traces))

        failing = shares(evidence.failing)
        # A run that is refused leaves out all that comes later, which says nothing against that.
        near = (run for run in evidence.passing if run.role == "neighbour")
        valid = shares([run.trace for run in near if not run.rule or evidence.cause == "interval"])
        unrelated, front = (
            shares([r.trace for r in evidence.passing if r.role == role]) for role in ("trivial", "front")
        )

        # The experiment that showed an interval to be wrong has little else in common with the failure.
        strictness = 6 if evidence.cause == "interval" else 2

        # The unrelated programs have an assert too.
        usual = 1 if evidence.op == "assert" else 0.12

        def score(part: Jump | Frame) -> float:
            is_in_the_stage = bool(front(part)) == (evidence.cause in ("spelling", "merge"))
            elsewhere = (usual if unrelated(part) else 1) * (1 if is_in_the_stage else 0.4)
            return failing(part) ** strictness * (1 - 0.7 * math.pow(valid(part), 0.6)) * elsewhere

        scores: dict[Frame, float] = {}
        for jump in self._until_it_stops():
            start, end = Frame(jump.file, jump.start), Frame(jump.file, jump.end)
            for frame, own in ((end, score(end)), (start, 0.9 * score(jump))):
                if frame in self._ran:
                    scores[frame] = max(scores.get(frame, 0), own * self._bearing(frame))
        return scores

    def _until_it_stops(self) -> list[Jump]:
        """What follows a refusal only tells of it."""
        jumps, stack = self._own.jumps, self._own.raised_at if self._evidence.stops_early else []
        leaving = (
            at for jump, at in jumps.items() if not jump.end and Frame(jump.file, jump.start) in stack[:1]
        )
        end = min(leaving, default=len(jumps))
        return sorted((jump for jump in jumps if jumps[jump] < end), key=jumps.__getitem__)

    def _partings(self) -> dict[Frame, float]:
        """The first branches at which the failing run leaves the passing runs that are most like it."""
        own = self._until_it_stops()
        twins = [
            run.trace.jumps for run in self._evidence.passing if run.role == "neighbour" and not run.rule
        ]
        twins.sort(key=lambda jumps: sum(jump not in jumps for jump in own))
        scores: defaultdict[Frame, float] = defaultdict(float)
        for jumps in twins[:4]:
            starts = {Frame(jump.file, jump.start) for jump in jumps} & self._ran
            parted = [j for j in own if j not in jumps and Frame(j.file, j.start) in starts]
            always = [j for j in parted if all(j in trace.jumps for trace in self._evidence.failing)]
            for at, jump in enumerate([j for j in always if j not in self._trivial][:4]):
                frame = Frame(jump.file, jump.start)
                scores[frame] += 0.25 * 0.7**at * min(1.0, self._bearing(frame))
            # In a loop the failing run may take no new branch, and only miss one.
            missed = (j for j in sorted(jumps, key=jumps.__getitem__) if Frame(j.file, j.start) in starts)
            never = [j for j in missed if not any(j in trace.jumps for trace in self._evidence.failing)]
            for frame in (Frame(jump.file, jump.start) for jump in never[:1]):
                scores[frame] += 0.25 * min(1.0, self._bearing(frame))
        return scores

    def _sites(self, trace: Trace) -> list[Frame]:
        """The condition on which a run was refused, and then the calls that led there."""
        stack = [
            f for f in trace.raised_at if f.file in self._sources and not self._refuses_for_its_caller(f)
        ]
        sites = [f._replace(line=self._sources[f.file].statement_at(f.line).start) for f in stack[:3]]
        if sites and not (trace is self._own and self._evidence.has_crashed):
            sites[0] = sites[0]._replace(line=self._sources[sites[0].file].guard_of(sites[0].line))
        return sites

    def _leading_up_to(self, site: Frame, spectrum: dict[Frame, float]) -> dict[Frame, float]:
        """What a check is given is mostly worked out in the lines before it."""
        before = (site._replace(line=line) for line in self._function(site) if line < site.line)
        return {frame: spectrum[frame] for frame in before if frame in spectrum}

    @cached_property
    def _refusals(self) -> dict[Frame, set[str]]:
        """The rules that each check was seen to refuse a program for."""
        rules: dict[Frame, set[str]] = defaultdict(set)
        for run in self._evidence.passing:
            for site in self._sites(run.trace)[:1] if run.rule and run.role != "front" else ():
                rules[site].add(run.rule or "")
        return rules

    def _where_twins_are_refused(self, spectrum: dict[Frame, float]) -> dict[Frame, float]:
        """A check that stops a like program, and not the failing one, is too weak or lacks a sibling."""
        scores: dict[Frame, float] = {}
        missed = self._evidence.missed_rule or ""
        for run in self._evidence.passing:
            if not run.rule or run.role in ("trivial", "front"):
                continue
            sites = self._sites(run.trace)[:2]
            # A check that serves other rules too is mostly a helper, whose callers are what differs.
            is_shared = any(len(self._refusals[site]) > 1 for site in sites[:1])
            is_own = run.rule == missed and not is_shared
            kinship = 0.95 if is_own else _kinship(run, missed)
            for site, distance in zip(sites, (0.7, 1.0) if is_shared else (1.0, 0.4), strict=False):
                is_near = any(Frame(site.file, line) in self._ran for line in self._function(site))
                is_passed = 1.0 if site in self._ran else 0.8 * is_near
                own = kinship * distance * is_passed * (0.6 + 0.4 * min(1.0, 3 * spectrum.get(site, 0.2)))
                scores[site] = max(scores.get(site, 0), own)
                is_alike = run.role == "neighbour" or is_own
                for frame, share in self._leading_up_to(site, spectrum).items() if is_alike else ():
                    scores[frame] = max(scores.get(frame, 0), 0.8 * own * share)
        return scores

    def _idle_checks(self) -> dict[Frame, float]:
        """Those that refused nothing, though they stand among the checks for the missed rule's siblings."""
        stage = RULES[self._evidence.missed_rule or ""].stage
        runs = (run for run in self._evidence.passing if run.role == "stranger" and run.rule)
        busy = {
            site
            for run in runs
            if RULES[run.rule or ""].stage == stage
            for site in self._sites(run.trace)[:2]
        }
        counts = Counter(site._replace(line=line) for site in busy for line in self._function(site))
        idle = (frame for frame in counts.keys() & self._ran - busy if _REFUSING.search(self._text(frame)))
        return {frame: counts[frame] / max(counts.values()) for frame in idle}

    def _where_checks_are(self, spectrum: dict[Frame, float]) -> dict[Frame, float]:
        """The checks that the failing program got past, by how many words they share with the rule."""
        wanted, stems, missed = _stems(self._evidence.words), {}, self._evidence.missed_rule
        # A check that refuses programs for one rule is seldom meant for another.
        for frame in self._ran - {site for site, rules in self._refusals.items() if missed not in rules}:
            source = self._sources[frame.file]
            near = " ".join(source.text(line) for line in source.statement_at(frame.line)[:2])
            stems[frame] = (_stems(near) & wanted, bool(_REFUSING.search(near)))
        counts = Counter(stem for shared, _ in stems.values() for stem in shared)
        return {
            frame: min(1.0, 0.25 + sum(0.6 / counts[stem] ** 0.5 for stem in shared))
            * (0.6 if is_check else 0.25)
            * (0.4 + 0.6 * min(1.0, 3 * spectrum.get(frame, 0)))
            for frame, (shared, is_check) in stems.items()
        }

    def _templates(self, spectrum: dict[Frame, float]) -> dict[Frame, float]:
        """The strings that the faulty C is made of."""
        scores: defaultdict[Frame, float] = defaultdict(float)
        for file, source in self._sources.items() if self._evidence.c_text else ():
            naming = source.lines_naming(self._evidence.op)
            for line, pieces in source.templates():
                if not any(map(str.isalnum, "".join(pieces))) and line not in naming:
                    continue
                frame, texts = Frame(file, line), self._evidence.c_text
                fitting = [text for text in texts if all(_holds(text, piece) for piece in pieces)]
                share = max((len("".join(pieces)) / min(len(text), 24) for text in fitting), default=0)
                if source.function_at(line):
                    has_run = Frame(file, source.statement_at(line).start) in self._ran or frame in self._ran
                    weight = has_run * min(1.0, 0.2 + 2 * spectrum.get(frame, 0.2))
                else:
                    weight = 0.8
                # A line that is there whole is the named line itself, or of the helper that does its work.
                weight = (
                    1.1
                    if len(pieces) == 1 and pieces[0] in texts and not pieces[0].endswith(") {")
                    else weight
                )
                share = 1.0 if pieces[0] in texts else share
                is_of_the_op = share and pieces != [self._evidence.op] and naming & {line, line - 1}
                scores[frame] = max(scores[frame], weight * (1.0 if is_of_the_op else min(1.0, share)))
        return scores

    def _always_run(self) -> dict[Frame, float]:
        # In a loop, a load that comes too late is mostly in the wrong loop, which the traces do show.
        is_in_loops = self._evidence.cause == "order" and "range" in self._evidence.ops
        pattern = None if is_in_loops else _ALWAYS_RUN.get(self._evidence.cause)
        found = (frame for frame in self._ran if pattern and pattern.search(self._with_its_tests(frame)))
        return {frame: 0.6 + 0.4 * (self._evidence.op in _ops_in(self._text(frame))) for frame in found}

    def _callees(self, spectrum: dict[Frame, float]) -> dict[Frame, float]:
        """A line may leave its work to a short function, whose likeliest line then answers for it."""
        scores: dict[Frame, float] = {}
        for caller in sorted(self._scores, key=lambda frame: (-self._scores[frame], frame))[:_MOST_CALLERS]:
            for name in re.findall(r"(\w+)\(", self._text(caller)):
                body = [
                    frame
                    for frame in self._ran
                    if self._sources[frame.file].header_at(frame.line) == f"def {name}"
                    and len(self._function(frame)) <= _SHORT_FUNCTION
                ]
                for best in sorted(body, key=lambda frame: (-spectrum.get(frame, 0), frame))[:1]:
                    scores[best] = max(scores.get(best, 0), self._scores[caller])
        return scores

    def _definitions(self) -> dict[Frame, float]:
        """A table or a pattern runs in no trace, so it answers for the lines that read it."""
        readers: defaultdict[str, float] = defaultdict(float)
        for frame in self._ran:
            for name in re.findall(r"\w+", self._text(frame)):
                readers[name] = max(readers[name], self._scores[frame], 0.01)
        for source in self._sources.values():
            # One table can be made of others.
            for name, span in reversed(source.globals.items()):
                for part in re.findall(r"\w+", " ".join(map(source.text, span))):
                    readers[part] = max(readers[part], readers[name])
        evidence, scores = self._evidence, dict[Frame, float]()
        is_about_text = evidence.cause == "spelling" or (
            evidence.missed_rule and RULES[evidence.missed_rule].stage == "text"
        )
        is_about_types = not evidence.c_text and evidence.cause in ("", "spelling")
        for file, source in self._sources.items():
            naming = source.lines_naming(evidence.op)
            for name, span in source.globals.items():
                read = readers[name]
                rows = [line for line in span if line in naming]
                if read and rows and len(span) > 1:
                    scores |= {Frame(file, row): 0.2 * is_about_types + 0.75 * read for row in rows[:3]}
                elif read and (len(span) <= 3 or "re." in source.text(span[0])):
                    is_pattern = is_about_text and bool(
                        re.search(r"""\bre\.|\br["']""", source.text(span[0]))
                    )
                    scores[Frame(file, span[len(span) // 2])] = (
                        0.15 + 0.85 * read if is_pattern else 0.6 * read
                    )
        return scores


def _kinship(refused: Run, missed: str) -> float:
    """How much the place at which a run was refused tells of where the missed rule belongs."""
    if refused.rule == missed:
        return 0.7
    if RULES[refused.rule or ""].stage != RULES[missed].stage:
        return 0.1
    return 0.4 if refused.role == "neighbour" else 0.25


def _holds(text: str, piece: str) -> bool:
    """As whole words."""
    return re.search(rf"(?<!\w(?=\w)){re.escape(piece)}(?!(?<=\w)[A-Za-z_])", text) is not None
