"""Programs with one op, besides what it takes to observe it. They tell a broken op from a rare slip."""

from functools import partial

from fuzz.choices import Choices
from fuzz.generate import memory
from fuzz.generate.chain import Chain
from fuzz.generate.draft import Draft, Unavailable
from fuzz.generate.functions import function_of
from fuzz.generate.samples import Recipe, Sample
from fuzz.generate.scalar_steps import SCALAR_STEPS
from fuzz.generate.shape_steps import SHAPE_STEPS
from fuzz.generate.valid import valid_program
from fuzz.source import Source
from oracle.commands import Command
from oracle.features import dtypes_of
from oracle.graph import Node
from oracle.literals import DType, Literal, literal
from oracle.program import Attrs, Shape
from oracle.sugar import SUGAR_DTYPES

_SHAPES: tuple[Shape, ...] = ((), (3,), (2, 3))


def typed_ops(recipe: Recipe, command: Command) -> list[tuple[str, DType]]:
    """Each op that can extend a chain, with each dtype that it takes."""
    steps = SCALAR_STEPS if command == "simplify" else [*SCALAR_STEPS, *SHAPE_STEPS]
    primitives = {(op, dtype) for op, dtype, _ in recipe.dialect.primitives}
    scalar = {op for op, _ in primitives}

    def takes(op: str, dtype: DType) -> bool:
        if op in SUGAR_DTYPES or op == "reduce":
            return dtype in SUGAR_DTYPES.get(op, ("i32", "f32"))
        return (op, dtype) in primitives or op not in scalar

    ops = dict.fromkeys(step.op for step in steps if step.op in recipe.features)
    return [(op, dtype) for op in ops for dtype in dtypes_of(recipe.features) if takes(op, dtype)]


def _ordinary(choices: Choices, dtype: DType) -> Literal:
    return literal(
        dtype, choices.below(2) if dtype == "bool" else choices.between(2, 12) + 0.25 * (dtype == "f32")
    )


class _PlainChain(Chain):
    def companion(self, x: Node, dtype: DType | None = None) -> Node:
        return _operand(self.draft, dtype or x.dtype, x.shape)


def _operand(draft: Draft, dtype: DType, shape: Shape) -> Node:
    items = tuple(_ordinary(draft.choices, dtype) for _ in range(max(1, len(shape) * 3)))
    if draft.reaches_memory:
        return memory.load_holding(draft, items, shape)
    nodes = [*map(draft.literal, items)]
    return memory.reshaped(draft, draft.emit("stack", *nodes), shape) if shape else nodes[0]


def _apply(draft: Draft, op: str, dtype: DType, command: Command) -> list[Node]:
    draft.has_inputs = draft.needs_outputs = command == "render"
    draft.is_total = command == "simplify" or op in ("index", "shrink")
    for shape in _SHAPES[: 3 if draft.has("higher-rank") else 2]:
        step = next(each for each in (*SCALAR_STEPS, *SHAPE_STEPS) if each.op == op)
        # The rank is tried on a stand-in, which leaves no statement behind.
        one = draft.constant(dtype, 1)
        if step.accepts(draft, draft.builder.add("expand", [one], Attrs(shape=shape)) if shape else one):
            x = (
                draft.emit("param", slot=0, dtype=dtype)
                if command == "simplify"
                else _operand(draft, dtype, shape)
            )
            return [step.build(_PlainChain(draft, x), op, x)]
    raise Unavailable(op)


def single_op(choices: Choices, recipe: Recipe, command: Command, op: str, dtype: DType) -> Sample:
    plan = partial(_apply, op=op, dtype=dtype, command=command)
    if command == "simplify":
        built = function_of(choices, recipe.dialect, recipe.features, plan)
    else:
        built = valid_program(choices, recipe.dialect, recipe.features, plan, as_test=command == "run")
    return Sample(Source(recipe.dialect.format(built.program).encode(), built.files), "valid")
