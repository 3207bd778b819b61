"""A kernel with its inputs, and what came of running it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fuzz.native.ctext import CText, read_c
from oracle.limits import KERNEL_BUFFERS

Array = NDArray[Any]
FailureKind = Literal["build", "trap", "crash", "hang", "memory", "stdout", "sanitizer"]

MAX_BUFFERS = KERNEL_BUFFERS.most
C_TYPES = {"bool": "bool", "int32": "int32_t", "float32": "float", "int8": "int8_t"}


@dataclass(frozen=True, eq=False)
class Kernel:
    """C source, and one array of shape (rows, length) per buffer in slot order. Each row is one call."""

    source: str
    inputs: Sequence[Array]
    rows: int

    def __post_init__(self) -> None:
        if len(self.inputs) > MAX_BUFFERS:
            raise ValueError(f"a kernel takes at most {MAX_BUFFERS} buffers, not {len(self.inputs)}")
        for array in self.inputs:
            if array.ndim != 2 or len(array) != self.rows or array.dtype.name not in C_TYPES:
                raise ValueError(f"{array.dtype} of shape {array.shape} is no buffer with {self.rows} rows")

    @cached_property
    def text(self) -> CText:
        """The source is read once, for the rules on its text and for packing it with others."""
        return read_c(self.source)

    def first_row(self) -> "Kernel":
        return Kernel(self.source, [array[:1] for array in self.inputs], 1)


@dataclass(frozen=True)
class Failure:
    """How a build or a run went wrong.

    `row` is None if the kernel never ran, or if it is not known how far it got.
    """

    kind: FailureKind
    row: int | None
    message: str


@dataclass(frozen=True, eq=False)
class KernelRun:
    """Outputs have the shapes of the inputs, with bools as uint8. From a failing row on they are zero."""

    outputs: list[Array]
    failure: Failure | None = None
    is_quick: bool = False  # Whether it ran unoptimised, in place of the grader's build.


def output_dtype(array: Array) -> np.dtype[Any]:
    return np.dtype(np.uint8) if array.dtype == np.bool_ else array.dtype


def failed_run(kernel: Kernel, failure: Failure) -> KernelRun:
    return KernelRun([np.zeros(array.shape, output_dtype(array)) for array in kernel.inputs], failure)
