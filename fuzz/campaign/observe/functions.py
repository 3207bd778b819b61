"""A unit's programs for `simplify`."""

from collections.abc import Sequence

from fuzz.campaign.observe.common import RARE_CASES_SAMPLE, firm, report
from fuzz.campaign.survey import Subject, Work
from fuzz.checks.simplified import simplify_failure
from fuzz.source import Source
from oracle.limits import Refused

_NOT_TO_SIMPLIFY = (Source(b"%x = add 1 2\n"), Source(b"%out = add 1 true\n"))


def check_simplify(work: Work, subjects: Sequence[Subject], _: bool) -> None:
    functions = [subject for subject in subjects if subject.intent == "simplify" and subject.case.graph]
    if work.index % RARE_CASES_SAMPLE == 1:
        functions += [Subject(work.bench.case(source), "simplify") for source in _NOT_TO_SIMPLIFY]
    for subject in firm(work, functions, "simplify"):
        try:
            finished = work.bench.translate("simplify", subject.case)
            report(work, simplify_failure(work.bench, subject.case, finished), [subject])
        except Refused:
            work.count("too_large")
