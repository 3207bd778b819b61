"""Faults in `gradient`."""

from collections.abc import Callable

from fuzz.generate.faults import parts
from fuzz.generate.faults.patch import Patch, Term, term_of
from fuzz.generate.faults.table import is_by_line, rows
from oracle.graph import Type

_SCALAR = Type("value", "f32")


def _smooth(p: Patch, x: Term) -> Term:
    for _ in range(p.choices.below(3)):
        op = p.pick_op("add mul max sub sin exp2 neg")
        other = p.choices.pick([x, term_of(2.0)])
        x = p.op(op, x, other) if op in ("add", "mul", "max", "sub") else p.op(op, x)
    return x


def gradient_of_a_vector(p: Patch) -> None:
    x = parts.unknown(p, "f32")
    p.op("gradient", parts.stack(p, [_smooth(p, x)] * p.choices.between(1, 2)), x)


def gradient_of_another_dtype(p: Patch) -> None:
    x = parts.unknown(p, "f32")
    p.op("gradient", p.op("cast", _smooth(p, x), dtype=p.other_dtype("f32")), x)


def gradient_by_another_dtype(p: Patch) -> None:
    x = parts.unknown(p, p.other_dtype("f32"))
    p.op("gradient", _smooth(p, p.op("cast", x, dtype="f32")), x)


def gradient_by_a_literal(p: Patch) -> None:
    x = p.op("const", 3.0) if p.choices.chance(0.5) else 3.0
    p.op("gradient", _smooth(p, p.op("mul", x, parts.value(p, "f32"))), x)


def _differentiate_through(p: Patch, obstacle: Callable[[Term], Term], *, may_hide: bool = False) -> None:
    x = parts.unknown(p, "f32")
    y = _smooth(p, obstacle(_smooth(p, x)))
    if may_hide and p.choices.chance(0.25):
        # The obstacle gets no share, and is refused all the same.
        y = p.op("where", p.op("cmplt", y, 1.0), x, 0.0)
    elif p.choices.chance(0.4):
        y = p.op("add", y, x)
    p.op("gradient", y, x)


def gradient_through_a_call(p: Patch) -> None:
    def obstacle(x: Term) -> Term:
        spare = [2.0] if p.choices.chance(0.25) else []
        return p.emit("call", [_smooth(p, parts.param_on(p, 0, "f32")), *spare, x], _SCALAR)

    _differentiate_through(p, obstacle, may_hide=True)


def _position_from(p: Patch, x: Term) -> Term:
    return p.op("cast", p.op("cmplt", x, 1.0), dtype="i32")


def gradient_through_memory(p: Patch) -> None:
    def obstacle(x: Term) -> Term:
        cell = parts.storage(p, "f32", 2)
        if p.choices.chance(0.3):
            return parts.element(p, cell, _position_from(p, x))
        return parts.element(p, parts.after(p, cell, parts.put(p, cell, 0, x)))

    _differentiate_through(p, obstacle, may_hide=True)


def gradient_through_a_product(p: Patch) -> None:
    _differentiate_through(p, lambda x: p.emit("reduce", [parts.stack(p, [x, 2.0])], _SCALAR, op="mul"))


def gradient_through_a_computed_position(p: Patch) -> None:
    def obstacle(x: Term) -> Term:
        pair = parts.stack(p, [x, 2.0])
        position = p.op("add", 0, 0) if p.choices.chance(0.5) else _position_from(p, parts.value(p, "f32"))
        if p.choices.chance(0.5):
            return parts.index(p, pair, position)
        return parts.index(p, p.emit("shrink", [pair, position], Type("value", "f32", (1,)), shape=(1,)), 0)

    _differentiate_through(p, obstacle)


def gradient_through_an_index_out_of_range(p: Patch) -> None:
    _differentiate_through(p, lambda x: parts.index(p, parts.stack(p, [x, 2.0]), p.choices.pick([-1, 2])))


FAULTS = [
    *rows(
        "bad-gradient",
        {
            gradient_of_a_vector: 3,
            gradient_of_another_dtype: 2,
            gradient_by_another_dtype: 3,
            gradient_by_a_literal: 4,
        },
        "gradient f32",
    ),
    *rows("not-differentiable", {gradient_through_a_call: 5}, "gradient f32 param call"),
    *rows("not-differentiable", {gradient_through_memory: 5}, "gradient f32 buffer load"),
    *rows("not-differentiable", {gradient_through_a_product: 4}, "gradient f32 reduce"),
    *rows("not-differentiable", {gradient_through_a_computed_position: 6}, "gradient f32 stack index"),
    *rows(
        "not-differentiable",
        {gradient_through_an_index_out_of_range: 1},
        "gradient f32 index",
        when=is_by_line,
    ),
]
