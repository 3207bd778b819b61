"""The marks as a file that Canvas imports, made from the gradebook that it exported."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fuzz.errors import SetupError
from fuzz.grading.files import read_file
from fuzz.grading.results import Student
from fuzz.report.sheets import cell

CANVAS_FILE = "canvas.csv"
_NAMES = ("Student", "LastName", "FirstName")
_IDS = ("ID", "SIS User ID", "SIS Login ID", "Integration ID")
_LEADING = (*_NAMES, *_IDS, "Root Account", "Section")


class Roster(NamedTuple):
    """An export's leading columns, and the column that the marks are for."""

    delimiter: str
    columns: list[str]
    rows: list[list[str]]
    assignment: str
    points: float
    is_new: bool = False  # The export has no such assignment.


class Upload(NamedTuple):
    content: bytes
    remarks: list[str]  # Who has no row, and who has no mark.


def read_roster(path: Path, assignment: str) -> Roster:
    try:
        text = read_file(path).decode("utf-8-sig")
        delimiter = max(",;", key=text.partition("\n")[0].count)
        header, *rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    except (ValueError, csv.Error) as error:
        raise SetupError(
            f"cannot read {path} as CSV in UTF-8 ({error}): export the gradebook again"
        ) from None
    count = next((at for at, name in enumerate(header) if name not in _LEADING), len(header))
    if "ID" not in header[:count] or not set(_NAMES) & set(header[:count]):
        raise SetupError(f"{path} is no export of a Canvas gradebook, which starts with Student and ID")
    rows = [row + [""] * (len(header) - len(row)) for row in rows if any(row)]
    column = next(
        (
            at
            for at in range(count, len(header))
            if assignment in (header[at], re.sub(r" \(\d+\)$", "", header[at]))
        ),
        None,
    )
    students = [row[:count] for row in rows if row[header.index("ID")].strip()]
    if column is None:
        return Roster(delimiter, header[:count], students, assignment, 100.0, is_new=True)
    # The row of the points has no id, and its title is in the course's language.
    cells = (row[column].strip() for row in rows if not row[header.index("ID")].strip())
    points = next((each for each in cells if re.fullmatch(r"\d+([.,]\d\d?)?", each)), None)
    if points is None:
        raise SetupError(f"{path} has no plain number as the Points Possible of {header[column]!r}")
    return Roster(delimiter, header[:count], students, header[column], float(points.replace(",", ".")))


def _plain(name: str) -> str:
    """Less case, accents and punctuation, in which a folder's name and a roster's differ."""
    return "".join(each for each in unicodedata.normalize("NFKD", name).casefold() if each.isalnum())


def _keys(roster: Roster, row: list[str]) -> tuple[set[str], set[str]]:
    """Its ids, and its name in either order."""
    cells = dict(zip(roster.columns, row, strict=True))
    ids = {
        each.casefold()
        for name in _IDS
        for each in (cells.get(name, ""), cells.get(name, "").partition("@")[0])
    }
    last, _, first = cells.get("Student", f"{cells.get('LastName')},{cells.get('FirstName')}").partition(",")
    return ids - {""}, {_plain(last + first), _plain(first + last)} - {""}


def _rows_of(name: str, keys: Sequence[tuple[set[str], set[str]]]) -> list[int]:
    """Canvas names a download `lastfirst_ID_...`, so the parts of a folder's name are tried too."""
    own = name.partition("/")[0]
    first, *rest = own.casefold().split("_")
    ways = (
        [at for at, (ids, _) in enumerate(keys) if own.casefold() in ids],
        [at for at, (ids, names) in enumerate(keys) if _plain(first) in names and ids & set(rest)],
        [at for at, (_, names) in enumerate(keys) if _plain(own) in names],
    )
    return next(filter(None, ways), [])


def upload_for(roster: Roster, students: Sequence[Student]) -> Upload:
    """A row gets a mark only if it and one finished submission fit each other alone."""
    keys = [_keys(roster, row) for row in roster.rows]
    fitting = {student.name: _rows_of(student.name, keys) for student in students}
    marks, remarks = dict[int, float](), list[str]()
    for student in students:
        rows = fitting[student.name]
        if len(rows) != 1 or [*fitting.values()].count(rows) > 1:
            what = {0: "no row", 1: "the row of another submission too"}.get(len(rows), "several rows")
            remarks.append(f"{student.name} fits {what}")
        elif student.mark is None:
            remarks.append(f"{student.name} has no mark yet")
        else:
            marks[rows[0]] = student.mark * roster.points / 100
    claimed = {at for rows in fitting.values() for at in rows}
    names = [at for at, name in enumerate(roster.columns) if name in _NAMES]
    remarks += [
        f"{' '.join(row[at] for at in names)} has no submission"
        for number, row in enumerate(roster.rows)
        if number not in claimed
    ]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=roster.delimiter)
    writer.writerow([*roster.columns, cell(roster.assignment)])
    writer.writerow(["Points Possible", *[""] * (len(roster.columns) - 1), f"{roster.points:.2f}"])
    # A row without a mark is left out, since an empty cell would erase the grade that Canvas has.
    writer.writerows([*map(cell, roster.rows[at]), f"{marks[at]:.2f}"] for at in sorted(marks))
    return Upload(text.getvalue().encode("utf-8-sig"), remarks)
