"""The element types of streams, and the constants of their formats."""

from typing import NamedTuple

from fuzz.families.refusal import Refusal
from oracle.literals import DType

WORD_BYTES = 4
MASK_BYTES = 8
CHUNK_BYTES = 64
CHUNK_WIDTHS = (4, 8, 16, 32, 64)
# A block's mantissa m stands for m * 2^(E - BLOCK_BIAS). With E in EXPONENTS that scale is a normal f32.
BLOCK_BIAS = 133
EXPONENTS = range(7, 254)


class Element(NamedTuple):
    bits: int
    dtype: DType  # What a body sees.
    is_signed: bool = True
    block: int = 0  # How many share an exponent byte.

    @property
    def per_word(self) -> int:
        return 32 // self.bits

    @property
    def stored_as(self) -> DType:
        return self.dtype if self.bits == 32 else "i32"

    def bytes_for(self, count: int) -> int:
        return count * self.bits // 8 + (count // self.block if self.block else 0)


ELEMENTS: dict[str, Element] = {
    **{f"int{bits}": Element(bits, "i32") for bits in (8, 16, 32)},
    **{f"uint{bits}": Element(bits, "i32", is_signed=False) for bits in (8, 16, 32)},
    "bfloat16": Element(16, "f32"),
    "float32": Element(32, "f32"),
    "block8": Element(8, "f32", block=8),
    "block16": Element(8, "f32", block=16),
}


def element_named(name: str) -> Element:
    if name not in ELEMENTS:
        raise Refusal("element", f"there is no element type {name!r}; choose from {', '.join(ELEMENTS)}")
    return ELEMENTS[name]


def check_sparse(element: str, width: int) -> None:
    if element_named(element).block or element_named(element).stored_as != "i32":
        raise Refusal("element", f"sparse data holds integers or bfloat16, not {element}")
    if width not in CHUNK_WIDTHS:
        raise Refusal("width", f"a chunk's width in bytes is one of {CHUNK_WIDTHS}, not {width!r}")


def check_whole_blocks(argument: str, element: str, count: int) -> None:
    block = ELEMENTS[element].block
    if block and count % block:
        raise Refusal(argument, f"{count} elements end in a truncated block; {element} comes in {block}s")
