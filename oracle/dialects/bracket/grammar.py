"""The bracket dialect's tokens and grammar. Every fault found here comes before the week 1 budgets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from oracle.diagnostics import Invalid, excerpt
from oracle.dialects import text
from oracle.limits import DIGITS
from oracle.literals import Literal, i32, parse_literal
from oracle.ops import OPS
from oracle.program import Operand

_TOKEN = re.compile(
    rf"""[ ]?(?:(?P<blank>[ \t\r\n]+|\#[^\n]*)
      | %(?P<definition>{text.NAME})[ \t\r\n]*=
      | %(?P<reference>{text.NAME})
      | (?P<open>\[) | (?P<close>\])
      | (?P<word>url=https://[!-~]*|[!"$&-Z\\^-~]+)
      | (?P<stray>.))""",
    re.VERBOSE | re.DOTALL,
)
_ATTRIBUTE = re.compile(r"[a-z_][a-z0-9_]*=.+")
_HEX = re.compile(r"0x[0-9a-fA-F]+")
_OP_LIKE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

OP_WEEKS = {op: row.week for op, row in OPS.items()} | {"recip": 2}
_ALL_OPS = OPS.keys() - {"const"}
_WEEK_1_OPS = {op for op in _ALL_OPS if OP_WEEKS[op] == 1}
KEYS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("alloc", "cast", "bitcast"), ("dtype",)),
    "param": ("slot", "dtype", "addrspace"),
    "buffer": ("dtype", "slot", "url", "sha256"),
    "reduce": ("op", "pop"),
    "range": ("axis",),
    "mma": ("lda", "ldb", "ldc"),
}


class Binding(NamedTuple):
    """As written, except that each inline list is a binding of its own, just above its user."""

    name: str
    op: str  # An op, "alias" or "list".
    operands: tuple[Operand, ...]
    attributes: dict[str, str]
    line: int


@dataclass(slots=True)
class _Token:
    kind: str
    text: str
    line: int


def parse_bindings(source: str, is_week_1: bool) -> list[Binding]:
    text.enforce_length(source, has_list_operands=True)
    bindings: list[Binding] = []
    defined: set[str] = set()
    for head, *rest in _groups(source):
        try:
            bindings += _parse_binding(head, rest, defined, is_week_1)
        except Invalid as error:
            raise error.at(head.line) from None
        if head.text in defined:
            raise Invalid("redefined-name", f"%{head.text} is already defined", head.line)
        defined.add(head.text)
    if not bindings:
        raise Invalid("empty-program", "the file has no binding")
    return bindings


def has_name_against_word(source: str) -> bool:
    """As in `assert%a`."""
    return any(each["word"] and source.startswith("%", each.end()) for each in _TOKEN.finditer(source))


def _groups(source: str) -> Iterator[list[_Token]]:
    """The tokens of each binding, its definition first."""
    group: list[_Token] = []
    line = 1
    for match in _TOKEN.finditer(source):
        kind = match.lastgroup or ""
        if kind == "blank":
            line += match[0].count("\n")
        elif kind == "definition":
            if group:
                yield group
            group = [_Token(kind, match[kind], line)]
            line += match[0].count("\n")
        elif kind == "stray":
            raise Invalid("bad-syntax", f"{excerpt(match[kind])} cannot stand here", line)
        elif group:
            group.append(_Token(kind, match[kind], line))
        else:
            raise Invalid("bad-syntax", f"{excerpt(match[0].lstrip())} comes before the first %NAME =", line)
    if group:
        yield group


def _parse_binding(head: _Token, tokens: list[_Token], defined: set[str], is_week_1: bool) -> list[Binding]:
    op = "alias"
    if tokens and tokens[0].kind == "word" and _OP_LIKE.fullmatch(tokens[0].text):
        word = tokens[0].text
        if word in (_WEEK_1_OPS if is_week_1 else _ALL_OPS):
            op, tokens = word, tokens[1:]
        elif parse_literal(word) is None:
            raise text.unknown_op(word)
    bindings: list[Binding] = []
    attributes: dict[str, str] = {}
    unclosed: list[list[Operand]] = [[]]
    for token in tokens:
        if "=" in token.text and _ATTRIBUTE.fullmatch(token.text):
            if len(unclosed) > 1:
                raise Invalid("bad-syntax", f"the attribute {excerpt(token.text)} is inside brackets")
            text.add_attribute(attributes, op, token.text, KEYS.get(op, ()))
        elif attributes:
            raise Invalid("operand-after-attribute", f"{excerpt(token.text)} follows an attribute")
        elif token.kind == "open":
            unclosed.append([])
        elif token.kind == "close":
            if len(unclosed) == 1:
                raise Invalid("bad-syntax", "a ] closes nothing")
            name = f"{head.text}.{len(bindings)}"
            bindings.append(Binding(name, "list", tuple(unclosed.pop()), {}, head.line))
            unclosed[-1].append(name)
        else:
            unclosed[-1].append(_parse_operand(token, defined, is_week_1))
    if len(unclosed) > 1:
        raise Invalid("bad-syntax", "a [ is never closed")
    operands = tuple(unclosed[0])
    if op == "alias" and len(operands) != 1:
        raise Invalid("bad-syntax", f"%{head.text} = needs an op, or exactly one operand")
    if op == "alias" and bindings:
        return [*bindings[:-1], bindings[-1]._replace(name=head.text)]
    return [*bindings, Binding(head.text, op, operands, attributes, head.line)]


def _parse_operand(token: _Token, defined: set[str], is_week_1: bool) -> Operand:
    if token.kind == "reference":
        if token.text not in defined:
            raise Invalid("undefined-name", f"%{token.text} is not defined before this use", token.line)
        return token.text
    value = _parse_number(token.text)
    if value is None:
        raise Invalid("bad-literal", f"{excerpt(token.text)} is not a literal", token.line)
    if value.dtype == "f32" and is_week_1:
        raise Invalid("later-week", f"the f32 literal {token.text} needs week 2", token.line)
    return text.in_range(value, token.text)


def _parse_number(word: str) -> Literal | None:
    if "x" in word and _HEX.fullmatch(word):
        DIGITS.enforce(len(word))
        return i32(int(word, 16))
    return parse_literal(word)
