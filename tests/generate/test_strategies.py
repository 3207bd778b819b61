import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings

from fuzz.generate import broken_programs, near_misses, programs, simplify_programs
from fuzz.generate.batches import draw_batch
from fuzz.generate.samples import Recipe
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.features import features_of
from oracle.interpreter.run import own_outputs
from oracle.program import without_lines
from oracle.verdict import judge

SEEDED = settings(
    max_examples=15,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
LANGUAGES = [(name, week) for name in DIALECT_NAMES for week in range(1, get_dialect(name).last_week + 1)]


def judged(sample, dialect):
    with tempfile.TemporaryDirectory() as folder:
        return judge(sample.source.data, dialect, sample.source.write(Path(folder)).parent)


@SEEDED
@given(programs(week=2))
def test_a_user_can_draw_valid_programs(sample):
    assert judge(sample.text, get_dialect("classic", 2)).verdict == "pass"


@SEEDED
@given(near_misses(week=2, dialect="bracket"))
def test_a_near_miss_fails_its_assert(sample):
    assert judged(sample, get_dialect("bracket", 2)).verdict == "assert_fail"


@SEEDED
@given(broken_programs(week=3, rule="after-wrong-loop"))
def test_a_broken_program_breaks_the_rule_that_was_asked_for(sample):
    assert judged(sample, get_dialect("classic", 3)).rule == sample.rule == "after-wrong-loop"


@SEEDED
@given(simplify_programs(week=1, dialect="bracket"))
def test_a_program_for_simplify_defines_out(sample):
    assert "out" in judged(sample, get_dialect("bracket", 1)).graph.names


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: programs(week=7), "week"),
        (lambda: programs(dialect="modern"), "modern"),
        (lambda: programs(skip_ops=["sqr"]), "sqr"),
        (lambda: broken_programs(week=1, rule="ordering-cycle"), "ordering-cycle"),
    ],
)
def test_a_strategy_names_a_bad_argument(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize(("name", "week"), LANGUAGES)
def test_programs_are_valid_stay_in_their_week_and_print_as_they_parse(name, week):
    recipe = Recipe(name, week)
    dialect, used = recipe.dialect, set()
    for sample in draw_batch("tests", recipe, ["valid"] * 30 + ["sweep"] * 4):
        judgement = judged(sample, dialect)
        assert judgement.verdict != "invalid", sample.text
        own_outputs(judgement.graph)
        used |= features_of(judgement.graph)
        program = without_lines(judgement.graph.program)
        assert without_lines(dialect.parse(dialect.format(program))) == program
    assert used <= recipe.features
    assert len(used) >= 0.8 * len(recipe.features)


@pytest.mark.parametrize("name", DIALECT_NAMES)
@pytest.mark.parametrize(
    "skipped",
    ["add mul", "stack", "index cast", "store", "after", "load", "shrink", "end", "f32", "call", "reshape"],
)
def test_skipped_ops_never_appear(name, skipped):
    recipe = Recipe(name, 6, frozenset(skipped.split()))
    for sample in draw_batch("tests", recipe, ["valid"] * 8 + ["sweep", "simplify", "near-miss"]):
        judgement = judged(sample, recipe.dialect)
        assert judgement.well_formed, sample.text
        assert not features_of(judgement.graph) & recipe.skipped


def test_stress_programs_are_far_larger_than_the_others():
    (sample,) = draw_batch("tests", Recipe("classic", 3), ["stress"])
    judgement = judged(sample, get_dialect("classic"))
    assert judgement.diagnostic is None
    assert len(judgement.graph.program) > 300


def test_a_batch_has_no_repeats_and_is_the_same_in_a_fresh_process():
    texts = [sample.text for sample in draw_batch("7", Recipe(), ["valid", "broken"] * 10, 3)]
    assert len(set(texts)) == 20
    code = (
        "from fuzz.generate.batches import *;"
        "print(ascii([s.text for s in draw_batch('7', Recipe(), ['valid', 'broken'] * 10, 3)]))"
    )
    fresh = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert fresh.stdout.strip() == ascii(texts)


@pytest.mark.parametrize("name", DIALECT_NAMES)
def test_without_stress_no_program_is_too_deep_for_a_recursive_compiler(name):
    recipe = Recipe(name, 3)
    for sample in draw_batch("tests", recipe, ["valid", "sweep"] * 10):
        depths = {}
        for node in judged(sample, recipe.dialect).graph.nodes:
            depths[node] = 1 + max((depths[operand] for operand in node.args), default=0)
        assert max(depths.values()) < 150


def test_a_part_of_a_batch_is_as_it_is_in_the_whole():
    intents = ["valid", "sweep", "broken", "off-by-one", "lanes", "simplify"] * 2
    whole = [sample.text for sample in draw_batch("7", Recipe(), intents, 3)]
    assert [sample.text for sample in draw_batch("7", Recipe(), intents, 3, range(7, 12))] == whole[7:]


@pytest.mark.parametrize("name", DIALECT_NAMES)
def test_an_offset_that_is_off_by_one_breaks_the_rule_that_it_names(name):
    recipe = Recipe(name, 5)
    broken = [s for s in draw_batch("tests", recipe, ["off-by-one"] * 40) if s.intent == "broken"]
    assert len(broken) > 35
    assert [judged(sample, recipe.dialect).rule for sample in broken] == [sample.rule for sample in broken]
