"""The language that a compiler prints, and what building it takes. CUDA is built in `parallel/`."""

from typing import NamedTuple


class Backend(NamedTuple):
    """All that a `Toolchain` needs to know about one language of kernels."""

    suffix: str  # Of a source file.
    standard: str  # The flag that selects the language.
    flags: tuple[str, ...]  # The grader's other flags, less those that differ between clang and gcc.


# Older compilers only warn of these, but a grader may have clang 16 or gcc 14.
_NOW_ERRORS = "implicit-function-declaration implicit-int int-conversion incompatible-pointer-types"
_ERROR_FLAGS = tuple(f"-Werror={name}" for name in _NOW_ERRORS.split())
C = Backend(
    suffix=".c",
    standard="-std=c11",
    flags=("-O2", "-ffp-contract=off", "-fsanitize=undefined", *_ERROR_FLAGS),
)
