"""From what each submission did to the results of the class."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from fuzz.checks.outcome import Counts, NotJudged, Passed, Tally
from fuzz.findings.finding import Finding
from fuzz.grading.bugs import Group
from fuzz.grading.hand_ins import HandIn
from fuzz.grading.questions import Question
from fuzz.grading.results import (
    DistinctBug,
    FailedTest,
    HandedInTest,
    NotJudgedTest,
    Score,
    Status,
    Student,
    SuiteTest,
)
from fuzz.grading.running import MOST_TIMEOUTS_IN_A_ROW, Grade
from fuzz.grading.scoring import Scheme
from fuzz.grading.student import Progress, StudentState
from fuzz.grading.suite import Suite

# Fewer than this are no class, and their failing a test says little about the rule.
_LEAST_CLASS = 3


class Grades(NamedTuple):
    """What became of the tests that one submission has faced, by the question's key."""

    name: str
    faced: Mapping[str, Grade]
    strict: bool

    def is_judged(self, question: Question) -> bool:
        return isinstance(self.faced.get(question.key), Passed | Finding)

    def fails(self, question: Question) -> bool:
        grade = self.faced.get(question.key)
        return isinstance(grade, Finding) and (self.strict or not grade.failure.is_hidden)

    def is_blamed_for(self, question: Question) -> bool:
        grade = self.faced.get(question.key)
        is_firm = question.standing == "firm" and isinstance(grade, Finding) and not grade.disputed_rows
        return is_firm and self.fails(question)

    def score(self, questions: Sequence[Question]) -> Score:
        judged, failed = sum(map(self.is_judged, questions)), sum(map(self.is_blamed_for, questions))
        return Score(judged - failed, failed, len(questions) - judged)


def _grades(state: StudentState) -> Grades:
    return Grades(state.context.submission.name, state.progress().faced, state.context.terms.strict)


def sound_grades(states: Sequence[StudentState]) -> list[Grades]:
    """A compiler that fails a trivial file says nothing about a test, and earns its author no bonus."""
    admissions = [(state, state.journal.admission) for state in states]
    return [_grades(each) for each, admission in admissions if admission and admission.status == "graded"]


def mark_student(state: StudentState, groups: Sequence[Group], hand_ins: Sequence[HandIn]) -> Student:
    grades, firm, submission = _grades(state), state.sections[0], state.context.submission
    admission = state.journal.admission
    status, detail = _status(state, state.progress())
    weeks, topics = sorted({each.week for each in firm}), sorted({each.topic for each in firm})
    failed_tests = [
        FailedTest(
            test=question.name,
            bug=group.key,
            kind=finding.failure.kind,
            summary=_summary(finding),
            counts=grades.is_blamed_for(question),
        )
        for group in groups
        for question, finding in group.failed
    ]
    return Student(
        name=submission.name,
        status=status,
        detail=detail,
        total=grades.score(firm),
        by_week={week: grades.score([each for each in firm if each.week == week]) for week in weeks},
        by_topic={topic: grades.score([each for each in firm if each.topic == topic]) for topic in topics},
        handed_in=grades.score([each for row, _, each in hand_ins if each and row.ruling == "accepted"]),
        failed_tests=tuple(sorted(failed_tests, key=lambda failed: failed.test)),
        not_judged=tuple(
            NotJudgedTest(test=question.name, reason=grade.reason, detail=str(grade))
            for section in state.sections
            for question in section
            if isinstance(grade := grades.faced.get(question.key), NotJudged)
        ),
        bugs=tuple(_bug(grades, group) for group in groups),
        findings=f"findings/{submission.slug}",
        build_log=f"builds/{submission.slug}.log" if admission and admission.build_log is not None else None,
    )


def with_mark(student: Student, state: StudentState, groups: Sequence[Group], scheme: Scheme) -> Student:
    grades, firm = _grades(state), state.sections[0]
    if student.status == "unfinished" or not firm:
        return replace(student, mark=None, by_stage={}, charges=())
    blamed = {each.name: grades.faced[each.key] for each in firm if grades.is_blamed_for(each)}
    passed = {each.name for each in firm if grades.is_judged(each)} - blamed.keys()
    refused = {
        name
        for name, grade in blamed.items()
        if isinstance(grade, Finding) and grade.failure.wrongly == "refused"
    }
    counted = [Group(each.bug, [x for x in each.failed if x.question.name in blamed]) for each in groups]
    mark = scheme.mark(passed, refused, [group for group in counted if group.failed])
    return replace(student, mark=mark.points, by_stage=mark.by_stage, charges=mark.charges)


def class_outcomes(students: Sequence[Student], suite: Suite) -> Counts:
    tally, firm = Tally(), {question.name for question in suite.questions if question.standing == "firm"}
    for student in students:
        reasons = [each.reason for each in student.not_judged if each.test in firm]
        never_run = "not_started" if student.status in ("does-not-build", "does-not-start") else "unfinished"
        tally.passed += student.total.passed
        tally.failed += student.total.failed
        tally.reasons.update([*reasons, *[never_run] * (student.total.not_run - len(reasons))])
    return tally.counts()


def _status(state: StudentState, progress: Progress) -> tuple[Status, str]:
    admission = state.journal.admission
    if admission is None or progress.waiting:
        return "unfinished", "some tests are still to be run"
    if progress.is_cut_off:
        return "hangs", f"after {MOST_TIMEOUTS_IN_A_ROW} time-outs in a row the remaining tests were not run"
    return admission.status, admission.detail


def _summary(finding: Finding) -> str:
    """A sanitizer may name an address, which differs from run to run."""
    return re.sub(r"0x[0-9a-f]{9,}", "0x...", finding.failure.summary)


def _bug(grades: Grades, group: Group) -> DistinctBug:
    finding = group.bug.finding
    return DistinctBug(
        key=group.key,
        id=group.bug.id,
        kind=finding.failure.kind,
        blame=finding.blame,
        command=finding.command.name,
        summary=_summary(finding),
        statements=finding.statements,
        shrunk=finding.is_minimal,
        counts=any(grades.is_blamed_for(failed.question) for failed in group.failed),
        tests=tuple(failed.question.name for failed in group.failed),
    )


class _Turnout(NamedTuple):
    """How many submissions were judged on a test, and which of them fail it."""

    ran: int
    failing: list[str]

    @property
    def is_likely_unclear(self) -> bool:
        return self.ran >= _LEAST_CLASS and 2 * len(self.failing) > self.ran


def _turnout(question: Question, classmates: Sequence[Grades]) -> _Turnout:
    ran = sum(grades.is_judged(question) for grades in classmates)
    return _Turnout(ran, [grades.name for grades in classmates if grades.fails(question)])


def mark_test(suite: Suite, question: Question, classmates: Sequence[Grades]) -> SuiteTest:
    turnout, diagnostic = _turnout(question, classmates), question.answer.diagnostic
    return SuiteTest(
        name=question.name,
        file=suite.file_of(question),
        week=question.week,
        topic=question.topic,
        command=question.command,
        expected=question.answer.verdict,
        rule=diagnostic.rule if diagnostic and question.command == "run" else None,
        standing=question.standing,
        ran=turnout.ran,
        failed=len(turnout.failing),
        likely_unclear=turnout.is_likely_unclear,
        hunted=question.is_hunted,
    )


def mark_hand_in(hand_in: HandIn, classmates: Sequence[Grades]) -> HandedInTest:
    row, _, question = hand_in
    if question is None:
        return row
    turnout = _turnout(question, classmates)
    # A submission may go by a longer path, such as alice/src.
    others = tuple(name for name in turnout.failing if name.partition("/")[0] != row.author)
    row = replace(row, ran=turnout.ran, breaks=others, breaks_author=len(others) < len(turnout.failing))
    return replace(row, likely_unclear=turnout.is_likely_unclear)
