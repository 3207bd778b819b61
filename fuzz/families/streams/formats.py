"""The packed formats in NumPy, byte by byte. No lowering uses them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fuzz.families.arithmetic import float_bits
from fuzz.families.arrays import STORED_AS, Array, converted
from fuzz.families.refusal import Refusal
from fuzz.families.streams.elements import (
    BLOCK_BIAS,
    CHUNK_BYTES,
    EXPONENTS,
    MASK_BYTES,
    WORD_BYTES,
    Element,
    check_sparse,
    check_whole_blocks,
    element_named,
)

_GROUP = 4
_MOST_IN_GROUP = 2


def numpy_dtype(element: Element) -> np.dtype[Any]:
    """Of the values that `pack` takes and `unpack` gives."""
    if element.dtype == "f32":
        return STORED_AS["f32"]
    return np.dtype(f"<{'i' if element.is_signed else 'u'}{element.bits // 8}")


def as_words(argument: str, element: Element, given: ArrayLike) -> Array:
    """A word may be written signed or unsigned."""
    if element.stored_as == "f32":
        return converted(argument, given, STORED_AS["f32"]).ravel()
    wide = converted(argument, given, np.dtype("<i8")).ravel()
    return converted(argument, np.where(wide >> 31 == 1, wide - 2**32, wide), STORED_AS["i32"])


def pack(element: str, values: ArrayLike, argument: str = "values") -> Array:
    """The words that hold `values`, with zeros to fill the last. `argument` is what a refusal calls them."""
    kind = element_named(element)
    items = converted(argument, values, numpy_dtype(kind)).ravel()
    if kind.block:
        check_whole_blocks(argument, element, items.size)
        items = _encoded_blocks(argument, items.reshape(-1, kind.block))
    elif kind.dtype == "f32" and kind.bits == 16:
        items = (float_bits(items) >> 16).astype("<u2")
    return np.frombuffer(_filled(items.tobytes()), STORED_AS[kind.stored_as]).copy()


def unpack(element: str, words: ArrayLike, argument: str = "words") -> Array:
    kind = element_named(element)
    packed = as_words(argument, kind, words)
    if kind.block:
        return _decoded_blocks(argument, packed.view(np.uint8), kind.block)
    if kind.dtype == "f32" and kind.bits == 16:
        return np.asarray(packed.view("<u2").astype("<u4") << 16).view("<f4")
    return np.asarray(packed.view(numpy_dtype(kind)))


def _filled(data: bytes) -> bytes:
    return data + bytes(-len(data) % WORD_BYTES)


def _check_exponents(argument: str, exponents: Array) -> None:
    for block, exponent in enumerate(exponents.ravel().tolist()):
        if exponent not in EXPONENTS:
            raise Refusal(
                argument, f"block {block} has E={exponent}, outside {EXPONENTS[0]}..{EXPONENTS[-1]}"
            )


def _encoded_blocks(argument: str, blocks: Array) -> Array:
    if not np.isfinite(blocks).all():
        raise Refusal(argument, "a block cannot hold NaN or infinity")
    exponents = (float_bits(blocks) >> 23 & 0xFF).max(axis=1, keepdims=True)
    _check_exponents(argument, exponents)
    mantissas = np.floor(blocks.astype(np.float64) * 2.0 ** (BLOCK_BIAS - exponents)).astype(np.int64)
    return np.hstack([exponents, mantissas]).astype(np.uint8)


def _decoded_blocks(argument: str, data: Array, block: int) -> Array:
    count, spare = divmod(data.size, block + 1)
    if spare >= WORD_BYTES:
        raise Refusal(argument, f"block {count} is truncated: it has {spare} of its {block + 1} bytes")
    rows = data[: data.size - spare].reshape(count, block + 1)
    exponents = rows[:, :1].astype(np.int64)
    _check_exponents(argument, exponents)
    return np.asarray(rows[:, 1:].astype(np.int8) * 2.0 ** (exponents - BLOCK_BIAS), np.float32).ravel()


def _check_groups(argument: str, element: Element, chunk: int, mask: Array) -> None:
    present = mask.reshape(-1, _GROUP, element.bits // 8).any(axis=2).sum(axis=1)
    for group in np.flatnonzero(present > _MOST_IN_GROUP):
        place = f"group {group} of chunk {chunk}"
        raise Refusal(argument, f"{place} has {present[group]} of four elements present; the most is two")


def compress(element: str, values: ArrayLike, width: int = CHUNK_BYTES) -> Array:
    """The chunks of a sparse stream that expands to `values`, and then to zeros."""
    check_sparse(element, width)
    dense = pack(element, values).tobytes()
    chunks: list[bytes] = []
    for start in range(0, len(dense), width):
        expanded = np.frombuffer(dense[start : start + width].ljust(CHUNK_BYTES, b"\0"), np.uint8)
        mask = expanded != 0
        _check_groups("values", element_named(element), len(chunks), mask)
        chunks.append(_filled(np.packbits(mask, bitorder="little").tobytes() + expanded[mask].tobytes()))
    return np.frombuffer(b"".join(chunks), STORED_AS["i32"]).copy()


def expand(argument: str, element: Element, words: Array, chunks: int, width: int) -> tuple[Array, int]:
    """The words that the first `chunks` chunks expand to, and the bytes that they take."""
    data, cursor = words.view(np.uint8), 0
    expanded = np.zeros((chunks, CHUNK_BYTES), np.uint8)
    for chunk in range(chunks):
        mask = np.unpackbits(data[cursor : cursor + MASK_BYTES], bitorder="little").astype(bool)
        end = cursor + MASK_BYTES + int(mask.sum())
        if end > data.size:
            raise Refusal(argument, f"chunk {chunk} is truncated: the data ends after {data.size} bytes")
        if mask[width:].any():
            raise Refusal(argument, f"chunk {chunk} has a mask bit beyond its width of {width}")
        _check_groups(argument, element, chunk, mask)
        expanded[chunk, mask] = data[cursor + MASK_BYTES : end]
        cursor = end + -end % WORD_BYTES
    return np.frombuffer(expanded[:, :width].tobytes(), STORED_AS["i32"]), cursor
