"""The Z3 encoding against the interpreter."""

import random

import numpy as np
import pytest

from oracle.check import read
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.graph import slot_of
from oracle.interpreter.arrays import to_array, to_literals
from oracle.interpreter.machine import Machine
from oracle.interpreter.scalars import HAZARDS, PRIMITIVES
from oracle.literals import MAX, MIN, Literal, f32, i32
from oracle.ops import OPS
from oracle.smt.script import Script
from oracle.smt.theories import BITS, INTEGERS
from oracle.smt.values import Encoder

SIGNATURES = sorted(
    {
        (primitive, ("bool", source, source) if op == "where" else (source,) * OPS[op].fewest, result)
        for name in DIALECT_NAMES
        for (op, source, result), primitive in get_dialect(name).primitives.items()
    }
)
FLOATS = (0.0, 1.0, 0.5, 1.5, 2.5, 1e-45, 1e-39, 149.5, 2.0**31, 2147483520.0, 3e38, np.inf, np.nan)
EDGES = {
    "bool": [Literal("bool", 0), Literal("bool", 1)],
    "i32": [i32(n) for n in (0, 1, -1, 2, -2, 7, -7, 31, 32, 16777217, MAX, MIN)],
    "f32": [f32(sign * x) for x in FLOATS for sign in (1, -1)],
    "i8": [Literal("i8", n) for n in (0, 1, -1, 64, 127, -128)],
}


def draw(rng, dtype):
    if dtype in ("bool", "i8") or rng.random() < 0.3:
        return rng.choice(EDGES[dtype])
    number = rng.uniform(-1, 1) * 2 ** rng.choice([1, 3, 5, 8, 16, 31])
    return f32(number) if dtype == "f32" else i32(int(number))


def operand_rows(primitive, dtypes):
    rng = random.Random(primitive)
    edges = [()]
    for dtype in dtypes:
        edges = [(*row, value) for row in edges for value in EDGES[dtype]]
    return edges[:700] + [tuple(draw(rng, dtype) for dtype in dtypes) for _ in range(60)]


@pytest.mark.parametrize("theory", [INTEGERS, BITS], ids=lambda theory: theory.logic)
def test_every_primitive_has_the_interpreters_values_and_faults(prover, theory):
    checked = set()
    for primitive, dtypes, result in SIGNATURES:
        if not {*dtypes, result} <= theory.sorts.keys():
            continue
        rows = operand_rows(primitive, dtypes)
        arrays = [
            to_array(dtype, column) for dtype, column in zip(dtypes, zip(*rows, strict=True), strict=True)
        ]
        with np.errstate(all="ignore"):
            values = to_literals(PRIMITIVES[primitive](*arrays))
        faults = HAZARDS[primitive].where(*arrays) if primitive in HAZARDS else [False] * len(rows)
        script, expected = Script(), {}
        for row, value, is_fault in zip(rows, values, faults, strict=True):
            operands = [theory.literal(operand) for operand in row]
            claim = theory.faults.get(primitive, "false").format(*operands)
            if not is_fault:
                claim = (
                    f"(and (not {claim}) (= {theory.apply(primitive, *operands)} {theory.literal(value)}))"
                )
            expected[script.define("Bool", claim)] = row
        holds = prover.ask(script.query(theory.logic, [], expected)).values
        assert [(primitive, row) for name, row in expected.items() if not holds[name]] == []
        checked.add(primitive)
    assert checked == theory.operations.keys()
    assert theory is INTEGERS or checked == PRIMITIVES.keys()


def encoded_value(prover, out, arguments):
    encoder = Encoder(BITS)
    names = [encoder.bits(out.dtype, encoder.term(out, at)) for at in range(out.size)]
    given = [
        f"(= {name} {BITS.literal(to_literals(arguments[slot_of(param)])[at])})"
        for (param, at), name in encoder.params.items()
    ]
    answer = prover.ask(encoder.script.query("bits", given, names))
    return tuple(i32(answer.values[name]) for name in names)


def test_movement_and_calls_give_the_interpreters_elements(prover):
    text = """
        %p = param 0 dtype=i32 shape=[6]
        %q = param 1 dtype=i32
        %k = max %q 0
        %i = mod %k 3
        %m = reshape %p shape=[2 1 3]
        %e = expand %m shape=[2 4 3]
        %t = permute %e order=[2 0 1]
        %d = pad %t pads=[1 0 0 2 1 1]
        %s = shrink %d %i 1 %i shape=[2 3 4]
        %r = reduce %s op=add
        %row = index %d 2 %i
        %f = add %p %p
        %c = call %f %row
        %w = reshape %r shape=[2 6]
        %top = index %w 0
        %out = stack %c %top
    """
    out = read(text.encode(), get_dialect()).names["out"]
    for position in (0, 1, 2):
        arguments = {0: np.array([[1, 20, 300, -4, MAX, 6]], np.int32), 1: np.array([position], np.int32)}
        assert encoded_value(prover, out, arguments) == to_literals(Machine().evaluate([out], arguments)[0])
