"""Faults in the number, kinds, dtypes and shapes of operands."""

import math

from fuzz.generate.faults import closing
from fuzz.generate.faults.patch import Patch, Term, term_of
from fuzz.generate.faults.samples import BINARY, PICKY_OPS, PendingStatement, operand_dtypes, sample
from fuzz.generate.faults.table import fault, is_by_line
from oracle.graph import Type
from oracle.literals import DType
from oracle.ops import OPS, SERIAL_OPS
from oracle.program import Shape

_LEAVES = ("param", "buffer", "alloc")
_WITH_OPERANDS = [op for op in SERIAL_OPS if op not in (*_LEAVES, "const")]
_FIXED_ARITY = [op for op in _WITH_OPERANDS if OPS[op].most is not None or op == "shrink"]
# Ops with operands that must agree with one another, or be i32 scalars.
_MATCHING = f"{BINARY} where where stack store assert index shrink range"
_NEVER_IN_BODY = ("assert", "call", "shrink", "load", "store", "after", "range", "end")


def _pending(p: Patch, ops: str | list[str]) -> PendingStatement:
    op = p.pick_op(ops)
    if op not in _NEVER_IN_BODY:
        p.maybe_in_body()
    return sample(p, op)


def _replace(p: Patch, pending: PendingStatement, at: int, wrong: Term) -> None:
    if pending.op == "assert" and pending.operands[at].text.startswith("%") and p.dialect.has_test_files:
        # Through this operand the assert reaches the rest of the file.
        at = 1
    pending.operands[at] = wrong
    pending.write(p)


@fault("operand-count", weight=8)
def operand_too_few(p: Patch) -> None:
    pending = _pending(p, [op for op in _WITH_OPERANDS if op != "stack" or not p.has_lists])
    kept = len(pending.operands) if pending.op == "shrink" else OPS[pending.op].fewest
    del pending.operands[max(0, kept - 1) :]
    pending.write(p)


@fault("operand-count", weight=10)
def operand_too_many(p: Patch) -> None:
    pending = _pending(p, _FIXED_ARITY)
    pending.operands.append(pending.operands[-1])
    pending.write(p)


@fault("operand-count", weight=3)
def leaf_with_wrong_count(p: Patch) -> None:
    line = sample(p, p.pick_op(_LEAVES if p.has_lists else (*_LEAVES, "const"))).write(p)
    if p.choices.chance(0.5):
        line.operands.clear()
    elif p.has_lists and line.op != "alloc":
        line.operands += line.operands[-1:] * (3 - len(line.operands))
    else:
        line.operands *= 2


def _of_kind(p: Patch, kind: str, like: Type) -> Term:
    """Something of another kind, as like the proper operand as it can be."""
    dtype = like.dtype if like.kind in ("value", "memory") else "i32"
    if kind == "value":
        return p.value(dtype, like.shape)
    if kind == "marker":
        p.require(p.has("stack"))
        return Term("[]", Type("marker"))
    if kind == "assertion":
        return closing.write_assert(p, 1, 1)
    version = p.storage(dtype, math.prod(like.shape))
    if kind == "memory":
        return version if like.shape else p.view(version)
    effect = p.put(version)
    p.after(version, effect)
    return effect


@fault("operand-kind", weight=20)
def operand_of_another_kind(p: Patch) -> None:
    op = p.pick_op([*_WITH_OPERANDS, *["load", "store", "after", "end", "shrink"] * 2])
    pending = sample(p, op)
    at = p.choices.below(len(pending.operands))
    proper = pending.operands[at].type
    kinds = ["value", "value", "marker" if p.has_lists else "assertion"]
    if p.has("buffer", "shrink", "store", "after"):
        kinds += ["memory", "memory", "memory", "effect"]
    barred = ("value", "memory") if op == "shrink" and at == 0 else (proper.kind,)
    _replace(
        p, pending, at, _of_kind(p, p.choices.pick([kind for kind in kinds if kind not in barred]), proper)
    )


@fault("operand-kind", weight=4, needs="buffer shrink store after")
def after_on_a_view(p: Patch) -> None:
    version = p.storage()
    window = p.view(version, 0, p.choices.pick([(), (2,), version.shape]))
    p.after(window, p.store(window))


@fault("operand-kind", weight=4, needs="range end")
def end_of_no_range(p: Patch) -> None:
    pending = sample(p, "end")
    effect, counter = pending.operands
    form = p.choices.pick(["computed", "literal", "swapped"])
    if form == "swapped":
        pending.operands = [counter, effect]
    else:
        pending.operands[1] = p.op("add", counter, 0) if form == "computed" else term_of(2)
    pending.write(p)


def _matching_operand(p: Patch, ops: str) -> tuple[PendingStatement, int]:
    pending = _pending(p, ops)
    first = 1 if pending.op in ("index", "shrink", "store", "assert") else 0
    return pending, p.choices.between(first, len(pending.operands) - 1)


@fault("dtype-mismatch", weight=22)
def operand_of_another_dtype(p: Patch) -> None:
    pending, at = _matching_operand(p, f"{_MATCHING} matmul")
    proper = pending.operands[at]
    dtype = p.other_dtype(proper.dtype)
    is_literal = not proper.shape and (pending.op == "assert" or p.choices.chance(0.5))
    wrong = term_of(p.some_literal(dtype)) if is_literal else p.value(dtype, proper.shape)
    _replace(p, pending, at, wrong)


@fault("dtype-mismatch", weight=16)
def dtype_that_the_op_refuses(p: Patch) -> None:
    op = p.pick_op(PICKY_OPS)
    refused: list[DType] = [dtype for dtype in p.dtypes if dtype not in operand_dtypes(p, op)]
    p.require(refused)
    p.maybe_in_body()
    sample(p, op, p.choices.pick(refused)).write(p)


@fault("dtype-mismatch", weight=2, needs="bitcast")
def bitcast_to_bool(p: Patch) -> None:
    p.op("bitcast", p.value(p.some_dtype()), dtype="bool")


@fault("dtype-mismatch", weight=2, needs="const f32", when=is_by_line)
def float_const_of_another_dtype(p: Patch) -> None:
    p.op("const", p.choices.pick([1.0, 0.0, 2.5]), dtype=p.other_dtype("f32"))


def _near_shape(p: Patch, shape: Shape) -> Shape:
    """A shape that broadcasting, or comparing only sizes or only ranks, would let through."""
    near: list[Shape] = [(1,), (1,), (2,)]
    if shape:
        near = [(), (), (*shape[:-1], shape[-1] + 1), (1, *shape[1:]), (math.prod(shape),), shape[::-1]]
        near += [(1, *shape), (*shape, 1)] if p.has("higher-rank") else []
    return p.choices.pick([other for other in near if other != shape])


@fault("shape-mismatch", weight=20, needs="stack")
def operand_of_another_shape(p: Patch) -> None:
    pending, at = _matching_operand(p, _MATCHING)
    proper = pending.operands[at]
    if pending.op == "assert":
        wrong = p.stack([proper] * p.choices.between(1, 2))
    else:
        wrong = p.value(proper.dtype, _near_shape(p, proper.shape))
    _replace(p, pending, at, wrong)


@fault("shape-mismatch", weight=3, needs="index")
def index_past_the_rank(p: Patch) -> None:
    p.maybe_in_body()
    source = p.value(p.some_dtype(), p.some_shape())
    p.index(source, *[0] * (len(source.shape) + 1))


@fault("shape-mismatch", weight=3, needs="shrink")
def shrink_to_another_rank(p: Patch) -> None:
    pending = sample(p, "shrink")
    shape = pending.attrs["shape"]
    if pending.gives.kind == "memory":
        pending.attrs["shape"] = (1, *(shape or (1,)))
    else:
        pending.attrs["shape"] = p.choices.pick([shape[:-1], (*shape, 1)])
    pending.write(p)


def _shaped(p: Patch, op: str, old: Shape, new: Shape, /, **attrs: object) -> None:
    p.maybe_in_body()
    dtype = p.choices.pick(operand_dtypes(p, op))
    p.emit(op, [p.value(dtype, old)], Type("value", dtype, new), **attrs)


@fault("shape-mismatch", weight=2, needs="expand")
def expand_to_a_scalar(p: Patch) -> None:
    _shaped(p, "expand", (), (), shape=())


@fault("shape-mismatch", weight=5, needs="expand expand-axes")
def expand_that_does_not_fit(p: Patch) -> None:
    old = (p.choices.between(2, 3), *p.some_shape()[:1])
    new = p.choices.pick(
        [(old[0] * 2, *old[1:]), (1, *old[1:]), (2, *old), (*old, 1), (old[0] + 1, *old[1:])]
    )
    _shaped(p, "expand", old, new, shape=new)


@fault("shape-mismatch", weight=3, needs="reduce")
def reduce_of_a_scalar(p: Patch) -> None:
    _shaped(p, "reduce", (), (), op=p.choices.pick(["add", "mul", "max"]))


@fault("shape-mismatch", weight=4, needs="reduce pop")
def pop_outside_the_rank(p: Patch) -> None:
    old = p.some_shape(1)
    pop = p.choices.pick([0, len(old) + 1])
    _shaped(p, "reduce", old, old[pop:], op="add", pop=pop)


@fault("shape-mismatch", weight=5, needs="reshape")
def reshape_to_another_count(p: Patch) -> None:
    old = p.some_shape()
    count = math.prod(old)
    shapes: list[Shape] = [(count + 1,), (max(1, count - 1),), (*old, 2), old[1:], ()]
    new = p.choices.pick([shape for shape in shapes if math.prod(shape) != count])
    _shaped(p, "reshape", old, new, shape=new)


@fault("shape-mismatch", weight=5, needs="permute")
def order_that_is_no_permutation(p: Patch) -> None:
    old = (p.choices.between(1, 2),) * p.choices.between(1, 3)
    order = p.choices.shuffled(range(len(old)))
    wrong = [order[:-1], [*order, len(old)], [axis + 1 for axis in order], [*order[:-1], len(old)]]
    if len(old) > 1:
        wrong += [[*order[:-1], order[0]]] * 3
    _shaped(p, "permute", old, old, order=tuple(p.choices.pick(wrong)))


@fault("shape-mismatch", weight=4, needs="pad")
def pads_of_another_count(p: Patch) -> None:
    old = p.some_shape()
    counts = [count for count in (2 * len(old) + step for step in (-2, -1, 1, 2)) if count >= 0]
    _shaped(p, "pad", old, old, pads=(0,) * p.choices.pick(counts))


@fault("shape-mismatch", weight=4, needs="matmul higher-rank")
def matmul_that_does_not_fit(p: Patch) -> None:
    pending = _pending(p, "matmul")
    left, right = pending.operands
    at = p.choices.below(2)
    (m, k), n = left.shape, right.shape[1]
    shapes: list[Shape] = [(k,), (m, k + 1), (1, m, k)] if at == 0 else [(k,), (k + 1, n), (k, n, 1)]
    _replace(p, pending, at, p.value(left.dtype, p.choices.pick(shapes)))
