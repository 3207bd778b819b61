"""What is known so far of one submission. Lines are only added, so an interruption loses at most one."""

import json
from dataclasses import dataclass
from pathlib import Path

from fuzz.campaign.findings import Finding
from fuzz.grading.admission import Admission
from fuzz.grading.stored import decode, read_file, to_document, writing
from fuzz.grading.submissions import Terms

FORMAT = 1
FOLDER = ".progress"


@dataclass(frozen=True)
class _Line:
    """The terms with an admission, or what became of a test, or its finding once shrunk."""

    terms: Terms | None = None
    admission: Admission | None = None
    test: str = ""
    finding: Finding | None = None
    is_shrunk: bool = False


class Journal:
    """`outcomes` and `shrunk` go by the questions' keys. A test that passed has None."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.terms: Terms | None = None
        self.admission: Admission | None = None
        self.outcomes: dict[str, Finding | None] = {}
        self.shrunk: dict[str, Finding] = {}
        self._size = 0  # Of its whole lines.

    def load(self) -> None:
        content = read_file(self.path) if self.path.exists() else b""
        self._size = content.rfind(b"\n") + 1
        for line in content[: self._size].splitlines():
            self._apply(decode(line, _Line, FORMAT, self.path, "delete it, and that student is graded anew"))

    def start_over(self, terms: Terms, admission: Admission) -> None:
        self.forget()
        self._add(_Line(terms, admission))

    def forget(self) -> None:
        self.terms, self.admission, self.outcomes, self.shrunk, self._size = None, None, {}, {}, 0
        with writing(self.path):
            self.path.unlink(missing_ok=True)

    def add_outcome(self, key: str, finding: Finding | None) -> None:
        self._add(_Line(test=key, finding=finding))

    def add_shrunk(self, key: str, finding: Finding) -> None:
        self._add(_Line(test=key, finding=finding, is_shrunk=True))

    def _add(self, line: _Line) -> None:
        document = {name: value for name, value in to_document(line, FORMAT).items() if value}
        encoded = (json.dumps(document) + "\n").encode("ascii")
        with writing(self.path), self.path.open("ab") as file:
            # Half a line, left by a kill, would spoil this one too.
            file.truncate(self._size)
            file.write(encoded)
        self._size += len(encoded)
        self._apply(line)

    def _apply(self, line: _Line) -> None:
        if line.admission is not None:
            self.terms, self.admission = line.terms, line.admission
        elif line.is_shrunk and line.finding is not None:
            self.shrunk[line.test] = line.finding
        else:
            self.outcomes[line.test] = line.finding
