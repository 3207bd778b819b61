"""Faults that are met only while an assert is evaluated."""

import math
from collections.abc import Callable

from fuzz.generate.faults import closing
from fuzz.generate.faults.calls import joined
from fuzz.generate.faults.patch import Patch, Term, term_of
from fuzz.generate.faults.table import fault
from oracle.literals import MAX, MIN, Literal, f32, i32

# The nearest f32 values outside the i32 range come first.
_UNCASTABLE = (2.0**31, -(2.0**31) - 256, 2.0**31, math.nan, math.inf, -math.inf, 2.0**32, -1e30)


def _operand(p: Patch, good: Literal, bad: Literal, *, may_be_vector: bool) -> Term:
    """A value that is `bad` at least once: always, in one iteration, or in one element."""
    items = [good, good, bad][p.choices.below(2) :]
    if p.choices.chance(0.25):
        items = p.choices.shuffled(items)
    if p.has("range", "end") and p.has_memory() and p.choices.chance(0.3):
        counter = p.counter(len(items))
        if p.choices.chance(0.5):
            return p.index(p.stack(items), counter)
        return p.element(p.buffer(bad.dtype, len(items), data=tuple(items)), counter)
    if may_be_vector and p.has("vector-arithmetic") and p.choices.chance(0.25):
        return p.stack(items)
    if bad.dtype == "i32" and abs(bad.bits) < 100 and p.choices.chance(0.25):
        return p.op("add", p.scalar(i32(bad.bits + 3)), -3)
    return p.scalar(bad)


def _evaluate(p: Patch, make: Callable[[], Term]) -> None:
    """Bring the faulting node into the cone of an assert that would hold if it gave any value."""
    # A value of the base that no assert needs may have a fault of its own.
    p.may_borrow = False
    is_spare = p.has("call") and p.choices.chance(0.12)
    if is_spare:
        # Beside memory, an argument that the body ignores is not evaluated.
        p.features -= {"buffer"}
    p.maybe_in_body()
    result = make()
    if result.shape and not result.has_params and not result.open and p.choices.chance(0.8):
        closing.write_assert(p, result, result)
        return
    result = closing.results(p)[-1]
    other = term_of(p.some_literal(result.dtype))
    # Most often the value reaches the assert: whether a fault counts when it is discarded is disputed.
    form = p.choices.below(36)
    if is_spare:
        closing.write_assert(p, p.call(other, result), other)
    elif form < 3:
        closing.write_assert(
            p, p.op("where", *((True, other, result) if form else (False, result, other))), other
        )
    elif form == 3 and result.dtype == "i32":
        closing.write_assert(p, p.op("mul", result, 0), 0)
    elif form == 4:
        closing.write_assert(p, p.index(p.stack([other, result]), 0), other)
    elif form == 5 and p.has_memory():
        stored = p.relayed(p.storage(result.dtype, 2), result)
        closing.write_assert(p, stored, stored)
    else:
        closing.write_assert(p, *p.choices.pick([(result, result), (result, other), (other, result)]))


def _binary(p: Patch, ops: str, good: int, bad: int) -> Term:
    right = _operand(p, i32(good), i32(bad), may_be_vector=True)
    left = p.value("i32", right.shape) if right.shape or p.choices.chance(0.8) else p.choices.pick([0, MIN])
    return p.op(p.pick_op(ops), left, right)


@fault("division-by-zero", weight=16, needs="assert")
def zero_divisor(p: Patch) -> None:
    _evaluate(p, lambda: _binary(p, "div mod", p.choices.pick([1, -1, 2]), 0))


@fault("shift-out-of-range", weight=12, needs="assert shl")
def shift_count_outside_0_to_31(p: Patch) -> None:
    count = p.choices.pick([32, 32, -1, -1, 33, 64, 256, -32, MIN, MAX])
    _evaluate(p, lambda: _binary(p, "shl", p.choices.pick([0, 31]), count))


@fault("cast-out-of-range", weight=12, needs="assert cast f32")
def float_that_fits_no_i32(p: Patch) -> None:
    def make() -> Term:
        if p.choices.chance(0.2):
            number = p.op("cast", p.scalar(i32(p.choices.pick([MAX, MAX - 63]))), dtype="f32")
        else:
            number = _operand(p, f32(-(2.0**31)), f32(p.choices.pick(_UNCASTABLE)), may_be_vector=True)
        return p.op("cast", number, dtype="i32")

    _evaluate(p, make)


@fault("index-out-of-range", weight=12, needs="assert stack index")
def index_outside_its_axis(p: Patch) -> None:
    def make() -> Term:
        source = p.value(p.some_dtype(), p.some_shape(1))
        axis = p.choices.below(len(source.shape))
        size = source.shape[axis]
        bad = p.choices.pick([size, size, size, -1, -1, -size, MIN, MAX])
        return p.index(source, *[0] * axis, _operand(p, i32(size - 1), i32(bad), may_be_vector=False))

    _evaluate(p, make)


@fault("unbound-param", weight=8, needs="assert param")
def param_outside_any_call(p: Patch) -> None:
    """Alone, as an argument, or after a call has given that same param a value."""
    dtype = p.some_dtype()
    free = p.note(p.param_on(0, dtype), has_params=False)
    form = p.choices.below(6)
    if form == 0:
        free = p.call(free, free)
    elif form == 1:
        bound = p.call(free, p.some_literal(dtype))
        free = p.op("xor" if dtype == "bool" else "add", bound, free)
    elif form == 2:
        free = joined(p, term_of(p.some_literal(dtype)), free)
    if not p.dialect.has_test_files:
        closing.write_assert(p, free, free)
