"""Tests worth handing in: a few small ones that between them catch the most mutants."""

import itertools
import math
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fuzz.checks.commands import COMMANDS, without_header
from fuzz.checks.fairness import Demands
from fuzz.checks.generated import GeneratedTest
from fuzz.checks.handing_in import are_fit, suits_course, tests_to_hand_in
from fuzz.checks.harness import Emit, Harness, HarnessTask, Target
from fuzz.generate.samples import Recipe
from fuzz.grading.renaming import up_to_renaming
from fuzz.mutants.catching import Deviation, are_wrong, deviations, mutants_for
from fuzz.native import checked_toolchain
from fuzz.process import Sandbox
from fuzz.source import Source
from fuzz.workers import LocalPool, Pool, run_all
from shrinker import count_statements, shrink

# Each candidate is put to each mutant, so this is what bounds the time.
_ANSWERS = 4500
_LEAST_CANDIDATES_PER_TEST = 3
_MOST_CANDIDATES_PER_TEST = 40
_MOST_STATEMENTS = 110  # Before shrinking. It admits the edges of week 1's budgets.
_CANDIDATES_PER_TASK = 10
# A valid program catches several times more as a render test, so few are kept as verdict tests.
_VALID_VERDICT_SHARE = 0.2
# Whose C is built at a time, of the candidates that may yet be the best.
_LOOKED_INTO = 4
# The mutants' answers that shrinking one test may ask for, and what a start of the C compiler counts as.
_SHRINK_ANSWERS = {"run": 400, "simplify": 100, "render": 180}
_BUILD = 8


class Chosen(NamedTuple):
    """A test, and the mutants that it catches."""

    test: GeneratedTest
    statements: int
    catches: tuple[str, ...]


class Best(NamedTuple):
    """The tests that were chosen."""

    chosen: list[Chosen]
    missed: list[str]  # Mutants of the dialect and week that none of them catches.

    @property
    def caught(self) -> list[str]:
        return sorted({name for each in self.chosen for name in each.catches})


@dataclass(eq=False)
class _Candidate:
    """A drawn test, and what is known so far of the mutants that it catches."""

    test: GeneratedTest
    statements: int
    catches: set[str] = field(default_factory=set)
    unjudged: list[Deviation] = field(default_factory=list)

    def gain(self, covered: set[str]) -> set[str]:
        """At most. It is exact once nothing is unjudged."""
        return (self.catches | {deviation.mutant for deviation in self.unjudged}) - covered


@dataclass(frozen=True)
class _Ask(HarnessTask[list[list[Deviation]]]):
    """The task of putting each of some tests to the mutants."""

    mutants: Sequence[str]
    tests: Sequence[tuple[Source, str]]

    def work(self, harness: Harness, emit: Emit) -> list[list[Deviation]]:
        return [deviations(harness, self.mutants, source, command) for source, command in self.tests]


@dataclass(frozen=True)
class _Shrink(HarnessTask[Source]):
    """The task of finding a smaller source that still catches the `kept` mutants."""

    source: Source
    command: str
    kept: Sequence[str]

    def work(self, harness: Harness, emit: Emit) -> Source:
        command, answers = COMMANDS[self.command], 0
        header = command.header

        def source_of(data: bytes) -> Source:
            return Source(header + data, self.source.files).without_unnamed_files()

        def still_catch(candidates: Sequence[bytes]) -> list[bool]:
            nonlocal answers
            found = [deviations(harness, self.kept, source_of(data), self.command) for data in candidates]
            hopeful = [each for some in found if len(some) == len(self.kept) for each in some]
            answers += len(candidates) + len(hopeful) + _BUILD * (bool(hopeful) and command.builds_kernels)
            wrong = [each.source.data for each in itertools.compress(hopeful, are_wrong(harness, hopeful))]
            return [wrong.count(header + data) >= len(self.kept) for data in candidates]

        shrunk = shrink(
            without_header(self.source.data),
            harness.dialect,
            still_catch,
            command=command.answer,
            folder=harness.case(self.source).folder,
            allowed=lambda data: suits_course(harness, harness.case(source_of(data)), self.command),
            should_stop=lambda: answers >= _SHRINK_ANSWERS[self.command],
            batch_size=4 if self.command == "render" else 1,
        )
        return source_of(shrunk.source)


def best_tests(recipe: Recipe, seed: int, commands: tuple[str, ...], count: int) -> Best:
    """The same for a seed on any machine. Raises ValueError if the recipe has no tests for the commands."""
    commands = tuple(name for name in commands if name != "render" or "buffer" in recipe.features) or commands
    mutants = mutants_for(recipe.dialect_name, recipe.week, commands)
    affordable = min(_ANSWERS // max(1, len(mutants)), _MOST_CANDIDATES_PER_TEST * count)
    candidates = _draw(recipe, seed, commands, max(affordable, _LEAST_CANDIDATES_PER_TEST * count))
    toolchain = (
        replace(checked_toolchain(None, Sandbox()), has_strict_build=False) if "render" in commands else None
    )
    # The search builds without optimising, which is far quicker. What is claimed is built the grader's way.
    quick = toolchain and replace(toolchain, overrides=("-O0",))
    target = Target(recipe.dialect_name, recipe.week, Demands(commands, recipe.skipped), toolchain=quick)
    with closing(LocalPool()) as pool, Harness(target) as harness:
        _ask(pool, target, mutants, candidates)
        picks = _cover(harness, candidates, count)
        optimising = harness.with_target(replace(target, toolchain=toolchain))
        final = _shrunk(pool, harness, optimising, picks)
        _ask(pool, target, mutants, final)
        _judge(optimising, final, set())
    chosen = [Chosen(each.test, each.statements, tuple(sorted(each.catches))) for each in final]
    return Best(chosen, sorted(set(mutants).difference(*(each.catches for each in final))))


def _draw(recipe: Recipe, seed: int, commands: tuple[str, ...], count: int) -> list[_Candidate]:
    distinct: dict[object, _Candidate] = {}
    most_valid = _VALID_VERDICT_SHARE * count if "render" in commands else math.inf
    valid = 0
    with closing(tests_to_hand_in(recipe, seed, commands)) as endless:
        for test in itertools.islice(endless, 10 * count):
            if test.command == "run" and test.judgement.rule is None:
                valid += 1
                if valid > most_valid:
                    continue
            statements = count_statements(test.source.data, recipe.dialect)
            if statements <= _MOST_STATEMENTS:
                distinct.setdefault(up_to_renaming(test.source), _Candidate(test, statements))
            if len(distinct) == count:
                break
    return list(distinct.values())


def _ask(pool: Pool, target: Target, mutants: Sequence[str], candidates: Sequence[_Candidate]) -> None:
    tests = [(each.test.source, each.test.command) for each in candidates]
    size = min(_CANDIDATES_PER_TASK, max(1, len(tests) // pool.size))
    tasks = [_Ask(target, mutants, tests[at : at + size]) for at in range(0, len(tests), size)]
    answers = [found for done in run_all(pool, tasks) for found in done.result]
    for candidate, found in zip(candidates, answers, strict=True):
        candidate.unjudged = found


def _judge(harness: Harness, candidates: Iterable[_Candidate], covered: set[str]) -> None:
    """Settles all but the answers of mutants that are `covered` already."""
    asked = [(each, found) for each in candidates for found in each.unjudged if found.mutant not in covered]
    verdicts = are_wrong(harness, [found for _, found in asked])
    for (candidate, found), is_wrong in zip(asked, verdicts, strict=True):
        candidate.unjudged.remove(found)
        if is_wrong:
            candidate.catches.add(found.mutant)


def _cover(
    harness: Harness, candidates: Sequence[_Candidate], count: int
) -> list[tuple[_Candidate, set[str]]]:
    """Greedily, each with the mutants that it adds. C is built only for a candidate that could still win."""
    left = list(candidates)
    picks: list[tuple[_Candidate, set[str]]] = []
    covered: set[str] = set()
    topics: set[tuple[str, str, str | None]] = set()
    _judge(harness, [each for each in left if each.test.command == "run"], covered)

    def rank(each: _Candidate) -> tuple[int, bool, int]:
        return -len(each.gain(covered)), _topic(each.test) in topics, each.statements

    while left and len(picks) < count:
        left.sort(key=rank)
        gain = left[0].gain(covered)
        if not gain <= left[0].catches:
            _judge(harness, left[:_LOOKED_INTO], covered)
        elif covered and not gain:
            # All that can be caught is, so the rest catch the same in other ways.
            covered.clear()
        else:
            covered |= gain
            topics.add(_topic(left[0].test))
            picks.append((left.pop(0), gain))
    return picks


def _topic(test: GeneratedTest) -> tuple[str, str, str | None]:
    return test.command, test.judgement.verdict, test.judgement.rule


def _shrunk(
    pool: Pool, harness: Harness, optimising: Harness, picks: Sequence[tuple[_Candidate, set[str]]]
) -> list[_Candidate]:
    """A test stays as drawn if it catches nothing, or if it would shrink into another or become unfit."""
    useful = [(each.test, sorted(gain)) for each, gain in picks if gain]
    smaller = run_all(
        pool, [_Shrink(harness.target, test.source, test.command, gain) for test, gain in useful]
    )
    seen = {up_to_renaming(each.test.source) for each, _ in picks}
    final = []
    for candidate, gain in picks:
        test = candidate.test
        source = next(smaller).result if gain else test.source
        small = test._replace(source=source, judgement=harness.case(source).judgement)
        if up_to_renaming(source) not in seen and all(are_fit(optimising, [small])):
            seen.add(up_to_renaming(source))
            test = small
        final.append(_Candidate(test, count_statements(test.source.data, harness.dialect)))
    return final
