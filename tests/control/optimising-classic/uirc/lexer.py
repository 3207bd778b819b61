"""From bytes to statements, and the spelling of literals."""

import codecs
import re
from dataclasses import dataclass

from .errors import Invalid, require
from .scalar import MAX, MIN, f32

STATEMENT = re.compile(r"(%[A-Za-z0-9_]+)[ \t]*=[ \t]*([a-z_][a-z0-9_]*)(.*)", re.DOTALL)
TOKEN = re.compile(r"[A-Za-z_]+=\[[^\]]*\]|[^ \t]+")
INTEGER = re.compile(r"-?[0-9]+")
FLOAT = re.compile(r"-?(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+|inf)|nan")


@dataclass
class Statement:
    line: int
    name: str
    op: str
    operands: list
    attributes: dict


def decode(raw):
    utf16 = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return raw.decode("utf-16" if utf16 else "utf-8-sig")
    except UnicodeError as error:
        raise Invalid("the file cannot be decoded") from error


def statements(text):
    for number, line in enumerate(text.split("\n"), 1):
        line = line.rstrip("\r").partition("#")[0].strip(" \t")
        if not line:
            continue
        match = STATEMENT.fullmatch(line)
        require(match, f"line {number}: not a statement")
        operands, attributes = [], {}
        for token in TOKEN.findall(match[3]):
            key, equals, value = token.partition("=")
            if equals:
                require(key not in attributes, f"line {number}: repeated attribute")
                attributes[key] = value
            else:
                require(not attributes, f"line {number}: operand after an attribute")
                operands.append(token)
        yield Statement(number, match[1], match[2], operands, attributes)


def natural(token):
    require(re.fullmatch(r"[0-9]+", token), f"{token!r} is not a natural number")
    digits = token.lstrip("0") or "0"
    require(len(digits) < 4000, "number too long")
    return int(digits)


def naturals(token):
    require(token.startswith("[") and token.endswith("]"), f"{token!r} is not a list")
    return tuple(natural(item) for item in re.findall(r"[^ \t]+", token[1:-1]))


def literal(token):
    """The (value, dtype) that a token spells."""
    if token in ("true", "false"):
        return token == "true", "bool"
    if INTEGER.fullmatch(token):
        value = -natural(token[1:]) if token[0] == "-" else natural(token)
        require(MIN <= value <= MAX, f"{token} does not fit an i32")
        return value, "i32"
    require(FLOAT.fullmatch(token), f"{token!r} is not a literal")
    return f32(float(token)), "f32"
