"""A buffer's initial contents, from its data or from its data file."""

import re
from pathlib import Path

from oracle.diagnostics import Invalid, excerpt
from oracle.intervals import FULL
from oracle.limits import ELEMENTS, Refused
from oracle.literals import ELEMENT_BYTES, pack
from oracle.program import Attrs

_PART = r"[A-Za-z0-9_][A-Za-z0-9_.-]*"
RELATIVE_URL = re.compile(rf"{_PART}(?:/{_PART})*")
_REMOTE_URL = re.compile(r"https://[!-~]+")
_SHA256 = re.compile(r"[0-9a-f]{64}")


def initial_contents(attrs: Attrs, folder: Path | None) -> bytes | None:
    """None for a buffer that starts as zeros. `folder` is where the program's data files are."""
    assert attrs.dtype is not None
    if attrs.url is not None or attrs.sha256 is not None:
        return _read_file(attrs, folder)
    if attrs.data is None:
        return None
    if len(attrs.data) != attrs.size:
        raise Invalid("bad-data", f"{len(attrs.data)} item(s) for {attrs.size} element(s)")
    for item in attrs.data:
        if attrs.dtype == "i8":
            if item.dtype != "i32" or not FULL["i8"].lo <= item.bits <= FULL["i8"].hi:
                raise Invalid("bad-data", f"{item} is no i32 literal from -128 to 127, and the buffer is i8")
        elif item.dtype != attrs.dtype:
            raise Invalid("bad-data", f"{item} is {item.dtype}, and the buffer is {attrs.dtype}")
    return pack(attrs.dtype, attrs.data)


def _read_file(attrs: Attrs, folder: Path | None) -> bytes:
    import hashlib  # Slow to load, and few programs need it.

    assert attrs.dtype is not None and attrs.size is not None
    if attrs.url is None or attrs.sha256 is None or attrs.data is not None:
        raise Invalid("bad-data-file", "url and sha256 come together, and without data")
    if not _SHA256.fullmatch(attrs.sha256):
        raise Invalid("bad-data-file", "sha256 is 64 lower-case hex digits")
    if _REMOTE_URL.fullmatch(attrs.url):
        raise Refused(f"{attrs.url} is never fetched; save it beside the program and name that")
    if not RELATIVE_URL.fullmatch(attrs.url):
        raise Invalid("bad-data-file", f"{excerpt(attrs.url)} is not a plain relative path")
    if folder is None:
        raise Invalid("bad-data-file", f"there is no folder to find {attrs.url} in")
    ELEMENTS.enforce(attrs.size)
    expected = attrs.size * ELEMENT_BYTES[attrs.dtype]
    try:
        with (folder / attrs.url).open("rb") as file:
            contents = file.read(expected + 1)
    except OSError as error:
        raise Invalid("bad-data-file", f"cannot read {attrs.url}: {error.strerror}") from None
    if len(contents) != expected:
        raise Invalid("bad-data-file", f"{attrs.url} does not hold exactly {expected} bytes")
    if hashlib.sha256(contents).hexdigest() != attrs.sha256:
        raise Invalid("bad-data-file", f"{attrs.url} has another hash")
    if attrs.dtype == "bool" and max(contents) > 1:
        raise Invalid("bad-data-file", f"{attrs.url} has a bool that is neither 0 nor 1")
    return contents
