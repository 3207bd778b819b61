"""The hash-consed node graph that every pass works on."""

from __future__ import annotations

import enum
import struct
from dataclasses import dataclass, field

I32_MIN = -(2**31)
I32_MAX = 2**31 - 1


class Invalid(Exception):
    """The program is refused."""


class Fault(Invalid):
    """Evaluation hit an error."""


class DType(enum.Enum):
    BOOL = "bool"
    I32 = "i32"
    F32 = "f32"


class Kind(enum.Enum):
    VALUE = enum.auto()
    MEMORY = enum.auto()
    EFFECT = enum.auto()
    ASSERTION = enum.auto()


class Op(enum.Enum):
    CONST = "const"
    PARAM = "param"
    ADD = "add"
    MUL = "mul"
    MAX = "max"
    CMPLT = "cmplt"
    XOR = "xor"
    SHL = "shl"
    DIV = "div"
    MOD = "mod"
    WHERE = "where"
    CAST = "cast"
    RECIP = "recip"
    STACK = "stack"
    INDEX = "index"
    CALL = "call"
    ASSERT = "assert"
    BUFFER = "buffer"
    ALLOC = "alloc"
    SHRINK = "shrink"
    LOAD = "load"
    STORE = "store"
    AFTER = "after"
    RANGE = "range"
    END = "end"


@dataclass(frozen=True)
class Type:
    kind: Kind
    dtype: DType | None = None
    shape: tuple = ()

    @property
    def length(self):
        return self.shape[0] if self.shape else 1


@dataclass(frozen=True)
class Storage:
    """The payload of a buffer or an alloc."""

    slot: int | None = None
    data: tuple | None = None


@dataclass(eq=False, repr=False)
class Node:
    op: Op
    src: tuple
    type: Type
    arg: object = None
    serial: int | None = None
    open: frozenset = frozenset()
    has_memory: bool = False

    @property
    def dtype(self):
        return self.type.dtype

    @property
    def shape(self):
        return self.type.shape

    @property
    def operands(self):
        """The nodes a walk visits: a call's body is not among them."""
        return self.src[1:] if self.op is Op.CALL else self.src


class Graph:
    def __init__(self):
        self.table = {}

    def make(self, op, src, type_, arg=None, serial=None):
        identity = struct.pack("<f", arg) if isinstance(arg, float) else arg
        key = (op, tuple(src), type_, identity, serial)
        if key in self.table:
            return self.table[key]
        node = Node(op, tuple(src), type_, arg, serial)
        node.open = frozenset().union(*(s.open for s in src))
        if op is Op.RANGE:
            node.open = frozenset([node])
        elif op is Op.END:
            node.open -= {src[-1]}
        node.has_memory = type_.kind is Kind.MEMORY or any(s.has_memory for s in src)
        self.table[key] = node
        return node

    def const(self, dtype, value):
        return self.make(Op.CONST, (), Type(Kind.VALUE, dtype), value)

    def rebuild(self, node, src):
        return self.make(node.op, src, node.type, node.arg, node.serial)


@dataclass
class Program:
    source: str
    graph: Graph = field(default_factory=Graph)
    names: dict = field(default_factory=dict)

    def nodes(self):
        return walk(self.names.values())


def walk(roots):
    """Depth-first post-order, without recursion."""
    seen, result = set(), []
    todo = [(root, False) for root in reversed(list(roots))]
    while todo:
        node, finished = todo.pop()
        if finished:
            result.append(node)
        elif node not in seen:
            seen.add(node)
            todo.append((node, True))
            todo.extend((s, False) for s in reversed(node.operands))
    return result


def version_of(memory):
    while memory.op is Op.SHRINK:
        memory = memory.src[0]
    return memory


def storage_of(memory):
    memory = version_of(memory)
    while memory.op is Op.AFTER:
        memory = memory.src[0]
    return memory


class Inliner:
    """Replaces each call by its body, with the arguments put for the params."""

    def __init__(self, graph):
        self.graph = graph
        self.expanded = {}

    def expand(self, body, args):
        key = (body, args)
        if key not in self.expanded:
            self.expanded[key] = self.rewrite([body], args)[body]
        return self.expanded[key]

    def rewrite(self, roots, args=None):
        new = {}
        for node in walk(roots):
            src = tuple(new[s] for s in node.operands)
            if node.op is Op.CALL:
                new[node] = self.expand(node.src[0], src)
            elif node.op is Op.PARAM and args is not None:
                new[node] = args[node.arg]
            else:
                new[node] = self.graph.rebuild(node, src)
        return new


def without_calls(program):
    new = Inliner(program.graph).rewrite(program.names.values())
    names = {name: new[node] for name, node in program.names.items()}
    return Program(program.source, program.graph, names)
