import itertools
import math
import random
import re

import numpy as np
import pytest

from oracle.check import read
from oracle.diagnostics import Invalid
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.graph import slot_of
from oracle.interpreter.arrays import NUMPY_DTYPES, bits_of
from oracle.interpreter.machine import Machine
from oracle.literals import DTYPES, MAX, MIN, literal
from oracle.program import Attrs, Statement
from oracle.simplify import REWRITES, NoOutput, Rewrite, op_count, simplify

EDGES = {
    "bool": [False, True],
    "i32": [MIN, -7, -2, -1, 0, 1, 2, 3, 31, 32, 2**30, MAX],
    "f32": [-math.inf, -1.5, -0.0, 0.0, 1e-45, 1.0, 3e38, math.inf, math.nan],
}
CLASSIC, BRACKET = map(get_dialect, DIALECT_NAMES)


def simplified(graph, rewrites=REWRITES):
    return read(graph.dialect.format(simplify(graph, rewrites)).encode(), graph.dialect)


def agree(before, after):
    """On every combination of edge values on which the original has no fault."""
    old, new = before.names["out"], after.names["out"]
    params = sorted(old.params, key=slot_of)
    values = [[item.value for item in param.attrs.limits or ()] or EDGES[param.dtype] for param in params]
    rows = list(itertools.product(*values))
    arguments = {
        slot_of(param): np.array([np.full(param.shape, row[at]) for row in rows], NUMPY_DTYPES[param.dtype])
        for at, param in enumerate(params)
    }
    first, second = Machine(rows=len(rows)), Machine(rows=len(rows))
    expected, found = first.evaluate([old], arguments)[0], second.evaluate([new], arguments)[0]
    same = bits_of(expected) == bits_of(found)
    right = same.reshape(len(same), -1).all(axis=1) & second.usable
    return old.type == new.type and right[first.usable].all()


@pytest.mark.parametrize("dialect", DIALECT_NAMES)
def test_the_course_cases_reach_their_op_counts(conformance_cases, dialect):
    cases = [case for case in conformance_cases("course", dialect) if "max_ops" in case]
    assert cases
    for case in cases:
        graph = read(case["source"].encode(), get_dialect(dialect, case["week"]))
        result = simplified(graph)
        assert op_count(result.program, graph.dialect) <= case["max_ops"], case["id"]
        assert agree(graph, result), case["id"]


def instance(pattern, dialect, choices):
    """A random program in the form of a pattern, which may be badly typed."""
    ops = {
        primitive: (op, result) for (op, _, result), primitive in dialect.primitives.items() if result != "i8"
    }
    statements, leaves, usual = [], {}, choices.choice(DTYPES)

    def add(op, *operands, **attrs):
        statements.append(Statement(f"n{len(statements)}", op, operands, Attrs(**attrs)))
        return statements[-1].name

    def leaf(dtype):
        constant = literal(dtype, choices.choice(EDGES[dtype]))
        forms = [
            lambda: constant,
            lambda: add("param", slot=len(leaves), dtype=dtype),
            lambda: add("cast", add("param", slot=len(leaves), dtype="bool"), dtype=dtype),
            lambda: add("stack", constant, add("param", slot=len(leaves), dtype=dtype)),
        ]
        return choices.choices(forms, [4, 4, 2, 1])[0]()

    def build(term):
        dtype = usual if choices.random() < 0.8 else choices.choice(DTYPES)
        if isinstance(term, str):
            return leaves[term] if term in leaves else leaves.setdefault(term, leaf(dtype))
        if not isinstance(term, tuple):
            return literal("f32" if isinstance(term, float) else dtype, term)
        op, result = ops.get(term[0], (term[0], None))
        return add(op, *map(build, term[1:]), dtype=result if op.endswith("cast") else None)

    build(pattern)
    return (*statements[:-1], statements[-1]._replace(name="out"))


@pytest.mark.parametrize("name", REWRITES)
def test_each_rule_fires_and_keeps_every_bit(name):
    choices, rule, fired = random.Random(name), REWRITES[name], []

    def when(**bound):
        return rule.when(**bound) and not fired.append(bound)

    for dialect in itertools.islice(itertools.cycle([CLASSIC, BRACKET]), 3000):
        try:
            graph = read(dialect.format(instance(rule.pattern, dialect, choices)).encode(), dialect)
        except Invalid:
            continue
        assert agree(graph, simplified(graph, {name: rule._replace(when=when)})), dialect.format(
            graph.program
        )
        if len(fired) >= 12:
            break
    assert fired


def test_a_rule_from_outside_is_applied_even_if_it_is_wrong():
    graph = read(b"%x = param 0 dtype=f32\n%out = add 0.0 %x", CLASSIC)
    assert agree(graph, simplified(graph))
    assert not agree(graph, simplified(graph, {**REWRITES, "wrong": Rewrite(("add_f32", "x", 0.0), "x")}))


def test_a_vector_that_folds_away_keeps_its_shape():
    graph = read(b"%p = param 0 dtype=i32 shape=[2]\n%out = xor %p %p", CLASSIC)
    assert CLASSIC.format(simplify(graph)) == "%out = stack 0 0\n"


def test_a_constant_that_faults_is_not_folded():
    assert CLASSIC.format(simplify(read(b"%out = div 1 0", CLASSIC))) == "%out = div 1 0\n"
    assert BRACKET.format(simplify(read(b"%out = div 1 0", BRACKET))) == "%out = -1\n"


def test_calls_that_stand_for_too_many_nodes_are_left_as_they_are():
    lines = ["%p = param 0 dtype=i32", "%f0 = mul %p %p"]
    for level in range(40):
        lines += [f"%g{level} = call %f{level} %p", f"%f{level + 1} = call %f{level} %g{level}"]
    graph = read("\n".join([*lines, "%out = add %f40 1"]).encode(), CLASSIC)
    assert simplify(graph) == graph.program


def test_a_program_without_out_is_refused():
    with pytest.raises(NoOutput):
        simplify(read(b"%x = add 1 2", CLASSIC))


def test_duplicates_count_twice_and_brackets_are_free():
    source = "%a = add 1 2 %b = add 1 2 %dead = mul 2 2 %c = %b %out = "
    assert op_count(BRACKET.parse(source + "[%a %c]"), BRACKET) == 2
    assert op_count(BRACKET.parse(source + "stack %a %c"), BRACKET) == 3


@pytest.mark.parametrize("dialect", DIALECT_NAMES)
def test_values_of_random_programs_keep_their_bits(conformance_cases, dialect):
    choices, shortened = random.Random(0), 0
    for case in [case for case in conformance_cases("random", dialect) if case["verdict"] == "pass"][::6]:
        graph = read(case["source"].encode(), get_dialect(dialect, case["week"]))
        pure = [n for n in graph.nodes if n.kind == "value" and not n.has_memory and not n.open and n.args]
        named = [node for node in pure if node.label.startswith("%") and "out" not in graph.names]
        if named:
            chosen = choices.choice([node for node in named if node.params] or named[-3:])
            source = re.sub(rf"%{chosen.name}\b", "%out", case["source"])
            graph = read(source.encode(), graph.dialect)
            result = simplified(graph)
            assert agree(graph, result), case["id"]
            shortened += op_count(result.program, graph.dialect) < op_count(graph.program, graph.dialect)
    assert shortened > 50
