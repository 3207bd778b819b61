"""Tests for a compiler whose language only its judge knows: learning that language, and drawing from it."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fuzz.checks.case import Case
from fuzz.checks.commands import RUN
from fuzz.checks.harness import Harness, Target
from fuzz.choices import Choices
from fuzz.source import Source
from fuzz.surface.asking import Ask, answered
from fuzz.surface.breeding import Breeder
from fuzz.surface.language import Language
from fuzz.surface.learning import learn
from fuzz.surface.styles import styled
from fuzz.surface.traits import FORMS
from fuzz.surface.tree import Term, try_read

GENERATION = 100
_RESTYLED_SHARE = 0.6


def verdicts_of(harness: Harness, texts: Sequence[bytes]) -> list[str | None]:
    assert harness.command_judge is not None
    return harness.command_judge.verdicts([harness.case(Source(text)) for text in texts])


def asking_the_judge(harness: Harness, language: Language) -> Ask:
    return lambda files: verdicts_of(harness, [language.text(file) for file in files])


def language_of(harness: Harness, seeds: Sequence[Term]) -> Language:
    verdicts = verdicts_of(harness, [*FORMS.values()])
    language = Language(
        frozenset(form for form, verdict in zip(FORMS, verdicts, strict=True) if verdict == "pass")
    )
    answered(learn(language, seeds), asking_the_judge(harness, language))
    return language


def taught_by(target: Target, source: Source) -> Target:
    """With what one file shows of the judge's language, if there is a judge."""
    if target.judge is None:
        return target
    with Harness(target) as harness:
        return replace(target, language=language_of(harness, [*filter(None, [try_read(source.data)])]))


def bred_tests(
    harness: Harness, language: Language, choices: Choices, *, is_exact: bool = False
) -> Iterator[list[Case]]:
    """Endless generations. If `is_exact`, each test that is accepted asserts a value, and none a digest."""
    breeder = Breeder(choices, language, asking_the_judge(harness, language), is_exact=is_exact)
    while language.scalar_ops or language.specimens:
        with harness.timing("generating"):
            texts = [styled(choices, language, test) for test in breeder.generation(GENERATION)]
        yield [harness.case(Source(text)) for text in dict.fromkeys(texts)]


def exact_tests(harness: Harness, choices: Choices, generations: int) -> Iterator[list[Case]]:
    """Up to so many generations of tests that can be saved: the judge has a verdict for each."""
    target = harness.target
    assert target.language is not None
    for cases in itertools.islice(bred_tests(harness, target.language, choices, is_exact=True), generations):
        harness.judge.prepare(cases)
        yield [case for case in cases if RUN.why_not(target, case) is None]


def own_tests(
    harness: Harness, language: Language, choices: Choices, samples: Sequence[Source]
) -> list[Case]:
    """Programs of our own generator, as they are printed and in the judge's other forms."""
    cases = []
    for source in samples:
        file = try_read(source.data) if language.forms and choices.chance(_RESTYLED_SHARE) else None
        cases.append(harness.case(source._replace(data=styled(choices, language, file)) if file else source))
    return cases
