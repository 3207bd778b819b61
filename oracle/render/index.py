"""Index arithmetic. Indices are kept in a normal form, so that equal ones find the same memoised element."""

from collections.abc import Sequence
from typing import NamedTuple

from oracle.program import Shape


class Index(NamedTuple):
    """A constant plus a sum of C variables, each with its factor."""

    constant: int = 0
    terms: tuple[tuple[str, int], ...] = ()

    def plus(self, other: "Index", times: int = 1) -> "Index":
        factors = dict(self.terms)
        for name, factor in other.terms:
            factors[name] = factors.get(name, 0) + factor * times
        return Index(self.constant + other.constant * times, tuple(sorted(factors.items())))

    def __str__(self) -> str:
        parts = [name if factor == 1 else f"{name} * {factor}" for name, factor in self.terms]
        if self.constant or not parts:
            parts.append(str(self.constant))
        return " + ".join(parts).replace("+ -", "- ")


# One index for each axis of a value.
Position = tuple[Index, ...]

ZERO = Index()


def variable(name: str) -> Index:
    return Index(0, ((name, 1),))


def strides_of(shape: Shape) -> list[int]:
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * shape[axis]
    return strides


def row_major(position: Sequence[Index], shape: Shape) -> Index:
    offset = ZERO
    for index, stride in zip(position, strides_of(shape), strict=True):
        offset = offset.plus(index, stride)
    return offset


class Place(NamedTuple):
    """Where the elements of a value or a view start in a C array."""

    array: str
    offset: Index = ZERO

    def moved(self, by: Index) -> "Place":
        return Place(self.array, self.offset.plus(by))

    @property
    def cell(self) -> str:
        return f"{self.array}[{self.offset}]"

    @property
    def pointer(self) -> str:
        return self.array if self.offset == ZERO else f"&{self.cell}"
