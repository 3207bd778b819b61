"""Hash-consed nodes and their unchecked constructors.

The source graph and the scalar expressions of the loop IR share this class, and so share one simplifier.
"""

import functools
import itertools
import math
from dataclasses import dataclass

from . import scalar

MATH = frozenset({"exp2", "log2", "sqrt", "sin"})
UNARY = MATH | {"recip", "cast", "bitcast", "detach"}
ELEMENTWISE = UNARY | {"add", "mul", "max", "cmplt", "xor", "shl", "div", "mod", "where"}
MOVEMENT = frozenset({"reshape", "permute", "expand", "pad", "shrink", "index"})
VERSIONS = frozenset({"buffer", "alloc", "after"})
MEMORY = VERSIONS | {"view"}
EFFECTS = frozenset({"store", "end"})

serial = itertools.count()
_interned = {}


@dataclass(eq=False)
class Storage:
    """What a `buffer` or `alloc` statement declares."""

    slot: int | None = None
    data: list | None = None


class Node:
    __slots__ = ("args", "attr", "dtype", "facts", "id", "memory", "op", "open", "shape")

    def __init__(self, op, args, dtype, shape, attr):
        self.op, self.args, self.dtype, self.shape, self.attr = op, args, dtype, shape, attr
        self.id = next(serial)
        self.facts = {}
        self.memory = op in MEMORY or any(a.memory for a in args)
        self.open = frozenset().union(*(a.open for a in args))
        if op == "range":
            self.open = frozenset({self})
        elif op == "end":
            self.open -= {args[-1]}

    @property
    def size(self):
        return math.prod(self.shape)

    @property
    def type(self):
        return self.dtype, self.shape

    @property
    def is_value(self):
        return self.op not in MEMORY and self.op not in EFFECTS and self.op != "assert"


def make(op, args=(), dtype=None, shape=(), attr=None):
    args, shape = tuple(args), tuple(shape)
    key = (op, args, dtype, shape, scalar.identity_key(attr))
    if key not in _interned:
        _interned[key] = Node(op, args, dtype, shape, attr)
    return _interned[key]


def with_args(node, args):
    return make(node.op, args, node.dtype, node.shape, node.attr)


def per_node(analysis):
    """Cache a function of one node on that node."""

    @functools.wraps(analysis)
    def cached(node):
        if analysis not in node.facts:
            node.facts[analysis] = analysis(node)
        return node.facts[analysis]

    return cached


def walk(roots, leaves=()):
    """Depth-first post-order, not descending below the ops in `leaves`."""
    order, seen = [], set()
    pending = [(None, iter(roots))]
    while pending:
        node, operands = pending[-1]
        for operand in operands:
            if operand not in seen:
                seen.add(operand)
                pending.append((operand, iter(() if operand.op in leaves else operand.args)))
                break
        else:
            pending.pop()
            order.append(node)
    return order[:-1]


def rewrite(root, visit):
    """Rebuild `root` bottom-up. `visit` sees each node with its operands already rebuilt."""
    new = {}
    for node in walk([root]):
        new[node] = visit(with_args(node, [new[a] for a in node.args]))
    return new[root]


def const(value, dtype, shape=()):
    """A literal, expanded to `shape`."""
    node = make("const", (), dtype, (), scalar.cast(value, dtype))
    return expand(node, shape) if shape else node


def like(node, value):
    return const(value, node.dtype, node.shape)


def i32(value):
    return const(value, "i32")


def constant(node):
    """The value of a literal or an expanded literal, otherwise None."""
    if node.op == "expand":
        node = node.args[0]
    return node.attr if node.op == "const" else None


def apply(op, *args):
    """An elementwise op. A Python number takes the type of the last node among the operands."""
    model = next(a for a in reversed(args) if isinstance(a, Node))
    args = [a if isinstance(a, Node) else like(model, a) for a in args]
    return make(op, args, "bool" if op == "cmplt" else model.dtype, model.shape)


add = functools.partial(apply, "add")
mul = functools.partial(apply, "mul")
less = functools.partial(apply, "cmplt")
where = functools.partial(apply, "where")


def invert(condition):
    return apply("xor", condition, True)


def minimum(a, b):
    """The lesser of two integers."""
    return where(less(a, b), a, b)


def cast(x, dtype):
    return make("cast", [x], dtype, x.shape)


def expand(x, shape):
    return make("expand", [x], x.dtype, shape)


def reshape(x, shape):
    return make("reshape", [x], x.dtype, shape)


def permute(x, order):
    return make("permute", [x], x.dtype, [x.shape[k] for k in order], tuple(order))


def pad(x, pads):
    """`pads` holds one (before, after) pair per axis."""
    pads = tuple(pads)
    return make("pad", [x], x.dtype, [lo + d + hi for d, (lo, hi) in zip(x.shape, pads, strict=False)], pads)


def shrink(x, offsets, shape):
    return make("shrink", [x, *offsets], x.dtype, shape)


def index(x, coordinates):
    return make("index", [x, *coordinates], x.dtype, x.shape[len(coordinates) :])


def stack(items):
    return make("stack", items, items[0].dtype, (len(items), *items[0].shape))


def reduce(x, op, pop=1):
    return make("reduce", [x], x.dtype, x.shape[pop:], (op, pop))


def version_of(memory):
    while memory.op == "view":
        memory = memory.args[0]
    return memory


@per_node
def storage_of(memory):
    return memory if memory.op in ("buffer", "alloc") else storage_of(memory.args[0])
