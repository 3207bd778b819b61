"""One test with its expected answer, which is computed once and then put to every submission."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from fuzz.checks.case import Case
from fuzz.checks.command import Command
from fuzz.checks.commands import RENDER, RUN
from fuzz.checks.harness import Harness
from fuzz.checks.judges import FrozenJudge
from fuzz.grading.results import Standing
from fuzz.source import Source
from oracle.diagnostics import Diagnostic
from oracle.rules import RULES
from oracle.verdict import Judgement, Verdict

# A broken program's topic is the stage of the rule that it breaks.
_TOPIC_OF_STAGE = {"text": "syntax", "run": "faults", "test": "test-files", "budget": "budgets"}


@dataclass(frozen=True)
class Answer:
    """What a correct compiler makes of a test. Each field is a key of `suite.json`."""

    verdict: Verdict
    failed: str | None = None
    diagnostic: Diagnostic | None = None
    outputs: tuple[bytes, ...] = ()  # Of a render test: each buffer's final contents, in slot order.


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

    @cached_property
    def key(self) -> str:
        """What its outcome is saved under. A handed-in test that is edited gets a new one."""
        identity = (self.name, self.source.data, sorted(self.source.files.items()))
        return hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]

    def case(self, harness: Harness) -> Case:
        """With the saved answer as its judge."""
        answer = self.answer
        saved = Judgement(answer.verdict, answer.failed, answer.diagnostic, None)
        judge = FrozenJudge(saved, answer.outputs, needs_graph=self.command != RUN.name)
        return harness.case(self.source, judge)


def week_needed(case: Case, command: Command) -> int:
    rule = case.judgement.rule
    return max(case.week, RULES[rule].week if rule else 1, command.first_week(case.dialect))


def make_question(harness: Harness, name: str, case: Case, command: Command, standing: Standing) -> Question:
    judgement, week = case.judgement, harness.target.week
    expected = case.expected if command.builds_kernels else None
    outputs = tuple(rows.tobytes() for rows in expected.outputs) if expected else ()
    # The grader that goes by file names puts a rejected test to `render` as well.
    is_rendered_too = harness.dialect.has_test_files and week > 1 and not judgement.well_formed
    return Question(
        name=name,
        week=min(week_needed(case, command), week),
        topic=_topic(judgement) if command is RUN else command.name,
        command=command.name,
        source=case.source,
        answer=Answer(judgement.verdict, judgement.failed, judgement.diagnostic, outputs),
        standing=standing,
        render_refuses=is_rendered_too and not case.disputed_rows(RENDER.answer),
    )


def _topic(judgement: Judgement) -> str:
    if judgement.rule is None:
        return "values"
    stage = RULES[judgement.rule].stage
    return _TOPIC_OF_STAGE.get(stage, stage)
