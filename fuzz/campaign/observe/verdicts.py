"""A unit's verdicts: in packs, or many files in one call."""

from collections.abc import Sequence
from contextlib import suppress

from fuzz.campaign.leaks import without_data
from fuzz.campaign.observe.common import firm, graph_of, groups, report
from fuzz.campaign.survey import Subject, Work
from fuzz.checks.packs import member_of, pack, packed_name
from fuzz.checks.verdicts import verdict_failure
from oracle.limits import Refused

_TWIN_SAMPLE = 8


def check_verdicts(work: Work, subjects: Sequence[Subject], packs: bool) -> None:
    tests = firm(
        work, [subject for subject in subjects if subject.intent not in ("kernel", "simplify")], "run"
    )
    if work.settings.target.takes_many_files:
        _check_in_one_call(work, _with_twins(work, sorted(tests, key=lambda test: test.is_set_apart)))
        return
    packs = packs and not work.bench.dialect.has_test_files
    passing = [subject for subject in tests if subject.case.judgement.verdict == "pass"]
    failing = [subject for subject in tests if subject.case.judgement.verdict == "assert_fail"]
    # A pack is printed afresh, which would undo an unusual spelling.
    alone = [[subject] for subject in passing if subject.is_respelled]
    for group in [
        *groups(work, [subject for subject in passing if not subject.is_respelled], packs),
        *alone,
    ]:
        if len(group) > 1 and failing and not (failing[-1].must_go_alone or failing[-1].is_set_apart):
            group.append(failing.pop())
        _check_verdict(work, group)
    for subject in failing + [subject for subject in tests if subject.case.judgement.diagnostic is not None]:
        _check_verdict(work, [subject])


def _check_verdict(work: Work, group: list[Subject]) -> None:
    bench, last = work.bench, group[-1].case
    if len(group) == 1:
        report(work, verdict_failure(last, bench.verdicts([last.source])[0]), group)
        return
    whole = bench.case(pack([graph_of(member) for member in group]))
    failed = last.judgement.failed and packed_name(len(group) - 1, last.judgement.failed)
    # Judging the pack again would only repeat what is known of its members.
    whole.judgement = last.judgement._replace(failed=failed)
    (reply,) = bench.verdicts([whole.source])
    named = len(group) - 1 if reply.verdict == "pass" else member_of(reply.failed)
    blamed = named if named is not None and named < len(group) else None
    if blamed is not None and reply.failed is not None:
        reply = reply._replace(failed=reply.failed.removeprefix(packed_name(blamed, "")))
    report(
        work, verdict_failure(whole if blamed is None else group[blamed].case, reply), group, blamed=blamed
    )


def _with_twins(work: Work, tests: list[Subject]) -> list[Subject]:
    """Some tests are followed by themselves without their data. What leaks is kept by name, slot or shape."""
    followed = []
    for at, subject in enumerate(tests):
        followed.append(subject)
        graph = subject.case.graph
        if at % _TWIN_SAMPLE == 0 and subject.intent == "valid" and graph is not None and graph.contents:
            with suppress(Refused):
                twin = Subject(work.bench.case(without_data(graph)), "valid", is_derived=True)
                followed += firm(work, [twin], "run") if twin.case.judgement.diagnostic is None else []
    return followed


def _check_in_one_call(work: Work, tests: list[Subject]) -> None:
    # A crash takes the rest of the call with it, so that is asked again, but not for ever.
    for _ in range(4):
        replies = work.bench.verdicts([subject.case.source for subject in tests]) if tests else []
        for at, reply in enumerate(replies):
            blamed = at if reply.verdict is not None else at + _first_unanswered(work, tests[at:])
            subject = tests[blamed]
            failure = verdict_failure(subject.case, reply)
            if failure is not None:
                work.suspect(failure, subject, tuple(other.case.source for other in tests[:blamed]))
            if reply.verdict is None:
                tests = [] if reply.finished.exceeded else tests[at:blamed] + tests[blamed + 1 :]
                break
        else:
            return


def _first_unanswered(work: Work, tests: list[Subject]) -> int:
    """A killed compiler loses the lines in its buffer, so the first file without one may be innocent."""

    def is_unanswered(start: int, end: int) -> bool:
        return work.bench.verdicts([subject.case.source for subject in tests[start:end]])[-1].verdict is None

    if len(tests) == 1 or is_unanswered(0, 1):
        return 0
    start, end = 1, len(tests)
    while end - start > 1:
        middle = (start + end) // 2
        start, end = (start, middle) if is_unanswered(start, middle) else (middle, end)
    return start if is_unanswered(start, end) else 0
