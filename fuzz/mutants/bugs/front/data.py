"""Bugs in reading a buffer's data file."""

import hashlib
from contextlib import suppress
from pathlib import Path

from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Original, Site
from oracle.checks import data
from oracle.diagnostics import Invalid
from oracle.literals import ELEMENT_BYTES
from oracle.program import Attrs


def _hashed_contents(attrs: Attrs, folder: Path | None) -> bytes:
    """The whole file, if it is properly named and has its hash. Otherwise empty."""
    if folder is None or attrs.data is not None or not data.RELATIVE_URL.fullmatch(attrs.url or ""):
        return b""
    with suppress(OSError):
        contents = (folder / str(attrs.url)).read_bytes()
        if hashlib.sha256(contents).hexdigest() == attrs.sha256:
            return contents
    return b""


@mutant("classic", 6, "check")
def long_data_file_accepted(site: Site) -> None:
    """bytes beyond a buffer's length in its data file are ignored"""

    @site.around(data, "_read_file")
    def read_file(original: Original, attrs: Attrs, folder: Path | None) -> object:
        assert attrs.dtype is not None and attrs.size is not None
        contents, needed = _hashed_contents(attrs, folder), attrs.size * ELEMENT_BYTES[attrs.dtype]
        if len(contents) <= needed:
            return original(attrs, folder)
        if attrs.dtype == "bool" and max(contents[:needed]) > 1:
            raise Invalid("bad-data-file", f"{attrs.url} has a bool that is neither 0 nor 1")
        return contents[:needed]


@mutant("bracket", 6, "check")
def any_byte_is_a_bool(site: Site) -> None:
    """a data file's bool may be any byte, and is true unless 0"""

    @site.around(data, "_read_file")
    def read_file(original: Original, attrs: Attrs, folder: Path | None) -> object:
        contents = _hashed_contents(attrs, folder)
        if attrs.dtype == "bool" and len(contents) == attrs.size:
            return bytes(map(bool, contents))
        return original(attrs, folder)
