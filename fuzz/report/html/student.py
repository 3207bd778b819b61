"""What one student's page shows: their mark, where its points went, and their findings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from corpus import Damaged, Entry
from fuzz.checks.outcome import NotJudged
from fuzz.grading.results import Charge, Results, Student
from fuzz.report.html.findings import FindingView, finding_view, most_pressing_first


class ChargeView(NamedTuple):
    charge: Charge
    files: list[str]  # A few of its tests, in the student's folder.
    findings: list[str]  # The ids of those that its tests were shrunk to.


@dataclass(frozen=True)
class StudentPage:
    student: Student
    subtitle: str
    is_provisional: bool
    totals: list[tuple[str, str]]
    charges: list[ChargeView]
    not_judged: list[tuple[str, int]]
    findings: list[FindingView]
    damaged: list[Damaged] = field(default_factory=list)


def spelled_mark(mark: float | None) -> str:
    return "none" if mark is None else f"{mark:g}"


def student_page(
    results: Results, student: Student, files: Mapping[Charge, list[str]], entries: Sequence[Entry]
) -> StudentPage:
    saved, total = {entry.record.id for entry in entries}, student.total
    charges = [
        ChargeView(
            each,
            files[each],
            [bug.id for bug in student.bugs if bug.id in saved and set(bug.tests) & set(each.tests)],
        )
        for each in student.charges
    ]
    figures = {"Passed": total.passed, "Failed": total.failed, "Not judged": total.not_run}
    # A test that was never run has no row of its own.
    reasons = Counter(str(NotJudged(each.reason)) for each in student.not_judged)
    reasons += Counter({"it was not run": total.not_run - reasons.total()})
    built = f" Kernels were built with {results.c_compiler}." * bool(results.c_compiler)
    return StudentPage(
        student,
        f"The {results.dialect} dialect, week {results.week}. Graded by uirfuzz {results.version}.{built}",
        not all(bug.shrunk for bug in student.bugs if bug.counts) and not results.shrunk,
        [
            ("Mark out of 100", spelled_mark(student.mark)),
            *((name, f"{figure:,}") for name, figure in figures.items()),
        ],
        charges,
        sorted(reasons.items()),
        [finding_view(each, each.record.id) for each in most_pressing_first([*entries])],
    )
