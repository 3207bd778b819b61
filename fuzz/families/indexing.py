"""Arithmetic on offsets, folded where it is known, and written so that every interval table proves it."""

from collections.abc import Sequence
from math import prod

from fuzz.families.writer import Index, Writer


def plus(w: Writer, a: Index, b: Index) -> Index:
    if isinstance(a, int) and isinstance(b, int):
        return a + b
    if a == 0 or b == 0:
        return b if a == 0 else a
    return w.op("add", a, b)


def times(w: Writer, a: Index, factor: int) -> Index:
    if isinstance(a, int):
        return a * factor
    if factor in (0, 1):
        return a if factor else 0
    return w.op("mul", a, factor)


def affine(w: Writer, indices: Sequence[Index], factors: Sequence[int], base: Index = 0) -> Index:
    for index, factor in zip(indices, factors, strict=True):
        base = plus(w, base, times(w, index, factor))
    return base


def quotient(w: Writer, a: Index, divisor: int) -> Index:
    """Of a number that is not negative. Bound the result before it is an offset."""
    if isinstance(a, int):
        return a // divisor
    return a if divisor == 1 else w.op("div", a, divisor)


def remainder(w: Writer, a: Index, divisor: int) -> Index:
    """Of a number that is not negative, even if no interval shows that."""
    return a % divisor if isinstance(a, int) else w.op("mod", a, divisor)


def bounded(w: Writer, a: Index, count: int) -> Index:
    """Provably in 0..count-1, and unchanged if it was."""
    if not isinstance(a, int) and not w.target.rounds_down:
        a = w.op("max", a, 0)
    return remainder(w, a, count)


def clamped(w: Writer, a: Index, most: Index) -> Index:
    """Into 0..most. There is no `min`, and a `where` would keep the wide interval."""
    if isinstance(a, int) and isinstance(most, int):
        return min(max(a, 0), most)
    negated = times(w, w.op("max", a, 0), -1)
    return times(w, w.op("max", negated, times(w, most, -1)), -1)


def strides(sizes: Sequence[int]) -> list[int]:
    """Row-major."""
    return [prod(sizes[axis + 1 :]) for axis in range(len(sizes))]


def unravelled(w: Writer, flat: Index, sizes: Sequence[int]) -> list[Index]:
    return [
        bounded(w, quotient(w, flat, stride), size)
        for stride, size in zip(strides(sizes), sizes, strict=True)
    ]
