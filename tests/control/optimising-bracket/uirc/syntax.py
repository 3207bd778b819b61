"""Text to the graph as written, before sugar and gradients expand."""

import re
from dataclasses import dataclass

from .errors import Invalid, require
from .ir import BOOL, F32, I32, MAX, MIN, Node, const, fresh_id
from .scalar import f32

WEEK1_OPS = frozenset(
    [
        "param",
        "call",
        "stack",
        "index",
        "cast",
        "add",
        "mul",
        "max",
        "div",
        "mod",
        "xor",
        "shl",
        "cmplt",
        "where",
        "assert",
    ]
)
ALL_OPS = WEEK1_OPS | {
    "recip",
    "buffer",
    "alloc",
    "shrink",
    "load",
    "store",
    "after",
    "range",
    "end",
    "expand",
    "reduce",
    "stage",
    "reshape",
    "permute",
    "pad",
    "exp2",
    "log2",
    "sqrt",
    "sin",
    "bitcast",
    "detach",
    "gradient",
    "neg",
    "sub",
    "relu",
    "fdiv",
    "exp",
    "log",
    "cmpeq",
    "floor",
    "matmul",
}
KEYS = {
    "param": {"slot", "dtype", "addrspace"},
    "buffer": {"dtype", "slot", "url", "sha256"},
    "alloc": {"dtype"},
    "cast": {"dtype"},
    "bitcast": {"dtype"},
    "reduce": {"op", "pop"},
}

TOKEN = re.compile(
    r"""(?P<skip>[ \t\r\n]+|\#[^\n]*)
      | %(?P<define>[A-Za-z0-9_]+)[ \t\r\n]*=
      | %(?P<ref>[A-Za-z0-9_]+)
      | (?P<open>\[) | (?P<close>\])
      | (?P<word>url=https://[!-~]*|[!"$&-Z\\^-~]+)""",
    re.VERBOSE,
)
ATTRIBUTE = re.compile(r"([a-z_][a-z0-9_]*)=(.+)")
INTEGER = re.compile(r"(-?)0*([0-9]+)")
HEXADECIMAL = re.compile(r"0x[0-9a-fA-F]+")
FLOAT = re.compile(r"-?([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|-?[0-9]+[eE][-+]?[0-9]+|-?inf|nan")


@dataclass(eq=False)
class Written:
    op: str
    operands: tuple
    attributes: dict
    literal: Node | None = None


@dataclass
class Binding:
    name: str
    node: Written
    op: str | None  # None for an alias, a literal or brackets


@dataclass
class Source:
    bindings: list
    nodes: list  # distinct, operands first


def tokenize(text):
    tokens, position = [], 0
    while position < len(text):
        match = TOKEN.match(text, position)
        require(match, f"unexpected character {text[position]!r}")
        if match.lastgroup != "skip":
            tokens.append((match.lastgroup, match[match.lastgroup]))
        position = match.end()
    return tokens


def parse_literal(word):
    """The literal node that `word` spells, or None."""
    if word in ("true", "false"):
        return const(word == "true", BOOL)
    if FLOAT.fullmatch(word):
        return const(f32(float(word)), F32)
    if HEXADECIMAL.fullmatch(word):
        value = int(word, 16)
    elif match := INTEGER.fullmatch(word):
        require(len(match[2]) <= 10, "integer out of range")
        value = int(match[1] + match[2])
    else:
        return None
    require(MIN <= value <= MAX, "integer out of range")
    return const(value, I32)


class Parser:
    def __init__(self, text, week1):
        self.tokens = [("eof", ""), *reversed(tokenize(text))]
        self.week1 = week1
        self.names = {}
        self.nodes = {}

    def program(self):
        bindings = [self.binding()]
        while self.tokens[-1][0] != "eof":
            bindings.append(self.binding())
        return Source(bindings, list(self.nodes.values()))

    def binding(self):
        kind, name = self.tokens.pop()
        require(kind == "define", "expected a binding")
        require(name not in self.names, f"%{name} is bound twice")
        kind, op = self.tokens[-1]
        if kind == "word" and op in (WEEK1_OPS if self.week1 else ALL_OPS):
            self.tokens.pop()
            node = self.intern(op, self.operands(), self.attributes(op))
        else:
            op, node = None, self.operand()
        self.names[name] = node
        return Binding(name, node, op)

    def at_attribute(self):
        kind, text = self.tokens[-1]
        return kind == "word" and ATTRIBUTE.fullmatch(text)

    def operands(self):
        found = []
        while self.tokens[-1][0] in ("ref", "open", "word") and not self.at_attribute():
            found.append(self.operand())
        return tuple(found)

    def operand(self):
        kind, text = self.tokens.pop()
        if kind == "ref":
            require(text in self.names, f"%{text} is not bound")
            return self.names[text]
        if kind == "open":
            items = self.operands()
            require(self.tokens.pop()[0] == "close", "expected ]")
            return self.intern("stack", items, {})
        literal = parse_literal(text) if kind == "word" else None
        if literal is None or (self.week1 and literal.dtype == F32):
            raise Invalid(f"unexpected {text!r}")
        return self.nodes.setdefault(literal, Written("const", (), {}, literal))

    def attributes(self, op):
        found = {}
        while match := self.at_attribute():
            self.tokens.pop()
            key, value = match.groups()
            require(key in KEYS.get(op, ()) and key not in found, f"bad attribute {key} on {op}")
            found[key] = (value.lstrip("0") or "0") if key == "slot" and value.isdigit() else value
        return found

    def intern(self, op, operands, attributes):
        unique = op in ("buffer", "alloc", "range")
        key = fresh_id() if unique else (op, operands, frozenset(attributes.items()))
        return self.nodes.setdefault(key, Written(op, operands, attributes))


def parse(text, week1=False):
    return Parser(text, week1).program()


def reachable(root, enter_bodies=True):
    """The written nodes that `root` reaches."""
    seen, pending = {root}, [root]
    while pending:
        node = pending.pop()
        for operand in node.operands[1:] if node.op == "call" and not enter_bodies else node.operands:
            if operand not in seen:
                seen.add(operand)
                pending.append(operand)
    return seen
