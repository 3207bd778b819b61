import random

import pytest

from fuzz.native import Kernel, find_toolchain, run_batch
from oracle.check import read
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.features import features_of, week_of
from oracle.interpreter.arrays import initial_buffers, to_json
from oracle.interpreter.run import own_outputs
from oracle.ops import family
from oracle.render import render
from oracle.staging import stage_candidates, stage_uses, staged

NORMALISE = """
%in = buffer 4 dtype=f32 slot=0 data=[1.0 2.0 3.0 4.0]
%res = buffer 4 dtype=f32 slot=1
%x = load %in
%squares = mul %x %x
%sum = reduce %squares op=add
%scale = recip %sum
%scales = expand %scale shape=[4]
%y = mul %squares %scales
%s = store %res %y
%done = after %res %s
"""

ACCUMULATOR = """
%b = buffer 1 dtype=i32 slot=0 data=[1]
%v = shrink %b 0 shape=[]
%l = load %v
%i = range 3
%p = add %l %i
%q = mul %l %p
%s = store %v %q
%e = end %s %i
%done = after %b %e
"""


def graph_of(source, dialect="classic"):
    return read(source.encode(), get_dialect(dialect))


def reread(program, dialect):
    return read(dialect.format(program).encode(), dialect)


def candidate_names(source, dialect="classic"):
    return [node.name for node in stage_candidates(graph_of(source, dialect))]


def test_a_shared_square_gives_the_same_bits_with_one_more_loop_when_staged():
    graph = graph_of(NORMALISE)
    assert candidate_names(NORMALISE) == ["squares"]
    uses = stage_uses(graph)
    variants = [reread(staged(graph, chosen), graph.dialect) for chosen in ([], uses[:1], uses[1:], uses)]
    kernels = [Kernel(render(variant), initial_buffers(variant), 1) for variant in variants]
    assert [kernel.source.count("for (") for kernel in kernels] == [2, 3, 3, 3]
    for variant, run in zip(variants, run_batch(find_toolchain(), kernels), strict=True):
        assert to_json(run.outputs[1]) == ["3d088889", "3e088889", "3e99999a", "3f088889"]
        assert to_json(own_outputs(variant)[1]) == to_json(run.outputs[1])
        assert week_of(features_of(variant), variant.dialect) == 4


def test_a_load_that_sinks_into_a_loop_is_no_candidate():
    assert candidate_names(ACCUMULATOR) == []
    assert candidate_names(ACCUMULATOR + "%outside = add %l 1") == ["l"]


def test_a_load_that_sinks_only_once_calls_are_replaced_is_no_candidate():
    assert candidate_names(ACCUMULATOR + "%ignored = call 1 %l") == []


@pytest.mark.parametrize(
    ("dialect", "use"),
    [
        ("classic", "%b = alloc 9 dtype=i32\n%v = shrink %b %n shape=[]"),
        ("bracket", "%v = index [1 2 3 4] %n"),
        ("bracket", "%p = param [] [0 3] slot=0 dtype=i32 addrspace=ALU %v = call %p %n"),
    ],
)
def test_a_value_that_feeds_a_proof_is_no_candidate(dialect, use):
    shared = "%m = add 1 1\n%n = add %m 1\n%o = mul %m 2\n"
    assert candidate_names(shared, dialect) == ["m"]
    assert candidate_names(shared + use, dialect) == []


def test_the_literal_side_of_a_bracket_assert_is_no_candidate():
    assert candidate_names("%l = [1 2] %a = add %l %l %t = assert %a %l", "bracket") == []


def test_a_use_that_cannot_be_staged_is_refused():
    graph = graph_of(ACCUMULATOR)
    with pytest.raises(ValueError, match="%l by %p"):
        staged(graph, [(graph.names["l"], graph.names["p"])])


@pytest.mark.parametrize("dialect", DIALECT_NAMES)
def test_expanding_and_staging_keep_the_recorded_outputs(conformance_cases, dialect):
    choices, staged_programs = random.Random(0), 0
    for case in [case for case in conformance_cases("random", dialect) if case.get("outputs")][::9]:
        graph = graph_of(case["source"], dialect)
        uses = stage_uses(graph)
        staged_programs += bool(uses)
        some = [use for use in uses if choices.random() < 0.5]
        for program in (staged(graph, []), staged(graph, some), staged(graph, uses)):
            assert not family("sugar") & {statement.op for statement in program}
            outputs = own_outputs(reread(program, graph.dialect))
            assert {str(slot): to_json(items) for slot, items in outputs.items()} == case["outputs"], case[
                "id"
            ]
    assert staged_programs > 30
