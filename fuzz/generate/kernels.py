"""Whole kernels as people write them, with random shapes."""

import math
from collections.abc import Callable

from fuzz.generate import memory, numbers
from fuzz.generate.draft import Draft, Place
from fuzz.generate.loops import looping
from fuzz.generate.memory import load_input
from oracle.graph import Node
from oracle.literals import f32
from oracle.program import Shape


def _sizes(draft: Draft, count: int, most: int = 4) -> list[int]:
    return [draft.choices.between(1, most) for _ in range(count)]


def _row_major(draft: Draft, row: Node, width: int, column: Node) -> Node:
    return draft.emit("add", draft.emit("mul", row, width), column)


def _add_product(draft: Draft, total: Place, left: Place, right: Place) -> None:
    product = draft.emit("mul", memory.load(draft, left), memory.load(draft, right))
    memory.store(draft, total, draft.emit("add", memory.load(draft, total), product))


def _looped_matmul(draft: Draft) -> None:
    dtype, (m, n, k) = draft.any_dtype(numeric=True), _sizes(draft, 3, 3)
    a, b, c = (memory.new_input(draft, dtype, size) for size in (m * k, k * n, m * n))
    with looping(draft, m) as i, looping(draft, n) as j:
        total = c.at(_row_major(draft, i, n, j))
        if draft.choices.chance(0.7):
            memory.store(draft, total, draft.constant(dtype, 0))
        with looping(draft, k) as step:
            left, right = _row_major(draft, i, k, step), _row_major(draft, step, n, j)
            _add_product(draft, total, a.at(left), b.at(right))


def _looped_convolution(draft: Draft) -> None:
    dtype, (outputs, taps) = draft.any_dtype(numeric=True), _sizes(draft, 2)
    stride = draft.choices.between(1, 2)
    signal = memory.new_input(draft, dtype, (outputs - 1) * stride + taps)
    weights, result = memory.new_input(draft, dtype, taps), memory.new_buffer(draft, dtype, outputs)
    with looping(draft, outputs) as i, looping(draft, taps) as tap:
        _add_product(draft, result.at(i), signal.at(_row_major(draft, i, stride, tap)), weights.at(tap))


def _spread(draft: Draft, reduced: Node, shape: Shape) -> Node:
    """A reduction over the first axis, back at the shape that it came from."""
    row = memory.reshaped(draft, reduced, (1, *shape[1:])) if reduced.shape else reduced
    return draft.emit("expand", row, shape=shape)


def _samples(draft: Draft) -> Node:
    shape = numbers.shape(draft.choices, draft.choices.between(1, 2) if draft.has("higher-rank") else 1)
    return load_input(draft, "f32", shape)


def _minus(draft: Draft, a: Node, b: Node) -> Node:
    if draft.has("sub"):
        return draft.emit("sub", a, b)
    return draft.emit("add", a, draft.emit("mul", b, draft.uniform(f32(-1), b.shape)))


def _maybe_staged(draft: Draft, x: Node) -> Node:
    return draft.emit("stage", x) if draft.choices.chance(0.3) else x


def _variance(draft: Draft) -> None:
    x = _samples(draft)
    share = draft.uniform(f32(1 / x.shape[0]), x.shape)
    mean = draft.emit("reduce", draft.emit("mul", x, share), op="add")
    deviation = _maybe_staged(draft, _minus(draft, x, _spread(draft, mean, x.shape)))
    squares = draft.emit("mul", deviation, deviation)
    draft.offer(draft.emit("reduce", draft.emit("mul", squares, share), op="add"))


def _softmax(draft: Draft) -> None:
    x = _samples(draft)
    shifted = _minus(draft, x, _spread(draft, draft.emit("reduce", x, op="max"), x.shape))
    # Before week 6 there is no exp, and squares are normalised in its place.
    raised = draft.emit("exp", shifted) if draft.has("exp") else draft.emit("mul", x, shifted)
    weights = _maybe_staged(draft, raised)
    scale = draft.emit("recip", draft.emit("reduce", weights, op="add"))
    draft.offer(draft.emit("mul", weights, _spread(draft, scale, x.shape)))


def _broadcast_matmul(draft: Draft) -> None:
    dtype, (m, n, k) = draft.any_dtype(numeric=True), _sizes(draft, 3)
    left = draft.emit("expand", load_input(draft, dtype, (m, 1, k)), shape=(m, n, k))
    right = draft.emit("expand", load_input(draft, dtype, (1, n, k)), shape=(m, n, k))
    products = draft.emit("permute", draft.emit("mul", left, right), order=(2, 0, 1))
    draft.offer(draft.emit("reduce", products, op="add"))


def _padded_convolution(draft: Draft) -> None:
    choices = draft.choices
    dtype, shape = draft.any_dtype(numeric=True), numbers.shape(choices, 2)
    image = draft.emit("pad", load_input(draft, dtype, shape), pads=(1, 1, 1, 1))
    taps = choices.shuffled((row, column) for row in range(3) for column in range(3))[: choices.between(2, 4)]
    windows = draft.emit("stack", *(draft.emit("shrink", image, *tap, shape=shape) for tap in taps))
    weights = draft.emit("expand", load_input(draft, dtype, (len(taps), 1, 1)), shape=windows.shape)
    draft.offer(draft.emit("reduce", draft.emit("mul", windows, weights), op="add"))


def _transpose_in_place(draft: Draft) -> None:
    shape = numbers.shape(draft.choices, draft.choices.between(2, 3))
    place = memory.new_input(draft, draft.any_dtype(), math.prod(shape)).whole
    matrix = memory.reshaped(draft, memory.load(draft, place), shape)
    turned = draft.emit("permute", matrix, order=(*range(1, len(shape)), 0))
    memory.store(draft, place, memory.flattened(draft, turned))


def _training_step(draft: Draft) -> None:
    batch, inputs, outputs = _sizes(draft, 3, 3)
    place = memory.new_input(draft, "f32", inputs * outputs).whole
    weights = memory.load(draft, place)
    rows = load_input(draft, "f32", (batch, inputs))
    layer = draft.emit("matmul", rows, memory.reshaped(draft, weights, (inputs, outputs)))
    error = draft.emit("sub", draft.emit("relu", layer), load_input(draft, "f32", (batch, outputs)))
    loss = draft.emit("reduce", draft.emit("mul", error, error), op="add", pop=2)
    rate = draft.uniform(f32(0.01), weights.shape)
    change = draft.emit("mul", draft.emit("gradient", loss, weights), rate)
    memory.store(draft, place, draft.emit("sub", weights, change))


# Each with the feature that marks its week.
_KERNELS: dict[Callable[[Draft], None], str] = {
    _looped_matmul: "range",
    _looped_convolution: "range",
    _variance: "reduce",
    _softmax: "reduce",
    _broadcast_matmul: "permute",
    _padded_convolution: "pad",
    _transpose_in_place: "permute",
    _training_step: "gradient",
}


def whole_kernel(draft: Draft) -> None:
    draft.require("f32", "buffer", "load", "store")
    options = [kernel for kernel, feature in _KERNELS.items() if draft.has(feature)]
    if options:
        draft.choices.pick(options)(draft)
