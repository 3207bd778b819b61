"""The campaign's comparison, on a file that the user already has."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from fuzz.checks.answers import spoken
from fuzz.checks.case import Case, Expected
from fuzz.checks.command import Command
from fuzz.checks.commands import COMMANDS, RENDER, RUN, named_by_header
from fuzz.checks.cross_check import CROSS_CHECK, on_many_inputs
from fuzz.checks.failure import Failure
from fuzz.checks.fairness import later_week, other_dialect
from fuzz.checks.harness import Emit, Harness, HarnessTask, Target
from fuzz.checks.headers import claimed_in
from fuzz.checks.outcome import Failed, NotJudged, Outcome, Passed, failures_in, worst
from fuzz.findings.confirm import confirm
from fuzz.findings.finding import Finding, UnconfirmedFailure, describe, from_trivial_file
from fuzz.findings.repeating import with_judges_word, with_reference
from fuzz.source import Source
from oracle.check import read
from oracle.diagnostics import Invalid
from oracle.features import features_of, week_of
from oracle.interpreter.arrays import initial_buffers
from oracle.limits import Refused

TRIVIAL_FILE = "the doctor's trivial file"


class Checked(NamedTuple):
    """What became of one file."""

    by_command: dict[str, Outcome]
    findings: tuple[Finding, ...] = ()
    verdict: str | None = None  # The right one, if the judge has one.
    passes_grader: bool | None = None  # The file as it is, on the command that it is a test of.

    @property
    def outcome(self) -> Outcome:
        return worst(self.by_command.values())


def of_breakdowns(target: Target, breakdowns: Sequence[tuple[Source, Failure, bool]]) -> Checked:
    """Commands that fail on a trivial file are put to no other, and must not pass for that."""
    findings = tuple(from_trivial_file(target, *each) for each in breakdowns)
    return Checked({each.command.name: Failed((each.failure,), each.source) for each in findings}, findings)


@dataclass(frozen=True)
class CheckFile(HarnessTask[Checked]):
    """The task of putting a file to its header's command, and to every other that applies to it."""

    source: Source
    dialect_name: str | None = None  # The one that its text is in, if the text shows that.

    def work(self, harness: Harness, emit: Emit) -> Checked:
        harness.target = for_own_files(harness.target)
        case, named = harness.case(self.source), named_by_header(self.source.data)
        if harness.command_judge is not None:
            return _check_by_judge(harness, case)
        try:
            why_not = _too_late(harness.target, case)
            checked = Checked({named.name: why_not}) if why_not else _check_file(harness, case, named)
        except Refused as error:
            return Checked({named.name: NotJudged("too_large", str(error))})
        if self.dialect_name not in (None, self.target.dialect_name) and not checked.findings:
            # Both sides refuse such a file, which shows nothing.
            return Checked({named.name: other_dialect(str(self.dialect_name))})
        return checked


def _check_by_judge(harness: Harness, case: Case) -> Checked:
    outcome = RUN.outcome(harness, case, harness.target.final())
    results = [
        with_judges_word(harness, describe(harness.target, case, each)) for each in failures_in(outcome)
    ]
    outcome = next((each for each in results if isinstance(each, NotJudged)), outcome)
    if isinstance(outcome, NotJudged):
        return Checked({RUN.name: outcome})
    findings = tuple(with_reference(harness, each) for each in results if isinstance(each, Finding))
    return Checked(
        {RUN.name: outcome if findings else Passed(_agreement(case))},
        findings,
        case.judgement.verdict,
        not findings,
    )


def _too_late(target: Target, case: Case) -> NotJudged | None:
    """A later week shows without running the program, which may take long."""
    if target.week < case.dialect.last_week and not case.dialect.is_week_1_mode:
        with suppress(Invalid):
            week = week_of(features_of(read(case.source.data, case.dialect, case.folder)), case.dialect)
            return later_week(week) if week > target.week else None
    return None


def for_own_files(target: Target) -> Target:
    """The user chose these files, so an op that the compiler lacks is a finding, and no excuse."""
    return target.demanding(refused={}, obeys_headers=True)


def _check_file(harness: Harness, case: Case, named: Command) -> Checked:
    target, headers = harness.target, named.headers_of(harness.target, case)
    if headers and headers.at_least and case.graph:
        # Only a bound is demanded of such a kernel, which may run far longer than the interpreter can.
        case.expected = Expected(inputs := initial_buffers(case.graph), inputs, 1)
    is_vast = headers is not None and (headers.at_least or headers.speed is not None)
    others = [COMMANDS[name] for name in target.demands.commands if not is_vast]
    commands = [each for each in others if each is not named and each.applies_to(case)]
    # The grader that goes by file names puts a rejected test to `render` as well.
    graded = (
        [named, RENDER] if case.dialect.has_test_files and case.graph is None and target.week > 1 else [named]
    )
    outcomes: dict[str, Outcome] = {}
    findings: list[Finding] = []
    passes_grader = None
    for command in commands if named is RUN and commands and RUN not in others else [named, *commands]:
        as_grader = tuple(name for name in command.checks if name not in ("strict", "batch"))
        outcome = command.outcome(harness, case, target.final(checks=as_grader))
        findings += [describe(target, case, failure) for failure in failures_in(outcome)]
        if command in graded and passes_grader is not False and not isinstance(outcome, NotJudged):
            passes_grader = all(failure.is_hidden for failure in failures_in(outcome))
        # A valid test of another command needs no assert, so what `run` makes of it is beside the point.
        if isinstance(outcome, Passed) and command is RUN and (named is RUN or case.graph is None):
            outcome = Passed(_agreement(case))
        has_run_well = not isinstance(outcome, NotJudged) and all(
            f.check == "text" for f in failures_in(outcome)
        )
        if has_run_well and command.builds_kernels and others and case.graph and RENDER.applies_to(case):
            outcome = worst([_beyond_the_grader(harness, command, case, findings), outcome])
        outcomes[command.name] = outcome
    if others and not all(isinstance(outcome, NotJudged) for outcome in outcomes.values()):
        ours = CROSS_CHECK.outcome(harness, case, target.final())
        findings += [describe(target, case, failure) for failure in failures_in(ours)]
        outcomes |= {"oracles": ours} if isinstance(ours, Failed) else {}
    confirmed = tuple(with_reference(harness, each) for each in findings)
    return Checked(outcomes, confirmed, case.judgement.verdict, passes_grader)


def _beyond_the_grader(harness: Harness, command: Command, case: Case, findings: list[Finding]) -> Outcome:
    """The kernel on more inputs, and built strictly. What that finds is added to `findings`."""
    case.expected, _ = on_many_inputs(case, zlib.crc32(case.source.data))
    checks = tuple(name for name in command.checks if name != "text")
    outcome = command.outcome(harness, case, harness.target.repeating(checks=checks))
    if not isinstance(outcome, Failed):
        return outcome
    result = confirm(harness, UnconfirmedFailure(outcome.failures[0], outcome.source, frozenset()))
    if isinstance(result, Finding):
        findings.append(result)
        return outcome
    if result.reason == "miscompiled" and outcome.source != case.source:
        return Passed(f"on an input other than the file's own, {result}")
    return result


def _agreement(case: Case) -> str:
    """A file that is no program at all also passes, by being refused. So any verdict but a pass is told."""
    judgement, claimed = case.judgement, claimed_in(case.source.data, case.dialect.contract)
    if judgement.verdict == "pass" and claimed in (None, "pass"):
        return ""
    why = f": {judgement.diagnostic}" if judgement.diagnostic else ""
    if claimed not in (None, judgement.verdict):
        why += f"; but its `# expect:` says {claimed or 'nothing'}, so correct that before you hand it in"
    judge = "judge" if case.has_verdict_only else "oracle"
    return f"the compiler and the {judge} both give {spoken(case, judgement.verdict, judgement.failed)}{why}"
