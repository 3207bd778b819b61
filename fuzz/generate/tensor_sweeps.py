"""The sweeps whose chains start from a few small tensors: movements, folds, products and gradients."""

import itertools
import math
from collections.abc import Sequence
from contextlib import suppress

from fuzz.choices.edges import EDGES, SHARPEST
from fuzz.generate import memory, numbers
from fuzz.generate.chain import Chain, fresh_value
from fuzz.generate.draft import Draft, Unavailable
from fuzz.generate.expressions import are_kin, extend
from fuzz.generate.gradients import gradient_of, loss
from fuzz.generate.motifs import SweepChain, forked, joined, parallel
from fuzz.generate.scalar_steps import SCALAR_STEPS
from fuzz.generate.shape_steps import SHAPE_STEPS
from oracle.graph import Node
from oracle.literals import DType, literal
from oracle.program import Shape

_TENSOR_SHAPES = (
    ((2, 3), (3, 3), (3, 1), (2, 2), (4, 2), (2, 4), (4, 4)),
    ((2, 2, 2), (2, 3, 4), (3, 2, 3), (2, 1, 3)),
    ((4,), (6,), (2, 2, 2, 2), (1, 2), (1, 3)),
)
_THIN_SHAPES = (((1, 1), (1, 2)), ((1, 2), (1, 3), (1, 1)), ((2, 1), (3, 1), (1, 2, 1), (1, 1, 2), (1,)))
_MOVEMENTS = ("pad", "expand", "reshape", "permute", "shrink")
_TENSOR_MOTIFS = (
    *[(SHAPE_STEPS, SHAPE_STEPS)] * 4,
    *[(SCALAR_STEPS, SHAPE_STEPS), (SHAPE_STEPS, SCALAR_STEPS)] * 2,
    (SHAPE_STEPS, SCALAR_STEPS, SHAPE_STEPS),
)
# Each ends in a loop, and the time that clang takes grows faster than the loops in one function.
_TENSOR_CHAINS = 18
_MOVEMENT_PAIRS = 26
_GRADIENTS = 8
_LARGEST_TENSOR, _LARGE_CHAINS = 600, 4
AIMED_RUNS, _AIMED_TRIES = 14, 2
# Each op has a derivative of its own to get wrong, however rare it is elsewhere.
_EVEN_SHAPE_STEPS = [step._replace(weight=1) for step in SHAPE_STEPS]
_EVEN_SCALAR_STEPS = [step._replace(weight=1) for step in SCALAR_STEPS]
_EDGE_CHAINS = {"f32": 8, "i32": 3}


def _shapes(draft: Draft) -> list[Shape]:
    choices = draft.choices
    if draft.has("higher-rank", "reshape"):
        return [choices.pick(options) for options in _TENSOR_SHAPES]
    draft.usual_length = choices.between(3, 9 if draft.has_inputs else 16)
    return [(draft.usual_length,), (choices.between(1, 9),)]


def _tensors(draft: Draft, dtype: DType) -> list[Node]:
    """A few shapes, the first of them twice, and a scalar."""
    shapes = _shapes(draft)
    tensors = [fresh_value(draft, dtype, shape) for shape in (shapes[0], *shapes)]
    return [*tensors, draft.emit("index", tensors[-1], *[0] * len(shapes[-1]))]


def gradient_sweep(draft: Draft) -> None:
    """One derivative at a time."""
    tensors = [x for x in _tensors(draft, "f32")[1:] if x.literal is None]
    moves = draft.choices.shuffled(step for step in SHAPE_STEPS if step.weight > 1)
    for at in range(_GRADIENTS):
        with suppress(Unavailable):
            # The more axes, the more ways there are to send a share to the wrong place.
            x = draft.choices.pick([*tensors, *[max(tensors, key=lambda x: len(x.shape))] * (at % 2 * 3)])
            chain = Chain(draft, x, differentiable=True)
            chain.steps = draft.choices.pick((SCALAR_STEPS, SCALAR_STEPS, SHAPE_STEPS))
            draft.pool = []
            if at % 2:
                chain.steps = [moves.pop()]
                once, chain.steps = extend(chain, x, 1), _EVEN_SHAPE_STEPS
                y = loss(chain, once, draft.choices.below(2))
            elif draft.choices.chance(0.4):
                # The shares of two like uses have to be summed.
                once = extend(chain, x, 1)
                chain.steps = [step for step in chain.steps if step.op in chain.ops]
                again = _shifted(draft, once) if once.op == "shrink" else extend(chain, x, 1)
                y = loss(
                    chain,
                    draft.emit("mul", once, again)
                    if once.type == again.type and once.dtype == "f32"
                    else once,
                    0,
                )
            else:
                y = loss(chain, x, draft.choices.between(1, 2))
            slope = gradient_of(draft, y, x)
            if slope is not None and len(draft.builder.nodes) < 400 and draft.choices.chance(0.2):
                gradient_of(draft, loss(chain, slope, 0), x)


def _shifted(draft: Draft, window: Node) -> Node:
    """Another window of the same shape on the same value."""
    source = window.args[0]
    offsets = (
        draft.choices.between(0, whole - part) for whole, part in zip(source.shape, window.shape, strict=True)
    )
    return draft.emit("shrink", source, *offsets, shape=window.shape)


def tensor_sweep(draft: Draft) -> None:
    """Movement ops next to each other, and next to arithmetic, on small tensors."""
    choices = draft.choices
    draft.is_total = True
    dtype: DType = "f32" if "f32" in draft.dtypes and choices.chance(0.6) else "i32"
    tensors = _tensors(draft, dtype)
    for _ in range(_TENSOR_CHAINS if draft.has_inputs else 2 * _TENSOR_CHAINS):
        x = choices.pick(tensors)
        chain = SweepChain(draft, x, tensors, SHAPE_STEPS)
        with suppress(Unavailable):
            if x.shape and choices.chance(0.2):
                (parallel if x.shape == tensors[0].shape and choices.chance(0.7) else forked)(chain, x)
                continue
            if len(x.shape) == 2 and draft.has("matmul") and choices.chance(0.3):
                _around_matmul(chain, x)
                continue
            if len(x.shape) == 2 and draft.has("expand-axes") and choices.chance(0.15):
                _spelled_product(draft, x)
                continue
            if choices.chance(0.06 if x.shape else 0.3):
                _folded_copies(chain, x)
                continue
            if x.shape and choices.chance(0.08):
                _clamped_twice(chain, x)
                continue
            if x.shape and choices.chance(0.25):
                _scaled_or_shifted(chain, x)
                continue
            if x.shape and choices.chance(0.4):
                _twice(chain, choices.pick([x, max(tensors, key=lambda y: len(y.shape))]))
                continue
            for table in choices.pick(_TENSOR_MOTIFS) if x.shape else (SHAPE_STEPS, SHAPE_STEPS):
                chain.steps = table
                x = extend(chain, x, 1)


def movement_sweep(draft: Draft) -> None:
    draft.is_total = True
    movement_pairs(draft, _tensors(draft, draft.any_dtype(numeric=True))[:-1])


def movement_pairs(draft: Draft, tensors: list[Node]) -> list[Node]:
    """Pairs of ops on shapes, kin most often: one on the result of the other, or both on a value."""
    choices, results = draft.choices, []
    steps = [step for step in SHAPE_STEPS if step.weight > 1 and step.op != "stage" and draft.has(step.op)]
    pairs = [(first, second) for first in steps for second in (*steps, None)]
    pairs += [(first, second) for first, second in pairs if second and are_kin(first.op, second.op)]
    for first, second in choices.shuffled(pairs)[: _MOVEMENT_PAIRS * (1 if draft.has_inputs else 2)]:
        fitting = [x for x in tensors if first.accepts(draft, x)] or tensors
        if second and second.op == "matmul":
            fitting = [x for x in fitting if len(x.shape) == 2 + (first.op in ("index", "reduce"))] or fitting
        # With two axes most mistakes of order cancel out.
        x = choices.pick([*fitting, *[max(fitting, key=lambda x: len(x.shape))] * 2])
        chain = SweepChain(draft, x, tensors, [first])
        with suppress(Unavailable):
            once = extend(chain, x, 1)
            chain.steps = [second or first]
            results.append(extend(chain, x if second is None else once, 1))
    return results


def commuting_sweep(draft: Draft) -> None:
    """Every elementwise op on one side of a pad or a fold. Only some may be moved to the other side."""
    choices = draft.choices
    draft.is_total = True
    dtype: DType = "f32" if "f32" in draft.dtypes and choices.chance(0.7) else "i32"
    x = fresh_value(draft, dtype, _shapes(draft)[0])
    op, is_first = choices.pick(("pad", "reduce") if draft.has("pad") else ("reduce",)), choices.chance(0.5)
    moves = [step for step in SHAPE_STEPS if step.op == op]
    for step in SCALAR_STEPS:
        chain, y = SweepChain(draft, x, [x]), x
        with suppress(Unavailable):
            for table in ([step], moves)[:: 1 if is_first else -1] if step.accepts(draft, x) else ():
                chain.steps = table
                y = extend(chain, y, 1)


def thin_movement_sweep(draft: Draft) -> None:
    """Pairs of movements on a single row, column or cell, for which compilers have short cuts."""
    choices = draft.choices
    draft.is_total, dtype = True, draft.any_dtype(numeric=True)
    tensors = [fresh_value(draft, dtype, choices.pick(shapes)) for shapes in _THIN_SHAPES]
    steps = [step for step in SHAPE_STEPS if step.weight > 1 and step.op in _MOVEMENTS and draft.has(step.op)]
    # The first of each pair makes the tensor larger, so that the second has something to get wrong.
    for first in (step for step in steps if step.op in ("pad", "expand")):
        for second, x in itertools.product(steps, tensors):
            chain = SweepChain(draft, x, tensors, [first])
            with suppress(Unavailable):
                once, chain.steps = extend(chain, x, 1), [second]
                extend(chain, once, 1)


def literal_movement_sweep(draft: Draft) -> None:
    """For the evaluator, as `literal_tensor_sweep` is."""
    draft.has_inputs = False
    movement_sweep(draft)


def idle_sweep(draft: Draft) -> None:
    """Each op on tensors behind one that does nothing."""
    draft.is_total, draft.has_inputs = True, not draft.is_asserted or draft.choices.chance(0.4)
    tensors = _tensors(draft, draft.any_dtype(numeric=True))[:-1]
    for _ in range(_TENSOR_CHAINS if draft.has_inputs else 3 * _TENSOR_CHAINS):
        step = draft.choices.pick([step for step in SHAPE_STEPS if step.weight > 1])
        x = draft.choices.pick([x for x in tensors if step.accepts(draft, x)] or tensors)
        chain = SweepChain(draft, x, tensors, [step])
        chain.idle_share = 1.0
        with suppress(Unavailable):
            extend(chain, x, 1)


def aimed_sweep(draft: Draft, wanted: Sequence[Sequence[str]]) -> None:
    """Each run of ops, from values of every dtype and rank that its first op takes."""
    draft.is_total, choices = True, draft.choices
    shapes = [(), *_shapes(draft)[:2], *[(2, 4)] * draft.has("higher-rank")] if draft.has("stack") else [()]
    starts = [
        fresh_value(draft, dtype, shape)
        for dtype in draft.dtypes
        for shape in shapes[: 2 if dtype == "bool" else None]
    ]
    for ops in choices.shuffled(wanted)[:AIMED_RUNS]:
        tables = [[step for step in (*SCALAR_STEPS, *SHAPE_STEPS) if step.op == op] for op in ops]
        fitting = [x for x in starts if any(step.accepts(draft, x) for step in tables[0])]
        for x in choices.shuffled(fitting)[: 0 if draft.is_full else _AIMED_TRIES]:
            chain = SweepChain(draft, x, starts)
            with suppress(Unavailable):
                for table in tables:
                    chain.steps = table
                    x = extend(chain, x, 1)


def large_tensor_sweep(draft: Draft) -> None:
    """Several long axes at once, of sizes that tiles do and do not divide."""
    choices = draft.choices
    draft.is_total, draft.roomy = True, 3 * _LARGEST_TENSOR
    shape = [choices.pick([size for size in numbers.AROUND_WIDTHS if size > 4])]
    for _ in range(choices.pick((1, 1, 2))):
        sizes = (*numbers.AROUND_WIDTHS, shape[0], shape[0])
        fitting = [size for size in sizes if size * math.prod(shape) <= _LARGEST_TENSOR]
        shape.append(max(choices.pick(fitting), choices.pick(fitting)))
    if choices.chance(0.4):
        shape = [*numbers.tiled_plane(choices)]
    dtype: DType = "f32" if "f32" in draft.dtypes and choices.chance(0.6) else "i32"
    x = memory.load_input(draft, dtype, tuple(choices.shuffled(shape)))
    if draft.has("reduce", "pop", "permute"):
        # A sum over several axes is a nest with one cell, whose order a float shows.
        turned = draft.emit("permute", x, order=tuple(reversed(range(len(shape)))))
        for each in (x, turned):
            draft.emit("reduce", each, op="add", pop=len(shape))
    # A transpose is what tiles are for.
    transpose = ([step for step in SHAPE_STEPS if step.op == "permute"],)
    for at in range(_LARGE_CHAINS):
        chain, y = SweepChain(draft, x, [x]), x
        with suppress(Unavailable):
            for table in choices.pick(((SHAPE_STEPS,), *_TENSOR_MOTIFS[3:])) if at else transpose:
                chain.steps = table
                y = extend(chain, y, 1)


def _scaled_or_shifted(chain: SweepChain, x: Node) -> None:
    """Arithmetic with a small constant beside a movement or a fold, which invites swapping the two."""
    draft, choices = chain.draft, chain.choices
    is_first = choices.chance(0.5)
    x = x if is_first else extend(chain, x, 1)
    constant = draft.uniform(literal(x.dtype, choices.pick((2, -2, 1, -1, 3))), x.shape)
    x = draft.emit(choices.pick(("add", "add", "mul", "mul", "max")), x, constant)
    extend(chain, x, is_first)


def _folded_copies(chain: SweepChain, x: Node) -> None:
    """A fold over a broadcast, which invites a product, a power or nothing at all in its place."""
    for op in ("expand", "reduce"):
        chain.steps = [step for step in SHAPE_STEPS if step.op == op]
        x = extend(chain, x, 1)


def _clamped_twice(chain: SweepChain, x: Node) -> None:
    """The second seems to do nothing, unless the movement or the fold between them widens the range."""
    draft, choices = chain.draft, chain.choices
    sign, floor = choices.pick((1, 1, -1)), literal(x.dtype, choices.pick((1, 2, -2)))

    def signed(y: Node) -> Node:
        return y if sign > 0 else draft.emit("mul", y, draft.uniform(literal(y.dtype, -1), y.shape))

    y = signed(extend(chain, signed(draft.emit("max", x, draft.uniform(floor, x.shape))), 1))
    draft.emit(choices.pick(("max", "cmplt")), y, draft.uniform(floor, y.shape))


def _spelled_product(draft: Draft, x: Node) -> None:
    """Two matrices spread over three axes, joined and folded: a matmul, or that but for one op."""
    choices, (inner, rows) = draft.choices, x.shape
    shape = (inner, rows, choices.between(2, 3))
    other = fresh_value(draft, x.dtype, (inner, 1, shape[2]))
    sides = [
        draft.emit("expand", each, shape=shape) for each in (memory.reshaped(draft, x, (*x.shape, 1)), other)
    ]
    join, fold = choices.pick(
        (("mul", "add"), ("mul", "add"), ("mul", "max"), ("add", "add"), ("add", "max"))
    )
    draft.emit("reduce", draft.emit(join, *choices.shuffled(sides)), op=fold)


def _around_matmul(chain: SweepChain, x: Node) -> None:
    """An op that feeds it, or that is applied to its result, which invites fusing the two."""
    product = [step for step in SHAPE_STEPS if step.op == "matmul"]
    beside = chain.choices.pick((SHAPE_STEPS, _EVEN_SCALAR_STEPS))
    for table in chain.choices.shuffled([product, beside]):
        chain.steps = table
        x = extend(chain, x, 1)


def _twice(chain: SweepChain, x: Node) -> None:
    """One op on its own result, or twice on one value, which invites merging the two."""
    once = extend(chain, x, 1)
    chain.steps = [step for step in SHAPE_STEPS if step.op in chain.ops]
    if chain.choices.chance(0.65):
        extend(chain, once, 1)
    else:
        joined(chain, once, extend(chain, x, 1))


def literal_tensor_sweep(draft: Draft) -> None:
    """For the evaluator. With no C to build, it can hold many more chains."""
    draft.has_inputs = False
    tensor_sweep(draft)


def edge_sweep(draft: Draft) -> None:
    """For the evaluator, which gets no other inputs: vectors that hold one edge value throughout."""
    choices = draft.choices
    draft.has_inputs, draft.is_total = False, True
    for dtype in [dtype for dtype in draft.dtypes if dtype != "bool"]:
        edges = EDGES[dtype]
        for edge in (*edges[:SHARPEST], choices.pick(edges)):
            x = draft.uniform(edge, choices.pick(_shapes(draft)))
            for _ in range(_EDGE_CHAINS[dtype]):
                with suppress(Unavailable):
                    extend(SweepChain(draft, x, [x], SHAPE_STEPS), x, 1)
