"""The results as CSV files, for a gradebook."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fuzz.grading.files import replace_file
from fuzz.grading.results import HandedInTest, Results, Score
from fuzz.text import one_line

Rows = Iterator[Sequence[object]]
# A spreadsheet takes a cell that starts with one of these for a formula.
_FORMULA_STARTS = ("=", "+", "-", "@")


class Author(NamedTuple):
    """The sums over one student's handed-in tests."""

    name: str
    handed_in: int
    accepted: int
    breaking: int  # Accepted tests that break somebody else.
    broken: tuple[str, ...]  # Those whom any of them breaks.


def authors(results: Results) -> list[Author]:
    by_author: dict[str, list[HandedInTest]] = {}
    for test in results.handed_in:
        by_author.setdefault(test.author, []).append(test)
    found = []
    for name, tests in sorted(by_author.items()):
        accepted = [test for test in tests if test.ruling == "accepted"]
        broken = tuple(sorted({student for test in accepted for student in test.breaks}))
        found.append(Author(name, len(tests), len(accepted), sum(bool(t.breaks) for t in accepted), broken))
    return found


def _students(results: Results) -> Rows:
    firm = [test for test in results.tests if test.standing == "firm"]
    weeks, topics = sorted({test.week for test in firm}), sorted({test.topic for test in firm})
    parts = [*(f"week_{week}" for week in weeks), *topics, *(["handed_in"] if results.handed_in else [])]
    stages = sorted({stage for student in results.students for stage in student.by_stage})
    yield [
        *("student", "status", "passed", "failed", "not_run", "total", "distinct_bugs"),
        *(f"{part}_{column}" for part in parts for column in ("passed", "total")),
        *("findings", "detail", "mark", *(f"{stage}_points" for stage in stages)),
    ]
    for student in results.students:
        total, bugs = student.total, sum(bug.counts for bug in student.bugs)
        tallies: list[Score] = [student.by_week[week] for week in weeks]
        tallies += [student.by_topic[topic] for topic in topics]
        tallies += [student.handed_in] if results.handed_in else []
        yield [
            *(student.name, student.status, total.passed, total.failed, total.not_run, total.total, bugs),
            *(count for tally in tallies for count in (tally.passed, tally.total)),
            *(student.findings, student.detail, student.mark),
            *(student.by_stage[stage].earned if stage in student.by_stage else None for stage in stages),
        ]


def _failures(results: Results) -> Rows:
    tests = {test.name: (test.week, test.topic) for test in results.tests}
    yield "student", "test", "week", "topic", "counts", "bug", "finding", "summary"
    for student in results.students:
        folders = {bug.key: f"{student.findings}/{bug.id}" for bug in student.bugs}
        for failed in student.failed_tests:
            place = tests.get(failed.test, (None, "handed-in"))
            yield (
                student.name,
                failed.test,
                *place,
                failed.counts,
                failed.bug,
                folders[failed.bug],
                failed.summary,
            )


def _charges(results: Results) -> Rows:
    yield "student", "stage", "cause", "points", "broken", "tests"
    for student in results.students:
        for each in student.charges:
            yield student.name, each.stage, each.cause, each.points, each.is_broken, each.tests


def _not_judged(results: Results) -> Rows:
    yield "student", "test", "reason", "detail"
    for student in results.students:
        yield from ((student.name, each.test, each.reason, each.detail) for each in student.not_judged)


def _tests(results: Results) -> Rows:
    columns = ("week", "topic", "command", "expected", "rule", "standing", "ran", "failed", "likely_unclear")
    yield "test", *columns, "file"
    for test in results.tests:
        yield test.name, *(getattr(test, column) for column in columns), test.file


def _handed_in(results: Results) -> Rows:
    columns = ("author", "ruling", "command", "claimed", "expected", "ran", "breaks_author", "likely_unclear")
    yield "test", *columns, "breaks", "broken", "same_as", "detail"
    for test in results.handed_in:
        plain = (getattr(test, column) for column in columns)
        yield test.name, *plain, len(test.breaks), test.breaks, test.same_as, test.detail


def _authors(results: Results) -> Rows:
    yield "author", "handed_in", "accepted", "tests_that_break_others", "breaks", "broken"
    for author in authors(results):
        yield (
            author.name,
            author.handed_in,
            author.accepted,
            author.breaking,
            len(author.broken),
            author.broken,
        )


_SHEETS: dict[str, Callable[[Results], Rows]] = {
    "results.csv": _students,
    "charges.csv": _charges,
    "failures.csv": _failures,
    "not_judged.csv": _not_judged,
    "tests.csv": _tests,
    "handed_in.csv": _handed_in,
    "authors.csv": _authors,
}


def cell(text: str) -> str:
    shown = one_line(text, limit=30_000)
    return f"'{shown}" if shown.lstrip().startswith(_FORMULA_STARTS) else shown


def _spelled(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        return cell(", ".join(value))
    return "" if value is None else cell(str(value))


def save_sheets(folder: Path, results: Results) -> None:
    for name, rows in _SHEETS.items():
        text = io.StringIO()
        # Every cell is quoted, so a spreadsheet that splits at semicolons finds no formula inside one.
        csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_spelled, row) for row in rows(results))
        # Excel needs the mark to read anything but ASCII, and some programs stumble over it.
        replace_file(
            folder / name, text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")
        )
