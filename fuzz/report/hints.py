"""Causes and cures for what editors and shells do to a file, and for a file of the other dialect."""

import codecs
import re
import unicodedata
from collections.abc import Iterator

from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.limits import Refused

STRAY = re.compile(r"[^\t\r\n -~]")
_COMMENT = re.compile(r"#[^\n]*")
_LONE_RETURN = re.compile(r"\r[^\r\n]")
_MOST_CHARACTERS = 3
# By character, or by Unicode category.
_CURES = {
    "\0": "what UTF-16 without a byte-order mark puts beside each letter: save the file as UTF-8",
    **dict.fromkeys(("Pi", "Pf"), "a smart quote: delete it, since the language has no quotes"),
    **dict.fromkeys(("Zs", "Zl", "Zp"), "not a blank to the language: type a plain space in its place"),
    "Pd": "not the dash of a keyboard: type a plain - in its place",
    "Cf": "invisible: delete it",
}
_OTHER_CURE = "allowed only in a comment: retype it in ASCII"
_MARKS = {
    codecs.BOM_UTF8: "its editor saved it as UTF-8 with a byte-order mark: choose plain UTF-8",
    **dict.fromkeys(
        (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
        "it is UTF-16, as `>` writes in Windows PowerShell: save it as plain UTF-8",
    ),
}


def hints(data: bytes, dialect: Dialect) -> list[str]:
    """Empty for a file whose text the dialect reads as its author meant it."""
    try:
        text = dialect.decode(data)
    except Invalid as error:
        return [error.diagnostic.facts]
    found = [cure for mark, cure in _MARKS.items() if data.startswith(mark) and not takes_marks(dialect)]
    if _LONE_RETURN.search(text):
        found.append("a carriage return alone ends no line and no comment: save the file with LF line ends")
        text = re.sub(r"\r(?!\n)", "\n", text)
    if not _parses(text, dialect):
        found += _stray_characters(text)
        others = [name for name in DIALECT_NAMES if name != dialect.name and _parses(text, get_dialect(name))]
        found += [f"it reads as the {name} dialect: see --dialect {name}" for name in others]
    return found


def takes_marks(dialect: Dialect) -> bool:
    """Whether a test may start with a byte-order mark."""
    try:
        dialect.admit_test(codecs.BOM_UTF8 + b"%t = assert 1 1\n")
    except Invalid:
        return False
    return True


def _parses(text: str, dialect: Dialect) -> bool:
    try:
        # Under all weeks, so that an op that comes later is not taken for the other dialect.
        get_dialect(dialect.name).parse(text)
    except (Invalid, Refused):
        return False
    return True


def _stray_characters(text: str) -> Iterator[str]:
    code, seen = _COMMENT.sub("", text), set()
    for match in STRAY.finditer(code):
        if (character := match[0]) in seen:
            continue
        seen.add(character)
        name = unicodedata.name(character, "a control character").lower()
        category = "Pd" if "minus" in name else unicodedata.category(character)
        cure = _CURES.get(character) or _CURES.get(category, _OTHER_CURE)
        line = code.count("\n", 0, match.start()) + 1
        yield f"line {line} holds U+{ord(character):04X} ({name}), which is {cure}"
        if len(seen) == _MOST_CHARACTERS:
            return
