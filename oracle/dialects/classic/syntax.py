"""The classic dialect's text: one statement a line."""

import re
from collections.abc import Callable
from typing import Any

from oracle.diagnostics import Invalid, excerpt
from oracle.dialects import text
from oracle.literals import Literal, parse_integer, parse_literal
from oracle.ops import OPS, SERIAL_OPS
from oracle.program import NO_ATTRS, Attrs, Operand, Program, Statement, spell_list, spell_operand

_STATEMENT = re.compile(rf"%({text.NAME})[ \t]*=[ \t]*([a-z_][a-z0-9_]*)(.*)", re.DOTALL)
_TOKEN = re.compile(r"[A-Za-z_]+=\[[^\]]*\]|[^ \t]+")
_REFERENCE = re.compile(rf"%{text.NAME}")
_LIST = re.compile(r"\[[0-9 \t]*\]")

# In the order in which they are printed.
KEYS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("const", "alloc", "cast", "bitcast"), ("dtype",)),
    **dict.fromkeys(("shrink", "expand", "reshape"), ("shape",)),
    "param": ("dtype", "shape"),
    "buffer": ("dtype", "slot", "data", "url", "sha256"),
    "permute": ("order",),
    "pad": ("pads",),
    "reduce": ("op", "pop"),
}
# The attribute that these ops write as their one operand.
_NUMBER_OPERAND = {"param": "slot", "buffer": "size", "alloc": "size"}


def parse(source: str) -> Program:
    text.enforce_length(source, has_list_operands=False)
    statements = []
    for number, line in enumerate(source.split("\n"), start=1):
        code = line.rstrip("\r").partition("#")[0].strip(" \t")
        if code:
            try:
                statements.append(_parse_statement(code, number))
            except Invalid as error:
                raise error.at(number) from None
    return tuple(statements)


def _parse_statement(code: str, line: int) -> Statement:
    match = _STATEMENT.fullmatch(code)
    if match is None:
        raise Invalid("bad-syntax", f"{excerpt(code)} does not start with %NAME = OP")
    name, op, rest = match.groups()
    if op not in SERIAL_OPS:
        raise text.from_later_week(op) if op in OPS else text.unknown_op(op)
    words: list[str] = []
    given: dict[str, str] = {}
    for token in _TOKEN.findall(rest):
        if "=" in token:
            text.add_attribute(given, op, token, KEYS.get(op, ()))
        elif given:
            raise Invalid("operand-after-attribute", f"{excerpt(token)} follows an attribute")
        else:
            words.append(token)
    values = {key: _VALUE_PARSERS[key](value) for key, value in given.items()}
    if values.get("dtype") == "i8":
        raise text.from_later_week("the dtype i8")
    if op in _NUMBER_OPERAND:
        if len(words) != 1:
            raise Invalid("operand-count", f"{op} takes 1 operand, not {len(words)}")
        values[_NUMBER_OPERAND[op]] = text.parse_natural(words.pop())
    operands = tuple(_parse_operand(word) for word in words)
    return Statement(name, op, operands, Attrs(**values) if values else NO_ATTRS, line)


def _parse_operand(token: str) -> Operand:
    return token[1:] if _REFERENCE.fullmatch(token) else _parse_literal(token)


def _parse_literal(token: str) -> Literal:
    value = parse_literal(token)
    if value is None:
        raise Invalid("bad-literal", f"{excerpt(token)} is not a literal")
    return text.in_range(value, token)


def _parse_list(value: str) -> tuple[int, ...]:
    if not _LIST.fullmatch(value):
        raise Invalid("bad-attribute", f"{excerpt(value)} is not a list of unsigned numbers, such as [2 3]")
    return tuple(parse_integer(item) for item in value[1:-1].split())


_VALUE_PARSERS: dict[str, Callable[[str], Any]] = {
    "dtype": text.parse_dtype,
    "data": lambda value: tuple(_parse_literal(item) for item in value.strip("[]").split()),
    **dict.fromkeys(("shape", "order", "pads"), _parse_list),
    **dict.fromkeys(("slot", "pop"), text.parse_natural),
    **dict.fromkeys(("op", "url", "sha256"), str),
}


def format_program(program: Program) -> str:
    return "".join(_format_statement(statement) + "\n" for statement in program)


def _format_statement(statement: Statement) -> str:
    words = [f"%{statement.name} =", statement.op]
    number = getattr(statement.attrs, _NUMBER_OPERAND.get(statement.op, "size"))
    if number is not None:
        words.append(str(number))
    words += map(spell_operand, statement.operands)
    for key in KEYS.get(statement.op, ()):
        value = getattr(statement.attrs, key)
        if value is not None:
            words.append(f"{key}={spell_list(value) if isinstance(value, tuple) else value}")
    return " ".join(words)
