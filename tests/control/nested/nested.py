"""A verdict-only compiler for a small nested tensor language: python3 nested.py FILE...

Prints MATCH, MISMATCH or REJECTED and the path, one line a file. Reasons go to stderr.

Text. A file is bindings, `%x = OP value... key=word key=[word...]` or `%x = value`. A value is a name,
a literal, a `[list]`, an `(OP ...)` term or a `{ block }` of bindings, worth its last one. A block may
shadow outer names, but no scope binds a name twice. Commas are blanks and `#` opens a comment. Equal
terms are one node. Unused bindings are checked but not run. The last binding is the only
`assert VALUE LITERAL`; VALUE may be memory, LITERAL may be a nested list, and NaN equals NaN.

Arithmetic is elementwise on i32, bool and f32 operands of one shape, as in the bracket dialect:
add mul max div mod xor shl cmplt where recip neg sub relu fdiv, and cast, bitcast (dtype=T).
An integer literal, or a list of them, becomes f32 beside an f32.

    buffer N slot=k dtype=T     zeroed memory of shape [N]; `arena [SHAPE] ...` has any shape
    index X I...                X (memory or a value) at those leading coordinates
    load P, store P V           read or write memory, or an index of it; a store is an effect
    after X E...                memory X with the writes of the effects E; a value X is unchanged.
                                A counter among the E brings in the earlier passes of its loop
    counter N slot=k            0 .. N-1
    finish E... C               an effect: the loop over counter C, which every E must depend on
    repeat X [SIZES]            new leading axes
    pad X [OFFSETS] [SIZES]     X placed in zeros of shape SIZES
    crop X [OFFSETS] [SIZES]    a window of X; these offsets may be computed
    reshape X [SIZES], reorder X order=[AXES], flip X axes=[AXES]
    fold X op=add|mul|max       left to right over axes=[AXES], by default [0]

Memory is versioned: a load sees the version it names, whatever is stored later. Every fault is static.
Indices and offsets must be proven in range by intervals. Of two stores whose cells may overlap, one
must depend on the other. A slot names one memory or one counter, and a counter has at most one finish.
A program beyond the MAX_ limits below is rejected.
"""

from __future__ import annotations

import itertools
import math
import os
import re
import struct
import sys
from dataclasses import dataclass, field

MAX_BYTES = 65536
MAX_DEPTH = 100
MAX_NODES = 2000
MAX_COUNTERS = 32
MAX_RANK = 6
MAX_ELEMENTS = 4096
MAX_STEPS = 500_000

LOW, HIGH = -(2**31), 2**31 - 1
FULL = (LOW, HIGH)
ZERO = {"i32": 0, "bool": False, "f32": 0.0}
NUMBERS = ("i32", "f32")
ANY = tuple(ZERO)

# op: (operand count, operand dtypes)
ELEMENTWISE = {
    "add": (2, ANY),
    "mul": (2, ANY),
    "max": (2, ANY),
    "cmplt": (2, ANY),
    "xor": (2, ("i32", "bool")),
    "div": (2, ("i32",)),
    "mod": (2, ("i32",)),
    "shl": (2, ("i32",)),
    "recip": (1, ("f32",)),
    "cast": (1, ANY),
    "bitcast": (1, NUMBERS),
    "where": (3, ANY),
}
SUGAR = {"neg": 1, "relu": 1, "sub": 2, "fdiv": 2}
MOVEMENT = {"repeat": 2, "reshape": 2, "pad": 3, "crop": 3, "reorder": 1, "flip": 1, "fold": 1}
OTHER = ("buffer", "arena", "index", "load", "store", "after", "counter", "finish", "assert")
OPS = {*ELEMENTWISE, *SUGAR, *MOVEMENT, *OTHER}
KEYS = {
    "cast": {"dtype"},
    "bitcast": {"dtype"},
    "buffer": {"slot", "dtype"},
    "arena": {"slot", "dtype"},
    "counter": {"slot"},
    "reorder": {"order"},
    "flip": {"axes"},
    "fold": {"op", "axes"},
}

TOKEN = re.compile(r"%\w*|[][(){}=]|[^][(){}=%, \t\r\n]+", re.ASCII)
NAME = re.compile(r"%\w+", re.ASCII)
INT = re.compile(r"-?[0-9]+|0x[0-9a-fA-F]+")
FLOAT = re.compile(r"-?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?|-?inf|nan")


class Rejected(Exception):
    """The program is invalid, or too large."""


def need(condition, reason):
    if not condition:
        raise Rejected(reason)


# Scalars


def wrap(n):
    return (n - LOW) % 2**32 + LOW


def round32(x):
    try:
        return struct.unpack("<f", struct.pack("<f", x))[0]
    except OverflowError:
        return math.copysign(math.inf, x)


def convert(x, dtype):
    if dtype == "bool":
        return x != 0
    if dtype == "f32":
        return round32(float(x))
    return 0 if math.isnan(x) else int(min(max(x, LOW), HIGH))


def reinterpret(x, dtype):
    if isinstance(x, float) == (dtype == "f32"):
        return x
    if dtype == "f32":
        return struct.unpack("<f", struct.pack("<i", x))[0]
    return 0x7FC00000 if math.isnan(x) else struct.unpack("<i", struct.pack("<f", x))[0]


def maximum(a, b):
    if math.isnan(a) or math.isnan(b):
        return math.nan
    if a == b:
        return b if math.copysign(1, a) < 0 else a
    return max(a, b)


def scalar(op, dtype, a, b=None, c=None):
    """One element of an elementwise op whose result has the given dtype."""
    narrow = {"i32": wrap, "bool": bool, "f32": round32}[dtype]
    match op:
        case "add":
            return narrow(a + b)
        case "mul":
            return narrow(a * b)
        case "max":
            return maximum(a, b)
        case "cmplt":
            return a < b
        case "xor":
            return a ^ b
        case "div":
            return wrap(a // b) if b else -1
        case "mod":
            return a % b if b else a
        case "shl":
            return wrap(a << (b & 31))
        case "recip":
            return round32(1 / a) if a else math.copysign(math.inf, a)
        case "cast":
            return convert(a, dtype)
        case "bitcast":
            return reinterpret(a, dtype)
    return b if a else c


# Nodes and intervals


@dataclass(eq=False, repr=False)
class Node:
    op: str
    args: tuple
    attrs: dict
    kind: str = "value"  # or memory, place (an index of memory), effect, assertion, empty
    dtype: str = ""
    shape: tuple = ()
    value: object = None  # of a literal
    constant: bool = False  # a literal, or a nested list of literals
    bounds: tuple = FULL  # of every element of a value
    storage: Node | None = None  # the buffer or arena behind memory, a place or a store
    cells: tuple = (0, 0)  # the lowest and highest cell of it that may be touched
    axes: tuple = ()
    loops: set = field(default_factory=set)  # the counters that are still open here
    stores: set = field(default_factory=set)  # the stores that this node depends on

    @property
    def size(self):
        return math.prod(self.shape)


def span(numbers):
    return min(numbers), max(numbers)


def fit(dtype, lo, hi):
    if dtype == "bool":
        return int(not lo <= 0 <= hi), int(lo != 0 or hi != 0)
    return (lo, hi) if lo >= LOW and hi <= HIGH else FULL


def interval(node):
    """The bounds of an elementwise node, from those of its operands."""
    if node.dtype == "f32":
        return FULL
    ends = [arg.bounds for arg in node.args]
    (a, b), (c, d) = ends[-2:] if len(ends) > 1 else ends * 2
    match node.op:
        case "add":
            return fit(node.dtype, a + c, b + d)
        case "mul":
            return fit(node.dtype, *span([a * c, a * d, b * c, b * d]))
        case "max":
            return max(a, c), max(b, d)
        case "cast":
            return fit(node.dtype, a, b)
        case "cmplt":
            return int(b < c), int(a < d)
        case "where":
            return {(1, 1): (a, b), (0, 0): (c, d)}.get(ends[0], span([a, b, c, d]))
        case "xor" if a == b and c == d:
            return a ^ c, a ^ c
        case "shl":
            shifts = {t & 31 for t in range(c, min(d, c + 31) + 1)}
            return fit("i32", *span([x << k for x in (a, b) for k in shifts]))
        case "div" if c == d:
            return fit("i32", *span([a // c, b // c])) if c else (-1, -1)
        case "mod" if c == d:
            if c == 0:
                return a, b
            if a // c == b // c:
                return a % c, b % c
            return (0, c - 1) if c > 0 else (c + 1, 0)
    return fit(node.dtype, *FULL)


def flatten(point, shape):
    """The row-major position of the first element whose coordinates start with the point."""
    position = 0
    for i, size in itertools.zip_longest(point, shape, fillvalue=0):
        position = position * size + i
    return position


def points(shape):
    return itertools.product(*map(range, shape))


# Static rules


def natural(word):
    need(isinstance(word, str) and re.fullmatch("[0-9]{1,9}", word), "expected a small unsigned decimal")
    return int(word)


def dtype_of(node):
    need(node.attrs.get("dtype") in ZERO, f"{node.op} needs dtype=i32, bool or f32")
    return node.attrs["dtype"]


def axes_of(words, rank):
    need(isinstance(words, tuple), "expected a list of axes")
    axes = tuple(map(natural, words))
    need(all(axis < rank for axis in axes), "no such axis")
    need(len(set(axes)) == len(axes), "an axis is named twice")
    return axes


def operands(node, count):
    need(len(node.args) == count, f"{node.op} takes {count} operand(s)")
    return node.args


def is_integer(node):
    return node.kind == "value" and node.dtype == "i32" and not node.shape


def entries(node):
    need(node.op == "list" and all(map(is_integer, node.args)), "expected a flat list of i32")
    return node.args


def literals(node):
    need(all(item.op == "literal" for item in entries(node)), "expected a list of literals")
    return tuple(item.value for item in node.args)


def same_type(a, b):
    return a.dtype == b.dtype and a.shape == b.shape


class Graph:
    """Builds checked nodes, operands first, and merges equal ones."""

    def __init__(self):
        self.nodes = {}
        self.floats = {}
        self.slots = set()
        self.finished = set()
        self.stores = []

    def keep(self, key, node):
        need(len(self.nodes) < MAX_NODES, "too many nodes")
        return self.nodes.setdefault(key, node)

    def literal(self, value, dtype):
        node = Node("literal", (), {}, dtype=dtype, value=value, constant=True)
        if dtype != "f32":
            node.bounds = (int(value), int(value))
        return self.keep((dtype, repr(value)), node)

    def promote(self, node):
        if not node.constant or node.dtype != "i32":
            return node
        if node.op == "literal":
            return self.literal(convert(node.value, "f32"), "f32")
        if node not in self.floats:
            self.floats[node] = self.make("list", *map(self.promote, node.args))
        return self.floats[node]

    def filled(self, number, like):
        node = self.literal(convert(number, like.dtype), like.dtype)
        if not like.shape:
            return node
        return self.make("repeat", node, self.make("list", *(self.literal(n, "i32") for n in like.shape)))

    def desugar(self, op, args):
        need(len(args) == SUGAR[op], f"{op} takes {SUGAR[op]} operand(s)")
        need(all(x.kind == "value" and x.dtype in NUMBERS for x in args), f"{op} needs numbers")
        a, b = args[0], args[-1]
        match op:
            case "neg":
                return self.make("mul", a, self.filled(-1, a))
            case "relu":
                return self.make("max", a, self.filled(0, a))
            case "sub":
                return self.make("add", a, self.make("neg", b))
        return self.make("mul", a, self.make("recip", b))

    def make(self, op, /, *args, **attrs):
        need(set(attrs) <= KEYS.get(op, set()), f"{op} does not take that attribute")
        mixes = op in ELEMENTWISE or op in SUGAR or op in ("list", "store", "assert")
        if mixes and any(arg.dtype == "f32" for arg in args):
            args = tuple(map(self.promote, args))
        if op in SUGAR:
            return self.desugar(op, args)
        if "slot" in attrs:
            attrs["slot"] = natural(attrs["slot"])
        key = (op, args, tuple(sorted(attrs.items())))
        if key in self.nodes:
            return self.nodes[key]
        node = Node(op, args, attrs)
        for arg in args:
            node.loops |= arg.loops
            node.stores |= arg.stores
        if op in ELEMENTWISE:
            self.check_elementwise(node)
        elif op in MOVEMENT:
            self.check_movement(node)
        else:
            getattr(self, f"check_{op}")(node)
        need(all(size >= 1 for size in node.shape), "a size is below 1")
        need(len(node.shape) <= MAX_RANK and node.size <= MAX_ELEMENTS, "the shape is too large")
        if node.dtype == "bool" and node.bounds == FULL:
            node.bounds = (0, 1)
        return self.keep(key, node)

    def claim_slot(self, node, space):
        need("slot" in node.attrs, f"{node.op} needs a slot")
        slot = (space, node.attrs["slot"])
        need(slot not in self.slots, "the slot is taken")
        self.slots.add(slot)

    def check_elementwise(self, node):
        count, dtypes = ELEMENTWISE[node.op]
        data = operands(node, count)
        need(all(x.kind == "value" for x in data), f"{node.op} needs values")
        need(all(x.shape == data[0].shape for x in data), f"{node.op} needs equal shapes")
        if node.op == "where":
            need(data[0].dtype == "bool", "the condition is not a bool")
            data = data[1:]
        node.dtype, node.shape = data[0].dtype, data[0].shape
        need(node.dtype in dtypes and data[-1].dtype == node.dtype, f"wrong dtypes for {node.op}")
        if node.op == "cmplt":
            node.dtype = "bool"
        elif node.op in ("cast", "bitcast"):
            node.dtype = dtype_of(node)
            need(node.dtype in dtypes, "bitcast cannot make a bool")
        node.bounds = interval(node)

    def check_movement(self, node):
        x, *lists = operands(node, MOVEMENT[node.op])
        need(x.kind == "value", f"{node.op} needs a value")
        node.dtype, rank = x.dtype, len(x.shape)
        match node.op:
            case "repeat":
                node.shape = literals(lists[0]) + x.shape
            case "reshape":
                node.shape = literals(lists[0])
                need(len(node.shape) <= MAX_RANK and node.size == x.size, "reshape to an unfit shape")
            case "pad" | "crop":
                offsets, node.shape = entries(lists[0]), literals(lists[1])
                need(len(offsets) == len(node.shape) == rank, "expected an offset and a size per axis")
                need(node.op == "crop" or all(o.constant for o in offsets), "pad needs literal offsets")
                inner, outer = (x.shape, node.shape) if node.op == "pad" else (node.shape, x.shape)
                for offset, small, large in zip(offsets, inner, outer, strict=True):
                    lo, hi = offset.bounds
                    need(lo >= 0 and hi + small <= large, "the window may not fit")
            case "reorder":
                node.axes = axes_of(node.attrs.get("order"), rank)
                need(len(node.axes) == rank, "the order must name every axis")
                node.shape = tuple(x.shape[axis] for axis in node.axes)
            case "flip":
                node.axes, node.shape = axes_of(node.attrs.get("axes"), rank), x.shape
            case "fold":
                need(node.attrs.get("op") in ("add", "mul", "max"), "fold needs op=add, mul or max")
                need(x.dtype in NUMBERS, "fold needs numbers")
                node.axes = axes_of(node.attrs.get("axes", ("0",)), rank)
                node.shape = tuple(n for axis, n in enumerate(x.shape) if axis not in node.axes)

    def check_list(self, node):
        if not node.args:
            node.kind = "empty"  # serves only as a shape or as offsets
            return
        first = node.args[0]
        need(all(x.kind == "value" and same_type(x, first) for x in node.args), "an uneven list")
        node.dtype, node.shape = first.dtype, (len(node.args), *first.shape)
        node.constant = all(x.constant for x in node.args)
        node.bounds = span([end for x in node.args for end in x.bounds])

    def check_buffer(self, node):
        (length,) = operands(node, 1)
        need(length.constant and is_integer(length), "a buffer's length is an i32 literal")
        self.declare(node, (length.value,))

    def check_arena(self, node):
        self.declare(node, literals(*operands(node, 1)))

    def declare(self, node, shape):
        need(len(shape) <= MAX_RANK, "too many axes")
        self.claim_slot(node, "memory")
        node.kind, node.dtype, node.shape = "memory", dtype_of(node), shape
        node.storage, node.cells = node, (0, node.size - 1)

    def check_index(self, node):
        need(len(node.args) >= 2, "index needs an operand and a coordinate")
        x, *point = node.args
        need(x.kind in ("value", "memory"), "index needs a value or memory")
        need(len(point) <= len(x.shape) and all(map(is_integer, point)), "bad coordinates")
        for i, size in zip(point, x.shape, strict=False):
            need(i.bounds[0] >= 0 and i.bounds[1] < size, "the index may be out of range")
        node.dtype, node.shape, node.bounds = x.dtype, x.shape[len(point) :], x.bounds
        if x.kind == "memory":
            first, last = (flatten([i.bounds[end] for i in point], x.shape) for end in (0, 1))
            node.kind, node.storage, node.cells = "place", x.storage, (first, last + node.size - 1)

    def check_load(self, node):
        (source,) = operands(node, 1)
        need(source.kind in ("memory", "place"), "load needs memory")
        node.dtype, node.shape = source.dtype, source.shape

    def check_store(self, node):
        target, x = operands(node, 2)
        need(target.kind in ("memory", "place") and x.kind == "value", "store needs memory and a value")
        need(same_type(target, x), "the stored value has the wrong type")
        node.kind, node.storage, node.cells = "effect", target.storage, target.cells
        for other in self.stores:
            if other.storage is node.storage and other not in node.stores:
                apart = other.cells[1] < node.cells[0] or node.cells[1] < other.cells[0]
                need(apart, "two stores that may overlap are not ordered")
        node.stores.add(node)
        self.stores.append(node)

    def check_after(self, node):
        need(node.args and node.args[0].kind in ("value", "memory"), "after needs a value or memory")
        x, *events = node.args
        need(all(e.kind == "effect" or e.op == "counter" for e in events), "expected effects or counters")
        node.kind, node.dtype, node.shape, node.bounds = x.kind, x.dtype, x.shape, x.bounds
        node.storage, node.cells = x.storage, x.cells

    def check_counter(self, node):
        (count,) = operands(node, 1)
        need(is_integer(count), "a counter's bound is an i32 scalar")
        self.claim_slot(node, "counter")
        need(sum(space == "counter" for space, _ in self.slots) <= MAX_COUNTERS, "too many counters")
        node.dtype, node.bounds = "i32", (0, max(count.bounds[1] - 1, 0))
        node.loops.add(node)

    def check_finish(self, node):
        need(len(node.args) >= 2 and node.args[-1].op == "counter", "finish needs effects and a counter")
        *effects, counter = node.args
        need(all(e.kind == "effect" for e in effects), "finish needs effects")
        need(all(counter in e.loops for e in effects), "an effect does not depend on the counter")
        need(counter not in self.finished, "the counter is finished twice")
        self.finished.add(counter)
        node.kind = "effect"
        node.loops.remove(counter)
        need(all(counter not in inner.loops for inner in node.loops), "an inner loop is still open")

    def check_assert(self, node):
        actual, expected = operands(node, 2)
        need(actual.kind in ("value", "memory"), "assert needs a value or memory")
        need(expected.constant, "the expected side is not a literal")
        need(same_type(actual, expected), "the sides of the assert differ in type")
        need(not node.loops, "a counter is never finished")
        node.kind = "assertion"


# Text


class Parser:
    """Reads a file straight into a graph."""

    def __init__(self, text, graph):
        text = re.sub(r"#[^\n]*", " ", text)
        need(re.fullmatch(r"[ -~\t\r\n]*", text), "a character outside printable ASCII")
        self.tokens = TOKEN.findall(text)
        self.position = 0
        self.graph = graph
        self.scopes = []

    def peek(self, ahead=0):
        position = self.position + ahead
        return self.tokens[position] if position < len(self.tokens) else ""

    def take(self):
        token = self.peek()
        need(token, "the file ends too soon")
        self.position += 1
        return token

    def expect(self, token):
        need(self.take() == token, f"expected {token}")

    def block(self, closer, depth):
        scope = {}
        self.scopes.append(scope)
        while self.peek() != closer:
            name = self.take()
            need(NAME.fullmatch(name), f"expected a binding, found {name[:40]}")
            self.expect("=")
            need(name not in scope, f"{name} is bound twice")
            scope[name] = self.term(depth) if self.peek() in OPS else self.value(depth)
        self.scopes.pop()
        need(scope, "expected at least one binding")
        return list(scope.values())[-1]

    def term(self, depth):
        op, args, attrs = self.take(), [], {}
        need(op in OPS, f"unknown op {op[:40]}")
        while self.peek() not in ("", ")", "}") and self.peek(1) != "=":
            args.append(self.value(depth))
        while self.peek(1) == "=" and self.peek().isidentifier():
            key = self.take()
            need(key not in attrs, f"{key} is given twice")
            self.expect("=")
            attrs[key] = self.attribute()
        return self.graph.make(op, *args, **attrs)

    def attribute(self):
        word = self.take()
        if word != "[":
            return word
        words = []
        while (word := self.take()) != "]":
            words.append(word)
        return tuple(words)

    def value(self, depth):
        need(depth < MAX_DEPTH, "nested too deeply")
        token = self.take()
        if token == "(":
            node = self.term(depth + 1)
            self.expect(")")
        elif token == "{":
            node = self.block("}", depth + 1)
            self.expect("}")
        elif token == "[":
            items = []
            while self.peek() != "]":
                items.append(self.value(depth + 1))
            self.expect("]")
            node = self.graph.make("list", *items)
        else:
            node = self.lookup(token) if token[0] == "%" else self.literal(token)
        return node

    def lookup(self, name):
        for scope in reversed(self.scopes):
            if name in scope:
                return scope[name]
        raise Rejected(f"{name} is not bound")

    def literal(self, word):
        if word in ("true", "false"):
            return self.graph.literal(word == "true", "bool")
        if INT.fullmatch(word):
            digits = word.removeprefix("0x").lstrip("-0") or "0"
            need(len(digits) <= 10, "an integer has too many digits")
            number = int(digits, 16 if word.startswith("0x") else 10) * (-1 if word[0] == "-" else 1)
            need(LOW <= number <= HIGH, "an integer is outside i32")
            return self.graph.literal(number, "i32")
        need(FLOAT.fullmatch(word), f"expected a value, found {word[:40]}")
        return self.graph.literal(round32(float(word)), "f32")


# Running


def move(node, data, offsets):
    """The elements of a movement op, from those of its first operand."""
    old, new = node.args[0].shape, node.shape
    match node.op:
        case "repeat":
            return data * (node.size // len(data))
        case "crop":
            sources = ([i + o for i, o in zip(p, offsets, strict=True)] for p in points(new))
        case "reorder":
            sources = ([p[node.axes.index(axis)] for axis in range(len(old))] for p in points(new))
        case "flip":
            walks = [range(n)[::-1] if axis in node.axes else range(n) for axis, n in enumerate(old)]
            sources = itertools.product(*walks)
        case "pad":
            result = [ZERO[node.dtype]] * node.size
            for p, x in zip(points(old), data, strict=True):
                result[flatten([i + o for i, o in zip(p, offsets, strict=True)], new)] = x
            return result
        case "fold":
            totals = {}
            for p, x in zip(points(old), data, strict=True):
                kept = tuple(i for axis, i in enumerate(p) if axis not in node.axes)
                totals[kept] = scalar(node.attrs["op"], node.dtype, totals[kept], x) if kept in totals else x
            return list(totals.values())
        case _:
            return data
    return [data[flatten(p, old)] for p in sources]


class Machine:
    """Evaluates a checked graph.

    A value is a flat list. Memory and effects are write logs, {(storage, cell): (time, element)}, and a
    place is a log and its first cell. Stores that overlap are ordered, so the later time wins.
    """

    def __init__(self, graph, root):
        live = {root}
        for node in reversed(graph.nodes.values()):
            if node in live:
                live.update(node.args)
        self.order = [node for node in graph.nodes.values() if node in live]
        self.bodies = {node: self.body(node) for node in self.order if node.op == "finish"}
        self.results = {}
        self.carried = {}  # per counter, the log of the passes so far
        self.time = 0

    def body(self, finish):
        """The nodes that run once a pass: they use the counter, and no counter of an inner loop."""
        counter = finish.args[-1]
        visible = finish.loops | {counter}
        return [n for n in self.order if n is not counter and counter in n.loops and n.loops <= visible]

    def spend(self, steps):
        self.time += steps
        need(self.time <= MAX_STEPS, "too many steps")

    def run(self, nodes):
        for node in nodes:
            self.spend(1 + len(node.args) + node.size)
            self.results[node] = self.evaluate(node, [self.results.get(arg) for arg in node.args])

    def merge(self, logs):
        merged = {}
        for log in logs:
            self.spend(len(log))
            for cell, write in log.items():
                if cell not in merged or write[0] > merged[cell][0]:
                    merged[cell] = write
        return merged

    def locate(self, node):
        return self.results[node] if node.kind == "place" else (self.results[node], 0)

    def read(self, node):
        if node.kind == "value":
            return self.results[node]
        log, start = self.locate(node)
        blank = (0, ZERO[node.dtype])
        return [log.get((node.storage, start + i), blank)[1] for i in range(node.size)]

    def loop(self, node):
        *effects, counter = node.args
        (count,) = self.results[counter.args[0]]
        self.carried[counter] = {}
        for i in range(count):
            self.results[counter] = [i]
            self.run(self.bodies[node])
            logs = [self.results[effect] for effect in effects]
            self.carried[counter] = self.merge([self.carried[counter], *logs])
        return self.carried[counter]

    def evaluate(self, node, inputs):
        if node.op in ELEMENTWISE:
            return [scalar(node.op, node.dtype, *row) for row in zip(*inputs, strict=True)]
        if node.op in MOVEMENT:
            self.spend(node.args[0].size)
            return move(node, inputs[0], inputs[1] if len(inputs) == 3 else None)
        match node.op:
            case "literal":
                return [node.value]
            case "list":
                return [x for part in inputs for x in part]
            case "buffer" | "arena":
                return {}
            case "index":
                start = flatten([i for (i,) in inputs[1:]], node.args[0].shape)
                return (inputs[0], start) if node.kind == "place" else inputs[0][start : start + node.size]
            case "load":
                return self.read(node.args[0])
            case "store":
                log, start = self.locate(node.args[0])
                writes = {(node.storage, start + i): (self.time, x) for i, x in enumerate(inputs[1])}
                return self.merge([log, writes])
            case "after" if node.kind == "memory":
                logs = [self.carried[e] if e.op == "counter" else self.results[e] for e in node.args[1:]]
                merged = self.merge([inputs[0], *logs])
                return {cell: write for cell, write in merged.items() if cell[0] is node.storage}
            case "after":
                return inputs[0]
            case "finish":
                return self.loop(node)
        pairs = zip(self.read(node.args[0]), inputs[1], strict=True)
        return all(a == b or (math.isnan(a) and math.isnan(b)) for a, b in pairs)


def judge(source):
    """MATCH or MISMATCH for the bytes of a test. Raises Rejected."""
    need(len(source) <= MAX_BYTES, "the file is too long")
    try:
        text = source.decode("utf-8")
    except UnicodeDecodeError:
        raise Rejected("the file is not UTF-8") from None
    graph = Graph()
    root = Parser(text, graph).block("", 0)
    asserts = [node for node in graph.nodes.values() if node.op == "assert"]
    need(asserts == [root], "a test ends in its only assert")
    machine = Machine(graph, root)
    machine.run([node for node in machine.order if not node.loops])
    return "MATCH" if machine.results[root] else "MISMATCH"


def main(paths):
    if not paths:
        print("usage: nested.py FILE...", file=sys.stderr)
        return 2
    sys.stdout.reconfigure(errors="surrogateescape")
    for path in paths:
        try:
            need(os.path.isfile(path), "not a regular file")
            with open(path, "rb") as file:
                verdict = judge(file.read(MAX_BYTES + 1))
        except (Rejected, OSError) as error:
            print(f"{path}: {error}", file=sys.stderr)
            verdict = "REJECTED"
        print(verdict, path)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
