import pytest

from fuzz.checks.case import Case
from fuzz.checks.judges import OracleJudge
from fuzz.choices import seeded
from fuzz.generate.lists import has_a_firm_verdict, listed
from fuzz.generate.parallel import smallest_kernels
from fuzz.generate.samples import Recipe, draw_sample
from oracle.features import features_up_to
from oracle.ops import AXES
from oracle.verdict import judge
from shrinker import shrink


def drawn(week, seed):
    recipe = Recipe("bracket", week, frozenset({"data-file"}))
    return Case(draw_sample(seeded(seed), recipe, "parallel-kernel").source, recipe.dialect, OracleJudge())


@pytest.mark.parametrize("week", [7, 8, 9, 10])
def test_parallel_programs_are_valid_and_use_all_the_axes_of_their_week(week):
    cases = [drawn(week, seed) for seed in range(30)]
    assert all(case.judgement.well_formed for case in cases)
    new = features_up_to(cases[0].dialect, week) - features_up_to(cases[0].dialect, 6)
    assert {feature for case in cases for feature in case.features} - features_up_to(
        cases[0].dialect, 6
    ) == new
    assert week == 7 or sum(case.form == (None, None) for case in cases) >= len(cases) / 2


@pytest.mark.parametrize("week", [8, 9, 10])
def test_the_listed_kernels_are_firm_and_in_kernel_form_and_each_half_starts_small(week):
    recipe = Recipe("bracket", week, frozenset({"data-file"}))
    turns = range(len(smallest_kernels(recipe.features)))
    samples = [draw_sample(seeded(turn), recipe, "listed-kernel", turn=turn) for turn in turns]
    cases = [Case(sample.source, recipe.dialect, OracleJudge()) for sample in samples]
    assert all(case.form == (None, None) and not case.disputed_rows("render") for case in cases)
    assert not any(case.may_race for case in cases)
    assert max(case.week for case in cases) == week
    assert len(cases[0].graph.program) == len(cases[(len(cases) + 1) // 2].graph.program) == 10


@pytest.mark.parametrize(("needs", "statements"), [({"global"}, 9), ({"device"}, 12), ({"mma", "warp"}, 12)])
def test_a_kernel_shrinks_to_the_least_that_is_firm(needs, statements):
    def fails(text):
        case = Case(start.source._replace(data=text), start.dialect, OracleJudge())
        return needs <= case.features and case.form == (None, None) and not case.disputed_rows("render")

    for start in (drawn(10 if "device" in needs else 9, seed) for seed in range(40)):
        if fails(start.source.data):
            break
    smallest = shrink(start.source.data, start.dialect, lambda texts: map(fails, texts), command="render")
    assert smallest.statements <= statements < len(start.graph.program)


def test_the_list_has_each_axis_at_its_largest_bound_and_one_past_it():
    recipe = Recipe("bracket", 10)
    rules = {}
    for text in listed(recipe.dialect, recipe.features):
        for axis, (_, most) in AXES.items():
            for bound in (most, most + 1) if most else ():
                if f"range {bound} axis={axis}".encode() in text:
                    assert has_a_firm_verdict(text, recipe.dialect, recipe.features)
                    judgement = judge(text, recipe.dialect)
                    rules.setdefault((axis, bound - most), set()).add(judgement.rule or judgement.verdict)
    for axis in ("upcast", "local", "warp", "device"):
        assert "pass" in rules[axis, 0] and "axis-bound" in rules[axis, 1]
