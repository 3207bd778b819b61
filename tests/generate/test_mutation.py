from collections import Counter

import pytest

from fuzz.choices import seeded
from fuzz.generate.batches import draw_batch
from fuzz.generate.mutation import Parent, mutant
from fuzz.generate.samples import Recipe
from fuzz.generate.targeting import draw_targeted, tightness
from fuzz.source import Source
from oracle import judge

LOOP = b"""%b = buffer 4 dtype=i32 slot=0 data=[1 2 3 4]
%i = range 4
%v = shrink %b %i shape=[]
%x = load %v
%y = mul %x 3
%s = store %v %y
%e = end %s %i
%n = after %b %e
%w = shrink %n 1 shape=[]
%z = load %w
%t = assert %z 6
"""


@pytest.mark.parametrize("dialect", ["classic", "bracket"])
def test_most_mutants_are_new_and_valid_and_their_asserts_hold(dialect):
    recipe, choices = Recipe(dialect, 3), seeded(1)
    parents = [
        Parent(each.source, recipe, None)
        for each in draw_batch("1", recipe, ["small"] * 12)
        if not each.source.files
    ]
    texts = {mutant(choices, recipe, parent, choices.pick(parents)).source.data for parent in parents * 5}
    verdicts = Counter(
        judge(text, recipe.dialect).verdict for text in texts - {each.source.data for each in parents}
    )
    assert verdicts["pass"] > 30 and not verdicts["assert_fail"]


def test_a_loop_grows_together_with_its_buffer():
    recipe, choices = Recipe("classic", 3), seeded(1)
    parent = Parent(Source(LOOP), recipe, None)
    graphs = [
        judge(mutant(choices, recipe, parent, parent).source.data, recipe.dialect).graph for _ in range(60)
    ]
    assert any(graph and graph.buffers[0].size == graph.names["i"].interval.hi + 1 > 8 for graph in graphs)


def test_hypothesis_climbs_towards_tight_offsets_and_repeats_itself():
    recipe = Recipe("classic", 3)
    best = draw_targeted(5, recipe, 4)
    assert (
        best == draw_targeted(5, recipe, 4)
        and tightness(judge(best[0].source.data, recipe.dialect).graph) >= 1
    )
