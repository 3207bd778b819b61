"""Literals, data and sizes, leaning toward the values at which compilers go wrong."""

import math
from collections.abc import Callable

from fuzz.choices import Choices
from fuzz.choices.edges import EDGES, SHARPEST
from oracle.literals import MAX, DType, Literal, f32, i32, literal, wrap
from oracle.program import Shape


def _edge(choices: Choices, dtype: DType) -> Literal:
    return choices.pick(EDGES[dtype][:SHARPEST] if choices.chance(0.5) else EDGES[dtype])


def _identity(choices: Choices, dtype: DType) -> Literal:
    return literal(dtype, choices.pick((0, 1, -1, 0, 1, 2, -0.0)))


def _small(choices: Choices, dtype: DType) -> Literal:
    whole = choices.between(2, 12) * (-1 if choices.chance(0.3) else 1)
    return literal(dtype, whole / choices.pick((1, 2, 4, 10, 3)) if dtype == "f32" else whole)


def _power_of_two(choices: Choices, dtype: DType) -> Literal:
    power = 2 ** choices.between(1, 30 if choices.chance(0.3) else 5) * (-1 if choices.chance(0.2) else 1)
    return literal(dtype, 1 / power if dtype == "f32" and choices.chance(0.4) else power)


def _ordinary(choices: Choices, dtype: DType) -> Literal:
    """Every bit in use, at a size that arithmetic does not swallow."""
    if dtype == "f32":
        return f32((choices.below(2**25) - 2**24) / 2 ** choices.between(18, 25))
    return literal(dtype, choices.below(2001) - 1000)


def _long(choices: Choices, dtype: DType) -> Literal:
    """Between a power of ten and the next power of two, where an f32 often takes nine digits to write."""
    number = 1000 + choices.below(24 << 14) / (1 << 14)
    return literal(dtype, number / choices.pick((1, 8, 8192)) if dtype == "f32" else int(number))


def _wide(choices: Choices, dtype: DType) -> Literal:
    bits = choices.below(2**32)
    return f32(Literal("f32", bits).value) if dtype == "f32" else literal(dtype, wrap(bits))


Style = Callable[[Choices, DType], Literal]
_LITERAL_STYLES: dict[Style, int] = {
    _identity: 6,
    _small: 6,
    _power_of_two: 3,
    _edge: 4,
    _ordinary: 2,
    _wide: 1,
    _long: 1,
}
_SUBJECT_STYLES: dict[Style, int] = {_small: 3, _ordinary: 4, _edge: 5, _wide: 2, _identity: 1}


def _in_any_style(choices: Choices, dtype: DType, styles: dict[Style, int]) -> Literal:
    return choices.pick(EDGES["bool"]) if dtype == "bool" else choices.weighted(styles)(choices, dtype)


def any_literal(choices: Choices, dtype: DType) -> Literal:
    """For the constant in `x op constant`."""
    return _in_any_style(choices, dtype, _LITERAL_STYLES)


def subject(choices: Choices, dtype: DType) -> Literal:
    """For the x in `x op constant`."""
    return _in_any_style(choices, dtype, _SUBJECT_STYLES)


def neighbour(value: Literal, step: int) -> Literal:
    """The next value up or down, and never one that an assert takes for equal."""
    if value.dtype == "bool":
        return Literal("bool", 1 - value.bits)
    if value.dtype == "i32":
        return i32(wrap(value.bits + step))
    magnitude = value.bits & 0x7FFFFFFF
    if math.isnan(value.value):
        return f32(math.inf if step > 0 else 0.0)
    return Literal("f32", value.bits + (1 if magnitude == 0 else -1 if math.isinf(value.value) else step))


def related(choices: Choices, model: Literal, dtype: DType) -> Literal:
    """A constant that repeats, undoes, divides or just misses `model`."""
    value = model.value
    if dtype == "bool" or not math.isfinite(value):
        return literal(dtype, value if dtype != "i32" else MAX)
    same = literal(dtype, value if dtype == "f32" else wrap(int(value)))
    factor = choices.pick((2, 3, 4))
    if dtype == "f32":
        options = [-value, 1 / value if value else math.inf, value * factor, value / factor]
    else:
        whole = same.bits
        options = [-whole, whole * factor, whole // factor, 2 ** (whole % 32), 32 - whole % 32]
        options.append(abs(whole).bit_length() - 1)
    changed = [literal(dtype, option if dtype == "f32" else wrap(int(option))) for option in options]
    return choices.pick([same, same, same, same, *changed, neighbour(same, 1), neighbour(same, -1)])


NEUTRAL: tuple[float, ...] = (0, 0, 1, 1, -1, -0.0, 2)


def family(choices: Choices) -> tuple[float, ...]:
    """A few numbers that divide or cancel one another, for the constants of one chain."""
    if choices.chance(0.2):
        large = choices.between(1000, 10 ** choices.between(4, 9))
        return (large, large, -large)
    a, b = (choices.pick((2, 3, 4, 2, 5, 8, 16)) * (-1 if choices.chance(0.35) else 1) for _ in range(2))
    return (a, b, a * b, a * b, abs(a * b), -a)


def data(choices: Choices, dtype: DType, count: int) -> tuple[Literal, ...]:
    """Contents for a buffer or a list: mostly distinct, so that a misplaced element shows."""
    if dtype == "i8":
        return tuple(i32((item.bits + 128) % 256 - 128) for item in data(choices, "i32", count))
    bulk = choices.bulk()
    style = bulk.weighted({"ordinary": 4, "mixed": 4, "counting": 2, "few values": 2})
    if dtype == "bool" or (style == "mixed" and count <= 64):
        return tuple(subject(bulk, dtype) for _ in range(count))
    if style == "counting":
        first = bulk.between(-3, 3)
        return tuple(literal(dtype, first + at) for at in range(count))
    if style == "few values":
        palette = [any_literal(bulk, dtype) for _ in range(bulk.between(1, 3))]
        return tuple(bulk.pick(palette) for _ in range(count))
    return tuple(_ordinary(bulk, dtype) for _ in range(count))


_LENGTH_RANGES = {(2, 4): 56, (1, 1): 8, (5, 9): 22, (10, 20): 8, (21, 40): 2}
# Where unrolling stops and vector widths end.
_EDGE_LENGTHS = (32, 33, 8, 16, 31, 32, 33, 17, 63, 64, 65, 128, 257)
LENGTH_BANDS = (
    (*range(5, 18), 24, 31, 32, 32, 32),
    (*range(3, 10), 16, 32),
    (33, 33, 48, 63, 64, 65, 100, 129),
)
# On each side of the factors that loops are unrolled, tiled and vectorised by.
AROUND_WIDTHS = (1, 2, 3, 4, 5, 5, 6, 7, 8, 9, 9, 10, 12, 15, 16, 17, 31, 32, 33)
# Where the limit on the size of the C bites.
LONG_LENGTHS = (1000, 1024, 4096)


def tiled_plane(choices: Choices) -> tuple[int, int]:
    """Two sizes that each hold a whole tile, and a part of another or all of it."""
    return choices.pick((5, 9, 9, 10, 16, 16, 17)), choices.pick((9, 9, 10, 12, 16, 16, 17))


def length(choices: Choices, most: int = 4096) -> int:
    is_edge = choices.chance(0.08)
    drawn = choices.pick(_EDGE_LENGTHS) if is_edge else choices.between(*choices.weighted(_LENGTH_RANGES))
    return drawn if drawn <= most else choices.between(1, most)


def shape(choices: Choices, rank: int) -> Shape:
    if rank == 1:
        return (length(choices),)
    sizes = [choices.pick((2, 3, 2, 3, 1, 4, 5, 8)[: 8 if rank == 2 else 6]) for _ in range(rank)]
    if rank and choices.chance(0.2):
        sizes[choices.below(rank)] = sizes[0]
    return tuple(sizes)


def factorisation(choices: Choices, count: int, rank: int) -> Shape:
    """A shape of `rank` axes with `count` elements."""
    sizes = []
    for _ in range(rank - 1):
        divisors = [size for size in range(2, min(count, 65)) if count % size == 0]
        sizes.append(choices.pick(divisors) if divisors and choices.chance(0.8) else 1)
        count //= sizes[-1]
    return tuple(choices.shuffled([*sizes, count]))
