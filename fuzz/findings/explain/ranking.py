"""Ranks the lines of a Python compiler, from its traces on the failing program and on the experiments."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import PurePath

from fuzz.compilers.backtraces import Frame
from fuzz.compilers.tracing import Jump, Trace
from fuzz.findings.explain.missed_checks import MissedCheck
from fuzz.findings.explain.python_source import PythonSource
from fuzz.findings.explain.traced import Evidence, FailingPath, lines_of
from oracle.ops import OPS
from oracle.rules import RULES

# Scores run from 0 to about 1. A line that scores less than this is not worth a reader's time.
_WEAK = 0.15
# By cause or op: words in the name of a file or a function, or in a line, that deals with it.
_TOPICS = {
    "interval": re.compile(r"interval|bound|\b(?:lo|hi|low|high)\b|m(?:in|ax)_?m(?:in|ax)|vmin"),
    "order": re.compile(r"sched|order|place|home|topo|linear|sink|hoist|dep(?!th)|before|edge|load|snapshot"),
    "merge": re.compile(r"intern|key|cache|hash|table|memo|cse|dedup|serial|uniq|__eq__|\bmake\b"),
    "slots": re.compile(r"slot|sort|param|signature"),
    "assert": re.compile(r"assert|hold|equal|same|match|compar"),
    "const": re.compile(r"const|literal|float|intern|key|cache|hash|table"),
}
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


def ranked(evidence: Evidence, sources: dict[str, PythonSource]) -> list[Frame]:
    """Likeliest first, less those for which the evidence is weak."""
    scores = _Ranking(evidence, sources).scores()
    return sorted((frame for frame in scores if scores[frame] >= _WEAK), key=lambda f: (-scores[f], f))


def _ops_in(text: str) -> set[str]:
    """As strings, or as the members of an enumeration."""
    words = re.findall(r"""["'](\w+)["']|\.([A-Z][A-Z\d_]+)\b""", text)
    return {(string or member).lower() for string, member in words}.intersection(OPS)


class _Ranking:
    """Each kind of evidence gives some lines a score, and a line's scores add up as chances do."""

    def __init__(self, evidence: Evidence, sources: dict[str, PythonSource]) -> None:
        self._evidence, self._path = evidence, FailingPath(evidence, sources)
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
            missed = MissedCheck(self._path, evidence.missed_rule, spectrum)
            self._add(missed.where_checks_are(), weight)
            self._add(missed.where_twins_are_refused(), weight)
            self._add(missed.idle_checks(), 0.4 * weight)
            self._add(spectrum, 0.5 if missed.is_made_elsewhere else 0.25)
        else:
            self._add(spectrum, 0.55 if max(templates.values(), default=0) > 0.7 else 0.8)
            self._add(self._partings(), 0.4 if evidence.stops_early or evidence.cause != "value" else 0.15)
        if evidence.stops_early:
            sites = self._path.sites(self._path.own)
            is_symptom = evidence.cause in ("interval", "merge")
            self._add({site: 0.4**at for at, site in enumerate(sites)}, 0.4 if is_symptom else 0.9)
            self._add(self._path.leading_up_to(sites[0], spectrum) if sites else {}, 0.7)
        self._add(templates, 0.9)
        self._add(self._always_run(), 0.8)
        self._add(self._callees(spectrum), 0.6)
        self._add(self._definitions(), 1.0)
        return self._scores

    def _add(self, scores: dict[Frame, float], weight: float) -> None:
        for frame, score in scores.items():
            self._scores[frame] += (1 - self._scores[frame]) * weight * min(1.0, score)

    def _with_its_tests(self, frame: Frame) -> str:
        return " ".join([self._path.text(frame), *self._path.sources[frame.file].tests_around(frame.line)])

    def _bearing(self, frame: Frame) -> float:
        """Less for a test that only passes the op on, and more for the code that is for that op alone."""
        source, text, op = self._path.sources[frame.file], self._path.text(frame), self._evidence.op
        named = _ops_in(text)
        if named and op not in named and re.match(r"(el)?if |case ", text):
            return 0.6 if named & self._evidence.ops and not op else 0.2
        is_named_after_it = op and op in re.split(r"[\W_]+", source.header_at(frame.line).lower())
        is_its_own = is_named_after_it or any(op in _ops_in(test) for test in source.tests_around(frame.line))
        return (1.6 if is_its_own else 1.0) * (1.0 if self._is_on_topic(frame) else 0.3)

    def _is_on_topic(self, frame: Frame) -> bool:
        header = self._path.sources[frame.file].header_at(frame.line)
        topic = _TOPICS.get(self._evidence.cause) or _TOPICS.get(self._evidence.op)
        words = f"{PurePath(frame.file).name} {header} {self._path.text(frame)}".lower()
        return topic is None or topic.search(words) is not None

    def _spectrum(self) -> dict[Frame, float]:
        """High for a line, or a branch from it, that every failing run takes and few passing runs do."""
        evidence = self._evidence

        def shares(traces: Sequence[Trace]) -> Callable[[Jump | Frame], float]:
            counts = Counter(part for trace in traces for part in (*trace.jumps, *lines_of(trace)))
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
                if frame in self._path.ran:
                    scores[frame] = max(scores.get(frame, 0), own * self._bearing(frame))
        return scores

    def _until_it_stops(self) -> list[Jump]:
        """What follows a refusal only tells of it."""
        jumps, stack = self._path.own.jumps, self._path.own.raised_at if self._evidence.stops_early else []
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
            starts = {Frame(jump.file, jump.start) for jump in jumps} & self._path.ran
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

    def _templates(self, spectrum: dict[Frame, float]) -> dict[Frame, float]:
        """The strings that the faulty C is made of."""
        scores: defaultdict[Frame, float] = defaultdict(float)
        for file, source in self._path.sources.items() if self._evidence.c_text else ():
            naming = source.lines_naming(self._evidence.op)
            for line, pieces in source.templates():
                if not any(map(str.isalnum, "".join(pieces))) and line not in naming:
                    continue
                frame, texts = Frame(file, line), self._evidence.c_text
                fitting = [text for text in texts if all(_holds(text, piece) for piece in pieces)]
                share = max((len("".join(pieces)) / min(len(text), 24) for text in fitting), default=0)
                if source.function_at(line):
                    has_run = (
                        Frame(file, source.statement_at(line).start) in self._path.ran
                        or frame in self._path.ran
                    )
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
        found = (frame for frame in self._path.ran if pattern and pattern.search(self._with_its_tests(frame)))
        return {frame: 0.6 + 0.4 * (self._evidence.op in _ops_in(self._path.text(frame))) for frame in found}

    def _callees(self, spectrum: dict[Frame, float]) -> dict[Frame, float]:
        """A line may leave its work to a short function, whose likeliest line then answers for it."""
        scores: dict[Frame, float] = {}
        for caller in sorted(self._scores, key=lambda frame: (-self._scores[frame], frame))[:_MOST_CALLERS]:
            for name in re.findall(r"(\w+)\(", self._path.text(caller)):
                body = [
                    frame
                    for frame in self._path.ran
                    if self._path.sources[frame.file].header_at(frame.line) == f"def {name}"
                    and len(self._path.function(frame)) <= _SHORT_FUNCTION
                ]
                for best in sorted(body, key=lambda frame: (-spectrum.get(frame, 0), frame))[:1]:
                    scores[best] = max(scores.get(best, 0), self._scores[caller])
        return scores

    def _definitions(self) -> dict[Frame, float]:
        """A table or a pattern runs in no trace, so it answers for the lines that read it."""
        readers: defaultdict[str, float] = defaultdict(float)
        for frame in self._path.ran:
            for name in re.findall(r"\w+", self._path.text(frame)):
                readers[name] = max(readers[name], self._scores[frame], 0.01)
        for source in self._path.sources.values():
            # One table can be made of others.
            for name, span in reversed(source.globals.items()):
                for part in re.findall(r"\w+", " ".join(map(source.text, span))):
                    readers[part] = max(readers[part], readers[name])
        evidence, scores = self._evidence, dict[Frame, float]()
        is_about_text = evidence.cause == "spelling" or (
            evidence.missed_rule and RULES[evidence.missed_rule].stage == "text"
        )
        is_about_types = not evidence.c_text and evidence.cause in ("", "spelling")
        for file, source in self._path.sources.items():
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


def _holds(text: str, piece: str) -> bool:
    """As whole words."""
    return re.search(rf"(?<!\w(?=\w)){re.escape(piece)}(?!(?<=\w)[A-Za-z_])", text) is not None
