"""The lists, and the sweeps that are meant for optimisers."""

import re
from collections import Counter

import pytest

from fuzz.campaign.coverage import reached
from fuzz.checks.harness import Harness
from fuzz.choices import seeded
from fuzz.generate import nests, sweeps, tensor_sweeps, traffic
from fuzz.generate.batches import draw_batch
from fuzz.generate.functions import identities
from fuzz.generate.lists import has_a_firm_verdict, listed
from fuzz.generate.samples import Recipe, draw_sample
from fuzz.generate.valid import valid_program
from fuzz.source import Source
from oracle.check import check
from oracle.dialects import DIALECT_NAMES
from oracle.graph import walk
from oracle.ops import OPS
from oracle.verdict import judge
from tests.targets import target_of

pytestmark = pytest.mark.parametrize("dialect", DIALECT_NAMES)


def test_the_list_breaks_each_op_that_takes_operands_and_holds_valid_programs_too(dialect):
    recipe = Recipe(dialect, 6)
    broken, verdicts = set(), Counter()
    for text in listed(recipe.dialect, recipe.features):
        if not has_a_firm_verdict(text, recipe.dialect, recipe.features):
            continue
        judgement = judge(text, recipe.dialect)
        verdicts[judgement.verdict] += 1
        if judgement.diagnostic and judgement.diagnostic.line:
            broken.update(text.split(b"\n")[judgement.diagnostic.line - 1].decode("latin-1").split()[2:3])
    assert recipe.features & OPS.keys() - {"const"} <= broken and verdicts["pass"] > 100


def test_the_list_has_each_op_on_edge_values_and_on_operands_all_of_a_wrong_dtype(dialect):
    recipe = Recipe(dialect, 2)
    whole = b"\n".join(listed(recipe.dialect, recipe.features))
    assert all(each in whole for each in (b"div -2147483648 -1\n", b"max nan -0.0\n", b"cmplt true true\n"))
    assert re.search(rb"(%\w+) = max 0.0 -0.0\n%\w+ = recip \1\n", whole)
    assert b"= assert nan 0.0\n" in whole
    assert (b"\n%x = 7\n%t = assert 9 9\n" in whole) == (dialect == "bracket")
    assert b"= index %v -1\n" in whole and re.search(rb"%x = call %p 7\n%x2 = call 3 7\n", whole)
    assert re.search(rb"= cast 3 .*i32\n%b = buffer", whole)
    assert b"= shl 1 32\n%t" in whole or dialect == "bracket"
    is_index = re.search(rb"(%\w+) = shl -1 32\n(%\w+) = add \1 1\n%\w+ = index %one \2\n", whole)
    assert bool(is_index) == (dialect == "bracket")
    assert (b"= const 31 dtype=bool\n" in whole) == (dialect == "classic")


def test_the_list_has_numbers_past_64_bits_in_slots_and_shapes_and_letters_that_are_not_ascii(dialect):
    recipe = Recipe(dialect, 2)
    whole = b"\n".join(listed(recipe.dialect, recipe.features)).decode("utf-8", "replace")
    assert all(each in whole for each in (f"slot={10**20}", "%\xe9 =", "assert +inf", "\x0c"))


@pytest.mark.parametrize(
    ("sweep", "week", "edges"),
    [
        (nests.nest_sweep, 3, ["trip count past 8 that 4 does not divide", "nest of three loops"]),
        (nests.nest_sweep, 3, ["nest of two loops of 5 or more", "scaled sum under div or mod"]),
        (nests.plain_nest_sweep, 3, ["loaded trip count", "nested loop"]),
        (traffic.traffic_sweep, 3, ["loaded offset", "loaded trip count", "nested loop"]),
        (sweeps.loaded_sweep, 2, ["scaled sum under a compare"]),
        (sweeps.proof_sweep, 2, ["view fits exactly"]),
        (tensor_sweeps.idle_sweep, 5, [f"{op} that does nothing" for op in ("pad", "permute", "shrink")]),
        (tensor_sweeps.gradient_sweep, 6, ["gradient of a gradient"]),
        (sweeps.length_sweep, 2, [f"axis of {size}" for size in (15, 16, 17, 31, 32, 33)]),
        (nests.nest_sweep, 3, [f"loop of {size}" for size in (15, 16, 17, 31, 32, 33)]),
        (tensor_sweeps.thin_movement_sweep, 5, []),
        (tensor_sweeps.commuting_sweep, 5, []),
        (tensor_sweeps.large_tensor_sweep, 5, ["two axes past 8"]),
    ],
)
def test_a_sweep_is_valid_and_firm_and_reaches_what_it_is_for(dialect, sweep, week, edges):
    recipe, met = Recipe(dialect, week, frozenset({"data-file"})), set()
    wanted = {f"edge:{name}" for name in edges}
    with Harness(target_of(dialect, week)) as harness:
        for seed in range(60):
            if seed >= 6 and wanted <= met:
                break
            built = valid_program(seeded(seed), recipe.dialect, recipe.features, sweep)
            case = harness.case(Source(recipe.dialect.format(built.program).encode()))
            assert case.judgement.verdict == "pass" and not case.disputed_rows("run")
            met |= reached(case)
    assert wanted <= met


def test_a_few_sweeps_put_each_float_function_on_both_sides_of_a_pad_and_a_fold(dialect):
    recipe, pairs = Recipe(dialect, 6), set()
    for seed in range(24):
        built = valid_program(seeded(seed), recipe.dialect, recipe.features, tensor_sweeps.commuting_sweep)
        ops = {s.name: s.op for s in built.program}
        pairs |= {(ops[name], s.op) for s in built.program for name in s.references}
    wanted = {(op, move) for op in ("exp2", "log2", "recip", "sqrt") for move in ("pad", "reduce")}
    assert wanted | {pair[::-1] for pair in wanted} <= pairs


def test_the_first_stress_program_of_a_campaign_is_among_the_longest(dialect):
    (sample,) = draw_batch(dialect, Recipe(dialect, 2), ["stress"])
    assert sample.text.count("\n") > 3000


def test_programs_for_simplify_have_many_kinds_of_root(dialect):
    recipe = Recipe(dialect, 6)
    texts = [draw_sample(seeded(seed), recipe, "simplify").source.data for seed in range(100)]
    roots = [judge(text, recipe.dialect).graph.names["out"] for text in texts]
    assert sum(root.op == "stack" for root in roots) < 50
    assert {"call", "expand", "where"} <= {root.op for root in roots}


def test_simplify_is_given_every_pair_of_permutes_of_a_cube(dialect):
    recipe = Recipe(dialect, 5)
    samples = draw_batch(dialect, recipe, ["identity"] * len(identities(recipe.dialect, recipe.features)))
    programs = (recipe.dialect.parse(sample.text) for sample in samples)
    orders = {tuple(s.attrs.order for s in program if s.op == "permute") for program in programs}
    assert len(orders - {()}) == 25


def test_the_largest_integer_of_each_host_is_a_size_early_in_the_list(dialect):
    recipe = Recipe(dialect, 6)
    cases = listed(recipe.dialect, recipe.features)
    for largest in (2**31 - 1, 2**62 - 1, 2**63 - 1):
        first = next(at for at, text in enumerate(cases) if re.search(rb"= shrink .*\[%d\b" % largest, text))
        assert first < len(cases) // 2


def test_most_sweeps_in_place_store_a_transpose_where_it_was_loaded(dialect):
    recipe, count = Recipe(dialect, 5), 0
    for seed in range(20):
        built = valid_program(
            seeded(seed), recipe.dialect, recipe.features, sweeps.in_place_sweep, as_test=False
        )
        graph = check(built.program, recipe.dialect)
        count += any(
            node.op == "permute" and any(x.op == "load" and x.args[0] is store.args[0] for x in walk([node]))
            for store in graph.nodes
            if store.op == "store"
            for node in walk([store.args[1]])
        )
    assert count > 14


def test_the_list_has_a_firm_gradient_through_each_op_and_through_an_operand_that_stands_twice(dialect):
    recipe = Recipe(dialect, 6)
    texts = [text for text in listed(recipe.dialect, recipe.features) if b"gradient %loss" in text]
    assert all(has_a_firm_verdict(text, recipe.dialect, recipe.features) for text in texts)
    (twice,) = (text for text in texts if b"= stack %u %u\n" in text)
    # Element k has the weights 1.25^k and 1.25^(k + 4), and counts 2^k times.
    assert judge(twice, recipe.dialect).graph.program[-1].operands[-1].value == pytest.approx(
        sum(2.5**k * (1 + 1.25**4) for k in range(4))
    )
    assert all(any(b"%y = " + op in text for text in texts) for op in (b"matmul", b"pad", b"sin", b"where"))
