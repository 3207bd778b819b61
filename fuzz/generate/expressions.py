"""Grows chains from the table of steps."""

from collections.abc import Callable
from contextlib import suppress

from fuzz.generate.chain import Chain, Step, fresh_value
from fuzz.generate.draft import Draft, Unavailable
from fuzz.generate.scalar_steps import SCALAR_STEPS
from fuzz.generate.shape_steps import SHAPE_STEPS, any_shape
from oracle.graph import Node
from oracle.literals import DType, literal
from oracle.program import Shape

_STEPS = [*SCALAR_STEPS, *SHAPE_STEPS]
_TYPE_KEEPING_STEPS = [step for step in SCALAR_STEPS if step.op not in ("cast", "bitcast", "cmplt", "cmpeq")]

# Ops that cancel, absorb or distribute over one another, so that rewrites look for them side by side.
_KIN = (
    {"mul", "div", "mod", "shl"},
    {"mul", "div"},
    {"div", "mod"},
    {"add", "sub", "mul", "neg"},
    {"add", "div", "mod", "cmplt"},
    {"mul", "recip", "fdiv", "sqrt"},
    {"cmplt", "where", "max", "xor", "relu"},
    {"cast", "bitcast", "cmplt", "floor"},
    {"exp2", "log2", "exp", "log", "sqrt"},
    {"exp2", "log2"},
    {"stack", "index"},
    {"permute", "index"},
    {"expand", "reduce"},
    {"pad", "shrink", "reduce"},
    {"reshape", "permute"},
    {"reshape", "pad", "shrink", "expand"},
    {"permute", "matmul", "reduce"},
    {"detach", "mul", "max", "stage"},
)


def are_kin(first: str, second: str) -> bool:
    return any({first, second} <= group for group in _KIN)


def _next_step(chain: Chain, x: Node, keep_type: bool) -> Step | None:
    draft, choices = chain.draft, chain.choices
    table = _TYPE_KEEPING_STEPS if keep_type else chain.steps or _STEPS
    steps = [step for step in table if step.op in draft.features and step.accepts(draft, x)]
    if chain.ops:
        kinship = choices.weighted(dict(chain.kinship))
        earlier = choices.pick(chain.ops[-2:]) if kinship == "same" else chain.ops[-1]
        groups = [group for group in _KIN if kinship == "kin" and earlier in group]
        wanted = choices.pick(groups) if groups else {earlier}
        close = [step for step in steps if step.op in wanted]
        if close and kinship != "any":
            return choices.pick(close)
    # A chain with a table of its own is one of many in its program, which should cover that table evenly.
    choose = choices.weighted if chain.steps else draft.favourite
    return choose({step: step.weight for step in steps}) if steps else None


def unchanged(chain: Chain, x: Node) -> Node:
    """`x` through an op that does nothing, which a rewrite of the next op may take for one that does."""
    draft, rank = chain.draft, len(x.shape)
    if rank and (x.open or not draft.has("vector-arithmetic")):
        return x
    ways: list[Callable[[], Node]] = [
        lambda: draft.emit("cast", x, dtype=x.dtype),
        lambda: draft.emit("where", draft.uniform(literal("bool", True), x.shape), x, x),
    ]
    if x.dtype != "bool":
        ways += [
            lambda: draft.emit("mul", x, draft.uniform(literal(x.dtype, 1), x.shape)),
            lambda: draft.emit("max", x, x),
        ]
    if rank and draft.has("permute"):
        ways += 2 * [
            lambda: draft.emit("permute", x, order=tuple(range(rank))),
            lambda: draft.emit("reshape", x, shape=x.shape),
            lambda: draft.emit("pad", x, pads=(0, 0) * rank),
            lambda: draft.emit("shrink", x, *[0] * rank, shape=x.shape),
            lambda: draft.emit("expand", x, shape=x.shape),
        ]
    with suppress(Unavailable):
        return chain.choices.pick(ways)()
    return x


def extend(chain: Chain, x: Node, steps: int, *, keep_type: bool = False, may_fork: bool = True) -> Node:
    """Apply ops one after another, now and then forking from an earlier value. Gives the last result."""
    results = [x]
    for _ in range(steps):
        if may_fork and len(results) > 1 and chain.choices.chance(0.15):
            x = chain.choices.pick(results[:-1])
        if chain.choices.chance(chain.idle_share):
            x = unchanged(chain, x)
        step = _next_step(chain, x, keep_type)
        if step is None:
            break
        result = step.build(chain, step.op, x)
        chain.ops.append(step.op)
        chain.members.append(result)
        if result.dtype == x.dtype or not keep_type:
            x = result
            results.append(x)
        if not (result.shape and result.open):
            chain.draft.offer(result)
    return x


def starting_value(draft: Draft, dtype: DType | None = None, shape: Shape | None = None) -> Node:
    choices = draft.choices
    if dtype is None and shape is None and draft.pool and choices.chance(0.25):
        return choices.pick(draft.pool[-8:])
    dtype = dtype or draft.any_dtype()
    if shape is None:
        vector_share = 0.1 if draft.counters or draft.params or not draft.has("vector-arithmetic") else 0.6
        shape = any_shape(draft) if choices.chance(vector_share) else ()
    return (draft.recall(dtype, shape) if choices.chance(0.2) else None) or fresh_value(draft, dtype, shape)


def expression(draft: Draft) -> Node:
    """A new chain, of whatever type it ends in."""
    start = starting_value(draft)
    return extend(Chain(draft, start), start, draft.choices.between(2, 5))


def to_scalar(draft: Draft, x: Node, dtype: DType) -> Node:
    """A scalar of `dtype` that depends on `x`."""
    if x.shape and x.dtype != "bool" and not x.open and draft.has("reduce"):
        while x.shape:
            x = draft.emit("reduce", x, op=draft.choices.pick(("add", "add", "max")))
    if x.shape:
        x = draft.emit("index", x, *(draft.choices.below(size) for size in x.shape))
    if x.dtype == "f32" and dtype == "i32":
        # The cast could fault.
        x = draft.emit("cmplt", x, draft.constant("f32", 1.0))
    return x if x.dtype == dtype else draft.emit("cast", x, dtype=dtype)


def ladder(draft: Draft, depth: int) -> None:
    """Each value used twice by the next: linear work if shared nodes are computed once, else exponential."""
    x = starting_value(draft, "i32", ())
    for rung in range(depth):
        # Doubling alone would shift every bit out.
        x = draft.emit("add", draft.emit("mul", x, x), 3) if rung % 6 == 0 else draft.emit("add", x, x)
    draft.offer(x)
