"""The manual's worked examples, through the model and through every form."""

import math

import numpy as np
import pytest

from fuzz.families.lanes import (
    FORMS,
    PARALLEL_FORMS,
    Axis,
    Grid,
    Kernel,
    Refusal,
    bind,
    expect,
    lower,
    matvec,
    plane,
)
from oracle.accesses import accesses
from oracle.check import read
from oracle.dialects import get_dialect
from oracle.flatten import flatten
from oracle.interpreter.arrays import bits_of
from oracle.kernel_form import form_of

GRID = Grid(Axis("r", 2, at_run_time=True), Axis("c", 3))
X = [[1, 2, 3], [4, 5, 6]]
PRESET = np.full((2, 3), -1)
LOOP_FORMS = ("unrolled", "bounded", "masked")
x, w, y = plane("x"), plane("w"), plane("y")


def scaled(**options):
    return Kernel(GRID, {y: x * w}, **options)


def line(size):
    return Grid(Axis("i", size))


@pytest.fixture
def gives(interpret, dialect):
    def check(binding, forms=FORMS, **wanted):
        wanted = {name: np.array(values, expect(binding)[name].dtype) for name, values in wanted.items()}
        for name, values in wanted.items():
            assert bits_of(expect(binding, dialect)[name]).tolist() == bits_of(values).tolist()
        is_parallel = dialect == "bracket" and binding.kernel.signature.index_set != "map"
        for form in (*forms, *PARALLEL_FORMS * is_parallel):
            buffers = interpret(lower(binding, dialect, 8 if form in PARALLEL_FORMS else 6, form), dialect)
            for name, values in wanted.items():
                assert bits_of(buffers[name]).tolist() == bits_of(values.ravel()).tolist(), form

    return check


def test_lane_ids_are_row_major(gives):
    gives(bind(Kernel(GRID, {plane("id", "i32"): GRID.lane()}), r=2), id=[[0, 1, 2], [3, 4, 5]])


@pytest.mark.parametrize(
    ("weights", "product", "gradient"),
    [
        ([10, 20, 30], [[10, 40, 90], [40, 100, 180]], [5, 7, 9]),
        ([[10], [20]], [[10, 20, 30], [80, 100, 120]], [[6], [15]]),
        (2, [[2, 4, 6], [8, 10, 12]], 21),
    ],
)
def test_an_input_aligns_from_the_right_and_its_gradient_has_its_shape(gives, weights, product, gradient):
    gives(bind(scaled(gradients=[w]), x=X, w=weights, dy=1), y=product, dw=gradient)


def test_a_broadcast_input_stays_compact(interpret):
    assert interpret(lower(bind(scaled(), x=X, w=[[10], [20]])))["w"].tolist() == [10, 20]


def test_component_axes_come_first_and_the_rest_broadcast(gives):
    matrix, vector = plane("M", components=(2, 2)), plane("v", components=(2,))
    writes = {plane("Mv", components=(2,)): matvec(matrix, vector)}
    kernel = Kernel(Grid(Axis("r", 2), Axis("c", 2)), writes, gradients=[matrix])
    given = {"v": [[[1, 2], [3, 4]], np.ones((2, 2))], "dMv": [1, 1]}
    shared = bind(kernel, M=[[1, 2], [3, 4]], **given)
    gives(shared, Mv=[[[3, 4], [5, 6]], [[7, 10], [13, 16]]], dM=[[10, 4], [10, 4]])
    by_row = bind(kernel, M=np.arange(8).reshape(2, 2, 2, 1), **given)
    gives(by_row, Mv=[[[2, 2], [6, 7]], [[10, 14], [22, 27]]])


def test_a_terminated_lane_writes_nothing_and_adds_no_gradient_even_of_nan(gives):
    kernel = scaled(gradients=[w], masked=True)
    binding = bind(kernel, x=X, w=[10, 20, 30], y=PRESET, dy=1, terminated=[[0, 1, 0], [0, 0, 0]])
    for each in (binding, binding.rebind(x=[[1, math.nan, 3], [4, 5, 6]])):
        gives(each, y=[[10, -1, 90], [40, 100, 180]], dw=[5, 5, 9])


def test_the_body_sets_the_mask_after_its_other_writes(gives):
    kernel = Kernel(line(4), {y: 2 * x}, finish=x > 2)
    binding = bind(kernel, x=[1, 2, 3, 4], y=[-1] * 4, terminated=[0, 1, 0, 0])
    gives(binding, y=[2, -1, 6, 8], terminated=[0, 1, 1, 1])


def test_a_map_runs_only_the_listed_lanes(gives):
    binding = bind(scaled(index_set="map"), x=X, w=2, y=PRESET, map=[5, 0, 0, 99], count=2)
    gives(binding, LOOP_FORMS, y=[[2, -1, -1], [-1, -1, 12]])


def test_a_prefix_runs_the_first_lanes(gives):
    gives(bind(scaled(index_set="prefix"), x=X, w=2, y=PRESET, count=2), y=[[2, 4, -1], [-1, -1, -1]])


def test_sums_fold_from_positive_zero_in_launch_order(gives):
    binding = bind(Kernel(line(3), {y: x * w}, gradients=[w]), x=[1e8, 1, -1e8], w=1, dy=1)
    gives(binding, dw=0)
    gives(binding.rebind(x=[-0.0] * 3), dw=0.0)
    listed = Kernel(line(3), {y: x * w}, gradients=[w], index_set="map")
    gives(bind(listed, x=[1e8, 1, -1e8], w=1, dy=1, map=[0, 2, 1], count=3), LOOP_FORMS, dw=1)


def test_an_input_that_the_outputs_ignore_has_a_gradient_of_zero(gives):
    gives(bind(Kernel(line(2), {y: x}, gradients=[w]), x=[1, 2], w=[3, 4], dy=1), dw=[0, 0])


def test_a_read_of_another_lane_is_clamped(gives):
    binding = bind(Kernel(GRID, {y: x.at(GRID.lane() * 2 - 1)}), x=X)
    gives(binding, LOOP_FORMS, y=[[1, 2, 4], [6, 6, 6]])


def test_only_a_live_lane_can_fault(gives):
    a, b, q = (plane(name, "i32") for name in "abq")
    kernel = Kernel(line(2), {q: a // b}, index_set="prefix")
    gives(bind(kernel, a=7, b=[2, 0], count=1), q=[3, 0])
    gives(bind(kernel, a=7, b=0, count=0), q=[0, 0])
    faulting = bind(kernel, a=-7, b=[2, 0], count=2)
    assert expect(faulting, "bracket")["q"].tolist() == [-4, -1]
    with pytest.raises(Refusal, match="body: it divides by zero"):
        expect(faulting, "classic")


@pytest.mark.parametrize("shape", [(2,), (3, 1), (1, 2, 3), (6,)])
def test_the_shapes_that_the_manual_refuses_are_refused_by_name(shape):
    with pytest.raises(Refusal, match="does not broadcast") as refusal:
        bind(scaled(), x=X, w=np.ones(shape))
    assert refusal.value.argument == "w"


@pytest.mark.parametrize(
    ("argument", "attempt"),
    [
        ("w", lambda: bind(scaled(), x=X)),
        ("q", lambda: bind(scaled(), x=X, w=1, q=1)),
        ("r", lambda: bind(scaled(), x=1, w=1)),
        ("x", lambda: bind(scaled(), x=[[1, 2, 3], [4]], w=1)),
        ("x", lambda: bind(scaled(), x=np.ones((3, 3)), w=1)),
        ("w", lambda: bind(scaled(), x=X, w="2")),
        ("count", lambda: bind(scaled(index_set="prefix"), x=X, w=1, count=1.5)),
        ("week", lambda: lower(bind(scaled(), x=X, w=1), week=1)),
        ("week", lambda: lower(bind(scaled(), x=X, w=1), week=4, form="tensor")),
        ("dialect", lambda: lower(bind(scaled(), x=X, w=1), "modern")),
        ("form", lambda: lower(bind(scaled(), x=X, w=1), form="fast")),
        ("week", lambda: lower(bind(scaled(), x=X, w=1), "bracket", 7, "gpu")),
        (
            "form",
            lambda: lower(bind(scaled(index_set="map"), x=X, w=1, map=[0], count=1), "bracket", 8, "gpu"),
        ),
        ("form", lambda: lower(bind(scaled(index_set="map"), x=X, w=1, map=[0], count=1), form="tensor")),
        ("y", lambda: Kernel(GRID, {y: x > 1})),
        ("y", lambda: Kernel(GRID, {y: y.at(0)})),
        ("y", lambda: Kernel(GRID, {y: y * w}, gradients=[y])),
        ("dy", lambda: Kernel(GRID, {y: plane("dy") * w}, gradients=[w])),
        ("c", lambda: Kernel(GRID, {y: plane("c")})),
        ("v", lambda: Kernel(GRID, {y: plane("v", components=(2,))})),
        ("x", lambda: Kernel(GRID, {y: x + plane("x", "i32").cast("f32")})),
    ],
)
def test_other_bad_input_is_refused_by_name(argument, attempt):
    with pytest.raises(Refusal) as refusal:
        attempt()
    assert refusal.value.argument == argument
    assert str(refusal.value).startswith(f"{argument}: ")


def test_the_gpu_form_is_in_kernel_form_with_the_last_axis_on_consecutive_threads():
    kernel = Kernel(GRID, {y: (x - 1.0) * w}, gradients=[w], masked=True)
    text = lower(bind(kernel, x=X, w=[1, 2, 3], dy=1), "bracket", 8, "gpu")
    flat = flatten(read(text.encode(), get_dialect("bracket")))
    assert form_of(flat) == (None, None)
    for store in (node for node in flat.homes if node.writes):
        (thread,) = (counter for counter in store.open if counter.attrs.axis == "local")
        assert thread.interval.hi == 2 and accesses(store)[0].terms[thread] == 1
