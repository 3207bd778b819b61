"""Faults in the number, kinds, dtypes and shapes of operands."""

import math

from fuzz.generate.faults import closing, parts
from fuzz.generate.faults.patch import Patch, Term, term_of
from fuzz.generate.faults.samples import BINARY, PICKY_OPS, PendingStatement, operand_dtypes, sample
from fuzz.generate.faults.table import is_by_line, rows
from oracle.graph import Type
from oracle.literals import DType
from oracle.ops import OPS
from oracle.program import Shape

_LEAVES = ("param", "buffer", "alloc")
_WITH_OPERANDS = [op for op in OPS if op not in (*_LEAVES, "const")]
_FIXED_ARITY = [op for op in _WITH_OPERANDS if OPS[op].most is not None or op == "shrink"]
# Ops with operands that must agree with one another, or be i32 scalars.
_MATCHING = f"{BINARY} where where stack store assert index shrink range"
_NEVER_IN_BODY = ("assert", "call", "shrink", "load", "store", "after", "range", "end")


def _pending(p: Patch, ops: str | list[str]) -> PendingStatement:
    op = p.pick_op(ops)
    if op not in _NEVER_IN_BODY:
        parts.maybe_in_body(p)
    return sample(p, op)


def _replace(p: Patch, pending: PendingStatement, at: int, wrong: Term) -> None:
    if pending.op == "assert" and pending.operands[at].text.startswith("%") and p.dialect.has_test_files:
        # Through this operand the assert reaches the rest of the file.
        at = 1
    pending.operands[at] = wrong
    pending.write(p)


def operand_too_few(p: Patch) -> None:
    pending = _pending(p, [op for op in _WITH_OPERANDS if op != "stack" or not p.has_lists])
    kept = len(pending.operands) if pending.op == "shrink" else OPS[pending.op].fewest
    del pending.operands[max(0, kept - 1) :]
    pending.write(p)


def operand_too_many(p: Patch) -> None:
    pending = _pending(p, _FIXED_ARITY)
    pending.operands.append(pending.operands[-1])
    pending.write(p)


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
        return parts.value(p, dtype, like.shape)
    if kind == "marker":
        p.require(p.has("stack"))
        return Term("[]", Type("marker"))
    if kind == "assertion":
        return closing.write_assert(p, 1, 1)
    version = parts.storage(p, dtype, math.prod(like.shape))
    if kind == "memory":
        return version if like.shape else parts.view(p, version)
    effect = parts.put(p, version)
    parts.after(p, version, effect)
    return effect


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


def after_on_a_view(p: Patch) -> None:
    version = parts.storage(p)
    window = parts.view(p, version, 0, p.choices.pick([(), (2,), version.shape]))
    parts.after(p, window, parts.store(p, window))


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


def operand_of_another_dtype(p: Patch) -> None:
    pending, at = _matching_operand(p, f"{_MATCHING} matmul")
    proper = pending.operands[at]
    dtype = p.other_dtype(proper.dtype)
    is_literal = not proper.shape and (pending.op == "assert" or p.choices.chance(0.5))
    wrong = term_of(parts.some_literal(p, dtype)) if is_literal else parts.value(p, dtype, proper.shape)
    _replace(p, pending, at, wrong)


def dtype_that_the_op_refuses(p: Patch) -> None:
    op = p.pick_op(PICKY_OPS)
    refused: list[DType] = [dtype for dtype in p.dtypes if dtype not in operand_dtypes(p, op)]
    p.require(refused)
    parts.maybe_in_body(p)
    sample(p, op, p.choices.pick(refused)).write(p)


def bitcast_to_bool(p: Patch) -> None:
    p.op("bitcast", parts.value(p, parts.some_dtype(p)), dtype="bool")


def float_const_of_another_dtype(p: Patch) -> None:
    p.op("const", p.choices.pick([1.0, 0.0, 2.5]), dtype=p.other_dtype("f32"))


def _near_shape(p: Patch, shape: Shape) -> Shape:
    """A shape that broadcasting, or comparing only sizes or only ranks, would let through."""
    near: list[Shape] = [(1,), (1,), (2,)]
    if shape:
        near = [(), (), (*shape[:-1], shape[-1] + 1), (1, *shape[1:]), (math.prod(shape),), shape[::-1]]
        near += [(1, *shape), (*shape, 1)] if p.has("higher-rank") else []
    return p.choices.pick([other for other in near if other != shape])


def operand_of_another_shape(p: Patch) -> None:
    pending, at = _matching_operand(p, _MATCHING)
    proper = pending.operands[at]
    if pending.op == "assert":
        wrong = parts.stack(p, [proper] * p.choices.between(1, 2))
    else:
        wrong = parts.value(p, proper.dtype, _near_shape(p, proper.shape))
    _replace(p, pending, at, wrong)


def index_past_the_rank(p: Patch) -> None:
    parts.maybe_in_body(p)
    source = parts.value(p, parts.some_dtype(p), parts.some_shape(p))
    parts.index(p, source, *[0] * (len(source.shape) + 1))


def shrink_to_another_rank(p: Patch) -> None:
    pending = sample(p, "shrink")
    shape = pending.attrs["shape"]
    if pending.gives.kind == "memory":
        pending.attrs["shape"] = (1, *(shape or (1,)))
    else:
        pending.attrs["shape"] = p.choices.pick([shape[:-1], (*shape, 1)])
    pending.write(p)


def _shaped(p: Patch, op: str, old: Shape, new: Shape, /, **attrs: object) -> None:
    parts.maybe_in_body(p)
    dtype = p.choices.pick(operand_dtypes(p, op))
    p.emit(op, [parts.value(p, dtype, old)], Type("value", dtype, new), **attrs)


def expand_to_a_scalar(p: Patch) -> None:
    _shaped(p, "expand", (), (), shape=())


def expand_that_does_not_fit(p: Patch) -> None:
    old = (p.choices.between(2, 3), *parts.some_shape(p)[:1])
    new = p.choices.pick(
        [(old[0] * 2, *old[1:]), (1, *old[1:]), (2, *old), (*old, 1), (old[0] + 1, *old[1:])]
    )
    _shaped(p, "expand", old, new, shape=new)


def reduce_of_a_scalar(p: Patch) -> None:
    _shaped(p, "reduce", (), (), op=p.choices.pick(["add", "mul", "max"]))


def pop_outside_the_rank(p: Patch) -> None:
    old = parts.some_shape(p, 1)
    pop = p.choices.pick([0, len(old) + 1])
    _shaped(p, "reduce", old, old[pop:], op="add", pop=pop)


def reshape_to_another_count(p: Patch) -> None:
    old = parts.some_shape(p)
    count = math.prod(old)
    shapes: list[Shape] = [(count + 1,), (max(1, count - 1),), (*old, 2), old[1:], ()]
    new = p.choices.pick([shape for shape in shapes if math.prod(shape) != count])
    _shaped(p, "reshape", old, new, shape=new)


def order_that_is_no_permutation(p: Patch) -> None:
    old = (p.choices.between(1, 2),) * p.choices.between(1, 3)
    order = p.choices.shuffled(range(len(old)))
    wrong = [order[:-1], [*order, len(old)], [axis + 1 for axis in order], [*order[:-1], len(old)]]
    if len(old) > 1:
        wrong += [[*order[:-1], order[0]]] * 3
    _shaped(p, "permute", old, old, order=tuple(p.choices.pick(wrong)))


def pads_of_another_count(p: Patch) -> None:
    old = parts.some_shape(p)
    counts = [count for count in (2 * len(old) + step for step in (-2, -1, 1, 2)) if count >= 0]
    _shaped(p, "pad", old, old, pads=(0,) * p.choices.pick(counts))


def matmul_that_does_not_fit(p: Patch) -> None:
    pending = _pending(p, "matmul")
    left, right = pending.operands
    at = p.choices.below(2)
    (m, k), n = left.shape, right.shape[1]
    shapes: list[Shape] = [(k,), (m, k + 1), (1, m, k)] if at == 0 else [(k,), (k + 1, n), (k, n, 1)]
    _replace(p, pending, at, parts.value(p, left.dtype, p.choices.pick(shapes)))


FAULTS = [
    *rows("operand-count", {operand_too_few: 8, operand_too_many: 10, leaf_with_wrong_count: 3}),
    *rows("operand-kind", {operand_of_another_kind: 20}),
    *rows("operand-kind", {after_on_a_view: 4}, "buffer shrink store after"),
    *rows("operand-kind", {end_of_no_range: 4}, "range end"),
    *rows("dtype-mismatch", {operand_of_another_dtype: 22, dtype_that_the_op_refuses: 16}),
    *rows("dtype-mismatch", {bitcast_to_bool: 2}, "bitcast"),
    *rows("dtype-mismatch", {float_const_of_another_dtype: 2}, "const f32", when=is_by_line),
    *rows("shape-mismatch", {operand_of_another_shape: 20}, "stack"),
    *rows("shape-mismatch", {index_past_the_rank: 3}, "index"),
    *rows("shape-mismatch", {shrink_to_another_rank: 3}, "shrink"),
    *rows("shape-mismatch", {expand_to_a_scalar: 2}, "expand"),
    *rows("shape-mismatch", {expand_that_does_not_fit: 5}, "expand expand-axes"),
    *rows("shape-mismatch", {reduce_of_a_scalar: 3}, "reduce"),
    *rows("shape-mismatch", {pop_outside_the_rank: 4}, "reduce pop"),
    *rows("shape-mismatch", {reshape_to_another_count: 5}, "reshape"),
    *rows("shape-mismatch", {order_that_is_no_permutation: 5}, "permute"),
    *rows("shape-mismatch", {pads_of_another_count: 4}, "pad"),
    *rows("shape-mismatch", {matmul_that_does_not_fit: 4}, "matmul higher-rank"),
]
