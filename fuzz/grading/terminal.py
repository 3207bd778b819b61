"""Grading as it runs, and its summary: a bar on a terminal, and plain lines when piped."""

import time
from collections import Counter
from pathlib import Path
from typing import TextIO

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from fuzz.grading.results import Results, Student
from fuzz.grading.sheets import authors
from fuzz.grading.text import one_line
from fuzz.report.finding import plural
from fuzz.report.screen import Screen

_DRAW_SECONDS = 0.25
_LINE_SECONDS = 10.0
_WIDEST_NAME = 32
_MOST_LISTED = 10


class Display(Screen):
    def __init__(self, out: TextIO) -> None:
        super().__init__(out)
        # Workers are forked while it shows, so it has no thread of its own.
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

    def __enter__(self) -> "Display":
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


def _student_line(student: Student, width: int) -> str:
    total, bugs = student.total, sum(bug.counts for bug in student.bugs)
    counts = "".join(f"{count:>9,}" for count in (total.passed, total.failed, total.not_run, bugs))
    status = ": ".join(filter(None, (student.status, one_line(student.detail, 160))))
    return f"{one_line(student.name):{width}}{counts}  {status}"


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
    more = [f"  and {len(lines) - _MOST_LISTED:,} more"] if len(lines) > _MOST_LISTED else []
    heading = "most of the class fails these, so their rule may be unclear:"
    return ["", heading, *lines[:_MOST_LISTED], *more] if lines else []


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
    longest = max(len(one_line(student.name)) for student in results.students)
    width = min(_WIDEST_NAME, max(len("student"), longest))
    headings = "".join(f"{word:>9}" for word in ("passed", "failed", "not run", "bugs"))
    lines = [f"{'student':{width}}{headings}  status"]
    lines += [_student_line(student, width) for student in results.students]
    lines += [*_unclear_lines(results), *_hand_in_lines(results), ""]
    lines += [f"not finished: {one_line(error)}" for error in results.errors]
    if not results.complete:
        lines.append("some tests are still to be run: the same command goes on from here")
    elif not results.shrunk:
        lines.append("the counts are final; the same command without --no-shrink shrinks the findings")
    return "\n".join(
        [*lines, f"results are in {one_line(str(folder))}: results.csv, results.json, findings/"]
    )
