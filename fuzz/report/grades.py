"""Grading as it runs, and its summary."""

import time
from collections import Counter
from pathlib import Path
from typing import TextIO

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from fuzz.grading.results import Results, Student
from fuzz.grading.suite import Suite
from fuzz.report.feedback import save_feedback
from fuzz.report.html.student import spelled_mark
from fuzz.report.screen import Screen
from fuzz.report.sheets import authors, save_sheets
from fuzz.report.text import columns, outcome_lines
from fuzz.text import one_line, plural

_DRAW_SECONDS = 0.25
_LINE_SECONDS = 10.0
_MOST_LISTED = 10


class GradingDisplay(Screen):
    """A bar on a terminal, or plain lines when piped. It writes the sheets and the feedback too."""

    def __init__(self, out: TextIO) -> None:
        super().__init__(out)
        self._bar = Progress(
            *(TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()),
            console=self.console,
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._row = self._bar.add_task("", total=None, visible=False)
        self._shown_at = time.monotonic()

    def __enter__(self) -> "GradingDisplay":
        if self.is_live:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self.is_live:
            self._bar.stop()

    def show(self, phase: str, done: int, total: int) -> None:
        now = time.monotonic()
        if now - self._shown_at < (_DRAW_SECONDS if self.is_live else _LINE_SECONDS):
            return
        self._shown_at = now
        if self.is_live:
            self._bar.update(self._row, description=phase, completed=done, total=total, visible=True)
            self._bar.refresh()
        else:
            self.say(f"{phase}: {done:,} of {total:,}")

    def saved(self, folder: Path, suite: Suite, results: Results) -> None:
        save_sheets(folder, results)
        for student in results.students:
            save_feedback(folder, suite, results, student)


def _student_row(student: Student) -> list[str]:
    total, bugs = student.total, sum(bug.counts for bug in student.bugs)
    status = ": ".join(filter(None, (student.status, one_line(student.detail, 240))))
    counts = (total.passed, total.failed, total.not_run, bugs)
    return [one_line(student.name), spelled_mark(student.mark), *(f"{count:,}" for count in counts), status]


def _at_most(lines: list[str]) -> list[str]:
    return lines[:_MOST_LISTED] + [f"  and {len(lines) - _MOST_LISTED:,} more"] * (len(lines) > _MOST_LISTED)


def _not_judged_lines(results: Results) -> list[str]:
    rows = [(student.name, each) for student in results.students for each in student.not_judged]
    lines = [one_line(f"  {name}, {each.test}: {each.detail}", 240) for name, each in rows]
    heading = "not judged, and so not passed (--regrade runs them again):"
    return ["", heading, *_at_most(lines)] if lines else []


def _unclear_lines(results: Results) -> list[str]:
    lines = [
        f"  {test.file} ({test.rule or test.topic}): {test.failed} of {test.ran} fail it"
        for test in results.likely_unclear
    ]
    lines += [
        f"  {one_line(test.name)}: {len(test.breaks) + test.breaks_author} of {test.ran} fail it"
        for test in results.handed_in
        if test.likely_unclear
    ]
    heading = "most of the class fails these, so their rule may be unclear:"
    return ["", heading, *_at_most(lines)] if lines else []


def _hand_in_lines(results: Results) -> list[str]:
    rulings = Counter(test.ruling for test in results.handed_in)
    counts = ", ".join(f"{count:,} {ruling}" for ruling, count in sorted(rulings.items()))
    lines = ["", f"{plural(len(results.handed_in), 'handed-in test')}: {counts}"]
    for author in authors(results):
        accepted = f"{author.accepted} of {author.handed_in} accepted"
        broken = plural(len(author.broken), "other compiler")
        lines.append(f"  {one_line(author.name) or '(no author)'}: {accepted}, which break {broken}")
    return lines if rulings else []


def summary(results: Results, folder: Path) -> str:
    headings = ["student", "mark", "passed", "failed", "not judged", "bugs", "status"]
    rows = [headings, *map(_student_row, results.students)]
    lines = columns(rows, ("left", "right", "right", "right", "right", "right"))
    lines += ["", *outcome_lines("firm tests", results.outcomes)] if results.outcomes else []
    lines += [*_not_judged_lines(results), *_unclear_lines(results), *_hand_in_lines(results), ""]
    lines += [f"not finished: {one_line(error)}" for error in results.errors]
    if not results.complete:
        lines.append("some tests are still to be run: the same command goes on from here")
    elif not results.shrunk:
        lines.append(
            "the counts are final, and the marks provisional: "
            "without --no-shrink, the same command finds each failure's cause"
        )
    lines.append(f"results are in {one_line(str(folder))}: results.csv, results.json, feedback/, findings/")
    return "\n".join(lines)
