"""Other ways to write the same program, which get round a compiler's mistake in reading our usual one.

Such a mistake spoils nearly every program with a float, so leaving an op out would not get round it.
"""

import math
import re
from collections.abc import Callable, Collection

from fuzz.source import Source
from oracle.literals import FLOAT, f32

UNROUNDED = "spelling unrounded"
FLOAT_WORD = re.compile(rb"(?<![^\s\[])(?:%b)(?![^\s\]])" % FLOAT.pattern.encode())


def _in_full(found: re.Match[bytes]) -> bytes:
    written = float(found[0])
    rounded = f32(written).value
    return repr(rounded).encode() if math.isfinite(rounded) and rounded != written else found[0]


def with_floats_in_full(text: bytes) -> bytes:
    """Each f32 literal gets all its digits, so that it is the same number whether or not it is rounded."""
    return FLOAT_WORD.sub(_in_full, text)


def without_exponent_signs(text: bytes) -> bytes:
    return FLOAT_WORD.sub(lambda found: found[0].replace(b"+", b""), text)


# By the fingerprint of the bug that each gets round. The first may write what the second takes out.
DETOURS: dict[str, Callable[[bytes], bytes]] = {
    UNROUNDED: with_floats_in_full,
    "spelling exponent-sign": without_exponent_signs,
}


def detoured(source: Source, names: Collection[str]) -> Source:
    for name, rewrite in DETOURS.items():
        if name in names:
            source = source._replace(data=rewrite(source.data))
    return source
