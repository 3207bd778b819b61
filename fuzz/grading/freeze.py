"""Freezes a suite: more tests are drawn than are wanted, and those that show most are kept."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from fuzz.checks.commands import COMMANDS
from fuzz.checks.harness import Target
from fuzz.errors import SetupError
from fuzz.generate.samples import PARALLEL_INTENTS
from fuzz.generate.selection import most_telling
from fuzz.grading.drawing import Candidate, Draw, DrawJudged, Kind
from fuzz.grading.questions import Question
from fuzz.grading.renaming import up_to_renaming
from fuzz.grading.results import Standing
from fuzz.grading.suite import Plan, Suite
from fuzz.workers import Pool, run_all

# The smallest suites get one of each kind from the top.
_KINDS = (
    Kind("valid", "run", 30),
    Kind("broken", "run", 130),
    Kind("short", "render", 100),
    Kind("simplify", "simplify", 20),
    Kind("parallel-kernel", "render-cuda", 130),
    Kind("parallel", "run", 40),
    Kind("parallel-kernel", "render", 50),
    Kind("not-kernel", "render-cuda", 20),
    Kind("near-miss", "run", 15),
    Kind(None, "run", 55),
    Kind(None, "render", 55),
    Kind("listed", "run", 340),
    Kind("off-by-one", "run", 75),
    Kind("budget", "run", 20),
    Kind("respelled", "run", 35),
    Kind("sweep", "run", 35),
    Kind("sweep", "render", 60),
    Kind(None, "simplify", 15),
    Kind("simplify-sweep", "simplify", 10),
    Kind("lanes", "render", 2),
    Kind("streams", "render", 2),
    Kind("long", "render", 2),
    Kind("deep", "run", 1),
)
_STANDINGS = ("firm", "disputed", "stress")
# For so many firm tests there is one more that never counts.
_EXTRAS: dict[Standing, tuple[Kind, int]] = {
    "disputed": (Kind("broken", "run", 0), 100),
    "stress": (Kind("stress", "run", 0), 500),
}
_OVERDRAWN = 1.25
_TURNS_A_TASK, _JUDGED_A_TASK = 25, 400


def _kinds(plan: Plan, target: Target) -> list[Kind]:
    recipe = plan.recipe
    has = {"budget": recipe.has_budgets, "long": "vector-arithmetic" in recipe.features}
    has |= {name: name in recipe.families for name in ("lanes", "streams")}
    has |= dict.fromkeys(PARALLEL_INTENTS, "thread" in recipe.features)
    named = {kind.command for kind in _KINDS}
    others = [Kind("valid", name, 50) for name in target.demands.asked if name not in named]
    return [
        kind
        for kind in (*_KINDS, *others)
        if kind.command in target.demands.asked and has.get(kind.intent or "", True)
    ]


def _quotas(kinds: Sequence[Kind], count: int) -> Counter[Kind]:
    turns = sorted((turn / kind.weight, at) for at, kind in enumerate(kinds) for turn in range(count))
    return Counter(kinds[at] for _, at in turns[:count])


def _firm(plan: Plan, target: Target, pool: Pool) -> list[Question]:
    wanted = math.ceil(_OVERDRAWN * plan.programs)
    if target.judge is not None:
        starts = range(0, wanted, _JUDGED_A_TASK)
        tasks = [
            DrawJudged(target, f"grade/{plan.seed}/{at}", min(_JUDGED_A_TASK, wanted - at)) for at in starts
        ]
        return _chosen([[each for done in run_all(pool, tasks) for each in done.result]], [plan.programs])
    quotas = _quotas(_kinds(plan, target), plan.programs)
    turns = {kind: range(math.ceil(_OVERDRAWN * count)) for kind, count in quotas.items()}
    draws = [
        Draw(target, plan.recipe, plan.seed, kind, some[at : at + _TURNS_A_TASK])
        for kind, some in turns.items()
        for at in some[::_TURNS_A_TASK]
    ]
    drawn: dict[Kind, list[Candidate]] = {kind: [] for kind in quotas}
    for draw, done in zip(draws, run_all(pool, draws), strict=True):
        drawn[draw.kind] += done.result
    return _chosen([*drawn.values()], [*quotas.values()])


def _chosen(drawn: Sequence[Sequence[Candidate]], quotas: Sequence[int]) -> list[Question]:
    """What one kind lacks of its quota is made up by the best of what the others have left."""
    seen, chosen, left = set[object](), list[Candidate](), list[Candidate]()
    for candidates, quota in zip(drawn, quotas, strict=True):
        distinct = []
        for each in candidates:
            if (identity := (each.question.command, up_to_renaming(each.question.source))) not in seen:
                seen.add(identity)
                distinct.append(each)
        best = set(most_telling([each.shows for each in distinct], quota))
        for at, each in enumerate(distinct):
            (chosen if at in best else left).append(each)
    chosen += [left[at] for at in most_telling([each.shows for each in left], sum(quotas) - len(chosen))]
    return [each.question for each in chosen]


def freeze(plan: Plan, target: Target, pool: Pool, hunted: Sequence[Question] = ()) -> Suite:
    """The hunted tests come after the drawn ones, whose names therefore do not depend on them."""
    firm = _firm(plan, target, pool)
    # A small language has fewer distinct tests than the usual suite holds.
    if 2 * len(firm) < plan.programs and plan.programs != Plan.programs:
        raise SetupError(
            f"these flags leave only {len(firm)} tests: skip fewer ops, or ask for fewer --programs"
        )
    extras = [
        Draw(
            target,
            replace(plan.recipe, disputed=standing == "disputed"),
            plan.seed,
            kind,
            range(1 + plan.programs // share),
            standing,
        )
        for standing, (kind, share) in _EXTRAS.items()
        if getattr(plan, standing) and kind.command in target.demands.asked
    ]
    drawn = [*firm, *(each.question for done in run_all(pool, extras) for each in done.result)]
    # In order of command, so that one which always hangs gives its time-outs in a row, and packs fill.
    drawn.sort(key=lambda each: (_STANDINGS.index(each.standing), [*COMMANDS].index(each.command), each.week))
    named = [replace(each, name=f"t{at:04}") for at, each in enumerate(drawn, start=1)]
    return Suite(
        plan, (*named, *(replace(each, name=f"h{at:04}") for at, each in enumerate(hunted, start=1)))
    )
