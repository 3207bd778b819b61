"""A failure before and after it is confirmed."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from corpus import make_id
from corpus.explanation import Explanation
from fuzz.checks.case import Case
from fuzz.checks.command import Command
from fuzz.checks.commands import RUN, owner_of
from fuzz.checks.cross_check import is_our_bug
from fuzz.checks.failure import KINDS, Failure
from fuzz.checks.harness import Harness, Target
from fuzz.findings.triggers import PRINTED_SPELLING, SPELLING_RULES, Triggers, triggers_of, without_conditions
from fuzz.source import CASE_FILE, Source
from fuzz.surface.traits import count_ops, surface_triggers
from oracle.disputes import is_still_run, official_points
from oracle.features import week_of
from oracle.rules import RULES
from shrinker import count_statements

# Statements. A larger program has so many triggers that it would look like any bug.
_NEARLY_SHRUNK = 20
JUDGE_SAYS = "the judge says: "


class UnconfirmedFailure(NamedTuple):
    """A failure from the search. It may owe something to the pack, call or build that it was seen in."""

    failure: Failure
    source: Source | None  # None if it is not known which program of a pack is to blame.
    triggers: Triggers
    pack: tuple[Source, ...] = ()  # The programs that shared the file.
    earlier: tuple[Source, ...] = ()  # The files that came before it in the same call.
    is_unoptimised: bool = False  # Whether it was seen in a quick build.


@dataclass(frozen=True)
class Finding:
    """A program that the user's own command has failed on, from its own file and in a fresh process."""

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
    repeats: int = 0  # How often it was run to see whether it is flaky, and how often it failed.
    repeats_failed: int = 0
    explanation: Explanation | None = None
    judged_as: str | None = None  # The verdict of an outside judge, if the right answer is one.

    @property
    def id(self) -> str:
        return make_id(self.failure.kind, self.failure.signature.encode() + self.source.data)

    @property
    def command(self) -> Command:
        return owner_of(self.failure.check)

    @property
    def symptoms(self) -> set[str]:
        """With those before shrinking, which differ if a wrong output was unset memory.

        A refusal in a shared call may come without its reason, and then has only its signature.
        """
        failures = (self.failure, (self.original or self).failure)
        return {each for failure in failures for each in (failure.symptom, failure.signature)}

    @property
    def rule(self) -> str:
        """What the failure breaks by its very kind. Only an explanation can cite the rule of an op."""
        return self.failure.rule or KINDS[self.failure.kind].rule

    @property
    def blame(self) -> str:
        return "disputed" if self.disputed_rows else "hidden" if self.failure.is_hidden else "firm"

    @property
    def is_small(self) -> bool:
        return self.is_minimal or self.statements <= _NEARLY_SHRUNK

    @property
    def is_by_chance(self) -> bool:
        """Whether it is a crash that its program brings about only now and then."""
        return KINDS[self.failure.kind].counts_if_seen_once and self.repeats_failed < self.repeats

    @property
    def cause(self) -> str:
        """Crashes by chance that end alike are one bug, whatever their programs and commands."""
        return f"flaky {self.failure.detail}" if self.is_by_chance else self.failure.cause

    def shrunk_to_the_end(self) -> "Finding":
        """The shrinker prints a program plainly if it can, so an odd spelling that is left is the trigger."""
        spellings = self.triggers.intersection(SPELLING_RULES) - {PRINTED_SPELLING}
        return replace(self, is_minimal=True, triggers=spellings or self.triggers)

    def seen_only_once(self) -> "Finding":
        """As a flaky finding, which failed in one call and passed in the next."""
        return replace(self, repeats=2, repeats_failed=1)


def describe(target: Target, case: Case, failure: Failure) -> Finding:
    dialect, judgement, command = case.dialect, case.judgement, owner_of(failure.check)
    if case.has_verdict_only:
        data, name = case.source.data, dialect.contract.test_prefixes[judgement.verdict] + CASE_FILE
        return Finding(
            case.source,
            failure,
            surface_triggers(data),
            None,
            (),
            count_ops(data),
            1,
            name,
            judged_as=judgement.verdict,
        )
    is_verdict = command.answer == RUN.answer or not judgement.well_formed
    rule = judgement.rule if is_verdict else None
    weeks = (week_of(case.features, dialect), RULES[rule].week if rule else 1, command.first_week(dialect))
    # No dispute excuses our own compiler, nor our own checks.
    rows = () if is_our_bug(target, failure) else case.disputed_rows(command.answer)
    if failure.check == "run" and failure.kind == "wrong-verdict":
        points = official_points(case.source.data, judgement, dialect)
        remarks = [
            f"firm for this course, but others read the official handout differently: {x}" for x in points
        ]
        failure = replace(failure, notes=tuple(dict.fromkeys([*failure.notes, *remarks * (not rows)])))
    return Finding(
        command.with_header(case.source) if judgement.well_formed else case.source,
        failure,
        triggers=_telling(triggers_of(case.source, dialect)),
        static_rule=rule if rule and RULES[rule].stage != "run" else None,
        disputed_rows=() if failure.is_no_answer and is_still_run(rows) else rows,
        statements=count_statements(case.source.data, dialect),
        week=max(weeks),
        file_name=(dialect.contract.test_prefixes[judgement.verdict] if is_verdict else "") + CASE_FILE,
    )


def from_trivial_file(target: Target, source: Source, failure: Failure, is_flaky: bool = False) -> Finding:
    """For what the doctor saw, which needs no confirming."""
    with Harness(target) as harness:
        finding = describe(target, harness.case(source), failure)
    return finding.seen_only_once() if is_flaky else finding


def _telling(found: Triggers) -> Triggers:
    """Where any op will do, the shrinker settles on an i32 add, which says little beside other triggers."""
    plain = {"add_i32"} if "add_i32:large" not in found else set()
    return found - plain if without_conditions(found) - {*plain, *SPELLING_RULES} else found
