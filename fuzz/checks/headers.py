"""The comments by which a test changes what the course's grader demands of it."""

import re
from typing import NamedTuple

from oracle.dialect import Contract

MOST_BYTES = 20_000
_NUMBER = rb"(-?\d*\.?\d+(?:[eE][-+]?\d+)?)"
_TIME = re.compile(rb"^#[ \t]*time:[ \t]*" + _NUMBER, re.MULTILINE)
_MAX_BYTES = re.compile(rb"^#[ \t]*max_bytes:[ \t]*(\d+)", re.MULTILINE)
_CHECK = re.compile(rb"^#[ \t]*render check:[ \t]*slot[ \t]+(\d+)[ \t]*>=[ \t]*" + _NUMBER, re.MULTILINE)
MAX_OPS = re.compile(rb"^#[ \t]*simplify:.*?max_ops=(\d+)", re.MULTILINE)
_COPY = re.compile(rb"^#[ \t]*cuda copy:[ \t]*(\d+)", re.MULTILINE)
SPEED = re.compile(rb"^#[ \t]*(?:cuda )?speed:[ \t]*" + _NUMBER, re.MULTILINE)
CLAIM = re.compile(rb"#[ \t]*expect:[ \t]*(\w*)[^\n]*", re.IGNORECASE)
# A line that sets one of the limits of a `render` test.
LIMIT_LINE = re.compile(rb"^#[ \t]*(time|max_bytes|render check|speed|cuda speed):.*\n?", re.MULTILINE)


class Headers(NamedTuple):
    """What a test asks for. The numbers are floats, which no count of digits overflows."""

    seconds: float | None  # For the compiler, and for the kernel.
    most_bytes: float
    most_ops: float | None
    at_least: tuple[float, float] | None  # A slot, and a bound on its first element, which alone is compared.
    most_copied: float | None  # Bytes, by UIR_COPY.
    speed: float | None  # As a multiple of the reference's.


def read_headers(data: bytes) -> Headers:
    patterns = (_TIME, _MAX_BYTES, MAX_OPS, _CHECK, _COPY, SPEED)
    seconds, size, ops, check, copied, speed = (pattern.search(data) for pattern in patterns)
    return Headers(
        float(seconds[1]) if seconds else None,
        float(size[1]) if size else MOST_BYTES,
        float(ops[1]) if ops else None,
        (float(check[1]), float(check[2])) if check else None,
        float(copied[1]) if copied else None,
        float(speed[1]) if speed else None,
    )


def claimed_in(data: bytes, contract: Contract) -> str | None:
    """The verdict of a test's `# expect:`. A word that is no verdict is given as written."""
    verdicts = {word.lower(): verdict for verdict, word in contract.words.items()}
    word = header[1].decode().lower() if (header := CLAIM.search(data)) else None
    return word and verdicts.get(word, word)
