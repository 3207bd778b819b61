"""Shrinking and explaining a finding whose right answer comes from `--judge`. None of our rules is cited."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from fuzz.checks.commands import RUN
from fuzz.checks.failure import KINDS, Failure
from fuzz.checks.harness import Emit, Harness
from fuzz.checks.judged_tests import asking_the_judge
from fuzz.checks.outcome import Outcome, failures_in
from fuzz.findings.finding import Finding, describe
from fuzz.source import Source
from fuzz.surface.asking import ACCEPTED, Ask
from fuzz.surface.language import Language
from fuzz.surface.shrinking import TreeShrinker
from fuzz.surface.tree import Term, try_read, write
from shrinker import shrink

_MOST_CANDIDATES = 12_000
_WRONG_VALUES = ("pass->assert_fail", "assert_fail->pass")


def asking_the_compiler(harness: Harness, language: Language) -> Ask:
    """Its verdicts are no evidence of anything, and only say what it takes a subject to be."""

    def ask(files: list[Term]) -> list[str | None]:
        cases, mode = (
            [harness.case(Source(language.text(file))) for file in files],
            harness.target.search(is_warm=True),
        )
        groups = [cases] if harness.target.takes_many_files else [[case] for case in cases]
        return [reply.verdict for group in groups for reply in harness.verdicts(group, mode)]

    return ask


def is_wrong_value(failure: Failure) -> bool:
    return failure.detail in _WRONG_VALUES


def _alike(model: Failure, outcome: Outcome) -> Failure | None:
    """A wrong value is one disagreement, whichever side's assert holds."""
    same = (
        x
        for x in failures_in(outcome)
        if x.signature == model.signature or (is_wrong_value(x) and is_wrong_value(model))
    )
    return next(same, None)


def shrink_judged(harness: Harness, start: Finding, emit: Emit, seconds: float) -> tuple[list[Finding], bool]:
    """Ever smaller findings, and whether the search came to its end."""
    target, model, history = harness.target, start.failure, [start]
    language, deadline = target.language or Language(), time.monotonic() + seconds
    is_slow = KINDS[model.kind].is_slow
    mode = target.search(shares_calls=not is_slow, is_warm=start.repeats == start.repeats_failed)
    failed: dict[bytes, Failure] = {}

    def fail(texts: Sequence[bytes]) -> list[bool]:
        harness.counts["shrink_calls"] += len(texts)
        cases, results = [harness.case(Source(text, start.source.files)) for text in texts], list[bool]()
        for some in [[case] for case in cases] if is_slow else [cases]:
            # Each run that still fails costs a whole time limit, so the first ends the batch.
            for case, outcome in zip(
                some, [] if is_slow and any(results) else RUN.outcomes(harness, some, mode), strict=False
            ):
                results.append((same := _alike(model, outcome)) is not None)
                failed.update({case.source.data: same} if same else {})
        return results + [False] * (len(texts) - len(results))

    def is_spent() -> bool:
        return (
            time.monotonic() > deadline
            or harness.counts["shrink_calls"] > _MOST_CANDIDATES
            or (is_slow and len(history) > 12)
        )

    def improved(text: bytes) -> None:
        if text != history[-1].source.data:
            finding = describe(
                target, harness.case(Source(text, start.source.files).without_unnamed_files()), failed[text]
            )
            history.append(replace(finding, original=start.original or start))
            emit(history[-1])

    file = try_read(start.source.data)
    spellings: list[Callable[[Term], bytes]] = [language.text, write, partial(write, comma=",")]
    printed = next((each for each in spellings if file and fail([each(file)])[0]), None)
    if file is not None and printed is not None:
        is_judges = harness.case(start.source).judgement.verdict in ACCEPTED
        ask = (asking_the_judge if is_judges else asking_the_compiler)(harness, language)
        shrinker = TreeShrinker(
            language,
            ask,
            lambda tests: fail([*map(printed, tests)]),
            is_wrong_value(model),
            is_spent,
            lambda test: improved(printed(test)),
        )
        if fail([smallest := printed(shrinker.shrink(file))])[0]:
            improved(smallest)
    else:
        # The failure hangs on something that a tree does not keep, such as a blank or a comment.
        shrink(
            start.source.data,
            harness.dialect,
            fail,
            command=None,
            should_stop=is_spent,
            on_progress=improved,
            batch_size=32,
            least_batch=8,
        )
    return history, not is_spent()
