"""Cuts source text into tokens."""

import re
from collections import namedtuple

from .arith import round_f32
from .ir import MAX, MIN, Invalid, require

Token = namedtuple("Token", "kind value")

SKIP = re.compile(r"(?:[ \t\r\n]+|#[^\n]*)*")
DEF = re.compile(r"%([A-Za-z0-9_]+)[ \t\r\n]*=")
REF = re.compile(r"%([A-Za-z0-9_]+)")
WORD = re.compile(r"[^ \t\r\n\[\]#%]+")

ATTR = re.compile(r"([a-z_][a-z0-9_]*)=([!-~]+)")
DECIMAL = re.compile(r"-?[0-9]+")
HEX = re.compile(r"0x[0-9a-fA-F]+")
FLOAT = re.compile(r"-?([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|-?[0-9]+[eE][-+]?[0-9]+")
OP = re.compile(r"[a-z_][a-z0-9_]*")


def int_token(value):
    require(MIN <= value <= MAX, f"{value} does not fit in an i32")
    return Token("literal", ("i32", value))


def classify(word):
    """Turn a whole word into an attribute, a literal or an op name."""
    if match := ATTR.fullmatch(word):
        return Token("attr", match.groups())
    if DECIMAL.fullmatch(word):
        return int_token(int(word))
    if HEX.fullmatch(word):
        return int_token(int(word, 16))
    if FLOAT.fullmatch(word) or word in ("inf", "-inf", "nan"):
        return Token("literal", ("f32", round_f32(float(word))))
    if word in ("true", "false"):
        return Token("literal", ("bool", word == "true"))
    if OP.fullmatch(word):
        return Token("op", word)
    raise Invalid(f"bad token {word!a}")


def tokenize(text):
    """All the tokens of the text, and then an `eof` token."""
    tokens = []
    pos = SKIP.match(text).end()
    while pos < len(text):
        if text[pos] in "[]":
            tokens.append(Token(text[pos], None))
            pos += 1
        elif match := DEF.match(text, pos):
            tokens.append(Token("def", match[1]))
            pos = match.end()
        elif match := REF.match(text, pos):
            tokens.append(Token("ref", match[1]))
            pos = match.end()
        else:
            match = WORD.match(text, pos)
            require(match, "% without a name")
            tokens.append(classify(match[0]))
            pos = match.end()
        pos = SKIP.match(text, pos).end()
    tokens.append(Token("eof", None))
    return tokens
