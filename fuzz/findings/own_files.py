"""The campaign's comparison, on a file that the user already has."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fuzz.checks.answers import spoken
from fuzz.checks.case import Case
from fuzz.checks.command import Command
from fuzz.checks.commands import COMMANDS, RUN, named_by_header
from fuzz.checks.cross_check import CROSS_CHECK, run_on_many_inputs
from fuzz.checks.failure import Failure
from fuzz.checks.fairness import other_dialect
from fuzz.checks.harness import Emit, Harness, HarnessTask, Target
from fuzz.checks.outcome import Failed, NotJudged, Outcome, Passed, failures_in, worst
from fuzz.findings.confirm import confirm
from fuzz.findings.finding import Finding, UnconfirmedFailure, describe, from_trivial_file
from fuzz.findings.repeating import with_reference
from fuzz.source import Source
from oracle.limits import Refused

TRIVIAL_FILE = "the doctor's trivial file"


class Checked(NamedTuple):
    """What became of one file."""

    by_command: dict[str, Outcome]
    findings: tuple[Finding, ...] = ()
    verdict: str | None = None  # The right one, if the judge has one.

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
        # The user chose this file, so an op that the compiler lacks is a finding here, and no excuse.
        target = harness.target = harness.target.demanding(refused={})
        case, named = harness.case(self.source), named_by_header(self.source.data)
        try:
            commands = [
                command
                for command in COMMANDS.values()
                if (command is named and command is not RUN)
                or (command.name in target.demands.commands and command.applies_to(case))
            ]
            outcomes: dict[str, Outcome] = {}
            findings: list[Finding] = []
            for command in commands or [named]:
                outcomes[command.name] = command.why_not(target, case) or _check(
                    harness, command, case, findings
                )
            if not all(isinstance(outcome, NotJudged) for outcome in outcomes.values()):
                ours = CROSS_CHECK.outcome(harness, case, target.final())
                findings += [describe(target, case, failure) for failure in failures_in(ours)]
                outcomes |= {"oracles": ours} if isinstance(ours, Failed) else {}
            if self.dialect_name not in (None, target.dialect_name) and not findings:
                # Both sides refuse such a file, which shows nothing.
                return Checked({named.name: other_dialect(str(self.dialect_name))})
            return Checked(
                outcomes, tuple(with_reference(harness, each) for each in findings), case.judgement.verdict
            )
        except Refused as error:
            return Checked({named.name: NotJudged("too_large", str(error))})


def _check(harness: Harness, command: Command, case: Case, findings: list[Finding]) -> Outcome:
    """First as the grader would.

    A kernel that it would pass is then run on more inputs, and built strictly.
    """
    target = harness.target
    as_grader = tuple(name for name in command.checks if name not in ("strict", "batch"))
    outcome = command.outcome(harness, case, target.final(checks=as_grader))
    findings += [describe(target, case, failure) for failure in failures_in(outcome)]
    if isinstance(outcome, Passed) and command is RUN:
        return Passed(_agreement(case))
    has_run_well = isinstance(outcome, Passed) or {failure.check for failure in failures_in(outcome)} == {
        "text"
    }
    if not (has_run_well and command.builds_kernels and case.graph and case.graph.buffers):
        return outcome
    run_on_many_inputs(case, zlib.crc32(case.source.data))
    deeper = command.outcome(harness, case, target.repeating(checks=(command.name, "strict")))
    if isinstance(deeper, Failed):
        result = confirm(harness, UnconfirmedFailure(deeper.failures[0], deeper.source, frozenset()))
        if isinstance(result, Finding):
            findings.append(result)
            return deeper
        if result.reason == "miscompiled" and deeper.source != case.source:
            return worst([Passed(f"on an input other than the file's own, {result}"), outcome])
        deeper = result
    return worst([outcome, deeper])


def _agreement(case: Case) -> str:
    """A file that is no program at all also passes, by being refused. So any verdict but a pass is told."""
    judgement = case.judgement
    if judgement.verdict == "pass":
        return ""
    why = f": {judgement.diagnostic}" if judgement.diagnostic else ""
    return f"the compiler and the oracle both give {spoken(case, judgement.verdict, judgement.failed)}{why}"
