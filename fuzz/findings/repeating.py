"""Running a finding's program again: to see whether it still fails, how often, and on a second compiler."""

import re
from collections.abc import Sequence
from dataclasses import replace

from fuzz.checks.case import Case, NoAnswer
from fuzz.checks.commands import owner_of
from fuzz.checks.failure import KINDS, Failure
from fuzz.checks.harness import Emit, Harness, Mode
from fuzz.checks.outcome import Failed, NotJudged, Outcome, failures_in, why_refused
from fuzz.findings.finding import JUDGE_SAYS, Finding, describe
from fuzz.findings.records import earlier_files

_REPEATS = 2
_REPEATS_IF_FLAKY = 10
# A crash that comes in 3% of the calls is met in so many with a chance of 95%.
_REPEATS_IF_RARE = 100


def check_again(harness: Harness, model: Failure, cases: Sequence[Case], mode: Mode) -> list[Outcome]:
    """The outcomes of the one check that `model` came from."""
    for case in cases:
        case.earlier = earlier_files(model.evidence)
    return owner_of(model.check).outcomes(harness, cases, replace(mode, checks=mode.checks or (model.check,)))


def same_failure(model: Failure, outcome: Outcome) -> Failure | None:
    """One that the grader would miss is not the same as one that it would see."""
    alike = (failure for failure in failures_in(outcome) if failure.signature == model.signature)
    return next((failure for failure in alike if model.is_hidden or not failure.is_hidden), None)


def with_repeats(harness: Harness, finding: Finding, threads: int = 1) -> Finding:
    """Given a finding that has just failed, adds how often it does."""
    if KINDS[finding.failure.kind].is_slow:
        return finding
    mode, failed = harness.target.repeating(threads=threads), list[bool]()
    while left := (_REPEATS if all(failed) else _REPEATS_IF_FLAKY) - len(failed):
        cases = [harness.case(finding.source) for _ in range(left)]
        failed += [isinstance(each, Failed) for each in check_again(harness, finding.failure, cases, mode)]
    return replace(finding, repeats=len(failed) + 1, repeats_failed=sum(failed) + 1)


def with_rate(harness: Harness, finding: Finding, emit: Emit) -> Finding:
    """For a crash that seldom repeats. If a trivial file crashes alike, the program was a bystander."""
    target, command = harness.target, finding.command
    trivial = harness.case(command.with_header(command.trivial(harness.dialect)))
    smallest = replace(describe(target, trivial, finding.failure), original=finding, is_minimal=True)
    for start, case in ((smallest, trivial), (finding, harness.case(finding.source))):
        measured = start
        for _ in range(_REPEATS_IF_RARE):
            crash = same_failure(
                finding.failure, check_again(harness, finding.failure, [case], target.final())[0]
            )
            crashes = measured.repeats_failed + (crash is not None)
            measured = replace(measured, repeats=measured.repeats + 1, repeats_failed=crashes)
            if crashes:
                emit(measured)
        if crashes:
            break
    return measured


def with_judges_word(harness: Harness, finding: Finding) -> Finding | NotJudged:
    """An outside judge has to stand by its verdict when it is asked alone, and may give its reason."""
    if harness.command_judge is None:
        return finding
    try:
        said = harness.command_judge.insist(harness.case(finding.source)).rpartition("\n")[2]
    except NoAnswer as error:
        return why_refused(error)
    notes = [note for note in finding.failure.notes if not note.startswith(JUDGE_SAYS)]
    notes += [JUDGE_SAYS + re.sub(r"^\S*case\.uir:? *", "", said)] * bool(said)
    return replace(finding, failure=replace(finding.failure, notes=tuple(notes)))


def with_reference(harness: Harness, finding: Finding) -> Finding:
    """Adds what the compiler of --reference makes of the program, if there is one."""
    target, failure = harness.target, finding.failure
    if target.reference is None:
        return finding
    theirs = harness.with_target(replace(target, compiler=target.reference))
    (outcome,) = check_again(theirs, failure, [theirs.case(finding.source)], target.final())
    same = same_failure(failure, outcome)
    if same is not None and same.actual == failure.actual:
        ours = "the judge" if target.judge else "the written rules"
        note = f"the reference compiler sides with yours here, against {ours}"
    elif isinstance(outcome, Failed):
        note = f"the reference compiler fails here too, in another way: {outcome.failures[0].summary}"
    elif isinstance(outcome, NotJudged):
        note = f"the reference compiler was not judged: {outcome}"
    else:
        note = "confirmed: the reference compiler gives the expected answer"
    return replace(finding, failure=replace(failure, notes=(*failure.notes, note)))
