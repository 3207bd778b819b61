"""The graph that every pass works on."""

import struct

MIN = -(2**31)
MAX = 2**31 - 1

ELEMENTWISE = {"add", "mul", "max", "cmplt", "xor", "shl", "div", "mod", "where", "cast", "recip"}
VERSIONS = {"buffer", "alloc", "after"}
MEMORY = VERSIONS | {"shrink"}
EFFECTS = {"store", "end"}
# Every binding of one of these ops is a node of its own.
UNIQUE = {"buffer", "alloc", "range"}


class Invalid(Exception):
    """The program breaks a rule of the language."""


def require(condition, message):
    if not condition:
        raise Invalid(message)


class Node:
    """One operation. The checker fills in everything after `value`."""

    def __init__(self, op, src, attrs, value=None):
        self.op = op
        self.src = src
        self.attrs = attrs
        self.value = value
        self.dtype = None
        self.shape = ()
        self.interval = None
        self.open = frozenset()

    @property
    def size(self):
        count = 1
        for axis in self.shape:
            count *= axis
        return count

    @property
    def inputs(self):
        """The operands that are evaluated: no sizes, shapes, limits or call bodies."""
        if self.op in ("buffer", "alloc", "param"):
            return ()
        if self.op == "shrink":
            return self.src[:2]
        if self.op == "call":
            return self.src[1:]
        return self.src


class Graph:
    """Makes nodes and merges equal ones. `nodes` lists operands before their users."""

    def __init__(self):
        self.nodes = []
        self.table = {}

    def literal(self, dtype, value):
        key = (dtype, struct.pack("<f", value) if dtype == "f32" else value)
        if key not in self.table:
            node = Node("const", (), {}, value)
            node.dtype = dtype
            self.table[key] = node
            self.nodes.append(node)
        return self.table[key]

    def make(self, op, src, attrs=None):
        attrs = attrs or {}
        key = (op, tuple(src), tuple(sorted(attrs.items())))
        if op in UNIQUE or key not in self.table:
            self.table[key] = Node(op, tuple(src), attrs)
            self.nodes.append(self.table[key])
        return self.table[key]


def walk(roots, children=lambda node: node.inputs):
    """Depth-first post-order, each node once. Uses no recursion, since programs can be deep."""
    order, done, active = [], set(), set()
    stack = [(None, iter(roots))]
    while stack:
        parent, rest = stack[-1]
        for node in rest:
            require(node not in active, "the program cannot be ordered")
            if node not in done:
                active.add(node)
                stack.append((node, iter(children(node))))
                break
        else:
            stack.pop()
            if parent is not None:
                active.remove(parent)
                done.add(parent)
                order.append(parent)
    return order


def version_of(memory):
    """Peel the views off a memory node."""
    while memory.op == "shrink":
        memory = memory.src[0]
    return memory


def storage_of(memory):
    """The buffer or alloc behind a memory node."""
    while memory.op in ("shrink", "after"):
        memory = memory.src[0]
    return memory
