"""The `simplify` command: optimises %out and prints it as a program."""

import math

from .elaborate import elaborate
from .errors import Invalid, require
from .ir import BOOL, F32, MEMORY, walk
from .rewrite import Optimiser
from .syntax import parse, tokenize

MAX_BRACKET_SPLAT = 300


def _literal(value, dtype):
    if dtype == BOOL:
        return "true" if value else "false"
    return repr(value) if dtype != F32 or math.isfinite(value) else str(value)


def _brackets(items):
    return "[" + " ".join(map(str, items)) + "]"


class Printer:
    def __init__(self):
        self.lines = []
        self.spelling = {}

    def operand(self, node):
        if node not in self.spelling:
            if node.is_const and not node.shape:
                self.spelling[node] = _literal(node.arg, node.dtype)
            else:
                definition = self._definition(node)
                self.spelling[node] = f"%v{len(self.lines)}"
                self.lines.append(f"{self.spelling[node]} = {definition}")
        return self.spelling[node]

    def _definition(self, node):
        words = [self.operand(x) for x in node.src]
        match node.op:
            case "const" if len(node.shape) == 1 and node.size <= MAX_BRACKET_SPLAT:
                return _brackets([_literal(node.arg, node.dtype)] * node.size)
            case "const":
                return f"expand {_literal(node.arg, node.dtype)} {_brackets(node.shape)}"
            case "stack":
                return _brackets(words)
            case "param":
                slot, limits = node.arg
                words.append(_brackets(node.shape))
                if limits:
                    words.append(_brackets(_literal(end, node.dtype) for end in limits))
                words.append(f"slot={slot} dtype={node.dtype} addrspace=ALU")
            case "cast" | "bitcast":
                words.append(f"dtype={node.dtype}")
            case "expand" | "reshape" | "shrink":
                words.append(_brackets(node.shape))
            case "permute":
                words.append(_brackets(node.arg))
            case "pad":
                words.append(_brackets(amount for pair in node.arg for amount in pair))
            case "reduce":
                words.append(f"op={node.arg[0]} pop={node.arg[1]}")
        return " ".join([node.op, *words])

    def program(self, out):
        result = self.operand(out)
        return "\n".join([*self.lines, f"%out = {result}", ""])


def count_ops(text):
    """The bindings written with an op other than `param` that %out reaches by name."""
    mentions, current = {}, None
    for kind, word in tokenize(text):
        if kind == "define":
            current = mentions[word] = []
        elif kind == "ref":
            current.append(word)
    seen, pending = set(), ["out"]
    while pending:
        name = pending.pop()
        if name not in seen:
            seen.add(name)
            pending += mentions[name]
    return sum(b.name in seen and b.op not in (None, "param") for b in parse(text).bindings)


def simplify(text, program, folder):
    require("out" in program.names, "there is no %out")
    out = program.names["out"]
    if not out.is_value or any(node.op in MEMORY or node.op == "range" for node in walk([out])):
        return text
    candidate = Printer().program(Optimiser()(out))
    try:
        # A rewrite can leave an index in range and yet beyond what the language's intervals prove.
        elaborate(parse(candidate), folder)
    except Invalid:
        return text
    return candidate if count_ops(candidate) <= count_ops(text) else text
