"""The official course's surface grammar: text to a tree of terms, and back. No op has a meaning here."""

import re
import typing
from collections.abc import Callable, Iterator
from typing import NamedTuple

from oracle.literals import Literal, i32, parse_literal

Kind = typing.Literal["word", "name", "list", "call", "attribute", "binding", "block"]
Path = tuple[int, ...]

# Trees are walked by recursion, so their depth is bounded. A long flat program is not deep.
MOST_DEPTH = 60
_TOKEN = re.compile(
    r"""(?P<blank>[ \t\r\n,]+|\#[^\n]*)
      | %(?P<binding>\w+)[ \t\r\n]*= | %(?P<name>\w+) | (?P<attribute>[A-Za-z_]\w*)=
      | (?P<bracket>[][(){}]) | (?P<word>[^][(){}%\#,=\s]+) | (?P<stray>.)""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_OP = re.compile(r"[A-Za-z_][\w.]*")


class Term(NamedTuple):
    """A file is a block, whose parts are bindings. A call's parts are its operands and its attributes."""

    kind: Kind
    text: str = ""  # The word, the name without its percent sign, the op or the key.
    parts: tuple["Term", ...] = ()

    @property
    def operands(self) -> tuple["Term", ...]:
        return tuple(part for part in self.parts if part.kind != "attribute")

    @property
    def attributes(self) -> tuple["Term", ...]:
        return tuple(part for part in self.parts if part.kind == "attribute")

    @property
    def literal(self) -> Literal | None:
        if self.kind != "word" or len(self.text) > 40:
            return None
        return (
            i32(int(self.text, 16))
            if re.fullmatch(r"0x[0-9a-fA-F]+", self.text)
            else parse_literal(self.text)
        )

    def at(self, path: Path) -> "Term":
        return self.parts[path[0]].at(path[1:]) if path else self

    def with_parts(self, path: Path, *new: "Term") -> "Term":
        """With these in place of the part at `path`."""
        at, rest = path[0], path[1:]
        inner = (self.parts[at].with_parts(rest, *new),) if rest else new
        return Term(self.kind, self.text, (*self.parts[:at], *inner, *self.parts[at + 1 :]))

    def walk(self, path: Path = ()) -> Iterator[tuple[Path, "Term"]]:
        yield path, self
        for at, part in enumerate(self.parts):
            yield from part.walk((*path, at))

    def mapped(self, change: Callable[["Term"], "Term"]) -> "Term":
        """Each term is changed after its parts."""
        return change(Term(self.kind, self.text, tuple(part.mapped(change) for part in self.parts)))


def word(value: object) -> Term:
    return Term("word", str(value))


def call(op: str, *parts: Term) -> Term:
    return Term("call", op, parts)


def binding(name: str, value: Term) -> Term:
    return Term("binding", name, (value,))


def listing(items: typing.Iterable[object]) -> Term:
    return Term("list", "", tuple(item if isinstance(item, Term) else word(item) for item in items))


class Unreadable(Exception):
    """The text does not follow the surface grammar."""


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = [each for each in _TOKEN.finditer(text) if each.lastgroup != "blank"][::-1]

    def _next(self) -> tuple[str, str]:
        kind = self._tokens[-1].lastgroup if self._tokens else None
        return (kind, self._tokens[-1][kind]) if kind else ("end", "")

    def _refuse(self, wanted: str) -> typing.NoReturn:
        at = self._tokens[-1].start() if self._tokens else len(self._text.rstrip())
        found = ascii(self._tokens[-1][0][:20]) if self._tokens else "the end"
        raise Unreadable(f"line {self._text.count(chr(10), 0, at) + 1}: expected {wanted}, and found {found}")

    def _close(self, bracket: str) -> None:
        if self._next() != ("bracket" if bracket else "end", bracket):
            self._refuse(bracket or "a binding")
        del self._tokens[-1:]

    def block(self, closer: str, depth: int) -> Term:
        bindings = []
        while self._next()[0] == "binding":
            name = self._tokens.pop()["binding"]
            kind, text = self._next()
            is_op = kind == "word" and _OP.fullmatch(text) and word(text).literal is None
            bindings.append(binding(name, self._call(depth + 2) if is_op else self._value(depth + 2)))
        if not bindings:
            self._refuse("a binding")
        self._close(closer)
        return Term("block", "", tuple(bindings))

    def _values(self, depth: int) -> tuple[Term, ...]:
        parts = []
        while (token := self._next())[0] not in ("binding", "end") and token[1] not in (")", "]", "}"):
            parts.append(self._value(depth + 1))
        return tuple(parts)

    def _call(self, depth: int) -> Term:
        if self._next()[0] != "word" or not _OP.fullmatch(self._next()[1]):
            self._refuse("an op")
        return call(self._tokens.pop()[0], *self._values(depth))

    def _value(self, depth: int) -> Term:
        kind, text = self._next()
        if depth > MOST_DEPTH:
            self._refuse(f"at most {MOST_DEPTH} levels of nesting")
        if kind not in ("word", "name", "attribute") and text not in ("(", "[", "{"):
            self._refuse("a value")
        self._tokens.pop()
        if kind == "attribute":
            return Term("attribute", text, (self._value(depth + 1),))
        if kind != "bracket":
            return Term("name" if kind == "name" else "word", text)
        if text == "{":
            return self.block("}", depth)
        term = self._call(depth) if text == "(" else listing(self._values(depth))
        self._close(")" if text == "(" else "]")
        return term


def read(data: bytes) -> Term:
    """Raises Unreadable."""
    try:
        return _Reader(data.decode("utf-8-sig")).block("", 0)
    except UnicodeDecodeError:
        raise Unreadable("it is not UTF-8") from None


def try_read(data: bytes) -> Term | None:
    try:
        return read(data)
    except Unreadable:
        return None


def spelled(term: Term, comma: str = "") -> str:
    """As it stands after the = of a binding. `comma` goes between the items of a list."""
    if term.kind == "call":
        return " ".join([term.text, *(_operand(part, comma) for part in term.parts)])
    return _operand(term, comma)


def _operand(term: Term, comma: str) -> str:
    match term.kind:
        case "word":
            return term.text
        case "name":
            return f"%{term.text}"
        case "call":
            return f"({spelled(term, comma)})"
        case "list":
            return f"[{f'{comma} '.join(_operand(part, comma) for part in term.parts)}]"
        case "attribute":
            return f"{term.text}={_operand(term.parts[0], comma)}"
        case "binding":
            return f"%{term.text} = {spelled(term.parts[0], comma)}"
    return f"{{ {' '.join(_operand(part, comma) for part in term.parts)} }}"


def write(file: Term, comma: str = "") -> bytes:
    return "".join(f"{_operand(each, comma)}\n" for each in file.parts).encode()
