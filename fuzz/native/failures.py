"""Turn the way that a build or a kernel ended into a Failure."""

import re

from fuzz.native.kernel import Failure, FailureKind
from fuzz.process import Finished, describe_exit, system
from fuzz.text import printable

# A row takes microseconds and kilobytes, or a few hundred megabytes for the largest of the course's cases.
MEMORY_BYTES = 1 << 30
PRINTED = "the kernel wrote to stdout, where the grader's driver prints the buffers"
TRAPPED = "the kernel trapped on undefined behaviour"

_MESSAGE_LENGTH = 2000
_LIMIT_KINDS: dict[str, FailureKind] = {
    "time": "hang",
    "memory": "memory",
    "output": "stdout",
    "processes": "crash",
}
_SANITIZER_LINE = re.compile(
    r"(?:runtime error: |thread \d+ panic: |ERROR: (?=AddressSanitizer|UndefinedBehaviorSanitizer))(.*)"
)
_ACCESS = re.compile(r"^(?:READ|WRITE) of size \d+", re.M)
_PLACE = re.compile(r"is located (\d+ bytes .*? region)")
# What differs from run to run, or tells of our scratch files.
_NOISE = (
    (re.compile(r" on (?:unknown )?address.*| \(pc .*| at pc .*"), ""),
    (re.compile(r"0x[0-9a-f]{6,}"), "(an address)"),
    (re.compile(r"uirfuzz_\d+_"), ""),
)
_SCRATCH_FOLDER = re.compile(r"(?:\b[A-Za-z]:[/\\][^:\n]*?|/[^\s:]*)uirfuzz-[^\s:]*[/\\]")
_FIRST_ERROR = re.compile(r"error(?: LNK\d+)?:|[Uu]ndefined|multiple def|duplicate symbol")
_TEMPORARY_OBJECT = re.compile(r"-[0-9a-f]{6}(?=\.o\b)|(?<=\bcc)\w{6}(?=\.o\b)")


def build_failure(finished: Finished) -> Failure:
    """The compiler's words from its first error on, as warnings may fill the screen before it."""
    if finished.exceeded or not finished.stderr.strip():
        return Failure("build", None, f"the C compiler {finished.describe()}")
    lines = finished.stderr.decode(errors="replace").splitlines()
    first = next((n for n, line in enumerate(lines) if _FIRST_ERROR.search(line)), 0)
    text = _TEMPORARY_OBJECT.sub("", _SCRATCH_FOLDER.sub("", "\n".join(lines[first:])))
    return Failure("build", None, printable(text.encode(), _MESSAGE_LENGTH))


def limit_failure(finished: Finished, row: int | None) -> Failure:
    assert finished.exceeded is not None
    return Failure(_LIMIT_KINDS[finished.exceeded], row, f"the kernel {finished.describe()}")


def exit_failure(code: int, stderr: bytes, row: int | None) -> Failure:
    if message := sanitizer_summary(stderr.decode(errors="replace")):
        return Failure("sanitizer", row, message)
    if code in system.TRAPS:
        return Failure("trap", row, TRAPPED)
    said = f": {printable(stderr.strip(), 300)}" if stderr.strip() else ""
    instead = " instead of returning" if code >= 0 else ""
    return Failure("crash", row, f"the kernel {describe_exit(code)}{instead}{said}")


def sanitizer_summary(stderr: str) -> str | None:
    """A sanitizer's report as one line, the same on every run."""
    found = _SANITIZER_LINE.search(stderr)
    if found is None:
        return None
    message = found[1].rstrip()
    for pattern, replacement in _NOISE:
        message = pattern.sub(replacement, message)
    if access := _ACCESS.search(stderr):
        message += f": {access[0]}"
    if place := _PLACE.search(stderr):
        message += f", {place[1]}"
    return printable(message.encode(), _MESSAGE_LENGTH)
