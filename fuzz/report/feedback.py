"""A folder for each student, with nothing in it of the others, nor of the tests that they passed."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from corpus import Corpus, Entry
from corpus.entry import RECORD_FILE
from corpus.record import encode, is_inner_path
from fuzz.grading.files import read_file, replace_file, writing
from fuzz.grading.results import Charge, Results, Student
from fuzz.grading.suite import Suite
from fuzz.report.finding import format_finding
from fuzz.report.html.page import render_page
from fuzz.report.html.student import student_page
from fuzz.text import plural, safe

FOLDER = "feedback"
# The files that were written last time. Any other is somebody's own, and stays.
_WRITTEN = ".written"
# For each charge. More would show the suite, and tell the student nothing new.
_MOST_TESTS = 3


def save_feedback(out: Path, suite: Suite, results: Results, student: Student) -> None:
    questions = {question.name: question for question in suite.questions}
    failed = {each.test for each in student.failed_tests}
    files: dict[str, bytes] = {}
    shown: dict[Charge, list[str]] = {}
    for charge in student.charges:
        own = sorted(
            (questions[name] for name in charge.tests if name in failed),
            key=lambda each: len(each.source.data),
        )
        shown[charge] = [suite.file_of(each) for each in own[:_MOST_TESTS]]
        for question, path in zip(own, shown[charge], strict=False):
            source = question.source
            files |= {
                path: source.data,
                **{f"tests/{question.name}/{name}": data for name, data in source.files.items()},
            }
    entries = _own_findings(out, student, set(questions), results)
    for entry in entries:
        held = {**entry.files, entry.record.file: entry.source, RECORD_FILE: encode(entry.record)}
        files |= {f"{entry.folder.as_posix()}/{name}": data for name, data in held.items()}
    files["index.html"] = render_page("student.html", student_page(results, student, shown, entries)).encode()
    files["results.json"] = json.dumps(_for_gradescope(student, entries), indent=1).encode()
    _write(out / FOLDER / Path(student.findings).name, files)


def _own_findings(out: Path, student: Student, of_suite: set[str], results: Results) -> list[Entry]:
    """Less those from a classmate's test. The seed would give away the suite, and the flags paths."""
    ids = {bug.id for bug in student.bugs if of_suite.issuperset(bug.tests)}
    ids |= {bug.id for bug in student.bugs if bug.shrunk and of_suite.intersection(bug.tests)}
    flags = ("--dialect", results.dialect, "--week", str(results.week))
    own = []
    for entry in (each for each in Corpus(out / student.findings).entries()[0] if each.record.id in ids):
        record = replace(
            entry.record, seed=None, flags=flags, extra={}, judge=entry.record.judge and "the course's judge"
        )
        files = {name: data for name, data in entry.files.items() if name != "original.uir"}
        own.append(
            Entry(record, Path("findings", record.id), entry.source, files | {"original.uir": entry.source})
        )
    return own


def _for_gradescope(student: Student, entries: list[Entry]) -> dict[str, object]:
    """All of it is plain text to Gradescope, whose `score` overrides the sum of the tests."""
    reports = {
        each.record.id: format_finding(each.record, each.source, each.record.id, None) for each in entries
    }
    ids = {test: bug.id for bug in student.bugs for test in bug.tests}
    tests = []
    for stage, mark in student.by_stage.items():
        lines = []
        for charge in (each for each in student.charges if each.stage == stage):
            lines.append(safe(f"-{charge.points:g}: {charge.cause} ({plural(len(charge.tests), 'test')})"))
            lines += filter(None, map(reports.get, dict.fromkeys(ids.get(test, "") for test in charge.tests)))
        tests.append(
            {
                "name": stage,
                "score": mark.earned,
                "max_score": mark.of,
                "output": "\n".join(lines),
                "output_format": "text",
            }
        )
    total = student.total
    story = [
        f"{student.status}: {total.passed} of {plural(total.total, 'test')} passed, "
        f"{total.not_run} not judged",
        student.detail,
    ]
    return {
        "score": student.mark or 0,
        "output": safe(". ".join(filter(None, story))),
        "output_format": "text",
        "tests": tests,
    }


def _write(folder: Path, files: dict[str, bytes]) -> None:
    before = read_file(folder / _WRITTEN).decode().splitlines() if (folder / _WRITTEN).exists() else []
    with writing(folder / _WRITTEN):
        for path in (folder / name for name in before if name not in files and is_inner_path(name)):
            path.unlink(missing_ok=True)
            with suppress(OSError):
                path.parent.rmdir()
    for name, content in (files | {_WRITTEN: "\n".join(files).encode()}).items():
        replace_file(folder / name, content)
