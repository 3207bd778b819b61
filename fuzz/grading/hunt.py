"""`--hunt`: a campaign against each submission, whose reproducers then become tests for the whole class."""

import zlib
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from fuzz.campaign.hunting import hunt
from fuzz.campaign.settings import Settings
from fuzz.checks.commands import RUN
from fuzz.checks.harness import Harness, Target
from fuzz.findings.finding import Finding
from fuzz.grading.admission import Admit
from fuzz.grading.context import SubmissionContext
from fuzz.grading.questions import Question, make_question
from fuzz.grading.renaming import up_to_renaming
from fuzz.grading.suite import Plan
from fuzz.text import one_line, plural
from fuzz.workers import Pool, run_all
from oracle.limits import Refused


def hunt_class(
    plan: Plan,
    contexts: Sequence[SubmissionContext],
    open_pool: Callable[[], Pool],
    folder: Path,
    say: Callable[[str], None],
) -> list[Question]:
    """In an order that does not tell whose bug each came from."""
    found: list[Finding] = []
    for context in contexts:
        submission, own = context.submission, list[Finding]()
        with closing(open_pool()) as pool:
            (admission,) = (done.result for done in run_all(pool, [Admit(context.shared, context)]))
            if admission.status == "graded":
                target = context.admitted(admission).target.demanding(skipped=frozenset(plan.skip_ops))
                seed = zlib.crc32(f"{plan.seed}/{submission.slug}".encode())
                own = hunt(Settings(target, plan.recipe, seed), plan.hunt, pool, folder / submission.slug)
        say(f"hunted {one_line(submission.name)}: {plural(len(own), 'reproducer')}")
        found += own
    return _as_questions(contexts[0].shared, sorted(found, key=lambda each: each.id))


def _as_questions(target: Target, findings: Sequence[Finding]) -> list[Question]:
    questions: dict[object, Question] = {}
    with Harness(target) as harness:
        for finding in findings:
            case, command = harness.case(finding.source), finding.command
            if command is not RUN and case.graph is None:
                # The grader puts an invalid program to `render` only as part of its verdict test.
                command = RUN
            with suppress(Refused):
                if command.why_not(target, case) is None:
                    question = replace(make_question(harness, "", case, command, "firm"), is_hunted=True)
                    questions.setdefault((command.name, up_to_renaming(finding.source)), question)
    return [*questions.values()]
