import numpy as np
import pytest

from fuzz.choices import seeded
from fuzz.generate import idioms
from fuzz.generate.draft import Draft, Unavailable
from fuzz.generate.samples import Recipe
from oracle.dialects import DIALECT_NAMES
from oracle.interpreter.machine import Machine

pytestmark = pytest.mark.parametrize("dialect", DIALECT_NAMES)


def writer(dialect, week, dtype, seed, without=frozenset()):
    recipe = Recipe(dialect, week)
    draft = Draft(seeded(seed), recipe.dialect, recipe.features - without, has_budget=False)
    draft.is_total = True
    variables = [draft.emit("param", slot=slot, dtype=dtype) for slot in range(2)]
    return idioms.Idioms(draft, variables), variables[0]


@pytest.mark.parametrize("dtype", ["i32", "f32"])
@np.errstate(all="ignore")
def test_no_idiom_faults_on_any_input_and_few_are_given_up(dialect, dtype):
    own, x = writer(dialect, 6, dtype, 1)
    results, given_up = [], 0
    for _ in range(1500):
        try:
            results += own.idiom(x)
        except Unavailable:
            given_up += 1
    edges = np.array([0, -1, 1, -(2**31), 2**31 - 1] if dtype == "i32" else [0, -1, np.nan, np.inf, 3e38])
    rows = edges.astype(np.int32 if dtype == "i32" else np.float32)
    machine = Machine(rows=25)
    machine.evaluate(results, {0: np.repeat(rows, 5), 1: np.tile(rows, 5)})
    assert not machine.faults and given_up < 150


def test_a_week_without_f32_gets_none(dialect):
    own, x = writer(dialect, 1, "i32", 2, without={"f32"})
    for _ in range(600):
        try:
            assert all(node.dtype != "f32" for node in own.idiom(x))
        except Unavailable:
            continue


def test_a_range_is_probed_at_the_very_values_that_end_it(dialect):
    own, x = writer(dialect, 2, "i32", 3)
    grid = np.mgrid[-40:40, -40:40].reshape(2, -1).astype(np.int32)
    probed = 0
    for _ in range(200):
        try:
            probe = own.ranged(x)
        except Unavailable:
            continue
        if probe.op == "xor":
            (y, high), (low, _) = (test.args for test in probe.args)
            (values,) = Machine(rows=grid.shape[1]).evaluate([y], dict(enumerate(grid)))
            probed += (low.literal.bits, high.literal.bits) == (values.min(), values.max())
    assert probed > 70


@np.errstate(all="ignore")
def test_a_sum_is_tested_against_zero_and_where_it_wraps(dialect):
    own, x = writer(dialect, 1, "i32", 4)
    tests = own.on_every_range(idioms.WITH_A_CONSTANT[0], x)
    added = {
        arg.literal.bits
        for test in tests
        if x in test.args[0].args
        for arg in test.args[0].args
        if arg.literal
    }
    assert {8, -3} < added and any(2**10 <= number <= 2**24 for number in added)
    # 8 added to the last eight integers gives the first eight.
    bounds = {arg.literal.bits for test in tests for arg in test.args if arg.literal}
    assert {-(2**31), -(2**31) + 7} <= bounds


@np.errstate(all="ignore")
def test_no_op_with_a_constant_faults_on_any_range(dialect):
    own, x = writer(dialect, 2, "i32", 5)
    tests = [own.on_every_range(tree, x) for tree in idioms.WITH_A_CONSTANT]
    machine = Machine(rows=11)
    machine.evaluate(
        [test for some in tests for test in some],
        {0: np.array([-(2**31), -1, 2**31 - 1, *range(8)], np.int32)},
    )
    assert all(tests) and not machine.faults
