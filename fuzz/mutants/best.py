"""Tests worth handing in: each catches a compiler, a mutant or a part of the language that others miss."""

import itertools
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fuzz.campaign.coverage import reached
from fuzz.checks.commands import COMMANDS
from fuzz.checks.fairness import Demands
from fuzz.checks.generated import GeneratedTest
from fuzz.checks.handing_in import tests_to_hand_in
from fuzz.checks.harness import Emit, Harness, HarnessTask, Target
from fuzz.checks.outcome import failures_in
from fuzz.findings.finding import describe
from fuzz.generate.samples import Recipe
from fuzz.grading.renaming import up_to_renaming
from fuzz.mutants.catching import Deviation, are_wrong, deviations, mutants_for
from fuzz.native import checked_toolchain
from fuzz.process import Sandbox
from fuzz.source import Source
from fuzz.surface.traits import count_ops, surface_triggers
from fuzz.workers import LocalPool, Pool, run_all
from shrinker import count_statements

# Each candidate is put to each mutant, so this is what bounds the time.
_ANSWERS = 3500
_LEAST_CANDIDATES_PER_TEST, _MOST_CANDIDATES_PER_TEST = 3, 30
_MOST_STATEMENTS = 400
_CANDIDATES_PER_TASK = 10
# Whose C is built at a time, of the candidates that may yet be the best.
_LOOKED_INTO = 4


class Chosen(NamedTuple):
    """A test, all that it catches, and what it adds to the tests before it."""

    test: GeneratedTest
    statements: int
    catches: tuple[str, ...]  # Mutants.
    breaks: tuple[str, ...]  # The commands of the compilers that it was aimed at.
    adds: tuple[str, ...]


class Best(NamedTuple):
    """The tests that were chosen."""

    chosen: list[Chosen]
    missed: list[str]  # Mutants of the dialect and week that none of them catches.

    @property
    def caught(self) -> list[str]:
        return sorted({name for each in self.chosen for name in each.catches})


@dataclass(eq=False)
class _Candidate:
    """A test, and what is known so far of what it shows."""

    test: GeneratedTest
    statements: int
    reaches: frozenset[str] = frozenset()  # Ops, pairs of ops, rules and edge cases.
    bugs: dict[str, str] = field(default_factory=dict)  # Those of the given compilers, with whose each is.
    catches: set[str] = field(default_factory=set)
    unjudged: list[Deviation] = field(default_factory=list)

    def gains(self, covered: set[str]) -> tuple[set[str], ...]:
        """The weightiest first. The mutants are an upper bound, which is exact once nothing is unjudged."""
        mutants = self.catches | {deviation.mutant for deviation in self.unjudged}
        return tuple(set(some) - covered for some in (self.bugs.values(), self.bugs, mutants, self.reaches))


@dataclass(frozen=True)
class _Ask(HarnessTask[list[list[Deviation]]]):
    """The task of putting each of some tests to the mutants."""

    mutants: Sequence[str]
    tests: Sequence[tuple[Source, str]]

    def work(self, harness: Harness, emit: Emit) -> list[list[Deviation]]:
        return [deviations(harness, self.mutants, source, command) for source, command in self.tests]


def best_tests(
    recipe: Recipe,
    seed: int,
    commands: tuple[str, ...],
    count: int,
    rivals: Sequence[Target] = (),
    aimed: Sequence[GeneratedTest] = (),
) -> Best:
    """`aimed` are reproducers of the `rivals`' bugs. Raises ValueError if the commands have no tests."""
    commands = tuple(name for name in commands if COMMANDS[name].needs <= recipe.features) or commands
    mutants = mutants_for(recipe.dialect_name, recipe.week, commands)
    affordable = min(_ANSWERS // max(1, len(mutants)), _MOST_CANDIDATES_PER_TEST * count)
    builds = any(COMMANDS[name].builds_kernels for name in commands)
    toolchain = checked_toolchain(None, Sandbox()) if builds else None
    toolchain = toolchain and replace(toolchain, has_strict_build=False)
    target = Target(recipe.dialect_name, recipe.week, Demands(commands, recipe.skipped), toolchain=toolchain)
    with closing(tests_to_hand_in(recipe, seed, commands, is_dense=True)) as endless:
        modest = (
            each for each in endless if count_statements(each.source.data, recipe.dialect) <= _MOST_STATEMENTS
        )
        drawn = [*itertools.islice(modest, max(affordable, _LEAST_CANDIDATES_PER_TEST * count))]
    with closing(LocalPool()) as pool, Harness(target) as harness:
        candidates = _candidates(harness, aimed, drawn, rivals)
        _ask(pool, target, mutants, candidates)
        chosen = _cover(harness, candidates, count)
    return Best(chosen, sorted(set(mutants).difference(*(each.catches for each in chosen))))


def best_judged_tests(
    target: Target,
    count: int,
    rivals: Sequence[Target],
    aimed: Sequence[GeneratedTest],
    drawn: Sequence[GeneratedTest],
) -> Best:
    """In the language of the target's judge, of which there are no mutants."""
    with Harness(target) as harness:
        return Best(_cover(harness, _candidates(harness, aimed, drawn, rivals), count), [])


def _candidates(
    harness: Harness, aimed: Sequence[GeneratedTest], drawn: Sequence[GeneratedTest], rivals: Sequence[Target]
) -> list[_Candidate]:
    distinct = {up_to_renaming(test.source): test for test in reversed([*aimed, *drawn])}
    candidates = []
    for test in reversed(distinct.values()):
        case, data = harness.case(test.source), test.source.data
        if case.has_verdict_only:
            items, statements = (
                {f"{test.judgement.verdict}:{each}" for each in surface_triggers(data)},
                count_ops(data),
            )
        else:
            items, statements = (
                {f"{test.command} {each}" for each in reached(case)},
                count_statements(data, case.dialect),
            )
        candidates.append(_Candidate(test, statements, frozenset(items)))
    for rival in rivals:
        own, name = harness.with_target(rival), str(rival.compiler.command)
        for each in (each for each in candidates if each.test in aimed):
            case = own.case(each.test.source)
            outcome = COMMANDS[each.test.command].outcome(own, case, rival.final(checks=(each.test.command,)))
            for failure in (failure for failure in failures_in(outcome) if not failure.is_hidden):
                triggers = " ".join(sorted(describe(rival, case, failure).triggers))
                each.bugs[f"{name}: {failure.kind} on {triggers or 'a plain file'}"] = name
    return candidates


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
    verdicts = are_wrong(harness, [found for _, found in asked]) if asked else []
    for (candidate, found), is_wrong in zip(asked, verdicts, strict=True):
        candidate.unjudged.remove(found)
        if is_wrong:
            candidate.catches.add(found.mutant)


def _cover(harness: Harness, candidates: Sequence[_Candidate], count: int) -> list[Chosen]:
    """Greedily, and fewer if no test adds anything. C is built only for a candidate that could still win."""
    left, chosen, covered = list(candidates), list[Chosen](), set[str]()
    _judge(harness, [each for each in left if each.test.command == "run"], covered)
    while left and len(chosen) < count:
        left.sort(key=lambda each: (*(-len(gain) for gain in each.gains(covered)), each.statements))
        best, gains = left[0], left[0].gains(covered)
        if not gains[2] <= best.catches:
            _judge(harness, left[:_LOOKED_INTO], covered)
            continue
        if not any(gains):
            break
        _judge(harness, [left.pop(0)], set())
        covered.update(*gains)
        adds = [each for gain in gains[1:] for each in sorted(gain)]
        chosen.append(
            Chosen(
                best.test,
                best.statements,
                tuple(sorted(best.catches)),
                tuple(sorted(set(best.bugs.values()))),
                tuple(adds),
            )
        )
    return chosen
