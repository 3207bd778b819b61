"""`run`, or in the bracket dialect the bare list of files: the verdict of each program."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fuzz.checks.answers import verdict_failure
from fuzz.checks.case import Case
from fuzz.checks.command import Command, Result, alone
from fuzz.checks.failure import Failure
from fuzz.checks.harness import Harness, Mode
from fuzz.checks.outcome import Failed, NotJudged, Outcome, Passed
from fuzz.checks.packs import as_one_case, blame_pack, member_of, packed_name, verdict_packs
from fuzz.compilers.replies import Reply

# The files that go before a state leak's reproducer are saved under these names, from 1 up.
EARLIER_FILE = "before-{}.uir"
# A crash takes the rest of a call with it, so the rest is asked again, but not for ever.
_MOST_SHARED_CALLS = 4


class Run(Command):
    """The verdict is right, and so is the assert that it names.

    The "batch" check is for a case with `earlier` files: they must not change its verdict.
    """

    name = answer = "run"
    checks = ("run", "batch")

    def _check(self, harness: Harness, cases: Sequence[Case], mode: Mode) -> Iterator[Result]:
        if mode.checks == ("batch",):
            yield from (Result([case], _after_earlier_files(harness, case, mode)) for case in cases)
        elif mode.shares_calls and harness.target.takes_many_files:
            yield from _in_one_call(harness, list(cases), mode)
        else:
            groups = [[case] for case in cases]
            # A test of the bracket dialect has exactly one assert, so two cannot share a file.
            if mode.packs and not harness.dialect.has_test_files:
                is_warm = harness.is_warm(harness.dialect.contract.verdict_command, mode)
                groups = verdict_packs(cases, mode.most_packed, is_warm)
            replies = mode.map(lambda group: harness.verdicts([as_one_case(harness, group)], mode)[0], groups)
            for group, reply in zip(groups, replies, strict=True):
                yield from _results(group, reply)
                if mode.stops_at_limit and reply.finished.exceeded:
                    return


def _results(group: list[Case], reply: Reply) -> Iterator[Result]:
    """Only the last program of a pack may fail an assert, so the pack's right answer is that program's."""
    last = len(group) - 1
    if last == 0:
        yield Result(group, alone(group[0], verdict_failure(group[0], reply)))
        return
    blamed = last if reply.verdict == "pass" else member_of(reply.failed, len(group))
    if blamed is not None and reply.failed is not None:
        reply = reply._replace(failed=reply.failed.removeprefix(packed_name(blamed, "")))
    failure = verdict_failure(group[last if blamed is None else blamed], reply)
    yield from blame_pack(group, [failure], blamed) if failure else [Result(group, Passed())]


def _in_one_call(harness: Harness, cases: list[Case], mode: Mode) -> Iterator[Result]:
    for _ in range(_MOST_SHARED_CALLS):
        replies = harness.verdicts(cases, mode)
        for at, reply in enumerate(replies):
            blamed = at if reply.verdict is not None else at + _first_unanswered(harness, cases[at:], mode)
            case, failure = cases[blamed], verdict_failure(cases[blamed], reply)
            earlier = tuple(other.source for other in cases[:blamed]) if failure else ()
            yield Result([case], Failed((failure,), case.source, earlier=earlier) if failure else Passed())
            if reply.verdict is None:
                cases = [] if reply.finished.exceeded else cases[at:blamed] + cases[blamed + 1 :]
                break
        else:
            return
        if not cases:
            return


def _first_unanswered(harness: Harness, cases: list[Case], mode: Mode) -> int:
    """A killed compiler loses the lines in its buffer, so the first file without one may be innocent."""

    def is_unanswered(start: int, end: int) -> bool:
        return harness.verdicts(cases[start:end], mode)[-1].verdict is None

    if len(cases) == 1 or is_unanswered(0, 1):
        return 0
    start, end = 1, len(cases)
    while end - start > 1:
        middle = (start + end) // 2
        start, end = (start, middle) if is_unanswered(start, middle) else (middle, end)
    return start if is_unanswered(start, end) else 0


def _after_earlier_files(harness: Harness, case: Case, mode: Mode) -> Outcome:
    """A case that is wrong by itself too fails the "run" check, and not this one."""
    if not harness.target.takes_many_files:
        return NotJudged("unwritten", "it needs many files in one call")
    reply = harness.verdicts([*map(harness.case, case.earlier), case], mode)[-1]
    if reply.finished.exceeded:
        return NotJudged("unfinished", f"with the earlier files, the compiler {reply.finished.describe()}")
    failure = verdict_failure(case, reply)
    if failure is None:
        return Passed()
    return alone(case, verdict_failure(case, harness.verdicts([case], mode)[0]) or _leak(case, failure))


def _leak(case: Case, failure: Failure) -> Failure:
    evidence = {EARLIER_FILE.format(at): source.data for at, source in enumerate(case.earlier, start=1)}
    summary = f"right alone, but after {' '.join(evidence)} in the same call: {failure.summary}"
    return replace(
        failure,
        check="batch",
        kind="state-leak",
        detail="",
        summary=summary,
        rule="",
        cause="state-leak",
        is_hidden=True,  # The course's grader starts a process for each file.
        evidence=evidence,
        wrongly=None,
    )
