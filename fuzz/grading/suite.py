"""The frozen suite: what it was made from, and its form on disk."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from corpus.files import decode
from corpus.places import SUITE_FILE
from fuzz.checks.commands import COMMANDS
from fuzz.checks.fairness import Demands
from fuzz.checks.harness import Harness, Target
from fuzz.errors import SetupError
from fuzz.flags import first_change
from fuzz.generate.samples import Recipe
from fuzz.grading.features import features_of
from fuzz.grading.files import read_file, save_document, writing
from fuzz.grading.questions import Question
from fuzz.source import CASE_FILE
from oracle.dialects import get_dialect

FORMAT = 1


@dataclass(frozen=True)
class Plan:
    """Each field is a flag of `fuzz grade`."""

    dialect: str
    week: int
    seed: int
    programs: int = 2000
    only: tuple[str, ...] = tuple(COMMANDS)
    skip_ops: tuple[str, ...] = ()
    disputed: bool = False
    stress: bool = False
    hunt: float = 0
    judge: str | None = None
    seeds: str | None = None

    @property
    def recipe(self) -> Recipe:
        try:
            return Recipe(self.dialect, self.week, frozenset(self.skip_ops))
        except ValueError as error:
            raise SetupError(str(error)) from None


@dataclass(frozen=True)
class Suite:
    """What `suite.json` holds."""

    plan: Plan
    questions: tuple[Question, ...]

    def file_of(self, question: Question) -> str:
        """Where its copy for people is, named as the course's grader takes it."""
        prefixes = get_dialect(self.plan.dialect).contract.test_prefixes
        prefix = prefixes[question.answer.verdict] if question.command == "run" else ""
        return f"tests/{question.name}/{prefix}{CASE_FILE}"


def save_suite(folder: Path, suite: Suite) -> None:
    save_document(folder / SUITE_FILE, suite, FORMAT)


def write_tests(folder: Path, suite: Suite) -> None:
    for question in suite.questions:
        path = folder / suite.file_of(question)
        with writing(path):
            if not path.exists():
                question.source.write(path.parent, path.name)


def withdraw_tests(folder: Path, suite: Suite) -> None:
    """A file's name may tell its verdict, and even confined code can ask whether a name exists."""
    with writing(folder / SUITE_FILE):
        for question in suite.questions:
            (folder / suite.file_of(question)).unlink(missing_ok=True)


def load_suite(folder: Path) -> Suite | None:
    path = folder / SUITE_FILE
    if not path.exists():
        return None
    suite = decode(read_file(path), Suite, FORMAT, path, "start afresh in another folder with --out")
    if any(question.features for question in suite.questions):
        return suite
    # It was frozen without them.
    with Harness(Target(suite.plan.dialect, suite.plan.week, Demands(()))) as harness:
        features = [
            features_of(harness.case(each.source), COMMANDS[each.command]) for each in suite.questions
        ]
    return replace(
        suite, questions=tuple(replace(q, features=f) for q, f in zip(suite.questions, features, strict=True))
    )


def refuse_changes(folder: Path, suite: Suite, asked: Mapping[str, Any]) -> None:
    if had := first_change(vars(suite.plan), asked):
        cure = "keep to that, or freeze another in a new folder with --out"
        raise SetupError(f"the suite in {folder} was frozen with {had}, which cannot change: {cure}")
