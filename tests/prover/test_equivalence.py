import pytest

from fuzz.choices import seeded
from fuzz.generate.functions import simplify_program
from fuzz.prover import compare_outputs, sample_outputs
from oracle.check import check, read
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.features import features_up_to
from oracle.literals import f32, i32
from oracle.simplify import simplify

PARAMS = "%x = param 0 dtype=i32; %f = param 1 dtype=f32; %v = param 2 dtype=i32 shape=[3];"


def compare(before, after, prover):
    graphs = (read((PARAMS + text).replace(";", "\n").encode(), get_dialect()) for text in (before, after))
    return compare_outputs(*graphs, prover)


def test_equal_structures_need_no_query(prover):
    before = "%s = sin %f; %a = mul %s %f; %out = call %a 0 %f"
    assert compare(before, "%s = sin %f; %out = mul %f %s", prover).status == "proved"
    assert prover.stats["queries"] == 0


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("%out = mul %x 8", "%out = shl %x 3"),
        ("%a = mod %x 12; %out = mod %a 4", "%out = mod %x 4"),
        ("%out = div %x %x", "%out = const 1"),
        ("%a = mul %f 1.0; %e = exp2 %a; %out = mul %e %a", "%e = exp2 %f; %out = mul %e %f"),
        ("%a = add %v %v; %out = index %a 1", "%a = index %v 1; %out = mul %a 2"),
    ],
)
def test_a_sound_rewrite_is_proved(prover, before, after):
    assert compare(before, after, prover).status == "proved"


@pytest.mark.parametrize(
    ("before", "after", "argument"),
    [
        ("%out = add %f 0.0", "%out = detach %f", f32(-0.0)),
        ("%a = add %x 1; %out = cmplt %x %a", "%out = const true", i32(2**31 - 1)),
        ("%out = mul %x 0", "%out = mod %x %x", i32(0)),
    ],
)
def test_a_rewrite_that_is_wrong_at_an_edge_is_seen_by_the_grader(prover, before, after, argument):
    result = compare(before, after, prover)
    assert (result.status, result.seen_by_grader) == ("different", True)
    assert list(result.arguments.values()) == [(argument,)]
    assert result.expected != result.actual


@pytest.mark.parametrize(
    ("seen", "values"),
    [(True, [8, -8, 2**30, -(2**30), 3.0, 1e8, -1e8, -1e-45]), (False, [3, -7, 31, 32, 2.0, -2.5, 0.1])],
)
def test_the_grader_sees_a_wrong_value_only_at_its_own_edges(seen, values):
    for value in values:
        name = "%x" if isinstance(value, int) else "%f"
        bits = f"%a = bitcast {name} dtype=i32; %b = bitcast {value} dtype=i32;"
        texts = (f"%out = cmplt {name} {name}", bits + "%out = cmpeq %a %b")
        result = sample_outputs(
            *(read((PARAMS + t).replace(";", "\n").encode(), get_dialect()) for t in texts)
        )
        assert (result.status, result.seen_by_grader) == ("different", seen), value


def test_a_rewrite_that_is_wrong_at_one_ordinary_value_is_found(prover):
    rest = "%g = cast %y dtype=f32; %s = sqrt %g; %out = mul %s %f"
    before = "%a = cmplt %x 48213; %b = cmplt 48213 %x; %c = xor %a %b; %y = where %c %x 4;" + rest
    result = compare(before, "%y = detach %x;" + rest, prover)
    assert (result.status, result.seen_by_grader, result.arguments[0]) == ("different", False, (i32(48213),))


def test_a_new_fault_at_one_value_is_found_even_in_a_spare_argument(prover):
    result = compare("%out = add %x 0", "%a = add %x -91827; %d = div 1 %a; %out = call %x %x %d", prover)
    assert (result.status, result.arguments, result.actual) == ("different", {0: (i32(91827),)}, None)
    assert "division-by-zero" in result.fault


def test_what_z3_cannot_settle_is_only_sampled(prover):
    before = "%s = sin %f; %out = cmplt 2.0 %s"
    assert compare(before, "%out = const false", prover).status == "sampled"


def test_another_type_is_a_difference(prover):
    result = compare("%out = xor %v %v", "%out = const 0", prover)
    assert (result.status, result.fault) == ("different", "%out is i32, and was i32[3]")


def test_only_values_within_the_originals_limits_count(prover):
    def graph(limits, body):
        text = f"%p = param [] {limits} slot=0 dtype=i32 addrspace=ALU %out = {body}"
        return read(text.encode(), get_dialect("bracket"))

    original = graph("[0 99999]", "max %p 0")
    assert compare_outputs(original, graph("", "%p"), prover).status == "proved"
    assert compare_outputs(original, graph("[0 9]", "%p"), prover).status == "different"


@pytest.mark.parametrize("name", DIALECT_NAMES)
def test_the_built_in_simplifier_is_proved_right(prover, name):
    dialect = get_dialect(name)
    for seed in range(15):
        graph = check(simplify_program(seeded(seed), dialect, features_up_to(dialect, 2)).program, dialect)
        assert compare_outputs(graph, check(simplify(graph), dialect), prover).status != "different", seed
    assert prover.stats["outputs_proved"] >= 12


def test_samples_alone_try_the_opposite_of_each_constant():
    texts = ("%a = add %x 987654; %out = cast %a dtype=bool", "%out = const true")
    result = sample_outputs(*(read((PARAMS + t).replace(";", "\n").encode(), get_dialect()) for t in texts))
    assert (result.status, result.arguments, result.seen_by_grader) == (
        "different",
        {0: (i32(-987654),)},
        False,
    )
