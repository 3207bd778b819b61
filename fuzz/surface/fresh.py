"""New terms: literals, scalar arithmetic, and array ops whose lists suit the shape of their operand."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fuzz.choices import Choices
from fuzz.choices.edges import EDGES, SHARPEST
from fuzz.generate import numbers
from fuzz.surface.language import ArrayOp, Language
from fuzz.surface.lens import HIGHEST_RANK, Type
from fuzz.surface.tree import Term, call, listing, word
from fuzz.surface.values import elements, integers, shaped
from oracle.literals import DType, Literal, literal
from oracle.program import Shape


class _ListRole(NamedTuple):
    """A thing that a list of integers can be to an array: whether an example is it, and how to draw one."""

    fits: Callable[[list[int], Shape], bool]
    draw: Callable[[Choices, Shape], Sequence[int]]


def _each_axis(holds: Callable[[int, int], bool], draw: Callable[[Choices, int], int]) -> _ListRole:
    return _ListRole(
        lambda items, shape: len(items) == len(shape) and all(map(holds, items, shape)),
        lambda choices, shape: [draw(choices, size) for size in shape],
    )


_ROLES = (
    # An order of the axes; some of the axes; another shape of the same size.
    _ListRole(
        lambda items, shape: sorted(items) == [*range(len(shape))],
        lambda c, shape: c.shuffled(range(len(shape))),
    ),
    _ListRole(
        lambda items, shape: len(set(items)) == len(items) and set(items) <= set(range(len(shape))),
        lambda c, shape: sorted(c.shuffled(range(len(shape)))[: c.between(1, len(shape))]),
    ),
    _ListRole(
        lambda items, shape: math.prod(items) == math.prod(shape),
        lambda c, shape: numbers.factorisation(c, math.prod(shape), c.between(1, HIGHEST_RANK)),
    ),
    # For each axis: an offset, a part of it, a larger size, or a small amount.
    _each_axis(lambda item, size: 0 <= item < size, lambda c, size: c.pick((0, c.below(size), size - 1))),
    _each_axis(lambda item, size: 0 < item <= size, lambda c, size: c.pick((1, c.between(1, size), size))),
    _each_axis(lambda item, size: item >= size, lambda c, size: size + c.below(4)),
    _each_axis(lambda item, size: 0 <= item <= 3, lambda c, size: c.below(3)),
    # Two amounts for each axis; any sizes.
    _ListRole(
        lambda items, shape: len(items) == 2 * len(shape), lambda c, shape: [c.below(3) for _ in 2 * shape]
    ),
    _ListRole(
        lambda items, shape: min(items) > 0,
        lambda c, shape: [c.between(1, 3) for _ in range(c.between(1, 2))],
    ),
)


def any_shape(choices: Choices) -> Shape:
    rank = choices.weighted({1: 4, 2: 5, 3: 3})
    return tuple(
        choices.pick((2, 3, 2, 1, 4, 3, 5)[: 8 - 2 * rank + (rank == 1)] + (1,) * (rank == 3))
        for _ in range(rank)
    )


def array(choices: Choices, dtype: DType, shape: Shape) -> Term:
    """Mostly distinct elements, and now and then all of one sign, or all at an edge."""
    count, style = math.prod(shape), choices.below(10)
    if style < 4 or dtype == "bool":
        return shaped(numbers.data(choices, dtype, count), shape)
    sign = -1 if style in (4, 6) else 1
    items = choices.shuffled(range(1, count + 4))[:count]
    return shaped(
        (literal(dtype, sign * item * (choices.pick((1, -1)) if style == 5 else 1)) for item in items), shape
    )


def near(choices: Choices, old: Literal, constants: Sequence[Literal]) -> Literal:
    """Sizes and positions far outnumber data among a test's integers, so most changes are small."""
    if old.dtype == "i32" and choices.chance(0.65):
        steps = (
            old.bits + 1,
            old.bits - 1,
            old.bits + 1,
            old.bits - 1,
            0,
            1,
            -1,
            -old.bits,
            choices.between(-3, 9),
        )
        return literal("i32", max(-(2**31), min(2**31 - 1, choices.pick(steps))))
    if constants and choices.chance(0.3):
        return numbers.related(choices, choices.pick(constants), old.dtype)
    return numbers.any_literal(choices, old.dtype)


def scalar(
    choices: Choices, language: Language, dtype: DType, leaves: Sequence[Term], depth: int, *, is_small: bool
) -> Term:
    """Arithmetic on literals and on `leaves`, which have this dtype. A small one may serve as a position."""
    ops = [each for each in language.scalar_ops if each.result == dtype]
    if depth > 0 and ops:
        op = choices.pick(ops)
        deep = choices.below(len(op.operands))
        operands = (
            scalar(
                choices,
                language,
                each,
                leaves if each == dtype and (at == deep or choices.chance(0.2)) else (),
                (depth - 1) * (at == deep or choices.chance(0.3)),
                is_small=is_small,
            )
            for at, each in enumerate(op.operands)
        )
        return call(op.example.text, *operands, *op.example.parts)
    if leaves:
        return choices.pick(leaves)
    if not is_small:
        return word(
            choices.pick(EDGES[dtype][:SHARPEST])
            if choices.chance(0.25)
            else numbers.any_literal(choices, dtype)
        )
    items = [literal(dtype, choices.between(-2, 4)) for _ in range(2)]
    return (
        _element(choices, language, items)
        if language.lens.has_positions and choices.chance(0.35)
        else word(items[0])
    )


def position(choices: Choices, language: Language) -> Term:
    """An element of a list at a position computed from narrow values, which only just fits or misses."""

    def narrow() -> Term:
        low, high = sorted(choices.between(-2, choices.pick((2, 3, 9))) for _ in range(2))
        ends = [word(low), word(high)]
        if choices.chance(0.3):
            return word(choices.pick((2, 3, low, high)))
        if choices.chance(0.5):
            return call(
                "where", call("cmplt", _element(choices, language, [word(0), word(3)]), word(2)), *ends
            )
        return _element(choices, language, choices.shuffled(ends))

    ops = [each for each in language.scalar_ops if each.result == "i32" and set(each.operands) == {"i32"}]
    op = choices.pick([*ops, *(each for each in ops * 3 if each.example.text in ("mul", "mod"))])
    at = call(op.example.text, *(narrow() for _ in op.operands), *op.example.parts)
    at = call("add", at, word(choices.between(-1, 4))) if choices.chance(0.5) else at
    return Type("i32", (1,), language.lens.readers[0]).element(
        listing(range(5, 5 + choices.between(1, 7))), [at]
    )


def _element(choices: Choices, language: Language, items: Sequence[object]) -> Term:
    """It is no constant to an analysis of intervals."""
    return Type("i32", (len(items),), language.lens.readers[0]).element(
        listing(items), [choices.below(len(items))]
    )


def any_array_op(choices: Choices, language: Language) -> ArrayOp:
    """Arithmetic is rare among them, since it does to an array what it does to a scalar."""
    plain = language.scalar_names
    op = choices.weighted(
        {each.example.text: 1 if each.example.text in plain else 5 for each in language.array_ops}
    )
    return choices.pick([each for each in language.array_ops if each.example.text == op])


def applied(choices: Choices, op: ArrayOp, x: Term, dtype: DType, shape: Shape) -> Term:
    """The op's example on another operand, with all else drawn anew to suit that."""

    def redrawn(part: Term) -> Term:
        if part.kind == "attribute":
            return part._replace(parts=(redrawn(part.parts[0]),))
        items, old_shape = elements(part) or ([], ())
        roles = [role for role in _ROLES if (given := integers(part)) and role.fits(given, op.shape)]
        # A list of the operand's own shape may as well be a second array.
        if roles and (old_shape != op.shape or choices.chance(0.7)):
            return listing(choices.pick(roles[: choices.pick((1, 2, len(roles)))]).draw(choices, shape))
        if part.kind == "word" and items:
            is_index = items[0].dtype == "i32" and 0 <= items[0].bits <= max(op.shape, default=0)
            return word(
                choices.below(max(len(shape), choices.pick(shape)) + choices.chance(0.2))
                if is_index
                else near(choices, items[0], ())
            )
        if part.kind == "word":
            return part
        if len(shape) == 2 and choices.chance(0.4):
            return array(choices, dtype, (shape[1], choices.between(1, 3)))
        return array(choices, dtype, shape) if choices.chance(0.9) else word(choices.below(2))

    return call(op.example.text, x, *map(redrawn, op.example.parts[1:]))
