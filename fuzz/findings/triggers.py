"""Triggers: all that a bug could hinge on, in a program and in its spelling.

They tell one bug from another.
"""

import re

import shrinker
from fuzz.checks.commands import without_header
from fuzz.source import Source
from oracle.dialect import Dialect

Triggers = frozenset[str]

_COMMENT = re.compile(rb"#[^\n]*")
_DATA_FILE = re.compile(rb"\b(?:url|sha256)=\S+")
# Legal spellings that a printed program never has, each with its rule. They are looked for outside comments.
_IN_CODE = {
    "leading-zero": (rb"(?<![\w.%])(?<!\d[eE][-+])0\d", "leading zeros change no number"),
    "hex-literal": (rb"(?<![\w.%])0x", "an integer may be written in hex"),
    "float-form": (
        rb"(?<![\w%])(?:\.\d|\d+\.(?!\d)|[\d.]+(?:E|e\d))|\.\d{18}",
        "a float may have a bare point, an exponent or many digits, and is rounded to f64 and then to f32",
    ),
    "tab": (rb"\t", "a tab is a blank"),
    "carriage-return": (rb"\r", "a line may end in CRLF"),
}
SPELLING_RULES = {
    **{name: sentence for name, (_, sentence) in _IN_CODE.items()},
    "comment": "a comment changes nothing",
}


def spellings(data: bytes) -> frozenset[str]:
    code, comments = _COMMENT.subn(b"", without_header(data))
    code = _DATA_FILE.sub(b"", code)
    found = {name for name, (pattern, _) in _IN_CODE.items() if re.search(pattern, code)}
    return frozenset(found | {"comment"} if comments else found)


def triggers_of(source: Source, dialect: Dialect) -> Triggers:
    return shrinker.triggers(source.data, dialect) | spellings(source.data)
