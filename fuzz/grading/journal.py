"""What is known so far of one submission. Lines are only added, so an interruption loses at most one."""

from pathlib import Path

from msgspec import Struct

from corpus.files import decode, dump_json, to_document
from fuzz.checks.outcome import NotJudged, Passed
from fuzz.findings.finding import Finding
from fuzz.findings.stored import StoredFinding, load_finding, store_finding
from fuzz.grading.admission import Admission
from fuzz.grading.files import read_file, writing
from fuzz.grading.running import Grade
from fuzz.grading.submissions import Terms

FORMAT = 1
FOLDER = ".progress"


class _StoredNotJudged(Struct):
    """It names its test itself, since a line that names a test and has no finding is a pass."""

    test: str
    reason: str
    detail: str


class _Line(Struct, omit_defaults=True):
    """The terms with an admission, or what became of a test, or its finding once shrunk."""

    terms: Terms | None = None
    admission: Admission | None = None
    test: str = ""
    finding: StoredFinding | None = None
    is_shrunk: bool = False
    not_judged: _StoredNotJudged | None = None


class Journal:
    """One submission's file of lines, and what they add up to.

    `grades` and `shrunk` go by the questions' keys.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.terms: Terms | None = None
        self.admission: Admission | None = None
        self.grades: dict[str, Grade] = {}
        self.shrunk: dict[str, Finding] = {}
        self._size = 0  # Of its whole lines.

    def load(self) -> None:
        content = read_file(self.path) if self.path.exists() else b""
        self._size = content.rfind(b"\n") + 1
        for line in content[: self._size].splitlines():
            self._apply(decode(line, _Line, FORMAT, self.path, "delete it, and that student is graded anew"))
        # What was denied is tried again, since this run may have the flag that grants it.
        for key, grade in list(self.grades.items()):
            if isinstance(grade, NotJudged) and grade.reason == "denied":
                del self.grades[key]

    def start_over(self, terms: Terms, admission: Admission) -> None:
        self.forget()
        self._add(_Line(terms, admission))

    def forget(self) -> None:
        self.terms, self.admission, self.grades, self.shrunk, self._size = None, None, {}, {}, 0
        with writing(self.path):
            self.path.unlink(missing_ok=True)

    def add_grade(self, key: str, grade: Grade) -> None:
        if isinstance(grade, NotJudged):
            self._add(_Line(not_judged=_StoredNotJudged(key, grade.reason, grade.detail)))
        else:
            self._add(_Line(test=key, finding=store_finding(grade) if isinstance(grade, Finding) else None))

    def add_shrunk(self, key: str, finding: Finding) -> None:
        self._add(_Line(test=key, finding=store_finding(finding), is_shrunk=True))

    def _add(self, line: _Line) -> None:
        encoded = dump_json(to_document(line, FORMAT))
        with writing(self.path), self.path.open("ab") as file:
            # Half a line, left by a kill, would spoil this one too.
            file.truncate(self._size)
            file.write(encoded)
        self._size += len(encoded)
        self._apply(line)

    def _apply(self, line: _Line) -> None:
        if line.admission is not None:
            self.terms, self.admission = line.terms, line.admission
        elif line.not_judged is not None:
            self.grades[line.not_judged.test] = NotJudged(line.not_judged.reason, line.not_judged.detail)
        elif line.finding is None:
            self.grades[line.test] = Passed()
        elif line.is_shrunk:
            self.shrunk[line.test] = load_finding(line.finding)
        else:
            self.grades[line.test] = load_finding(line.finding)
