"""A confirmed failure, and its form in the corpus."""

import platform
from dataclasses import dataclass, replace
from importlib import metadata

from corpus import ORIGINAL_FILE, Entry, Record, make_id
from fuzz.campaign.settings import Settings
from fuzz.campaign.suspects import Triggers
from fuzz.checks.bench import Bench
from fuzz.checks.case import Case
from fuzz.checks.failure import COMMAND_OF, Failure
from fuzz.checks.lessons import lesson
from fuzz.checks.spellings import LESSONS, traits
from fuzz.source import CASE_FILE, HEADERS, Source
from oracle.features import features_in, week_of
from oracle.rules import RULES
from shrinker import count_statements

# Statements. A larger program has so many features that it would look like any bug.
_NEARLY_SHRUNK = 20


@dataclass(frozen=True)
class Finding:
    source: Source
    failure: Failure
    triggers: Triggers
    static_rule: str | None  # The rule that the program breaks before it runs.
    disputed_rows: tuple[str, ...]
    statements: int
    week: int
    file_name: str
    original: "Finding | None" = None  # What it was shrunk from.
    is_minimal: bool = False
    repeats: int = 0
    repeats_failed: int = 0

    @property
    def id(self) -> str:
        return make_id(self.failure.kind, self.failure.signature.encode() + self.source.data)

    @property
    def signatures(self) -> set[str]:
        """Two, if a wrong output turned out to be unset memory."""
        return {self.failure.signature, (self.original or self).failure.signature}

    @property
    def blame(self) -> str:
        return "disputed" if self.disputed_rows else "hidden" if self.failure.is_hidden else "firm"

    @property
    def is_small(self) -> bool:
        return self.is_minimal or self.statements <= _NEARLY_SHRUNK

    def shrunk_to_the_end(self) -> "Finding":
        """The shrinker prints a program plainly if it can, so an odd spelling that is left is the trigger."""
        return replace(self, is_minimal=True, triggers=self.triggers.intersection(LESSONS) or self.triggers)


def describe(bench: Bench, case: Case, failure: Failure) -> Finding:
    data, dialect, judgement = case.source.data, bench.dialect, case.judgement
    command = COMMAND_OF[failure.check]
    is_static = judgement.rule is not None and RULES[judgement.rule].stage != "run"
    is_verdict = command == "run" or not judgement.well_formed
    prefix = dialect.contract.test_prefixes[judgement.verdict] if is_verdict else ""
    rule_week = RULES[judgement.rule].week if judgement.rule and is_verdict else 1
    return Finding(
        case.source,
        failure,
        _telling(traits(data, dialect)),
        judgement.rule if is_static and is_verdict else None,
        bench.disputed(case, command) if bench.target.compiler else (),
        count_statements(data, dialect),
        max(week_of(features_in(data, dialect), dialect), rule_week, 2 if command == "render" else 1),
        prefix + CASE_FILE,
    )


def _telling(found: Triggers) -> Triggers:
    """Where any op will do, the shrinker settles on an i32 add, which says little beside other features."""
    return found - {"add_i32"} if found - {"add_i32", *LESSONS} else found


def with_header(case: Case, failure: Failure) -> Source:
    """The file as the course's grader takes it for a test of this command."""
    header = HEADERS.get(COMMAND_OF[failure.check], b"") if case.judgement.well_formed else b""
    data = case.source.data
    is_plain_text = data[:1].isascii()
    return (
        case.source._replace(data=header + data)
        if is_plain_text and not data.startswith(header)
        else case.source
    )


def versions(settings: Settings) -> dict[str, str]:
    toolchain = settings.target.toolchain
    found = {name: metadata.version(name) for name in ("uirfuzz", "hypothesis", "numpy", "z3-solver")}
    return {
        **found,
        "python": platform.python_version(),
        **({toolchain.name: toolchain.version} if toolchain else {}),
    }


def to_record(finding: Finding, settings: Settings, sightings: int) -> Record:
    failure, target = finding.failure, settings.target
    # Week 1 may be a mode of its own, in which a program of week 1 has another verdict.
    is_later_mode = settings.recipe.week > 1 and settings.recipe.dialect.has_test_files
    return Record(
        id=finding.id,
        kind=failure.kind,
        blame=finding.blame,
        command=COMMAND_OF[failure.check],
        signature=failure.signature,
        triggers=tuple(sorted(finding.triggers)),
        dialect=target.dialect_name,
        week=min(target.week, max(finding.week, 2 if is_later_mode else 1)),
        seed=settings.seed,
        compiler=target.compiler.command if target.compiler else None,
        versions=versions(settings),
        summary=failure.summary,
        expected=failure.expected,
        actual=failure.actual,
        rule=failure.rule or lesson(finding.triggers, is_minimal=finding.is_minimal),
        notes=failure.notes,
        stderr=failure.stderr,
        disputed_rows=finding.disputed_rows,
        sightings=sightings,
        statements=finding.statements,
        original_statements=(finding.original or finding).statements,
        shrunk=finding.is_minimal,
        repeats=finding.repeats,
        repeats_failed=finding.repeats_failed,
        file=finding.file_name,
    )


def files_of(finding: Finding) -> dict[str, bytes]:
    original = (finding.original or finding).source
    return {
        **original.files,
        **finding.source.files,
        **finding.failure.evidence,
        ORIGINAL_FILE: original.data,
    }


def source_of(entry: Entry) -> Source:
    return Source(entry.source, entry.data_files).without_unnamed_files()
