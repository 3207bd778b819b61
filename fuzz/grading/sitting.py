"""Puts tests to one submission: each in a call of its own, with the kernels built together."""

from dataclasses import dataclass
from typing import NamedTuple

from fuzz.campaign.confirm import Confirm
from fuzz.campaign.findings import Finding
from fuzz.campaign.settings import Settings
from fuzz.campaign.suspects import Suspect
from fuzz.campaign.tasks import Emit, require_scratch_space
from fuzz.checks.bench import Bench
from fuzz.checks.c_text import text_failures
from fuzz.checks.examine import screen
from fuzz.checks.failure import Failure
from fuzz.checks.kernels import Trial, run_trials, signature_failure
from fuzz.checks.verdicts import acceptance_failure
from fuzz.grading.desk import Desk
from fuzz.grading.questions import Question

MOST_TIMEOUTS_IN_A_ROW = 3
_TRIES_ON_A_BUSY_MACHINE = 3


class Outcome(NamedTuple):
    key: str  # Of the question.
    finding: Finding | None  # None if it passed.


class TooBusy(NamedTuple):
    """The test ran out of time, but so slow was everything that this says nothing about the compiler."""

    key: str


def is_timeout(finding: Finding | None) -> bool:
    return finding is not None and finding.failure.kind in ("timeout", "kernel-timeout")


@dataclass
class _Attempt:
    question: Question
    suspected: list[Failure]
    trial: Trial | None = None

    @property
    def has_timed_out(self) -> bool:
        return any(failure.kind == "timeout" for failure in self.suspected)


@dataclass(frozen=True)
class Sit:
    """Emits an Outcome for each question in turn, and stops at the third time-out in a row."""

    desk: Desk
    questions: tuple[Question, ...]
    timeouts: int = 0  # In a row, just before the first of them.

    def run(self, bench: Bench, settings: Settings, emit: Emit) -> None:
        require_scratch_space()
        timeouts = self.timeouts
        with self.desk.bench(bench, settings) as own:
            attempts: list[_Attempt] = []
            for question in self.questions:
                attempts.append(_attempt(own, settings, question))
                # A time-out is looked into at once, as it may spare the rest.
                if attempts[-1].has_timed_out or question is self.questions[-1]:
                    _run_kernels(own, attempts)
                    for attempt in attempts:
                        outcome = self._settle(own, settings, attempt)
                        emit(outcome)
                        if isinstance(outcome, TooBusy):
                            return
                        timeouts = timeouts + 1 if is_timeout(outcome.finding) else 0
                        if timeouts >= MOST_TIMEOUTS_IN_A_ROW:
                            return
                    attempts = []

    def _settle(self, bench: Bench, shared: Settings, attempt: _Attempt) -> Outcome | TooBusy:
        question = attempt.question
        settings = self.desk.settings(shared, disputed=question.standing == "disputed")
        for _ in range(_TRIES_ON_A_BUSY_MACHINE):
            excused = bench.counts["excused_timeouts"]
            finding = _confirmed(bench, settings, attempt)
            was_excused = bench.counts["excused_timeouts"] > excused
            if finding is not None or not (attempt.has_timed_out or was_excused):
                return Outcome(question.key, finding)
            # A stray time-out has shown nothing of the answer, so the test starts over.
            attempt = _attempt(bench, shared, question)
            _run_kernels(bench, [attempt])
        return TooBusy(question.key) if was_excused else Outcome(question.key, None)


def _attempt(bench: Bench, settings: Settings, question: Question) -> _Attempt:
    case = question.case(bench)
    if question.command != "render":
        (failures,) = screen(bench, question.command, [case])
        if not failures and question.render_refuses and "render" in settings.commands:
            (failures,) = screen(bench, "render", [case])
        return _Attempt(question, failures)
    # `screen` would compute the outputs anew, and call the compiler again for each rule on the C.
    assert case.graph is not None
    finished = bench.translate("render", case)
    code = finished.stdout.decode(errors="surrogateescape")
    trial = Trial(code, case.graph.buffers, question.expected(case.graph))
    failure = acceptance_failure("render", case, finished) or signature_failure(trial)
    if failure is not None:
        return _Attempt(question, [failure])
    return _Attempt(question, list(text_failures(code, case.graph, bench.target.week)), trial)


def _run_kernels(bench: Bench, attempts: list[_Attempt]) -> None:
    trials = [(attempt, attempt.trial) for attempt in attempts if attempt.trial is not None]
    for strict in (False, True) if bench.target.has_strict_build else (False,):
        misses = run_trials(bench, [trial for _, trial in trials], strict=strict) if trials else []
        for (attempt, _), miss in zip(trials, misses, strict=True):
            if miss is not None:
                attempt.suspected.insert(0, miss.failure)
        trials = [pair for pair, miss in zip(trials, misses, strict=True) if miss is None]


def _confirmed(bench: Bench, settings: Settings, attempt: _Attempt) -> Finding | None:
    """A test fails once: by what the grader would see if there is such a thing, else by what is hidden."""
    hidden = None
    for failure in sorted(attempt.suspected, key=lambda failure: failure.is_hidden):
        suspect = Suspect(failure, attempt.question.source, frozenset())
        finding = Confirm(suspect).run(bench, settings, lambda _: None)
        if finding is not None and (not finding.failure.is_hidden or failure.is_hidden):
            return finding
        hidden = hidden or finding
    return hidden
