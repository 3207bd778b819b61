"""From what each submission did to the results of the class."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from fuzz.campaign.findings import Finding
from fuzz.checks.failure import COMMAND_OF
from fuzz.grading.bugs import Group
from fuzz.grading.candidate import Candidate, Progress
from fuzz.grading.hand_ins import HandIn
from fuzz.grading.questions import Question
from fuzz.grading.results import DistinctBug, FailedTest, HandedInTest, Status, Student, SuiteTest, Tally
from fuzz.grading.sitting import MOST_TIMEOUTS_IN_A_ROW
from fuzz.grading.submissions import Submission
from fuzz.grading.suite import Suite

# Fewer than this are no class, and their failing a test says little about the rule.
_LEAST_CLASS = 3


class Paper(NamedTuple):
    """One submission's outcomes, by the question's key."""

    name: str
    faced: Mapping[str, Finding | None]
    strict: bool

    def fails(self, question: Question) -> bool:
        finding = self.faced.get(question.key)
        return finding is not None and (self.strict or not finding.failure.is_hidden)

    def is_blamed_for(self, question: Question) -> bool:
        finding = self.faced.get(question.key)
        is_firm = question.standing == "firm" and finding is not None and not finding.disputed_rows
        return is_firm and self.fails(question)

    def tally(self, questions: Sequence[Question]) -> Tally:
        ran = sum(question.key in self.faced for question in questions)
        failed = sum(map(self.is_blamed_for, questions))
        return Tally(ran - failed, failed, len(questions) - ran)


def findings_folder(submission: Submission) -> str:
    return f"findings/{submission.slug}"


def build_log_file(submission: Submission) -> str:
    return f"builds/{submission.slug}.log"


def _paper(candidate: Candidate) -> Paper:
    return Paper(candidate.desk.submission.name, candidate.progress().faced, candidate.desk.terms.strict)


def sound_papers(candidates: Sequence[Candidate]) -> list[Paper]:
    """A compiler that fails a trivial file says nothing about a test, and earns its author no bonus."""
    admissions = [(candidate, candidate.journal.admission) for candidate in candidates]
    return [_paper(each) for each, admission in admissions if admission and admission.status == "graded"]


def mark_student(candidate: Candidate, groups: Sequence[Group], hand_ins: Sequence[HandIn]) -> Student:
    paper, firm, submission = _paper(candidate), candidate.sections[0], candidate.desk.submission
    admission = candidate.journal.admission
    status, detail = _status(candidate, candidate.progress())
    weeks, topics = sorted({each.week for each in firm}), sorted({each.topic for each in firm})
    failed_tests = [
        FailedTest(
            test=question.name,
            bug=group.key,
            kind=finding.failure.kind,
            summary=_summary(finding),
            counts=paper.is_blamed_for(question),
        )
        for group in groups
        for question, finding in group.failed
    ]
    return Student(
        name=submission.name,
        status=status,
        detail=detail,
        total=paper.tally(firm),
        by_week={week: paper.tally([each for each in firm if each.week == week]) for week in weeks},
        by_topic={topic: paper.tally([each for each in firm if each.topic == topic]) for topic in topics},
        handed_in=paper.tally([each for row, each in hand_ins if each and row.ruling == "accepted"]),
        failed_tests=tuple(sorted(failed_tests, key=lambda failed: failed.test)),
        bugs=tuple(_bug(paper, group) for group in groups),
        findings=findings_folder(submission),
        build_log=None if admission is None or admission.build_log is None else build_log_file(submission),
    )


def _status(candidate: Candidate, progress: Progress) -> tuple[Status, str]:
    admission = candidate.journal.admission
    if admission is None or progress.waiting:
        return "unfinished", "some tests are still to be run"
    if progress.is_cut_off:
        return "hangs", f"after {MOST_TIMEOUTS_IN_A_ROW} time-outs in a row the remaining tests were not run"
    return admission.status, admission.detail


def _summary(finding: Finding) -> str:
    """A sanitizer may name an address, which differs from run to run."""
    return re.sub(r"0x[0-9a-f]{9,}", "0x...", finding.failure.summary)


def _bug(paper: Paper, group: Group) -> DistinctBug:
    finding = group.bug.finding
    return DistinctBug(
        key=group.key,
        id=group.bug.id,
        kind=finding.failure.kind,
        blame=finding.blame,
        command=COMMAND_OF[finding.failure.check],
        summary=_summary(finding),
        statements=finding.statements,
        shrunk=finding.is_minimal,
        counts=any(paper.is_blamed_for(failed.question) for failed in group.failed),
        tests=tuple(failed.question.name for failed in group.failed),
    )


class _Turnout(NamedTuple):
    ran: int
    failing: list[str]

    @property
    def is_likely_unclear(self) -> bool:
        return self.ran >= _LEAST_CLASS and 2 * len(self.failing) > self.ran


def _turnout(question: Question, papers: Sequence[Paper]) -> _Turnout:
    ran = sum(question.key in paper.faced for paper in papers)
    return _Turnout(ran, [paper.name for paper in papers if paper.fails(question)])


def mark_test(suite: Suite, question: Question, papers: Sequence[Paper]) -> SuiteTest:
    turnout, diagnostic = _turnout(question, papers), question.answer.diagnostic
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
    )


def mark_hand_in(hand_in: HandIn, papers: Sequence[Paper]) -> HandedInTest:
    row, question = hand_in
    if question is None:
        return row
    turnout = _turnout(question, papers)
    # A submission may go by a longer path, such as alice/src.
    others = tuple(name for name in turnout.failing if name.partition("/")[0] != row.author)
    return replace(
        row,
        ran=turnout.ran,
        breaks=others,
        breaks_author=len(others) < len(turnout.failing),
        likely_unclear=turnout.is_likely_unclear,
    )
