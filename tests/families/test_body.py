"""Every scalar op, in the model's own arithmetic and in the interpreter."""

import itertools
import pickle

import numpy as np
import pytest

from fuzz.choices.edges import EDGES
from fuzz.families.lanes import Axis, Grid, Kernel, Refusal, apply, bind, expect, lower, plane, where
from oracle.dialects import get_dialect
from oracle.interpreter.arrays import bits_of, to_array
from oracle.interpreter.scalars import HAZARDS
from oracle.ops import OPS


def operands_for(dtype, count):
    edges = to_array(dtype, EDGES[dtype])
    if count == 1 and dtype == "f32":
        random = np.random.default_rng(0)
        return [
            np.concatenate(
                [edges, random.normal(0, 30, 100), 2 ** random.uniform(-149, 127, 100)], dtype="f4"
            )
        ]
    return list(np.array(list(itertools.product(edges[:10], repeat=count)), edges.dtype).T)


def test_the_model_agrees_with_the_interpreter_on_every_primitive(interpret, dialect):
    for (op, dtype, result), primitive in get_dialect(dialect).primitives.items():
        if op == "where" or "i8" in (dtype, result):
            continue
        arrays = operands_for(dtype, OPS[op].fewest)
        if primitive in HAZARDS:
            arrays = [array[~HAZARDS[primitive].where(*arrays)] for array in arrays]
        given = dict(zip("ab", arrays, strict=False))
        body = apply(op, *(plane(name, dtype) for name in given), dtype=result if OPS[op].required else None)
        binding = bind(Kernel(Grid(Axis("i", len(arrays[0]))), {plane("y", result): body}), **given)
        computed = interpret(lower(binding, dialect, form="tensor"), dialect)["y"]
        assert bits_of(expect(binding, dialect)["y"]).tolist() == bits_of(computed).tolist(), primitive


@pytest.mark.parametrize(
    "op", ["recip", "exp2", "log2", "sqrt", "sin", "detach", "relu", "exp", "log", "floor"]
)
def test_the_three_derivatives_of_an_op_agree(interpret, op):
    x, values = plane("x"), np.linspace(-2, 9, 23)
    kernel = Kernel(Grid(Axis("i", 23)), {plane("y"): apply(op, x * x + x) * x}, gradients=[x])
    binding = bind(kernel, x=values, dy=0.3)
    for form in ("tensor", "gradient"):
        computed = interpret(lower(binding, form=form))["dx"]
        assert bits_of(expect(binding)["dx"]).tolist() == bits_of(computed).tolist()


def test_sugar_means_what_it_says_before_its_week(interpret):
    x, n = plane("x"), plane("n", "i32")
    body = where(apply("cmpeq", n, 1), apply("floor", x), (1 - x) / 4)
    binding = bind(Kernel(Grid(Axis("i", 3)), {plane("y"): body}), x=[-2.5, 2.5, 3], n=[1, 1, 0])
    assert interpret(lower(binding, week=2))["y"].tolist() == [-3, 2, -0.5]


def test_a_body_may_be_deeper_than_pythons_stack():
    body = plane("n", "i32")
    for _ in range(1500):
        body = body + 1
    binding = bind(Kernel(Grid(Axis("i", 1)), {plane("y", "i32"): body}), n=0)
    assert expect(binding)["y"].tolist() == [1500]
    assert lower(binding).count("add") == 1500


def test_bool_arithmetic_is_refused_in_a_dialect_without_it():
    body = plane("a", "bool") + plane("b", "bool")
    binding = bind(Kernel(Grid(Axis("i", 1)), {plane("y", "bool"): body}), a=True, b=False)
    assert expect(binding, "bracket")["y"].tolist() == [True]
    for call in (expect, lower):
        with pytest.raises(Refusal, match="the classic dialect has no add of bool"):
            call(binding, "classic")


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: plane("x") + plane("n", "i32"),
        lambda: plane("n", "i32") * 0.5,
        lambda: plane("x") % 2,
        lambda: where(plane("x"), 1, 2),
        lambda: apply("matmul", plane("x"), plane("x")),
        lambda: apply("sin"),
        lambda: apply("cast", plane("x")),
        lambda: bool(plane("x") > 1),
    ],
)
def test_an_ill_typed_body_is_refused(attempt):
    with pytest.raises(Refusal) as refusal:
        attempt()
    assert pickle.loads(pickle.dumps(refusal.value)).argument == "body"
