"""One test with its expected answer, which is computed once and then put to every submission."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fuzz.checks.bench import Bench
from fuzz.checks.case import Case
from fuzz.checks.kernels import Expected, expect
from fuzz.grading.results import Standing
from fuzz.source import Source
from oracle.check import read
from oracle.commands import Command
from oracle.diagnostics import Diagnostic
from oracle.dialect import is_week_1_mode
from oracle.features import features_in, week_of
from oracle.graph import Graph
from oracle.interpreter.arrays import initial_buffers
from oracle.rules import RULES
from oracle.verdict import Judgement, Verdict

# A broken program's topic is the stage of the rule that it breaks.
_TOPIC_OF_STAGE = {"text": "syntax", "run": "faults", "test": "test-files", "budget": "budgets"}


@dataclass(frozen=True)
class Answer:
    verdict: Verdict
    failed: str | None = None
    diagnostic: Diagnostic | None = None
    outputs: tuple[bytes, ...] = ()  # Of a render test: each buffer's final contents, in slot order.


@dataclass(frozen=True, kw_only=True)
class Question:
    name: str
    week: int
    topic: str
    command: Command
    source: Source
    answer: Answer
    standing: Standing = "firm"
    render_refuses: bool = False  # Whether `render` must refuse it too.

    @cached_property
    def key(self) -> str:
        """What its outcome is saved under. A handed-in test that is edited gets a new one."""
        identity = (self.name, self.source.data, sorted(self.source.files.items()))
        return hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]

    def case(self, bench: Bench) -> Case:
        """With the saved answer in place of the oracle's. A verdict test needs no graph, and gets none."""
        case, answer = bench.case(self.source), self.answer
        graph = None if self.command == "run" else read(self.source.data, bench.dialect, case.folder)
        case.judgement = Judgement(answer.verdict, answer.failed, answer.diagnostic, graph)
        return case

    def expected(self, graph: Graph) -> Expected:
        inputs = initial_buffers(graph)
        outputs = [
            np.frombuffer(saved, rows.dtype).reshape(rows.shape)
            for saved, rows in zip(self.answer.outputs, inputs, strict=True)
        ]
        return Expected(inputs, outputs, 1)


def week_needed(case: Case, command: Command) -> int:
    rule = case.judgement.rule
    features = week_of(features_in(case.source.data, case.dialect), case.dialect)
    if is_week_1_mode(case.dialect):
        # That mode decides by itself what week 1 has, and refuses the rest.
        features = 1
    return max(features, RULES[rule].week if rule else 1, 2 if command == "render" else 1)


def make_question(bench: Bench, name: str, case: Case, command: Command, standing: Standing) -> Question:
    judgement, dialect = case.judgement, bench.dialect
    expected = expect(case) if command == "render" else None
    outputs = tuple(rows.tobytes() for rows in expected.outputs) if expected else ()
    # The grader that goes by file names puts a rejected test to `render` as well.
    is_rendered_too = dialect.has_test_files and bench.target.week > 1 and not judgement.well_formed
    return Question(
        name=name,
        week=min(week_needed(case, command), bench.target.week),
        topic=_topic(judgement, command),
        command=command,
        source=case.source,
        answer=Answer(judgement.verdict, judgement.failed, judgement.diagnostic, outputs),
        standing=standing,
        render_refuses=is_rendered_too and not bench.disputed(case, "render"),
    )


def _topic(judgement: Judgement, command: Command) -> str:
    if command != "run":
        return command
    if judgement.rule is None:
        return "values"
    stage = RULES[judgement.rule].stage
    return _TOPIC_OF_STAGE.get(stage, stage)
