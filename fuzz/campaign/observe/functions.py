"""A unit's programs for `simplify`."""

from collections.abc import Sequence
from functools import partial

from fuzz.campaign.observe.common import RARE_CASES_SAMPLE, firm, report
from fuzz.campaign.survey import Subject, Work
from fuzz.checks.simplified import simplify_failure
from fuzz.process import Finished
from fuzz.source import Source
from oracle.limits import Refused

_NOT_TO_SIMPLIFY = (Source(b"%x = add 1 2\n"), Source(b"%out = add 1 true\n"))
# A sweep is a hundred questions for Z3, so it is asked them in only one unit of so many.
_PROVED_SAMPLE = 4
_ALWAYS_PROVED_BYTES = 2000


def check_simplify(work: Work, subjects: Sequence[Subject], _: bool) -> None:
    functions = [subject for subject in subjects if subject.intent == "simplify" and subject.case.graph]
    if work.index % RARE_CASES_SAMPLE == 1:
        functions += [Subject(work.bench.case(source), "simplify") for source in _NOT_TO_SIMPLIFY]
    for subject in firm(work, functions, "simplify"):
        finished = work.bench.translate("simplify", subject.case)
        is_sound = _judge(work, subject, finished, asks_z3=False)
        is_small = len(subject.case.source.data) <= _ALWAYS_PROVED_BYTES
        if is_sound and (is_small or work.index % _PROVED_SAMPLE == _PROVED_SAMPLE - 1):
            work.deferred.append(partial(_judge, work, subject, finished, asks_z3=True))


def _judge(work: Work, subject: Subject, finished: Finished, *, asks_z3: bool) -> bool:
    try:
        failure = simplify_failure(work.bench, subject.case, finished, asks_z3=asks_z3)
    except Refused:
        work.count("too_large")
        return False
    report(work, failure, [subject])
    return failure is None
