"""Draws a suite from a seed, with an equal share for each week so far."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fuzz.checks.case import Case
from fuzz.checks.command import Command
from fuzz.checks.commands import COMMANDS, RUN
from fuzz.checks.generated import GeneratedTest, generated_tests
from fuzz.checks.harness import Emit, Harness, HarnessTask, Target
from fuzz.errors import SetupError
from fuzz.generate.batches import draw_batch
from fuzz.generate.samples import Recipe
from fuzz.grading.questions import Question, make_question, week_needed
from fuzz.grading.results import Standing
from fuzz.grading.suite import Plan, Suite
from fuzz.workers import Pool, run_all
from oracle.limits import Refused

_STANDINGS = ("firm", "disputed", "stress")
# For so many firm tests there is one more that never counts.
_FIRM_PER_EXTRA = {"disputed": 20, "stress": 50}
# After this many draws for each test, a week takes tests that need only earlier weeks, and then gives up.
_PICKY_DRAWS, _MOST_DRAWS = 8, 40


@dataclass(frozen=True)
class _Draw(HarnessTask[list[Question]]):
    """The task of drawing one week's tests of one standing."""

    plan: Plan
    week: int
    count: int
    standing: Standing = "firm"

    def work(self, harness: Harness, emit: Emit) -> list[Question]:
        recipe = replace(self.plan.recipe, week=self.week, disputed=self.standing == "disputed")
        source = _stress_cases if self.standing == "stress" else _cases
        questions: list[Question] = []
        seen = set()
        cases = itertools.islice(source(harness, self.plan.seed, recipe), _MOST_DRAWS * self.count)
        for draws, (case, command) in enumerate(cases):
            if case.source.data not in seen and self._suits(case, command, draws):
                seen.add(case.source.data)
                questions.append(make_question(harness, "", case, command, self.standing))
                emit(None)
            if len(questions) == self.count:
                break
        return questions

    def _suits(self, case: Case, command: Command, draws: int) -> bool:
        why_not = command.why_not(self.target, case)
        if (why_not and why_not.reason) != ("left_out_as_disputed" if self.standing == "disputed" else None):
            return False
        week = week_needed(case, command)
        is_picky = self.standing == "firm" and draws < _PICKY_DRAWS * self.count
        return week == self.week or (week < self.week and not is_picky)


def _cases(harness: Harness, seed: int, recipe: Recipe) -> Iterator[tuple[Case, Command]]:
    # Two weeks that shared a seed would draw much the same programs.
    own_seed = 100 * seed + 10 * recipe.disputed + recipe.week
    for test in generated_tests(recipe, own_seed, harness.target.demands.asked):
        case = harness.case(test.source)
        if _still_holds(test, case):
            yield case, COMMANDS[test.command]


def _still_holds(test: GeneratedTest, case: Case) -> bool:
    """False if its verdict rests on a budget or a ban of week 1, which the graded week has dropped."""
    try:
        return (case.judgement.verdict, case.judgement.rule) == (test.judgement.verdict, test.judgement.rule)
    except Refused:
        return False


def _stress_cases(harness: Harness, seed: int, recipe: Recipe) -> Iterator[tuple[Case, Command]]:
    for number in itertools.count():
        (sample,) = draw_batch(f"grade/{seed}", recipe, ["stress"], number)
        yield harness.case(sample.source), RUN


def _draws(plan: Plan, target: Target) -> list[_Draw]:
    first = min(COMMANDS[name].first_week(target.dialect) for name in target.demands.asked)
    weeks = range(plan.week, first - 1, -1)
    shares = (len(range(at, plan.programs, len(weeks))) for at in range(len(weeks)))
    draws = [_Draw(target, plan, week, share) for week, share in zip(weeks, shares, strict=True)]
    extras: dict[Standing, bool] = {
        "disputed": plan.disputed,
        "stress": plan.stress and "run" in target.demands.asked,
    }
    for standing in filter(extras.get, extras):
        draws.append(_Draw(target, plan, plan.week, 1 + plan.programs // _FIRM_PER_EXTRA[standing], standing))
    return [draw for draw in draws if draw.count]


def freeze(plan: Plan, target: Target, pool: Pool) -> Suite:
    drawn = [question for done in run_all(pool, _draws(plan, target)) for question in done.result]
    firm = sum(question.standing == "firm" for question in drawn)
    if firm < plan.programs:
        raise SetupError(f"these flags leave only {firm} tests: skip fewer ops, or ask for fewer --programs")
    # In order of command, so that one which always hangs gives its time-outs in a row, and batches of kernels
    # fill.
    drawn.sort(key=lambda each: (_STANDINGS.index(each.standing), [*COMMANDS].index(each.command), each.week))
    return Suite(plan, tuple(replace(each, name=f"t{at:04}") for at, each in enumerate(drawn, start=1)))
