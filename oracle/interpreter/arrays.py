"""Between literals and arrays, and the two kinds of equality."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oracle.graph import Graph, slot_of
from oracle.limits import LIVE_ELEMENTS
from oracle.literals import NAN_BITS, DType, Literal, pack

Array = NDArray[Any]

NUMPY_DTYPES: dict[DType, np.dtype[Any]] = {
    "bool": np.dtype(np.bool_),
    "i32": np.dtype("<i4"),
    "f32": np.dtype("<f4"),
    "i8": np.dtype(np.int8),
}
_DTYPES_BY_KIND: dict[str, DType] = {"b": "bool", "u": "bool", "i": "i32", "f": "f32"}


def to_array(dtype: DType, items: Sequence[Literal]) -> Array:
    return np.frombuffer(pack(dtype, items), NUMPY_DTYPES[dtype])


def bits_of(array: Array) -> Array:
    """Integers that are equal exactly where the language cannot tell the elements apart."""
    if array.dtype.kind == "f":
        return np.where(np.isnan(array), np.uint32(NAN_BITS), array.view(np.uint32))
    return array.view(np.uint8) if array.dtype.kind == "b" else array


def to_literals(array: Array) -> tuple[Literal, ...]:
    """The elements in row-major order. Those of i8 are i32 literals, as in a buffer's data."""
    dtype = _DTYPES_BY_KIND[array.dtype.kind]
    return tuple(Literal(dtype, bits) for bits in bits_of(np.ravel(array)).tolist())


def to_json(array: Array) -> list[bool | int | str]:
    """An i32 as a number, a bool as itself, and an f32 as eight hex digits or "nan"."""
    if array.dtype.kind != "f":
        return list(array.ravel().tolist())
    return ["nan" if bits == NAN_BITS else f"{bits:08x}" for bits in bits_of(array.ravel()).tolist()]


def assert_equal(a: Array, b: Array) -> Array:
    """As `assert` compares: 0.0 equals -0.0, and NaN equals NaN."""
    return np.asarray((a == b) | ((a != a) & (b != b)))


def initial_buffers(graph: Graph) -> list[Array]:
    """The program's own input: one row for each buffer, in slot order."""
    LIVE_ELEMENTS.enforce(sum(buffer.size for buffer in graph.buffers))
    buffers = []
    for buffer in graph.buffers:
        contents, dtype = graph.contents.get(slot_of(buffer)), NUMPY_DTYPES[buffer.dtype]
        items = np.zeros(buffer.size, dtype) if contents is None else np.frombuffer(contents, dtype)
        buffers.append(items[None])
    return buffers
