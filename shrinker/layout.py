"""Shrinking by statements while each keeps its own spelling, for a failure that the normal form loses.

A statement that does not parse takes part too, as a stand-in that has its references and no type.
"""

import bisect
import re
from collections.abc import Mapping
from typing import NamedTuple

from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.limits import Refused
from oracle.program import Program
from shrinker.printing import Style

_COMMENT_OR_DEFINITION = re.compile(r"#[^\n]*|%(\w+)\s*=", re.ASCII)
_COMMENT_OR_REFERENCE = re.compile(r"#[^\n]*|%\w+\b(?!\s*=)", re.ASCII)
_WORD = re.compile(r"[\[\]]|[^\s\[\]]+")
_PLAIN = Style(renames=False, closes_slots=False, inlines_lists=False)
MOST_UNREADABLE = 4


class Spelling(NamedTuple):
    """How the source wrote one statement."""

    text: str  # As written, up to the next definition.
    words: list[str]  # As printed.

    def fitted_to(self, line: str) -> str | None:
        """The text with other operands for its references, if that is all that sets `line` apart."""
        words = _WORD.findall(line)
        if len(words) != len(self.words):
            return None
        renamed = dict(zip(self.words, words, strict=True))
        if [renamed[old] if old.startswith("%") else old for old in self.words] != words:
            return None
        return _COMMENT_OR_REFERENCE.sub(lambda match: renamed.get(match[0], match[0]), self.text)


class Layout(NamedTuple):
    """How the source was written, for printing a smaller program in the same way."""

    header: str
    spellings: Mapping[str, Spelling]  # By the first word of the printed line.

    def text(self, program: Program, dialect: Dialect) -> bytes:
        pieces = [self.header]
        last = list(self.spellings)[-1:]
        is_open = False
        for line in _printed_lines(program, dialect):
            spelling = self.spellings.get(line.split()[0])
            piece = (spelling and spelling.fitted_to(line)) or line
            pieces.append("\n" + piece if is_open else piece)
            # The file's last line may have no end.
            is_open = line.split()[0] in last and not piece.endswith("\n")
        return encode("".join(pieces))

    def without(self, name: str) -> "Layout":
        """This layout, with one statement in its normal spelling."""
        return self._replace(spellings={**self.spellings, f"%{name}": Spelling("", [])})


def decode(source: bytes) -> str:
    """Any bytes as text to edit, from which `encode` gives the same bytes back."""
    return source.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def split_at_definitions(text: str) -> tuple[str, list[tuple[str, str]]]:
    """What comes before the first definition, and then each name with its text."""
    heads = [match for match in _COMMENT_OR_DEFINITION.finditer(text) if match[1]]
    edges = [*(head.start() for head in heads), len(text)]
    return text[: edges[0]], [(head[1], text[edges[at] : edges[at + 1]]) for at, head in enumerate(heads)]


def read_layout(source: bytes, dialect: Dialect) -> tuple[Program, Layout] | None:
    header, written = split_at_definitions(decode(source))
    names: dict[str, int] = {}
    readable = []
    for position, (name, piece) in enumerate(written):
        if name in names:
            piece = _stand_in(f"{name}_again{position}", f"%{name} {piece}", names, position)
            name = f"{name}_again{position}"
        names[name] = position
        readable.append(piece)

    def is_unreadable(position: int) -> bool:
        return _parse(readable[: position + 1], dialect) is None

    for _ in range(MOST_UNREADABLE + 1):
        program = _parse(readable, dialect)
        if program is not None:
            lines = _printed_lines(program, dialect)
            pairs = zip(lines, written, strict=False)
            spellings = {line.split()[0]: Spelling(piece, _WORD.findall(line)) for line, (_, piece) in pairs}
            return program, Layout(header, spellings)
        bad = bisect.bisect_left(range(len(readable)), True, key=is_unreadable)
        if bad == len(readable):
            break
        readable[bad] = _stand_in(list(names)[bad], readable[bad], names, bad)
    return None


def _stand_in(name: str, piece: str, names: Mapping[str, int], position: int) -> str:
    """A statement that parses and uses the same names, with too many operands to have a type."""
    words = dict.fromkeys(_COMMENT_OR_REFERENCE.findall(piece))
    references = [word for word in words if word.startswith("%") and names.get(word[1:], position) < position]
    return f"\n%{name} = where {' '.join(references)} 0 0 0 0\n"


def _parse(pieces: list[str], dialect: Dialect) -> Program | None:
    try:
        return dialect.parse("".join(pieces))
    except (Invalid, Refused):
        return None


def _printed_lines(program: Program, dialect: Dialect) -> list[str]:
    return [line + "\n" for line in _PLAIN.text(program, dialect).decode().split("\n") if line]
