"""One test with its expected answer, which is computed once and then put to every submission."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from fuzz.checks.case import Case
from fuzz.checks.command import Command
from fuzz.checks.commands import RENDER, RUN
from fuzz.checks.harness import Harness
from fuzz.checks.judges import FrozenJudge
from fuzz.grading.features import features_of, topic_of
from fuzz.grading.results import Standing
from fuzz.source import Source
from oracle.diagnostics import Diagnostic
from oracle.rules import RULES
from oracle.verdict import Judgement, Verdict


@dataclass(frozen=True)
class Answer:
    """What a correct compiler makes of a test. Each field is a key of `suite.json`."""

    verdict: Verdict
    failed: str | None = None
    diagnostic: Diagnostic | None = None
    outputs: tuple[bytes, ...] = ()  # Of a render test: each buffer's final contents, in slot order.
    # If it is run on several inputs, each of `outputs` has a row for each, and so has each of these.
    inputs: tuple[bytes, ...] = ()
    rows: int = 1


@dataclass(frozen=True, kw_only=True)
class Question:
    """A test with its answer. Each field is a key of `suite.json`."""

    name: str
    week: int
    topic: str
    command: str
    source: Source
    answer: Answer
    standing: Standing = "firm"
    render_refuses: bool = False  # Whether `render` must refuse it too.
    features: tuple[str, ...] = ()  # See features.py.
    is_dense: bool = False  # Whether it may be tried in a pack or a warm call first.
    is_packable: bool = False  # Whether it may share a file there.
    is_plain: bool = False  # Whether it is one op on ordinary values.
    is_hunted: bool = False
    is_judged: bool = False  # Whether its answer is that of `--judge`.

    @cached_property
    def key(self) -> str:
        """What its outcome is saved under. A handed-in test that is edited gets a new one."""
        identity = (self.name, self.source.data, sorted(self.source.files.items()))
        return hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]

    def case(self, harness: Harness) -> Case:
        """With the saved answer as its judge."""
        answer = self.answer
        saved = Judgement(answer.verdict, answer.failed, answer.diagnostic, None)
        is_packed = self.is_dense and self.is_packable and not harness.dialect.has_test_files
        needs_graph = self.command != RUN.name or (is_packed and answer.diagnostic is None)
        judge = FrozenJudge(saved, answer.outputs, needs_graph, self.is_judged, answer.inputs, answer.rows)
        case = harness.case(self.source, judge)
        case.goes_alone = not (self.is_packable and needs_graph)
        return case


def week_needed(case: Case, command: Command) -> int:
    rule = case.judgement.rule
    return max(case.week, RULES[rule].week if rule else 1, command.first_week(case.dialect))


def make_question(harness: Harness, name: str, case: Case, command: Command, standing: Standing) -> Question:
    judgement, week = case.judgement, harness.target.week
    expected = case.expected if command.builds_kernels else None
    outputs = tuple(rows.tobytes() for rows in expected.outputs) if expected else ()
    # The grader that goes by file names puts a rejected test to `render` as well.
    is_rendered_too = harness.dialect.has_test_files and week > 1 and not judgement.well_formed
    rows = expected.rows if expected else 1
    inputs = tuple(each.tobytes() for each in expected.inputs) if expected and rows > 1 else ()
    return Question(
        name=name,
        week=week if case.has_verdict_only else min(week_needed(case, command), week),
        topic=topic_of(case, command),
        command=command.name,
        source=case.source,
        answer=Answer(judgement.verdict, judgement.failed, judgement.diagnostic, outputs, inputs, rows),
        standing=standing,
        render_refuses=is_rendered_too
        and not case.has_verdict_only
        and not case.disputed_rows(RENDER.answer),
        features=features_of(case, command),
        is_packable=not (case.goes_alone or case.is_respelled or case.has_verdict_only),
        is_judged=case.has_verdict_only,
    )
