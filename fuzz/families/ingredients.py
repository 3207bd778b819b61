"""Random bodies and random data, for either family."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np

from fuzz.choices import Choices
from fuzz.choices.edges import EDGES, SHARPEST
from fuzz.families.arrays import STORED_AS, Array
from fuzz.families.body import Expr, apply, constant, where
from fuzz.families.target import Target
from oracle.literals import MAX, MIN, DType
from oracle.program import Shape

F = TypeVar("F", bound=str)

# The inputs of one drawn kernel. No run-time axis has more extents than this.
ROWS = 16

_BINARY: dict[DType, dict[str, int]] = {
    "f32": {"mul": 6, "add": 5, "sub": 2, "max": 3, "fdiv": 1, "where": 3},
    "i32": {"add": 5, "mul": 4, "sub": 2, "xor": 3, "max": 2, "where": 2, "div": 1, "mod": 1, "shl": 1},
    "bool": {"xor": 3, "where": 2, "add": 1, "mul": 1, "cmplt": 1},
}
_UNARY: dict[DType, tuple[str, ...]] = {
    "f32": ("neg", "relu", "recip", "exp2", "log2", "sqrt", "sin", "detach"),
    "i32": ("neg", "relu"),
    "bool": (),
}
_CONSTANTS: dict[DType, tuple[float, ...]] = {
    "f32": (2.0, 0.5, -1.0, 0.1, 3.0, -0.0, 1.0, 1e8),
    "i32": (2, 3, -1, 7, 1, -4, 255, 65537),
    "bool": (True, False),
}
# The features behind an op, where they are not just its name. A derivative may need more than its op.
_NEEDS = {
    **dict.fromkeys(("sub", "neg", "relu"), ()),
    "fdiv": ("recip",),
    "log2": ("log2", "recip"),
    "sqrt": ("sqrt", "recip"),
}
# For each row in turn, the share of its elements that are edge values.
_EDGE_SHARES = (0.03, 0.0, 0.0, 0.15, 0.0, 0.5)
_SAFE_TO_CAST = 2e9


class Row(NamedTuple):
    """Every buffer by name and in slot order, before and after a run."""

    inputs: dict[str, Array]
    outputs: dict[str, Array]


class FormRow(NamedTuple):
    """When a form of lowering is drawn, and how large its kernels may be."""

    needs: tuple[str, ...]
    weight: int
    size_per_room: int  # In lanes, or in elements of a stream.


def draw_form(choices: Choices, target: Target, rows: Mapping[F, FormRow]) -> F:
    return choices.weighted({form: row.weight for form, row in rows.items() if target.has(*row.needs)})


class Data(NamedTuple):
    """The source of one row's values. Text can spell all of them."""

    random: np.random.Generator
    row: int = 0

    @staticmethod
    def drawn(choices: Choices) -> "Data":
        return Data(np.random.default_rng(choices.bulk().below(2**32)))

    def below(self, count: int) -> int:
        return int(self.random.integers(count))

    def values(self, dtype: DType, shape: Shape) -> Array:
        random = self.random
        if dtype == "bool":
            return np.asarray(random.random(shape) < (0.3, 0.5, 0.0, 0.3, 0.8, 0.3, 1.0)[self.row % 7])
        if dtype == "f32":
            is_whole = self.row % 5 == 1
            ordinary = random.integers(-3, 4, shape) if is_whole else random.standard_normal(shape) * 3
        else:
            ordinary = random.integers(*((MIN, MAX) if self.row % 4 == 2 else (-20, 40)), shape)
        edges = _edges(dtype)
        is_edge = random.random(shape) < _EDGE_SHARES[self.row % len(_EDGE_SHARES)]
        return np.where(is_edge, edges[random.integers(len(edges), size=shape)], ordinary).astype(edges.dtype)


@cache
def _edges(dtype: DType) -> Array:
    weighted = EDGES[dtype][:SHARPEST] * 3 + EDGES[dtype]
    return np.array([edge.value for edge in weighted], STORED_AS[dtype])


class Bodies(NamedTuple):
    """Draws expressions that fault on no input."""

    choices: Choices
    target: Target

    def over(self, leaves: Sequence[Expr], dtype: DType, extra: int) -> Expr:
        """An expression that uses every leaf, and has `extra` more ops than it takes to join them."""
        choices = self.choices
        pool = [self.converted(leaf, dtype) for leaf in leaves]
        result, *waiting = pool
        for other in choices.shuffled([*waiting, *[None] * extra]):
            unary = [op for op in _UNARY[dtype] if self._has(op, dtype)]
            if other is None and unary and choices.chance(0.4):
                result = apply(choices.pick(unary), result)
            elif other is None and choices.chance(0.6):
                result = self._joined(result, constant(choices.pick(_CONSTANTS[dtype]), dtype))
            else:
                result = self._joined(result, choices.pick(pool) if other is None else other)
            pool.append(result)
        return result

    def converted(self, x: Expr, dtype: DType) -> Expr:
        if x.dtype == dtype:
            return x
        if dtype == "bool":
            return x > self.choices.pick((0, 2, -1))
        if (x.dtype, dtype) == ("f32", "i32"):
            if self.target.has("bitcast") and self.choices.chance(0.5):
                return apply("bitcast", x, dtype="i32")
            if self.target.can_fault(("cast", "f32", "i32")):
                x = where(magnitude(x) < _SAFE_TO_CAST, x, -1.0)
        return x.cast(dtype)

    def _has(self, op: str, dtype: DType) -> bool:
        is_typed = dtype != "bool" or (op, dtype, dtype) in self.target.dialect.primitives
        return is_typed and self.target.has(*_NEEDS.get(op, (op,)))

    def _joined(self, a: Expr, b: Expr) -> Expr:
        op = self.choices.weighted({op: n for op, n in _BINARY[a.dtype].items() if self._has(op, a.dtype)})
        if op == "where":
            return where(self.converted(b, "bool"), a, b ^ a if a.dtype == "bool" else b)
        if self.target.can_fault((op, a.dtype, a.dtype)):
            b = apply("max", b, 0) % 32 if op == "shl" else where(b.cast("bool"), b, 3)
        is_swapped = op in ("add", "mul", "max") and self.choices.chance(0.5)
        return apply(op, b, a) if is_swapped else apply(op, a, b)


def magnitude(x: Expr) -> Expr:
    return apply("max", x, -x)
