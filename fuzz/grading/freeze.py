"""Draws a suite from a seed, with an equal share for each week so far."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fuzz.campaign.pool import Pool, run_all
from fuzz.campaign.settings import Settings
from fuzz.campaign.tasks import Emit
from fuzz.checks.bench import Bench
from fuzz.checks.case import Case
from fuzz.checks.kernels import expect
from fuzz.errors import SetupError
from fuzz.generate.batches import draw_batch
from fuzz.generate.samples import Recipe
from fuzz.generate.suite import GeneratedTest
from fuzz.generate.suite import suite as generated_tests
from fuzz.grading.questions import Question, make_question, week_needed
from fuzz.grading.results import Standing
from fuzz.grading.suite import Plan, Suite
from fuzz.process import scratch_dir
from oracle.commands import Command
from oracle.limits import Refused

# A command that always hangs then gives its time-outs in a row, and kernels fill their batches.
_ORDER = ("run", "render", "simplify")
_STANDINGS = ("firm", "disputed", "stress")
# For so many firm tests there is one more that never counts.
_FIRM_PER_EXTRA = {"disputed": 20, "stress": 50}
# After this many draws for each test, a week takes tests that need only earlier weeks, and then gives up.
_PICKY_DRAWS, _MOST_DRAWS = 8, 40


@dataclass(frozen=True)
class _Draw:
    week: int
    count: int
    standing: Standing = "firm"

    def run(self, bench: Bench, settings: Settings, emit: Emit) -> list[Question]:
        recipe = replace(settings.recipe, week=self.week, disputed=self.standing == "disputed")
        source = _stress_cases if self.standing == "stress" else _cases
        questions: list[Question] = []
        seen = set()
        cases = itertools.islice(source(bench, settings, recipe), _MOST_DRAWS * self.count)
        for draws, (case, command) in enumerate(cases):
            if case.source.data not in seen and self._suits(bench, case, command, draws):
                seen.add(case.source.data)
                questions.append(make_question(bench, "", case, command, self.standing))
                emit(None)
            if len(questions) == self.count:
                break
        return questions

    def _suits(self, bench: Bench, case: Case, command: Command, draws: int) -> bool:
        try:
            week = week_needed(case, command)
            is_picky = self.standing == "firm" and draws < _PICKY_DRAWS * self.count
            if week > self.week or (week < self.week and is_picky):
                return False
            if command == "render" and expect(case) is None:
                return False
            return bool(bench.disputed(case, command)) == (self.standing == "disputed")
        except Refused:
            return False


def _cases(bench: Bench, settings: Settings, recipe: Recipe) -> Iterator[tuple[Case, Command]]:
    # Two weeks that shared a seed would draw much the same programs.
    seed = 100 * settings.seed + 10 * recipe.disputed + recipe.week
    with scratch_dir() as folder:
        for test in generated_tests(recipe, seed, settings.commands, folder):
            case = bench.case(test.source)
            if _still_holds(test, case):
                yield case, test.command


def _still_holds(test: GeneratedTest, case: Case) -> bool:
    """False if its verdict rests on a budget or a ban of week 1, which the graded week has dropped."""
    try:
        return (case.judgement.verdict, case.judgement.rule) == (test.judgement.verdict, test.judgement.rule)
    except Refused:
        return False


def _stress_cases(bench: Bench, settings: Settings, recipe: Recipe) -> Iterator[tuple[Case, Command]]:
    for number in itertools.count():
        (sample,) = draw_batch(f"grade/{settings.seed}", recipe, ["stress"], number)
        yield bench.case(sample.source), "run"


def _draws(plan: Plan, settings: Settings) -> list[_Draw]:
    # Week 1 has no kernels.
    first = 2 if settings.commands == ("render",) else 1
    weeks = range(plan.week, first - 1, -1)
    draws = [_Draw(week, len(range(at, plan.programs, len(weeks)))) for at, week in enumerate(weeks)]
    if plan.disputed:
        draws.append(_Draw(plan.week, 1 + plan.programs // _FIRM_PER_EXTRA["disputed"], "disputed"))
    if plan.stress and "run" in settings.commands:
        draws.append(_Draw(plan.week, 1 + plan.programs // _FIRM_PER_EXTRA["stress"], "stress"))
    return [draw for draw in draws if draw.count]


def freeze(plan: Plan, settings: Settings, pool: Pool) -> Suite:
    drawn = [question for some in run_all(pool, [*_draws(plan, settings)]) for question in some]
    firm = sum(question.standing == "firm" for question in drawn)
    if firm < plan.programs:
        raise SetupError(f"these flags leave only {firm} tests: skip fewer ops, or ask for fewer --programs")
    drawn.sort(key=lambda each: (_STANDINGS.index(each.standing), _ORDER.index(each.command), each.week))
    return Suite(plan, tuple(replace(each, name=f"t{at:04}") for at, each in enumerate(drawn, start=1)))
