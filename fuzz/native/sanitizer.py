"""Ask the sanitizers what a kernel's undefined behaviour is, and where."""

import re
from dataclasses import dataclass

from fuzz.native.batch import run_alone
from fuzz.native.driver import Driver
from fuzz.native.kernel import Kernel
from fuzz.native.toolchain import Toolchain
from fuzz.text import printable

_SECONDS = 20
_LINE_LENGTH = 300
_LOCATION = re.compile(r"\bkernel\.c:(\d+)")
_FATAL_CHECK = re.compile(r"\w+Sanitizer: ([\w-]+)")
# The runtimes of gcc and clang share their wording, but only clang's can name the check.
_CHECKS = {
    "signed integer overflow|negation of|division of": "signed-integer-overflow",
    "division by zero": "integer-divide-by-zero",
    "shift": "shift",
    "outside the range of representable": "float-cast-overflow",
    "out of bounds": "bounds",
    "not (?:a )?valid (?:value )?for type": "invalid-value",
    "insufficient space": "object-size",
    "misaligned": "alignment",
    "null pointer": "null",
    "pointer index expression|offset": "pointer-overflow",
    "variable length array": "vla-bound",
    "unreachable": "unreachable",
}


@dataclass(frozen=True)
class SanitizerReport:
    """`check` is a stable name such as "shift". The line is None and "" if the sanitizer gave none."""

    check: str
    message: str
    line_number: int | None
    line_text: str


def sanitizer_message(
    toolchain: Toolchain, kernel: Kernel, *, strict: bool = False
) -> SanitizerReport | None:
    """The first complaint on row 0, or None if there is none or the sanitizer runtime is not installed."""
    driver = Driver(toolchain, "strict" if strict else "diagnosing", _SECONDS, with_lines=True)
    run, stderr = run_alone(driver, kernel.first_row())
    if run.failure is None or run.failure.kind != "sanitizer":
        return None
    message = run.failure.message
    location = _LOCATION.search(stderr.decode(errors="replace"))
    lines = kernel.source.split("\n")
    if location is None or not 1 <= int(location[1]) <= len(lines):
        return SanitizerReport(_check(message), message, None, "")
    line = lines[int(location[1]) - 1].strip().encode()
    return SanitizerReport(_check(message), message, int(location[1]), printable(line, _LINE_LENGTH))


def _check(message: str) -> str:
    if fatal := _FATAL_CHECK.match(message):
        return fatal[1]
    return next((check for wording, check in _CHECKS.items() if re.search(wording, message)), "undefined")
