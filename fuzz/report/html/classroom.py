"""What the page shows of a class: its students against its bugs, its unclear rules, and its own tests."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from corpus import Corpus, Damaged
from fuzz.grading.bugs import TESTS_KEY
from fuzz.grading.results import DistinctBug, HandedInTest, Results, Score, Student, SuiteTest, load_results
from fuzz.report.html.findings import FindingView, finding_view, most_pressing_first
from fuzz.report.html.listing import Line, listing

# The rarer bugs share one last column, and are all shown under their students.
_MOST_COLUMNS = 40
_MOST_UNCLEAR_PROGRAMS = 20


class BugColumn(NamedTuple):
    number: int
    example: DistinctBug
    students: int


class Hit(NamedTuple):
    """A student has a bug."""

    tests: int
    counts: bool
    anchor: str


class Share(NamedTuple):
    text: str
    is_full: bool


@dataclass(frozen=True)
class StudentView:
    anchor: str
    student: Student
    status: str
    bugs: int  # Those that count.
    hits: list[Hit | None]  # For each column.
    other_bugs: int
    scores: list[Share]
    findings: list[FindingView]
    unsaved: list[DistinctBug]  # Bugs whose findings are not on disk.


class UnclearTest(NamedTuple):
    test: SuiteTest
    program: list[Line]


@dataclass(frozen=True)
class ClassPage:
    results: Results
    totals: list[tuple[str, str]]  # Each a name and a figure.
    columns: list[BugColumn]
    has_other_bugs: bool
    subjects: list[str]  # What each of a student's scores is for.
    students: list[StudentView]
    unclear: list[UnclearTest]
    handed_in: list[HandedInTest]
    damaged: list[Damaged]


def class_page(folder: Path) -> ClassPage:
    results, damaged = load_results(folder), list[Damaged]()
    bugs = _commonest_first(results.students)
    columns = bugs[:_MOST_COLUMNS]
    weeks = sorted({week for student in results.students for week in student.by_week})
    topics = sorted({topic for student in results.students for topic in student.by_topic})
    subjects = [*(f"week {week}" for week in weeks), *topics]
    students = []
    for number, student in enumerate(results.students, 1):
        # The command that repeats a finding runs in the submission's folder, where the compiler is.
        entries, broken = Corpus(folder.absolute() / student.findings).entries()
        damaged += broken
        # The findings of an earlier submission stay on disk, but are no part of these results.
        current = {bug.id for bug in student.bugs}
        entries = [
            each for each in entries if each.record.id in current or TESTS_KEY not in each.record.extra
        ]
        anchor = f"student-{number}"
        findings = [finding_view(each, f"{anchor}-{each.record.id}") for each in most_pressing_first(entries)]
        tallies = [*map(student.by_week.get, weeks), *map(student.by_topic.get, topics)]
        students.append(_student_view(student, anchor, findings, columns, tallies))
    unclear = [
        UnclearTest(test, _program(folder / test.file, damaged) if at < _MOST_UNCLEAR_PROGRAMS else [])
        for at, test in enumerate(results.likely_unclear)
    ]
    handed_in = sorted(results.handed_in, key=lambda test: -len(test.breaks))
    totals = _totals(results, len(bugs))
    has_other_bugs = len(bugs) > len(columns)
    return ClassPage(
        results, totals, columns, has_other_bugs, subjects, students, unclear, handed_in, damaged
    )


def _totals(results: Results, bugs: int) -> list[tuple[str, str]]:
    tallies = [student.total for student in results.students if student.status == "graded"]
    figures = {
        "Students": len(results.students),
        "Pass all": sum(tally.passed == tally.total for tally in tallies),
        "Tests": len(results.tests),
        "Distinct bugs": bugs,
        "Likely unclear": len(results.likely_unclear),
    }
    return [(name, f"{figure:,}") for name, figure in figures.items()]


def _commonest_first(students: Iterable[Student]) -> list[BugColumn]:
    alike: dict[str, list[DistinctBug]] = {}
    for student in students:
        for bug in student.bugs:
            alike.setdefault(bug.key, []).append(bug)
    groups = sorted(alike.values(), key=lambda bugs: (-len(bugs), bugs[0].key))
    return [BugColumn(number, bugs[0], len(bugs)) for number, bugs in enumerate(groups, 1)]


def _student_view(
    student: Student,
    anchor: str,
    findings: list[FindingView],
    columns: list[BugColumn],
    tallies: list[Score | None],
) -> StudentView:
    anchors = {finding.record.id: finding.anchor for finding in findings}
    hits: Mapping[str, Hit] = {
        bug.key: Hit(len(bug.tests), bug.counts, anchors.get(bug.id, anchor)) for bug in student.bugs
    }
    return StudentView(
        anchor,
        student,
        student.status.replace("-", " "),
        sum(bug.counts for bug in student.bugs),
        [hits.get(column.example.key) for column in columns],
        len(hits.keys() - {column.example.key for column in columns}),
        [_score(tally or Score()) for tally in tallies],
        findings,
        [bug for bug in student.bugs if bug.id not in anchors],
    )


def _score(tally: Score) -> Share:
    return Share(f"{tally.passed}/{tally.total}", tally.passed == tally.total)


def _program(path: Path, damaged: list[Damaged]) -> list[Line]:
    try:
        return listing(path.read_bytes())
    except OSError as error:
        damaged.append(Damaged(path, f"it cannot be read ({error.strerror})"))
        return []
