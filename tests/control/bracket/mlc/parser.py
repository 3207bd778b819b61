"""Builds the graph from tokens. Types are left to the checker."""

from collections import namedtuple

from .ir import ELEMENTWISE, Graph, Invalid, require
from .lexer import tokenize

# `op` is the op as written, or None for an alias.
Binding = namedtuple("Binding", "name op node")
Program = namedtuple("Program", "graph bindings")

OPS = ELEMENTWISE | {"param", "call", "stack", "index", "assert"}
OPS |= {"buffer", "alloc", "shrink", "load", "store", "after", "range", "end"}

ATTRIBUTES = {
    "param": {"slot", "dtype", "addrspace"},
    "buffer": {"slot", "dtype"},
    "alloc": {"dtype"},
    "cast": {"dtype"},
}


class Parser:
    def __init__(self, text):
        self.tokens = tokenize(text)
        self.pos = 0
        self.graph = Graph()
        self.names = {}

    def peek(self):
        return self.tokens[self.pos].kind

    def take(self, kind):
        require(self.peek() == kind, f"expected {kind}, found {self.peek()}")
        self.pos += 1
        return self.tokens[self.pos - 1].value

    def program(self):
        bindings = [self.binding()]
        while self.peek() != "eof":
            bindings.append(self.binding())
        return Program(self.graph, bindings)

    def binding(self):
        name = self.take("def")
        require(name not in self.names, f"%{name} is bound twice")
        if self.peek() == "op":
            op = self.take("op")
            require(op in OPS, f"unknown op {op}")
            src = self.operands()
            node = self.graph.make(op, src, self.attributes(op))
        else:
            op = None
            node = self.operand()
        self.names[name] = node
        return Binding(name, op, node)

    def operands(self):
        nodes = []
        while self.peek() in ("ref", "literal", "["):
            nodes.append(self.operand())
        return nodes

    def operand(self):
        if self.peek() == "ref":
            name = self.take("ref")
            require(name in self.names, f"%{name} is not bound")
            return self.names[name]
        if self.peek() == "literal":
            return self.graph.literal(*self.take("literal"))
        if self.peek() == "[":
            self.take("[")
            items = self.operands()
            self.take("]")
            return self.graph.make("stack", items)
        raise Invalid(f"expected an operand, found {self.peek()}")

    def attributes(self, op):
        attrs = {}
        while self.peek() == "attr":
            key, value = self.take("attr")
            require(key in ATTRIBUTES.get(op, ()), f"{op} takes no {key}")
            require(key not in attrs, f"{key} is given twice")
            if key == "slot" and value.isdigit():
                value = int(value)
            attrs[key] = value
        return attrs


def parse(text):
    return Parser(text).program()
