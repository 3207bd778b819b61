"""Hash-consed nodes, shared by the checked graph, the optimised graph and loop expressions."""

import itertools
import math
import struct
from dataclasses import dataclass
from functools import cache

BOOL, I32, F32, VOID = "bool", "i32", "f32", "void"
MIN, MAX = -(2**31), 2**31 - 1
ZERO = {BOOL: False, I32: 0, F32: 0.0}

MATH = frozenset({"exp2", "log2", "sqrt", "sin"})
ELEMENTWISE = MATH | {
    "add", "mul", "max", "min", "cmplt", "xor", "shl", "div", "mod", "where", "cast", "recip", "bitcast",
    "detach",
}  # fmt: skip
MOVEMENT = frozenset({"expand", "reshape", "permute", "pad", "shrink"})
VERSIONS = frozenset({"buffer", "alloc", "after"})
MEMORY = VERSIONS | {"view"}
EFFECTS = frozenset({"store", "end"})

fresh_id = itertools.count().__next__
_interned = {}


class Node:
    """An operation on operand nodes. Equal nodes are the same object, so compare with `is`."""

    __slots__ = ("arg", "dtype", "op", "shape", "src", "uid")

    def __init__(self, op, dtype, shape, src, arg):
        self.op, self.dtype, self.shape, self.src, self.arg = op, dtype, shape, src, arg
        self.uid = fresh_id()

    @property
    def size(self):
        return math.prod(self.shape)

    @property
    def is_const(self):
        return self.op == "const"

    @property
    def is_value(self):
        return self.dtype != VOID and self.op not in MEMORY

    @property
    def operands(self):
        """The operands in the node's own scope, which leaves out a call's body."""
        return self.src[1:] if self.op == "call" else self.src

    def with_src(self, src):
        return self if tuple(src) == self.src else make(self.op, self.dtype, self.shape, src, self.arg)


@dataclass(eq=False)
class Array:
    """Storage: a `buffer` or `alloc` of the program, or a `temp` or constant `table` of the compiler."""

    kind: str
    dtype: str
    size: int
    data: list | None = None
    slot: int | None = None


def make(op, dtype, shape=(), src=(), arg=None):
    shape, src = tuple(shape), tuple(src)
    key = (op, dtype, shape, src, struct.pack("<d", arg) if isinstance(arg, float) else arg)
    node = _interned.get(key)
    if node is None:
        node = _interned[key] = Node(op, dtype, shape, src, arg)
    return node


def const(value, dtype=I32, shape=()):
    """A literal. Only the optimiser gives it a shape, which makes it a splat."""
    if dtype == F32:
        value = math.nan if math.isnan(value) else float(value)
    else:
        value = bool(value) if dtype == BOOL else int(value)
    return make("const", dtype, shape, (), value)


def const_like(value, node):
    return const(value, node.dtype, node.shape)


def counter(trips):
    """A new loop counter that takes fewer than `trips` as its value."""
    return make("var", I32, arg=(fresh_id(), max(trips - 1, 0)))


def walk(roots):
    """The cone of `roots` in depth-first post-order, without call bodies."""
    order, seen = [], set()
    pending = [(None, iter(roots))]
    while pending:
        node, rest = pending[-1]
        for operand in rest:
            if operand not in seen:
                seen.add(operand)
                pending.append((operand, iter(operand.operands)))
                break
        else:
            pending.pop()
            if node is not None:
                order.append(node)
    return order


@cache
def inputs(node):
    """What an optimised value varies with: counters, loaded values and the arrays that it reads."""
    if node.op in ("var", "loaded"):
        return frozenset({node})
    own = frozenset({node.arg} if node.op == "read" else ())
    return own.union(*map(inputs, node.operands))


def version_of(memory):
    while memory.op == "view":
        memory = memory.src[0]
    return memory


def storage_of(memory):
    while memory.op in ("view", "after"):
        memory = memory.src[0]
    return memory.arg


def strides(shape):
    """Row-major strides, in elements."""
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def inverse(order):
    return tuple(order.index(axis) for axis in range(len(order)))
