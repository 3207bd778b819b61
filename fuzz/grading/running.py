"""Puts tests to one submission: each in a call of its own, with the kernels built together."""

import itertools
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from fuzz.checks.commands import COMMANDS, RENDER
from fuzz.checks.harness import Emit, Harness, HarnessTask
from fuzz.checks.outcome import Failed, NotJudged, Outcome, Passed, failures_in
from fuzz.findings.confirm import confirm
from fuzz.findings.finding import Finding, UnconfirmedFailure
from fuzz.grading.context import SubmissionContext
from fuzz.grading.questions import Question
from fuzz.process import require_scratch_space

MOST_TIMEOUTS_IN_A_ROW = 3
_TRIES_ON_A_BUSY_MACHINE = 3
TOO_BUSY = NotJudged("excused_timeouts")

# What became of one test for one submission. A failure counts only once it is a finding.
Grade = Passed | Finding | NotJudged


class Graded(NamedTuple):
    """The event of a test that is over."""

    key: str  # Of the question.
    grade: Grade


def is_timeout(grade: Grade) -> bool:
    return isinstance(grade, Finding) and grade.failure.kind in ("timeout", "kernel-timeout")


@dataclass(frozen=True)
class RunTests(HarnessTask[None]):
    """Emits a `Graded` for each question in turn.

    It stops at the third time-out in a row, and at `TOO_BUSY`.
    """

    context: SubmissionContext
    questions: tuple[Question, ...]
    timeouts: int = 0  # In a row, just before the first of them.

    def work(self, harness: Harness, emit: Emit) -> None:
        require_scratch_space()
        waiting, timeouts = deque(self.questions), self.timeouts
        with self.context.harness(harness) as own:
            while waiting:
                # A check stops at a time-out, which is looked into at once since it may spare the rest.
                alike = [*itertools.takewhile(lambda each: each.command == waiting[0].command, waiting)]
                for outcome in _outcomes(own, alike):
                    if outcome == NotJudged("unfinished"):
                        break
                    question = waiting.popleft()
                    grade = _grade(own, question, outcome)
                    emit(Graded(question.key, grade))
                    timeouts = timeouts + 1 if is_timeout(grade) else 0
                    if grade == TOO_BUSY or timeouts >= MOST_TIMEOUTS_IN_A_ROW:
                        return


def _outcomes(harness: Harness, questions: list[Question]) -> list[Outcome]:
    """Of questions with one command, against their saved answers."""
    mode = harness.target.repeating(stops_at_limit=True)
    cases = [question.case(harness) for question in questions]
    outcomes = COMMANDS[questions[0].command].outcomes(harness, cases, mode)
    for at, question in enumerate(questions):
        if (
            question.render_refuses
            and isinstance(outcomes[at], Passed)
            and "render" in harness.target.demands.asked
        ):
            outcomes[at] = RENDER.outcome(harness, cases[at], mode)
            if any(failure.kind == "timeout" for failure in failures_in(outcomes[at])):
                return outcomes[: at + 1]
    return outcomes


def _grade(harness: Harness, question: Question, outcome: Outcome) -> Grade:
    for tries_left in reversed(range(_TRIES_ON_A_BUSY_MACHINE)):
        if not isinstance(outcome, Failed):
            return outcome
        grade = _confirmed(harness, question, outcome)
        has_timed_out = grade == TOO_BUSY or any(failure.kind == "timeout" for failure in outcome.failures)
        if isinstance(grade, Finding) or not has_timed_out or not tries_left:
            break
        # A stray time-out has shown nothing of the answer, so the test starts over.
        (outcome,) = _outcomes(harness, [question])
    return grade


def _confirmed(harness: Harness, question: Question, failed: Failed) -> Finding | NotJudged:
    """A test fails once: by what the grader would see if there is such a thing, else by what is hidden."""
    own = harness.with_target(harness.target.demanding(includes_disputed=question.standing == "disputed"))
    results: list[Finding | NotJudged] = []
    for failure in sorted(failed.failures, key=lambda failure: failure.is_hidden):
        result = confirm(own, UnconfirmedFailure(failure, question.source, frozenset()))
        if isinstance(result, Finding) and result.is_by_chance:
            # A mark has to come out the same when the test is run again.
            result = NotJudged("unconfirmed", f"{failure.summary}; but it passed when run again alone")
        if isinstance(result, Finding) and (failure.is_hidden or not result.failure.is_hidden):
            return result
        results.append(result)
    return next((result for result in results if isinstance(result, Finding)), results[0])
