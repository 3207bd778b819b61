"""A statement as words, which can be wrong in ways that a Statement cannot."""

import re
from dataclasses import dataclass

_ATTRIBUTE = re.compile(r"[a-z0-9]+=")


@dataclass
class Line:
    head: str  # `%name =`
    op: str  # Empty for a binding that only names its operand.
    operands: list[str]
    attributes: list[str]

    @property
    def name(self) -> str:
        return self.head.partition(" ")[0]

    def find(self, key: str) -> int | None:
        return next((at for at, word in enumerate(self.attributes) if word.startswith(f"{key}=")), None)

    def set(self, key: str, value: str) -> None:
        at = self.find(key)
        if at is None:
            self.attributes.append(f"{key}={value}")
        else:
            self.attributes[at] = f"{key}={value}"

    def __str__(self) -> str:
        return " ".join(filter(None, [self.head, self.op, *self.operands, *self.attributes]))


def split_line(text: str) -> Line:
    """Takes apart one line that a dialect has printed. A list stays one word."""
    name, _, *pieces = text.split()
    words: list[list[str]] = []
    depth = 0
    for piece in pieces:
        if not depth:
            words.append([])
        words[-1].append(piece)
        depth += piece.count("[") - piece.count("]")
    line = Line(f"{name} =", "", [], [])
    for at, word in enumerate(map(" ".join, words)):
        if at == 0 and word[0].isalpha() and word not in ("true", "false", "inf", "nan"):
            line.op = word
        else:
            (line.attributes if _ATTRIBUTE.match(word) else line.operands).append(word)
    return line
