"""When two tests are one."""

import re
from collections.abc import Hashable

from fuzz.source import COMMENT, Source

_NAME = re.compile(rb"%\w+")


def up_to_renaming(source: Source) -> Hashable:
    """Equal for files that differ only in names, comments, spaces and blank lines.

    It goes by the text, so it serves for files that do not parse, and keeps two spellings of a number apart.
    """
    numbers: dict[bytes, int] = {}
    code = COMMENT.sub(b"", source.data.replace(b"\r\n", b"\n"))
    code = _NAME.sub(lambda name: b"%%%d" % numbers.setdefault(name[0], len(numbers)), code)
    lines = (re.sub(rb" ?= ?", b"=", re.sub(rb" +", b" ", line)).strip(b" ") for line in code.split(b"\n"))
    return b"\n".join(filter(None, lines)), tuple(sorted(source.files.items()))
