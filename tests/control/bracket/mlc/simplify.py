"""Rewrites the cone of %out into a smaller one with the same bits."""

import math

from . import arith
from .checker import check_node
from .inline import inline_calls
from .intervals import FULL
from .ir import ELEMENTWISE, Graph, walk

ASSOCIATIVE = ("add", "mul", "max", "xor")


def is_literal(node, value):
    return node.op == "const" and node.value == value


class Simplifier:
    def __init__(self):
        self.graph = Graph()

    def literal(self, dtype, value):
        node = self.graph.literal(dtype, value)
        check_node(node)
        return node

    def build(self, op, src, attrs=None):
        """The simplest node known for an op on simplified operands."""
        if op in ASSOCIATIVE and src[0].op == "const":
            src = src[::-1]
        node = self.graph.make(op, src, attrs)
        check_node(node)
        if op == "index":
            return self.fold(node) or self.pick(node) or node
        if op in ELEMENTWISE:
            return self.fold(node) or self.rewrite(node) or node
        return node

    def fold(self, node):
        """The literal that a scalar must equal, if there is one."""
        if node.shape != ():
            return None
        if all(operand.op == "const" for operand in node.src):
            values = [operand.value for operand in node.src]
            return self.literal(node.dtype, arith.apply(node.op, node.dtype, values))
        lo, hi = node.interval
        if lo == hi:
            return self.literal(node.dtype, arith.cast(lo, node.dtype))
        return None

    def pick(self, node):
        vector, *indices = node.src
        if vector.op == "stack" and len(indices) == 1 and indices[0].op == "const":
            return vector.src[indices[0].value]
        return None

    def rewrite(self, node):
        if node.op == "where":
            return self.rewrite_where(*node.src)
        if node.op == "cast":
            return node.src[0] if node.src[0].dtype == node.dtype else None
        if node.op == "recip":
            return None
        a, b = node.src
        if a is b and node.op == "max":
            return a
        if node.shape != ():
            return None
        if a is b and node.op in ("xor", "cmplt"):
            return self.literal(node.dtype, arith.ZERO[node.dtype])
        if a.dtype == "f32":
            return self.rewrite_float(node.op, a, b)
        return self.rewrite_exact(node.op, a, b)

    def rewrite_where(self, condition, a, b):
        if a is b or condition.interval == (1, 1):
            return a
        if condition.interval == (0, 0):
            return b
        if a.dtype == "bool" and is_literal(a, True) and is_literal(b, False):
            return condition
        return None

    def rewrite_float(self, op, a, b):
        if op == "mul" and is_literal(b, 1.0):
            return a
        # Only -0.0 is neutral: -0.0 + 0.0 is 0.0.
        if op == "add" and is_literal(b, 0.0) and math.copysign(1.0, b.value) < 0:
            return a
        if op == "max" and is_literal(b, -math.inf):
            return a
        return None

    def rewrite_exact(self, op, a, b):
        """Rules for i32 and bool."""
        if op in ("add", "xor", "shl", "mod") and is_literal(b, 0):
            return a
        if op in ("mul", "div") and is_literal(b, 1):
            return a
        if op == "max" and a.interval[0] >= b.interval[1]:
            return a
        if op == "max" and b.interval[0] >= a.interval[1]:
            return b
        if op == "mod" and b.op == "const" and a.interval[0] >= 0 and a.interval[1] < b.value:
            return a
        # A product that may wrap has the full interval.
        is_exact = a.op == "mul" and a.src[1] is b and a.interval != FULL
        if op == "div" and is_exact and b.op == "const" and b.value != 0:
            return a.src[0]
        if op in ASSOCIATIVE and a.op == op and b.op == "const" and a.src[1].op == "const":
            return self.build(op, [a.src[0], self.build(op, [a.src[1], b])])
        return None


def spell(node):
    """A literal as source text."""
    return str(node.value).lower()


def print_program(root):
    names, lines = {}, []
    for node in walk([root], lambda node: node.src):
        operands = [names[operand] for operand in node.src]
        if node.op == "const":
            names[node] = spell(node)
            continue
        if node.op == "stack":
            words = ["[" + " ".join(operands) + "]"]
        else:
            words = [node.op, *operands, *(f"{key}={value}" for key, value in node.attrs.items())]
        names[node] = f"%n{len(lines)}"
        lines.append(f"{names[node]} = {' '.join(words)}\n")
    return "".join(lines) + f"%out = {names[root]}\n"


def simplify(out):
    """Source text for a value that equals `out`, which reaches no memory or loop."""
    _, copies = inline_calls(walk([out], lambda node: node.src))
    simplifier = Simplifier()
    simple = {}
    for node in walk([copies[out]], lambda node: node.src):
        if node.op == "const":
            simple[node] = simplifier.literal(node.dtype, node.value)
        else:
            simple[node] = simplifier.build(node.op, [simple[x] for x in node.src], node.attrs)
    return print_program(simple[copies[out]])
