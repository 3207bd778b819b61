"""What `results.json` holds. It has no times and no absolute paths, so equal runs give equal files.

Names, details and summaries are students' text, exactly as found: escape them wherever they are shown.
Paths are relative to the folder of the file, with forward slashes.
"""

import typing
from dataclasses import dataclass, field
from pathlib import Path

from corpus.files import decode
from corpus.record import is_inner_path
from fuzz.checks.outcome import Counts
from fuzz.errors import SetupError
from fuzz.grading.files import read_file, save_document
from fuzz.grading.weights import Weights

FORMAT = 1
RESULTS_FILE = "results.json"

# One that "breaks-contract" fails on a trivial file, and still faces every test.
Status = typing.Literal[
    "graded", "does-not-build", "does-not-start", "hangs", "breaks-contract", "unfinished"
]
# Only a firm test can count against anyone.
Standing = typing.Literal["firm", "disputed", "stress"]
# Only "accepted" and "disputed" tests are run.
Ruling = typing.Literal[
    "accepted", "disputed", "wrong-claim", "over-budget", "duplicate", "later-week", "unsupported"
]


@dataclass(frozen=True)
class Score:
    """How some tests ended for one student. `not_run` counts all that were not judged."""

    passed: int = 0
    failed: int = 0
    not_run: int = 0

    @property
    def total(self) -> int:
        return self.passed + self.failed + self.not_run


@dataclass(frozen=True, kw_only=True)
class FailedTest:
    """A test that a student fails, and fails again when it is run alone."""

    test: str  # The name of a SuiteTest or of a HandedInTest.
    bug: str  # The key of one of the student's bugs.
    kind: str
    summary: str
    counts: bool  # False for a disputed or stress test, and for a hidden failure without --strict.


@dataclass(frozen=True, kw_only=True)
class NotJudgedTest:
    """A test that was run on a submission, and showed nothing either way."""

    test: str
    reason: str  # A key of `fuzz.checks.outcome.REASONS`.
    detail: str


@dataclass(frozen=True, kw_only=True)
class DistinctBug:
    """One mistake of a student's, with the tests that it fails."""

    key: str  # Readable, unique for a student, and the same for students whose bugs look alike.
    id: str  # Of the finding in the student's corpus.
    kind: str
    blame: str
    command: str
    summary: str
    statements: int
    shrunk: bool
    counts: bool  # Whether any of its failed tests does.
    tests: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Charge:
    """Points that a student has lost, and why."""

    stage: str
    cause: str
    points: float
    is_broken: bool  # Whether it fails on the plainest tests too, and so is more than a slip.
    tests: tuple[str, ...]
    bug: str | None = None  # For a slip: the key of one of the student's bugs.


@dataclass(frozen=True)
class StageMark:
    """A student's points for one stage."""

    earned: float
    of: float


@dataclass(frozen=True, kw_only=True)
class Student:
    """`total`, `by_week` and `by_topic` are over the suite's firm tests."""

    name: str
    status: Status
    detail: str = ""  # Why, for any status but "graded".
    total: Score = Score()
    by_week: dict[int, Score] = field(default_factory=dict)
    by_topic: dict[str, Score] = field(default_factory=dict)
    handed_in: Score = Score()  # Over the accepted tests of the whole class.
    failed_tests: tuple[FailedTest, ...] = ()
    not_judged: tuple[NotJudgedTest, ...] = ()
    bugs: tuple[DistinctBug, ...] = ()
    findings: str  # The folder of a corpus, which may be empty.
    build_log: str | None = None
    mark: float | None = None  # Out of 100. None while it is unfinished, and if the suite has no tests.
    by_stage: dict[str, StageMark] = field(default_factory=dict)
    charges: tuple[Charge, ...] = ()


@dataclass(frozen=True, kw_only=True)
class SuiteTest:
    """A test of the frozen suite, and how the class did on it."""

    name: str
    file: str
    week: int
    topic: str
    command: str
    expected: str  # The oracle's verdict.
    rule: str | None = None
    standing: Standing = "firm"
    ran: int = 0  # This and `failed` count the submissions that answer trivial files rightly.
    failed: int = 0
    likely_unclear: bool = False  # Most of them fail it.
    hunted: bool = False


@dataclass(frozen=True, kw_only=True)
class HandedInTest:
    """A student's test, the ruling on it, and how the class did on it."""

    name: str  # Its path below the folder of handed-in tests.
    author: str  # The first folder of that path, or "".
    ruling: Ruling
    detail: str = ""
    command: str = "run"
    claimed: str | None = None  # The verdict that its name or header claims, if either does.
    expected: str | None = None
    same_as: tuple[str, ...] = ()  # Other tests that differ from it only in names, comments and spaces.
    ran: int = 0
    breaks: tuple[str, ...] = ()  # Students other than its author.
    breaks_author: bool = False
    likely_unclear: bool = False


@dataclass(frozen=True, kw_only=True)
class Results:
    """The whole file."""

    dialect: str
    week: int
    seed: int
    strict: bool = False
    complete: bool = True  # False if it was interrupted before every count was final.
    shrunk: bool = False  # Whether the shrinking phase came to its end.
    students: tuple[Student, ...]
    tests: tuple[SuiteTest, ...]
    handed_in: tuple[HandedInTest, ...] = ()
    outcomes: Counts | None = None  # Of the firm tests, over all students.
    errors: tuple[str, ...] = ()  # Faults of uirfuzz itself. They count against nobody.
    version: str = ""  # Of uirfuzz.
    c_compiler: str | None = None
    weights: Weights = field(default_factory=Weights)

    @property
    def likely_unclear(self) -> list[SuiteTest]:
        return [test for test in self.tests if test.likely_unclear]


def save_results(folder: Path, results: Results) -> None:
    save_document(folder / RESULTS_FILE, results, FORMAT)


def load_results(folder: Path) -> Results:
    """Raises SetupError if they are missing, damaged or of a newer format."""
    path, cure = folder / RESULTS_FILE, "run `fuzz grade` again to write it anew"
    if not path.exists():
        raise SetupError(f"{folder} has no {RESULTS_FILE}: name the folder that `fuzz grade --out` wrote")
    results = decode(read_file(path), Results, FORMAT, path, cure)
    named = [test.file for test in results.tests]
    for student in results.students:
        named += [student.findings] if student.build_log is None else [student.findings, student.build_log]
    for name in named:
        if not is_inner_path(name):
            raise SetupError(f"{path} is damaged ({name!r} is not a path inside its folder): {cure}")
    return results
