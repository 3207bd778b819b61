"""Faults in `gradient`."""

from collections.abc import Callable

from fuzz.generate.faults.patch import Patch, Term, term_of
from fuzz.generate.faults.table import fault, is_by_line


def _smooth(p: Patch, x: Term) -> Term:
    for _ in range(p.choices.below(3)):
        op = p.pick_op("add mul max sub sin exp2 neg")
        other = p.choices.pick([x, term_of(2.0)])
        x = p.op(op, x, other) if op in ("add", "mul", "max", "sub") else p.op(op, x)
    return x


@fault("bad-gradient", weight=3, needs="gradient f32")
def gradient_of_a_vector(p: Patch) -> None:
    x = p.unknown("f32")
    p.op("gradient", p.stack([_smooth(p, x)] * p.choices.between(1, 2)), x)


@fault("bad-gradient", weight=2, needs="gradient f32")
def gradient_of_another_dtype(p: Patch) -> None:
    x = p.unknown("f32")
    p.op("gradient", p.op("cast", _smooth(p, x), dtype=p.other_dtype("f32")), x)


@fault("bad-gradient", weight=3, needs="gradient f32")
def gradient_by_another_dtype(p: Patch) -> None:
    x = p.unknown(p.other_dtype("f32"))
    p.op("gradient", _smooth(p, p.op("cast", x, dtype="f32")), x)


@fault("bad-gradient", weight=4, needs="gradient f32")
def gradient_by_a_literal(p: Patch) -> None:
    x = p.op("const", 3.0) if p.choices.chance(0.5) else 3.0
    p.op("gradient", _smooth(p, p.op("mul", x, p.value("f32"))), x)


def _differentiate_through(p: Patch, obstacle: Callable[[Term], Term], *, may_hide: bool = False) -> None:
    x = p.unknown("f32")
    y = _smooth(p, obstacle(_smooth(p, x)))
    if may_hide and p.choices.chance(0.25):
        # The obstacle gets no share, and is refused all the same.
        y = p.op("where", p.op("cmplt", y, 1.0), x, 0.0)
    elif p.choices.chance(0.4):
        y = p.op("add", y, x)
    p.op("gradient", y, x)


@fault("not-differentiable", weight=5, needs="gradient f32 param call")
def gradient_through_a_call(p: Patch) -> None:
    def obstacle(x: Term) -> Term:
        spare = [2.0] if p.choices.chance(0.25) else []
        return p.call(_smooth(p, p.param_on(0, "f32")), *spare, x)

    _differentiate_through(p, obstacle, may_hide=True)


def _position_from(p: Patch, x: Term) -> Term:
    return p.op("cast", p.op("cmplt", x, 1.0), dtype="i32")


@fault("not-differentiable", weight=5, needs="gradient f32 buffer load")
def gradient_through_memory(p: Patch) -> None:
    def obstacle(x: Term) -> Term:
        cell = p.storage("f32", 2)
        if p.choices.chance(0.3):
            return p.element(cell, _position_from(p, x))
        return p.relayed(cell, x)

    _differentiate_through(p, obstacle, may_hide=True)


@fault("not-differentiable", weight=4, needs="gradient f32 reduce")
def gradient_through_a_product(p: Patch) -> None:
    _differentiate_through(p, lambda x: p.emit("reduce", [p.stack([x, 2.0])], x.type, op="mul"))


@fault("not-differentiable", weight=6, needs="gradient f32 stack index")
def gradient_through_a_computed_position(p: Patch) -> None:
    def obstacle(x: Term) -> Term:
        pair = p.stack([x, 2.0])
        position = p.op("add", 0, 0) if p.choices.chance(0.5) else _position_from(p, p.value("f32"))
        if p.choices.chance(0.5):
            return p.index(pair, position)
        return p.index(p.sliced(pair, [position], (1,)), 0)

    _differentiate_through(p, obstacle)


@fault("not-differentiable", weight=1, needs="gradient f32 index", when=is_by_line)
def gradient_through_an_index_out_of_range(p: Patch) -> None:
    _differentiate_through(p, lambda x: p.index(p.stack([x, 2.0]), p.choices.pick([-1, 2])))
