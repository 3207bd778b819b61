"""The oracle's half of a unit: generate programs, judge them, and hold our own checks against each other."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property

from fuzz.campaign.mix import is_opening
from fuzz.campaign.settings import Settings
from fuzz.campaign.suspects import Suspect, Triggers
from fuzz.checks.bench import Bench
from fuzz.checks.case import Case
from fuzz.checks.coverage import EdgeWatcher, reached
from fuzz.checks.failure import Failure
from fuzz.checks.kernels import Expected, expect
from fuzz.checks.oracles import against_model, against_z3, disagreement, same_outputs, watched_run
from fuzz.checks.spellings import traits
from fuzz.generate.choices import seeded
from fuzz.generate.samples import Sample
from fuzz.source import Source
from oracle.limits import Refused
from oracle.staging import stage_uses, staged

# One program in so many is also run with its shared values staged, and watched for edge cases.
STAGED_SAMPLE = 29
_WATCHED_SAMPLE = 9
_PROVED_SAMPLE = 5


@dataclass
class Subject:
    """A program that is ready for a compiler."""

    case: Case
    intent: str
    expected: Expected | None = None
    must_go_alone: bool = False
    is_respelled: bool = False
    is_derived: bool = False  # Made from another subject, and so not counted as a program of its own.
    is_suspected: bool = False
    is_set_apart: bool = False  # It may show a known bug, which would hide any other in its pack.

    @cached_property
    def triggers(self) -> Triggers:
        return traits(self.case.source.data, self.case.dialect)


@dataclass
class Work:
    """One unit in progress."""

    bench: Bench
    settings: Settings
    index: int
    report: Callable[[Suspect], None]
    coverage: Counter[str] = field(default_factory=Counter)
    deferred: list[Callable[[], object]] = field(default_factory=list)  # Until the audit.

    def count(self, name: str, amount: int = 1) -> None:
        self.bench.counts[name] += amount

    def suspect(self, failure: Failure, subject: Subject, earlier: tuple[Source, ...] = ()) -> None:
        subject.is_suspected = True
        self.report(Suspect(failure, subject.case.source, subject.triggers, earlier=earlier))

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            self.count(f"microseconds_{stage}", round((time.monotonic() - started) * 1e6))


def survey(work: Work, samples: list[Sample], first: int = 0) -> list[Subject]:
    """The oracle's answers. `first` is the position of the first sample in its unit."""
    subjects = []
    for at, sample in enumerate(samples, first):
        work.count("programs")
        try:
            subjects += _survey_one(
                work, sample, seed=at + 1000 * work.index + (work.settings.seed % 2**64 << 64)
            )
        except Refused:
            work.count("too_large")
    return subjects


def audit(work: Work, subjects: list[Subject]) -> None:
    """Z3's opinion and the coverage, which no compiler has to wait for."""
    with work.timing("simplify"):
        for check in work.deferred:
            check()
    for at, subject in enumerate(subject for subject in subjects if not subject.is_derived):
        if _is_for_z3(work, subject, at):
            with work.timing("cross-checking"):
                for failure in against_z3(work.bench, subject.case, subject.expected):
                    work.suspect(failure, subject)
        with work.timing("coverage and variants"), suppress(Refused):
            work.coverage.update(reached(subject.case))
            if (at + work.index) % _WATCHED_SAMPLE == 0 and subject.case.graph is not None:
                work.coverage.update(_edges_met(subject))


def _is_for_z3(work: Work, subject: Subject, at: int) -> bool:
    """A user's time is for their compiler, so while that is short Z3 sees a sample, and all that failed."""
    is_sampled = work.settings.is_outside and (is_opening(work.index, work.settings) or not subject.expected)
    return not is_sampled or subject.is_suspected or (at + work.index) % _PROVED_SAMPLE == 0


def _survey_one(work: Work, sample: Sample, seed: int) -> list[Subject]:
    case, modelled = work.bench.case(sample.source), sample.modelled
    is_unusual = bool(sample.source.files) or sample.intent in ("stress", "deep")
    subject = Subject(case, sample.intent, must_go_alone=is_unusual, is_respelled=sample.is_respelled)
    with work.timing("judging"):
        judgement = case.judgement
    with work.timing("cross-checking"):
        subject.expected, failures = watched_run(case, seed, modelled.inputs if modelled else None)
    if modelled is not None:
        work.count("modelled")
        failures += against_model(case, subject.expected, modelled)
    if sample.intent in ("broken", "budget") and sample.rule != judgement.rule:
        facts = (
            f"the fault {sample.fault} predicts {sample.rule}, and the checker says {judgement.diagnostic}"
        )
        failures.append(disagreement("prediction", facts))
    if sample.intent not in ("broken", "budget"):
        work.count("meant_valid")
        is_test = sample.intent not in ("kernel", "simplify")
        work.count("discarded", case.graph is None or (is_test and judgement.diagnostic is not None))
    variants = []
    if seed % STAGED_SAMPLE == 0 and "stage" in work.settings.recipe.features:
        with work.timing("coverage and variants"):
            variants = _staged_variants(work, subject, seed, failures)
    for failure in failures:
        work.suspect(failure, subject)
    return [subject, *variants]


def _edges_met(subject: Subject) -> set[str]:
    watcher = EdgeWatcher()
    if subject.expected is not None:
        expect(subject.case, subject.expected.inputs, watcher)
    else:
        watcher.watch_asserts(subject.case)
    return watcher.met


def _staged_variants(work: Work, subject: Subject, seed: int, failures: list[Failure]) -> list[Subject]:
    """The program with some, and with all, uses of its shared values materialised. No bit may change."""
    graph, expected = subject.case.graph, subject.expected
    if graph is None or expected is None or subject.intent in ("stress", "broken"):
        return []
    uses, choices = stage_uses(graph), seeded(seed)
    some = [use for use in uses if choices.chance(0.5)]
    variants = []
    for chosen in (uses, some)[: bool(uses) + (0 < len(some) < len(uses))]:
        text = graph.dialect.format(staged(graph, chosen))
        case = work.bench.case(Source(text.encode(), subject.case.source.files))
        work.count("variants")
        if same_outputs(expected, expect(case, expected.inputs)):
            variants.append(Subject(case, "kernel", expected, bool(case.source.files), is_derived=True))
        else:
            failures.append(disagreement("stage", f"staging {len(chosen)} use(s) changes the outputs"))
    return variants
