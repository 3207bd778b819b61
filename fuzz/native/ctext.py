"""C text as tokens and directives, without running the preprocessor."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.S
)
_DIRECTIVE = re.compile(r"^[^\S\n]*#[^\S\n]*(\w*)(.*)$", re.M)
_TOKEN = re.compile(r"\.?\d(?:[eEpP][+-]|[\w.])*|\w+|##|->|\S")
_DEFINITION = re.compile(r"(\w+)(?:\(([^)]*)\))?(.*)")

CLOSERS = {"(": ")", "[": "]", "{": "}"}

QUALIFIERS = frozenset({"const", "volatile", "restrict", "__restrict", "__restrict__"})
ANNOTATIONS = frozenset(
    {"__attribute__", "__attribute", "_Alignas", "alignas", "_Static_assert", "static_assert", "_Pragma"}
    | {"__typeof__", "__typeof", "typeof", "_Atomic", "asm", "__asm", "__asm__"}
)
KEYWORDS = (
    QUALIFIERS
    | ANNOTATIONS
    | {"void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "_Bool", "_Complex"}
    | {"auto", "extern", "inline", "__inline", "__inline__", "register", "static", "typedef", "_Noreturn"}
    | {"break", "case", "continue", "default", "do", "else", "for", "goto", "if", "return", "switch", "while"}
    | {"enum", "struct", "union", "sizeof", "_Alignof", "alignof", "__alignof__", "_Generic"}
    | {"_Thread_local", "__extension__", "__int128"}
)


@dataclass(frozen=True)
class Directive:
    """`position` is the number of tokens of code before it."""

    name: str
    text: str
    position: int


@dataclass(frozen=True)
class Macro:
    name: str
    parameters: tuple[str, ...] | None
    body: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class CText:
    """The code of all branches of every #if, and the directives in order."""

    code: list[str]
    directives: list[Directive]
    macros: list[Macro]


def without_comments(source: str) -> str:
    """Comments become a space and literals become empty."""
    return _COMMENT_OR_LITERAL.sub(lambda found: " " if found[0][0] == "/" else '""', source)


def read_c(source: str) -> CText:
    text = without_comments(source.replace("\r\n", "\n").replace("\\\n", ""))
    code: list[str] = []
    directives = []
    position = 0
    for found in _DIRECTIVE.finditer(text):
        code += _TOKEN.findall(text, position, found.start())
        directives.append(Directive(found[1], found[2].strip(), len(code)))
        position = found.end()
    code += _TOKEN.findall(text, position)
    definitions = (_DEFINITION.match(line.text) for line in directives if line.name == "define")
    return CText(code, directives, [_macro(found) for found in definitions if found])


def _macro(found: re.Match[str]) -> Macro:
    parameters = None if found[2] is None else tuple(re.findall(r"\w+", found[2]))
    return Macro(found[1], parameters, tuple(_TOKEN.findall(found[3])))


def is_name(token: str) -> bool:
    return token.isidentifier() and token not in KEYWORDS


def partners(tokens: Sequence[str]) -> dict[int, int] | None:
    """The position of the closing bracket for each opening one, or None if they do not balance."""
    pairs = {}
    opened = []
    for position, token in enumerate(tokens):
        if token in CLOSERS:
            opened.append(position)
        elif token in ")]}":
            if not opened or CLOSERS[tokens[opened[-1]]] != token:
                return None
            pairs[opened.pop()] = position
    return None if opened else pairs
