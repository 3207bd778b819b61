"""Where one submission stands: which tests it has faced, and what it needs next."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fuzz.findings.finding import Finding
from fuzz.grading.admission import Admission
from fuzz.grading.bugs import FailedQuestion, Grouping, group_failures
from fuzz.grading.context import SubmissionContext
from fuzz.grading.journal import Journal
from fuzz.grading.questions import Question
from fuzz.grading.running import MOST_TIMEOUTS_IN_A_ROW, Grade, RunTests, is_timeout

# Packs, shared calls and builds are full by here, and an interruption loses only seconds.
_TESTS_PER_TASK = 160

# Time-outs are counted in a row within a section: the firm suite, its extras, or one author's tests.
# So a student's three slow tests cannot keep the rest of the class's tests from being run.
Sections = Sequence[Sequence[Question]]


class Progress(NamedTuple):
    """How far a submission has come through its tests."""

    faced: dict[str, Grade]  # By the question's key.
    waiting: list[RunTests]  # For each stretch of tests that are still to be run.
    is_cut_off: bool  # Whether time-outs have ended the run for good.

    @property
    def tests_left(self) -> int:
        return sum(len(task.questions) for task in self.waiting)


@dataclass
class StudentState:
    """One submission while the class is graded. The first section is the firm suite, which may be empty."""

    context: SubmissionContext
    journal: Journal
    sections: Sections
    is_built: bool = False  # In this run.
    given_up: set[str] = field(default_factory=set)  # Tests that uirfuzz failed on, in this run.

    def admit(self, admission: Admission) -> None:
        """A resumed run builds it again, and its first admission and its grades stand."""
        if not self.journal.grades:
            self.journal.start_over(self.context.terms, admission)
        self.context = self.context.admitted(admission)
        self.is_built = True

    def progress(self) -> Progress:
        faced: dict[str, Grade] = {}
        waiting: list[RunTests] = []
        admission = self.journal.admission
        if admission is not None and not admission.can_run:
            return Progress(faced, waiting, False)
        hangs = admission is not None and admission.status == "hangs"
        for at, section in enumerate(self.sections):
            if self._go_through(section, faced, waiting) and (at == 0 or hangs):
                return Progress(faced, waiting, True)
        return Progress(faced, waiting, False)

    def _go_through(
        self, section: Sequence[Question], faced: dict[str, Grade], waiting: list[RunTests]
    ) -> bool:
        """Whether time-outs end the section."""
        grades, timeouts = self.journal.grades, 0
        for is_known, stretch in itertools.groupby(section, lambda question: question.key in grades):
            if not is_known:
                waiting.append(RunTests(self.context.shared, self.context, tuple(stretch), timeouts))
                timeouts = 0
                continue
            for question in stretch:
                faced[question.key] = grades[question.key]
                timeouts = timeouts + 1 if is_timeout(grades[question.key]) else 0
                if timeouts >= MOST_TIMEOUTS_IN_A_ROW:
                    return True
        return False

    def next_tests(self) -> RunTests | None:
        for task in self.progress().waiting:
            questions = [question for question in task.questions if question.key not in self.given_up]
            if questions:
                timeouts = task.timeouts if questions[0] is task.questions[0] else 0
                return replace(task, questions=tuple(questions[:_TESTS_PER_TASK]), timeouts=timeouts)
        return None

    @property
    def has_more_to_shrink(self) -> bool:
        return self.grouping().to_shrink is not None

    def grouping(self) -> Grouping:
        faced = self.progress().faced
        found = [(question, faced.get(question.key)) for section in self.sections for question in section]
        failures = [FailedQuestion(each, grade) for each, grade in found if isinstance(grade, Finding)]
        return group_failures(failures, self.journal.shrunk)
