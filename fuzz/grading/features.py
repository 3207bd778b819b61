"""The features that a mark is made of, and which of them a test has.

A feature reads "STAGE: WHAT", such as "render: mul f32", "bounds: view-out-of-bounds" or "syntax: comment".
"""

from fuzz.campaign.coverage import reached
from fuzz.checks.case import Case
from fuzz.checks.command import Command
from fuzz.checks.commands import RUN
from fuzz.findings.triggers import spellings
from fuzz.surface.asking import ACCEPTED
from fuzz.surface.traits import surface_triggers
from oracle.rules import RULES

SYNTAX, VALUES, REFUSALS = "syntax", "values", "refusals"
# A broken program belongs to the stage of the rule that it breaks.
_STAGE_OF_RULES = {"text": SYNTAX, "run": "faults", "test": "test-files", "budget": "budgets"}


def stage_of(feature: str) -> str:
    return feature.partition(": ")[0]


def topic_of(case: Case, command: Command) -> str:
    """The stage that a test is mainly about."""
    rule = case.judgement.rule
    if command is not RUN:
        return command.name
    if case.has_verdict_only:
        return VALUES if case.judgement.verdict in ACCEPTED else REFUSALS
    if rule is None:
        return SYNTAX if case.is_respelled else VALUES
    return _STAGE_OF_RULES.get(RULES[rule].stage, RULES[rule].stage)


def features_of(case: Case, command: Command) -> tuple[str, ...]:
    """A test of a refusal has only its rule, since refusing it shows nothing of the ops in it."""
    topic, rule = topic_of(case, command), case.judgement.rule
    if case.has_verdict_only:
        used = surface_triggers(case.source.data) or {"assert"}
        return tuple(
            f"{topic}: {each}" for each in sorted(used if topic == VALUES else {case.judgement.verdict})
        )
    if rule is not None and (command is RUN or case.graph is None):
        return (f"{topic_of(case, RUN)}: {rule}",)
    stage = VALUES if command is RUN else command.name
    # Only `run` runs an assert.
    ops = [
        item[3:]
        for item in reached(case)
        if item.startswith("op:") and (command is RUN or "assert" not in item)
    ]
    odd = [*spellings(case.source.data), *["unusual layout"] * case.is_respelled]
    return tuple(sorted([*(f"{stage}: {op}" for op in ops), *(f"{SYNTAX}: {each}" for each in odd)]))
