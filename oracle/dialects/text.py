"""Pieces of syntax that the dialects share."""

import codecs
import re
from collections.abc import Container

from oracle.diagnostics import Invalid, excerpt
from oracle.limits import STATEMENTS, Refused
from oracle.literals import ELEMENT_BYTES, MAX, MIN, DType, Literal, parse_integer

NAME = r"[A-Za-z0-9_]+"
_DEFINITION = re.compile(rf"%{NAME}\s*=")
_NATURAL = re.compile(r"[0-9]+")
BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def decode(data: bytes) -> str:
    """UTF-8 with or without a byte-order mark, or UTF-16 with one."""
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        facts = f"byte {error.start} is not valid {'UTF-16' if is_utf16 else 'UTF-8'}; save the file as UTF-8"
        raise Invalid("bad-encoding", facts, line) from None


def enforce_length(source: str, has_list_operands: bool) -> None:
    """Refuses too many statements before any is parsed, which would take a hundred times as long."""
    marks = ("=", "[") if has_list_operands else ("=",)
    if sum(map(source.count, marks)) > STATEMENTS.most:
        code = re.sub("#.*", "", source)
        definitions = _DEFINITION.subn("", code, STATEMENTS.most + 1)[1]
        STATEMENTS.enforce(definitions + (code.count("[") if has_list_operands else 0))


def from_later_week(what: str) -> Refused:
    return Refused(f"{what} belongs to weeks 7-10, which are covered only in the bracket dialect")


def unknown_op(op: str) -> Invalid:
    return Invalid("unknown-op", f"{excerpt(op)} is not an op")


def add_attribute(given: dict[str, str], op: str, token: str, keys: Container[str]) -> None:
    key, _, value = token.partition("=")
    if key in given:
        raise Invalid("repeated-attribute", f"{key} is given twice")
    if key not in keys:
        if (op, key) == ("range", "axis"):
            raise from_later_week(f"{key}= on a {op}")
        stray = "an = has no key before it; each statement needs a line of its own"
        raise Invalid("unknown-attribute", f"{op} takes no {excerpt(key)}" if key else stray)
    given[key] = value


def in_range(value: Literal, token: str) -> Literal:
    if value.dtype == "i32" and not MIN <= value.bits <= MAX:
        raise Invalid("integer-out-of-range", f"{excerpt(token)} does not fit in an i32")
    return value


def parse_natural(text: str) -> int:
    if not _NATURAL.fullmatch(text):
        raise Invalid("bad-attribute", f"{excerpt(text)} is not an unsigned decimal number")
    return parse_integer(text)


def parse_dtype(text: str) -> DType:
    for dtype in ELEMENT_BYTES:
        if text == dtype:
            return dtype
    raise Invalid("bad-attribute", f"{excerpt(text)} is not a dtype, such as bool, i32 or f32")
