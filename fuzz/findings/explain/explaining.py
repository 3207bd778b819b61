"""The experiments that explain a finding, in order, and what is made of their results."""

from contextlib import suppress
from dataclasses import dataclass, replace

from corpus import PASSING_FILE, code_in
from corpus.explanation import Computed, Explanation
from fuzz.checks.case import Case
from fuzz.checks.commands import RUN, without_header
from fuzz.checks.detours import UNROUNDED
from fuzz.checks.failure import KINDS
from fuzz.checks.harness import Emit, Harness, HarnessTask
from fuzz.compilers.compiler import Compiler
from fuzz.findings.explain import (
    c_line,
    c_types,
    fingerprints,
    intervals,
    late_loads,
    locating,
    neighbours,
    recovery,
    spelling,
    suspects,
    twins,
)
from fuzz.findings.explain.judged import explain_judged
from fuzz.findings.explain.lab import Experiment, Lab
from fuzz.findings.explain.lessons import VERSIONS, lesson
from fuzz.findings.explain.neighbours import difference
from fuzz.findings.explain.values import Culprit, ValueSearch, restored
from fuzz.findings.finding import Finding, UnconfirmedFailure
from fuzz.findings.grouping import AMONG_OTHERS, is_conclusive
from fuzz.findings.triggers import SPELLING_RULES, Triggers, triggers_of
from oracle.features import typed_part
from oracle.graph import Graph, Node
from oracle.interpreter.arrays import to_literals
from oracle.limits import Refused
from oracle.program import Program, reached_by, without_lines
from oracle.rules import RULES
from shrinker.printing import slots_of, with_slots
from shrinker.size import parse
from shrinker.snapshot import Snapshot
from shrinker.standing import Standing

# A larger program has too many values to ask for, and is shrunk first.
MOST_STATEMENTS = 60
_MOST_NEIGHBOURS, _MOST_UNTRACED = 48, 12


@dataclass(frozen=True)
class Explain(HarnessTask[Finding]):
    """The task of explaining one finding. It emits each other failure that its experiments meet."""

    finding: Finding
    threads: int = 1

    def work(self, harness: Harness, emit: Emit) -> Finding:
        finding, failure, kind = self.finding, self.finding.failure, KINDS[self.finding.failure.kind]
        plain = Explanation(
            rule=finding.rule,
            suspect_lines=suspects.from_backtrace(harness.target.compiler, failure),
            fingerprints=(finding.cause if is_conclusive(finding) else failure.signature + AMONG_OTHERS,),
        )
        is_steady = finding.repeats_failed == finding.repeats and failure.check not in ("batch", "oracles")
        if kind.is_limit or not (kind.can_shrink and is_steady) or finding.statements > MOST_STATEMENTS:
            return replace(finding, explanation=plain)
        lab = Lab(harness, finding, self.threads)
        if not lab.fails_alike(lab.original):
            return replace(finding, explanation=plain)
        if finding.judged_as is not None:
            explanation, files = explain_judged(lab, plain)
            return replace(
                finding,
                explanation=explanation,
                failure=replace(failure, evidence={**failure.evidence, **files}),
            )
        explainer = _Explainer(lab, plain)
        explanation = explainer.explanation()
        others = {(f.signature, f.cause): each for each in lab.done.values() if (f := each.failure)}
        for each in others.values():
            if each.failure and each.command is lab.command and not lab.fails_alike(each):
                source = each.case.source
                emit(UnconfirmedFailure(each.failure, source, triggers_of(source, lab.dialect)))
        evidence = {**failure.evidence, **explainer.files}
        triggers = explainer.spellings or finding.triggers
        return replace(
            finding, explanation=explanation, failure=replace(failure, evidence=evidence), triggers=triggers
        )


def is_stale(finding: Finding, compiler: Compiler) -> bool:
    """Whether it has no explanation, or one that points to lines which have changed since."""
    return finding.explanation is None or not suspects.still_read_so(
        compiler, finding.explanation.suspect_lines
    )


class _Explainer:
    """The explanation of one finding as it grows."""

    def __init__(self, lab: Lab, known: Explanation) -> None:
        self.files: dict[str, bytes] = {}
        self.spellings: Triggers = frozenset()  # Those that the failure was shown to hinge on.
        self._lab, self._known, self._case = lab, known, lab.original.case
        self._data, self._failure = lab.finding.source.data, lab.finding.failure
        self._program = parse(self._data, lab.dialect) or ()
        self._culprit: Culprit | None = None
        self._fingerprints: tuple[str, ...] = ()
        self._op = ""

    def _learn(self, **facts: object) -> None:
        self._known = replace(self._known, **facts)  # type: ignore[arg-type]

    def explanation(self) -> Explanation:
        lab, diagnostic = self._lab, self._case.judgement.diagnostic
        diagnostic = diagnostic if lab.rule_broken(self._case) else None
        if diagnostic is not None:
            self._learn(marked_line=diagnostic.line)
        file, code = code_in(self._failure.evidence)
        named = c_line.named_lines("\n".join([self._failure.summary, *self._failure.notes]), code)
        standing = Standing(self._data, lab.dialect, lab.command.answer, self._case.folder)
        snapshot = Snapshot(without_lines(self._program), standing)
        is_spelling = self._is_about_spelling() or self._is_about_slots()
        if is_spelling or len(snapshot.statements) < max(1, len(self._program)):
            self._find_nearest([*neighbours.respellings(self._data, self._known.marked_line or 1)], [])
            if is_spelling and self._case.graph and not (diagnostic or self._failure.wrongly):
                culprit = ValueSearch(lab, self._case.graph, snapshot).first_wrong()
                if culprit and culprit.node.line == self._known.marked_line:
                    self._learn(computed=culprit.computed)
        else:
            self._find_cause(snapshot)
            if found := c_types.mistyped(lab, code):
                self._blame_a_c_type(found)
                named = [found.line] if found.line else named
            elif self._known.cause != "order" and not self._is_about_rounding():
                self._try_twins(snapshot)
            self._try_neighbours(snapshot)
            if self._culprit and self._culprit.computed and code and not named:
                named = [*filter(None, [c_line.line_of(lab, snapshot, self._culprit.node, code)])]
        self._learn(c_line=c_line.place_in(file, code, named[0]) if named and code else None)
        if lab.is_traced:
            self._learn(suspect_lines=locating.from_traces(lab, self._known, self._op))
        marks = fingerprints.of(lab, self._known, self._culprit, self._fingerprints)
        if not is_spelling and (lab.command is not RUN or self._known.cause == "interval"):
            marks += (*fingerprints.of_constants(lab, snapshot),)
        return replace(self._known, fingerprints=tuple(dict.fromkeys(marks)))

    def _is_about_spelling(self) -> bool:
        lab, text = self._lab, without_header(self._data)
        # A test's size counts towards a budget, and respelling changes it.
        is_a_count = "overbudget" in (self._case.judgement.verdict, self._failure.detail.rpartition(">")[2])
        is_readable = parse(self._data, lab.dialect) is not None
        odd = spelling.oddity(lab, text, self._program) if is_readable and not is_a_count else None
        if odd is None:
            return False
        if odd.is_of_a_value and self._is_about_rounding():
            return True
        self._note_passing(odd.trial, difference(text, odd.mended))
        self._learn(cause="spelling", because="the same statements pass when they are spelled plainly")
        self._learn(marked_line=self._line_of(odd))
        if self._case.graph is not None and len(odd.kinds) == 1:
            self._learn(rule=SPELLING_RULES[odd.kinds[0]])
        self.spellings = frozenset(odd.kinds)
        lab.spellings, self._fingerprints = odd.odd_lines, odd.fingerprints
        return True

    def _line_of(self, odd: spelling.Oddity) -> int:
        """Its text has no header."""
        return odd.line + self._data.count(b"\n") - odd.text.count(b"\n")

    def _is_about_slots(self) -> bool:
        """A kernel that takes its buffers in the wrong order seems to get any load or store wrong."""
        lab, slots = self._lab, sorted(slots_of(self._program))
        if self._case.graph is None or slots == [*range(len(slots))]:
            return False
        (trial,) = lab.run([lab.text(with_slots(self._program, slots))])
        if trial.passes:
            self._note_passing(trial, "the slots numbered from 0, in the same order")
            self._learn(cause="slots", because="the same statements pass when their slots have no gaps")
            self._learn(rule="a slot is any number, and the buffers go in the order of these numbers")
            self._fingerprints = ("slot numbers",)
        return trial.passes

    def _is_about_rounding(self) -> bool:
        """A compiler that keeps an f32 literal as a double seems to get every op on one wrong."""
        text = without_header(self._data)
        if trial := spelling.with_exact_floats(self._lab, text):
            self._note_passing(trial, difference(text, trial.case.source.data))
            because = "the same statements pass when each f32 literal is written as the f32 that it rounds to"
            self._learn(cause="spelling", because=because, rule="an f32 literal stands for the nearest f32")
            self._op, self._fingerprints = "const", (UNROUNDED,)
            if self._known.computed:
                # The op that seemed wrong was only the first to show it.
                odd = spelling.Oddity(text, trial)
                written, exact = (each.decode() for each in neighbours.differing(text, odd.mended))
                computed = Computed(written, exact, recovery.UNKNOWN, "const", f"the literal {written}")
                self._learn(computed=computed, marked_line=self._line_of(odd))
        return trial is not None

    def _blame_a_c_type(self, found: c_types.Mistyped) -> None:
        self._learn(cause="c-type", because=found.retyping.because, rule=found.retyping.rule)
        self._op, self._fingerprints = found.retyping.op, (found.fingerprint,)

    def _find_cause(self, snapshot: Snapshot) -> None:
        lab, graph, rule = self._lab, self._case.graph, self._lab.finding.static_rule
        if self._failure.wrongly == "refused" or (rule and RULES[rule].stage == "bounds"):
            typed = graph or typed_part(self._program, lab.dialect, self._case.folder)
            if self._blames_an_interval(typed, snapshot, intervals.bounded_in(typed, lab.dialect)):
                return
        if rule == "ordering-cycle" and late_loads.reads_late(lab):
            self._learn(cause="order", because=late_loads.BECAUSE)
            self._fingerprints = (self._failure.cause, fingerprints.of_late_load("run", VERSIONS))
        # A wrong value can keep a compiler from meeting a fault, but not from making a static check.
        if graph is None or (rule and lab.command is RUN):
            return
        if not KINDS[self._failure.kind].lies_in_a_statement:
            return
        self._culprit = culprit = ValueSearch(lab, graph, snapshot).first_wrong()
        if culprit is None:
            return
        node, computed = culprit.node, culprit.computed
        self._op = computed.op if computed else node.op
        # The first failure of a version says too little about which of its statements a compiler chokes on.
        self._learn(
            computed=computed, marked_line=node.line * (computed is not None or node.kind != "effect")
        )
        if computed is not None or culprit.is_misordered:
            self._learn(rule=lesson(culprit, graph) or self._known.rule, **_cause_of(culprit))
        elif self._failure.kind == "undefined-behaviour" and culprit.alone and not node.shape:
            for value in snapshot.values(node.name)[-1:] if node.kind == "value" else ():
                self._learn(
                    computed=Computed(node.name, str(*to_literals(value)), recovery.UNDEFINED, node.op)
                )
        if computed is not None and culprit.alone is None:
            # An op that is right by itself may have been rewritten on the word of an interval.
            self._blames_an_interval(graph, snapshot, [node])

    def _blames_an_interval(self, graph: Graph, snapshot: Snapshot, nodes: list[Node]) -> bool:
        wrong = intervals.first_wrong(self._lab, graph, snapshot, nodes)
        if wrong is not None:
            self._op, self._fingerprints = wrong.node.op, wrong.fingerprints
            self._lab.tied.append(wrong.trial)
            self._learn(cause="interval", because=str(wrong))
            self._learn(marked_line=self._known.marked_line if self._known.computed else wrong.node.line)
        return wrong is not None

    def _try_twins(self, snapshot: Snapshot) -> None:
        if (pair := twins.taken_for_one(self._lab, snapshot, self._culprit)) is None:
            return
        self._op, self._fingerprints = pair.first.op, (pair.fingerprint,)
        self._learn(cause="merge", because=str(pair), rule=pair.rule or self._known.rule)
        if not self._known.computed and pair.second.name:
            self._learn(marked_line=pair.second.line)

    def _try_neighbours(self, snapshot: Snapshot) -> None:
        lab, line = self._lab, self._known.marked_line
        is_broken = snapshot.standing.is_broken
        marked = [s.name for s in self._program if s.line == line] or [self._program[-1].name]
        self._op = self._op or snapshot.statements[marked[-1]].op * bool(line)
        near = {s.name for s in snapshot.cone(marked)}
        ranked = []
        for statement in reversed(snapshot.program):
            changes = [*neighbours.changes_of(snapshot, statement)]
            if statement.op == "assert" and not (is_broken and statement.name in marked):
                continue
            changes += neighbours.faults_at(snapshot, statement) if is_broken else ()
            away = 0 if statement.name in marked else 3 if statement.name in near else 5
            ranked += [(change.distance + away * (1 + is_broken), change) for change in changes]
        plain, texts, stories = lab.text(snapshot.program), [], []
        for _, change in sorted(ranked, key=lambda pair: pair[0]):
            program = change.made_in(snapshot.program)
            if (edited := lab.text(program)) != plain and (is_broken or _is_typed(program, snapshot)):
                texts.append(lab.text(restored(snapshot, _in_use(program, snapshot))))
                stories.append(
                    difference(plain, edited)
                    + f" in %{change.old.name}"
                    * (change.old.name not in marked and change.new is not None and not change.old.is_inline)
                )
            if len(texts) == _MOST_NEIGHBOURS:
                break
        self._find_nearest(texts, stories)

    def _find_nearest(self, texts: list[bytes], stories: list[str]) -> None:
        """The first valid one that passes. Where a bound is missed, one that is refused shows by how much."""
        lab, rule = self._lab, self._lab.rule_broken(self._case)
        lab.prepare(texts)
        wanted = [rule, None] if rule and RULES[rule].stage in ("bounds", "budget") else [None]
        cases = [lab.case(text) for text in texts if not self.files]
        order = [at for each in wanted for at, case in enumerate(cases) if _breaks(lab, case) == each]
        for at in order[: None if lab.is_traced else _MOST_UNTRACED]:
            if (trial := lab.run([texts[at]])[0]).passes and lab.passes_afresh(trial):
                story = stories[at] if stories else difference(self._data, texts[at])
                verdict = ", which is rightly refused" if lab.rule_broken(trial.case) else ", which is valid"
                self._note_passing(trial, story + verdict * bool(rule))
                return

    def _note_passing(self, trial: Experiment, story: str) -> None:
        source = trial.case.source
        self.files[PASSING_FILE] = (
            self._lab.command.with_header(source) if trial.case.graph else source
        ).data
        self._learn(passes_with=story)


def _cause_of(culprit: Culprit) -> dict[str, str]:
    label = culprit.node.label
    if culprit.is_misordered:
        return {"cause": "order", "because": f"{label} is right if it reads a copy that nothing overwrites"}
    if culprit.alone is not None:
        return {"cause": "value", "because": f"{label} is wrong by itself, on plain operands"}
    if culprit.is_right_alone:
        return {
            "cause": "context",
            "because": f"{label} is right by itself, on plain operands of the same values",
        }
    return {"cause": "value"}


def _breaks(lab: Lab, case: Case) -> str | None:
    with suppress(Refused):
        return lab.rule_broken(case)
    return "a limit of the oracle"


def _is_typed(program: Program, snapshot: Snapshot) -> bool:
    return len(typed_part(program, snapshot.dialect, snapshot.standing.folder).program) == len(program)


def _in_use(program: Program, snapshot: Snapshot) -> Program:
    """A test of the bracket dialect may hold nothing that its assert does not use."""
    needs_it = snapshot.standing.needs_one_assert and snapshot.standing.opinion.rule != "unreachable-binding"
    return reached_by(snapshot.roots, program) if needs_it else program
