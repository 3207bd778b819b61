"""Puts tests to one submission. A pass may come from a pack or a warm call, and a failure never does."""

import itertools
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from fuzz.checks.case import Case
from fuzz.checks.commands import COMMANDS, RENDER
from fuzz.checks.disturbance import out_of_order
from fuzz.checks.failure import KINDS
from fuzz.checks.harness import Emit, Harness, HarnessTask
from fuzz.checks.judges import saved_verdict
from fuzz.checks.outcome import Failed, NotJudged, Outcome, Passed, failures_in
from fuzz.compilers.compiler import ProcessCompiler
from fuzz.compilers.warm import starts_python_plainly
from fuzz.errors import SetupError
from fuzz.findings.confirm import confirm
from fuzz.findings.finding import Finding, UnconfirmedFailure
from fuzz.grading.context import SubmissionContext
from fuzz.grading.questions import Question
from fuzz.process import require_scratch_space
from fuzz.source import TRIVIAL

MOST_TIMEOUTS_IN_A_ROW = 3
_TRIES_ON_A_BUSY_MACHINE = 3
# Of the kernels that pass, one in so many has had the grader's optimised build.
_OPTIMISED_SAMPLE = 8
_TOO_BUSY = NotJudged("excused_timeouts")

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
    """Emits a `Graded` for each question. It stops at the third time-out in a row."""

    context: SubmissionContext
    questions: tuple[Question, ...]
    timeouts: int = 0  # In a row, just before the first of them.

    def work(self, harness: Harness, emit: Emit) -> None:
        require_scratch_space()
        with self.context.harness(harness, emit) as own:
            doubted: list[Graded] = []
            for graded in self._graded(own):
                grade = graded.grade
                # A wrapper whose compiler has vanished still starts, and then fails even a trivial file.
                is_doubted = (
                    self.context.passes_trivial and isinstance(grade, Finding) and not is_timeout(grade)
                )
                doubted += [graded] * is_doubted
                emit(None if is_doubted else graded)
            if doubted and (complaint := out_of_order(own, "run", TRIVIAL)):
                raise SetupError(complaint)
            for graded in doubted:
                emit(graded)

    def _graded(self, harness: Harness) -> Iterator[Graded]:
        waiting, timeouts = deque(self.questions), self.timeouts
        while waiting:
            # A check stops at a time-out, which is looked into at once since it may spare the rest.
            _, run = next(itertools.groupby(waiting, lambda each: (each.command, each.is_dense)))
            for outcome in (_screened if waiting[0].is_dense else _outcomes)(harness, [*run]):
                if outcome == NotJudged("unfinished"):
                    break
                question = waiting.popleft()
                grade = _grade(harness, question, outcome)
                if question.is_dense and _is_left_open(harness, outcome, grade):
                    grade = _grade(harness, question, *_outcomes(harness, [question]))
                if grade == _TOO_BUSY:
                    raise SetupError(
                        "the machine is too busy to judge a time-out; run again with fewer --jobs"
                    )
                yield Graded(question.key, grade)
                timeouts = timeouts + 1 if is_timeout(grade) else 0
                if timeouts >= MOST_TIMEOUTS_IN_A_ROW:
                    return


def _screened(harness: Harness, questions: list[Question]) -> list[Outcome]:
    """As `_outcomes`, with the short cuts of a campaign's search."""
    command = COMMANDS[questions[0].command]
    mode = harness.target.screening()
    cases, outcomes = [each.case(harness) for each in questions], dict[Case, Outcome]()
    for is_optimised in (False, True):
        pairs = zip(questions, cases, strict=True)
        some = [case for each, case in pairs if is_optimised == _is_optimised(each)]
        outcomes |= zip(
            some, command.outcomes(harness, some, replace(mode, is_optimised=is_optimised)), strict=True
        )
    if "render" in harness.target.demands.asked:
        pairs = zip(questions, cases, strict=True)
        refused = [case for each, case in pairs if each.render_refuses and outcomes[case] == Passed()]
        outcomes |= zip(refused, RENDER.outcomes(harness, refused, mode), strict=True)
    found = [outcomes[case] for case in cases]
    # Packs run out of order, so a time-out may have stopped the check before the very first test.
    return _outcomes(harness, questions[:1]) if found[0] == NotJudged("unfinished") else found


def _is_optimised(question: Question) -> bool:
    return COMMANDS[question.command].builds_kernels and int(question.key, 16) % _OPTIMISED_SAMPLE == 0


def _is_left_open(harness: Harness, outcome: Outcome, grade: Grade) -> bool:
    """What went wrong only among others, or warm, says nothing of a test. Its own call then decides."""
    has_crashed = any(KINDS[failure.kind].counts_if_seen_once for failure in failures_in(outcome))
    is_alone = isinstance(outcome, Failed) and not (outcome.pack or outcome.earlier)
    compiler = harness.target.compiler
    is_cold = not (isinstance(compiler, ProcessCompiler) and starts_python_plainly(compiler))
    is_evidence = is_alone and (has_crashed or is_cold)
    return isinstance(grade, NotJudged) and grade.reason == "unconfirmed" and not is_evidence


def _outcomes(harness: Harness, questions: list[Question]) -> list[Outcome]:
    """Of questions with one command, against their saved answers."""
    mode = harness.target.repeating(stops_at_limit=True)
    cases = [question.case(harness) for question in questions]
    outcomes = COMMANDS[questions[0].command].outcomes(harness, cases, mode)
    for at, question in enumerate(questions):
        is_rendered_too = question.render_refuses and "render" in harness.target.demands.asked
        if is_rendered_too and isinstance(outcomes[at], Passed):
            outcomes[at] = RENDER.outcome(harness, cases[at], mode)
            if any(failure.kind == "timeout" for failure in failures_in(outcomes[at])):
                return outcomes[: at + 1]
    return outcomes


def _grade(harness: Harness, question: Question, outcome: Outcome) -> Grade:
    for tries_left in reversed(range(_TRIES_ON_A_BUSY_MACHINE)):
        if not isinstance(outcome, Failed):
            return outcome
        grade = _confirmed(harness, question, outcome)
        has_timed_out = grade == _TOO_BUSY or any(failure.kind == "timeout" for failure in outcome.failures)
        if isinstance(grade, Finding) or not has_timed_out or not tries_left:
            break
        # A stray time-out has shown nothing of the answer, so the test starts over.
        (outcome,) = _outcomes(harness, [question])
    return grade


def _confirmed(harness: Harness, question: Question, failed: Failed) -> Finding | NotJudged:
    """A test fails once: by what the grader would see if there is such a thing, else by what is hidden."""
    own = harness.with_target(
        replace(harness.target, judge=None).demanding(includes_disputed=question.standing == "disputed")
    )
    own.judge = saved_verdict(question.answer.verdict) if question.is_judged else own.judge
    # With the input on which it failed as its data.
    source = failed.source if failed.source and question.answer.rows > 1 else question.source
    results: list[Finding | NotJudged] = []
    for failure in sorted(failed.failures, key=lambda failure: failure.is_hidden):
        result = confirm(
            own,
            UnconfirmedFailure(
                failure, source, frozenset(), is_unoptimised=question.is_dense and not _is_optimised(question)
            ),
        )
        if isinstance(result, Finding) and result.is_by_chance:
            # A mark has to come out the same when the test is run again.
            result = NotJudged("unconfirmed", f"{failure.summary}; but it passed when run again alone")
        if isinstance(result, Finding) and (failure.is_hidden or not result.failure.is_hidden):
            return result
        results.append(result)
    return next((result for result in results if isinstance(result, Finding)), results[0])
