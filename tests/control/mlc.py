#!/usr/bin/env python3
"""A plain compiler for weeks 1 and 2 of classic .uir: mlc.py run|render|simplify FILE.

It is written from the language manual alone and shares no code with the fuzzer, so that it can
stand in for a student's compiler. No bug is planted in it. Section numbers are the manual's.
"""

import math
import re
import struct
import sys

MIN, MAX = -(2**31), 2**31 - 1
FULL = (MIN, MAX)
ZERO = {"bool": False, "i32": 0, "f32": 0.0}
NUM = ("i32", "f32")
# Arithmetic op: operand count, and the dtypes it takes.
ARITHMETIC = {
    "add": (2, NUM),
    "mul": (2, NUM),
    "max": (2, NUM),
    "cmplt": (2, NUM),
    "xor": (2, ("i32", "bool")),
    "shl": (2, ("i32",)),
    "div": (2, ("i32",)),
    "mod": (2, ("i32",)),
    "recip": (1, ("f32",)),
}
ELEMENTWISE = {*ARITHMETIC, "where", "cast"}
VERSIONS = ("buffer", "alloc", "after")
KINDS = dict.fromkeys((*VERSIONS, "shrink"), "memory") | {"store": "effect", "assert": "assertion"}
# Operand kinds of the ops that take anything but values.
OPERAND_KINDS = {
    "shrink": ["memory", "value"],
    "load": ["memory"],
    "store": ["memory", "value"],
    "after": ["memory", "effect"],
}
OPERAND_COUNTS = {"where": 3, "cast": 1, "index": 2, "assert": 2}
OPERAND_COUNTS |= {op: count for op, (count, _) in ARITHMETIC.items()}
# Op: required attributes, optional attributes.
ATTRIBUTES = {
    "const": ((), ("dtype",)),
    "param": (("dtype",), ("shape",)),
    "buffer": (("dtype", "slot"), ("data",)),
    "alloc": (("dtype",), ()),
    "cast": (("dtype",), ()),
    "shrink": (("shape",), ()),
}
OPS = {*ATTRIBUTES, *OPERAND_KINDS, *OPERAND_COUNTS, "stack", "call"}


class Invalid(Exception):
    """A refused program or a fault: both exit 2."""


def need(condition, message):
    if not condition:
        raise Invalid(message)


# ---- Scalar arithmetic (section 4) ----


def wrap(n):
    return (n - MIN) % 2**32 + MIN


def f32(x):
    try:
        return struct.unpack("<f", struct.pack("<f", x))[0]
    except OverflowError:
        return math.copysign(math.inf, x)


def quotient(a, b):
    need(b != 0, "division by zero")
    size = abs(a) // abs(b)
    return size if (a < 0) == (b < 0) else -size


def cast(a, dtype):
    if dtype == "bool":
        return a != 0
    if dtype == "f32":
        return f32(float(a))
    need(math.isfinite(a) and MIN <= int(a) <= MAX, "cast out of range")
    return int(a)


def maximum(a, b):
    if math.isnan(a) or math.isnan(b):
        return math.nan
    if a == b:
        return b if math.copysign(1, a) < 0 else a
    return max(a, b)


def compute(op, dtype, a, b=None, c=None):
    rounded = f32 if dtype == "f32" else wrap
    match op:
        case "add":
            return rounded(a + b)
        case "mul":
            return rounded(a * b)
        case "max":
            return maximum(a, b)
        case "cmplt":
            return a < b
        case "xor":
            return a ^ b
        case "shl":
            need(0 <= b <= 31, "shift out of range")
            return wrap(a << b)
        case "div":
            return wrap(quotient(a, b))
        case "mod":
            return a - b * quotient(a, b)
        case "recip":
            return math.copysign(math.inf, a) if a == 0 else f32(1 / a)
        case "where":
            return b if a else c
        case "cast":
            return cast(a, dtype)


# ---- The graph (sections 2, 3 and 6) ----


class Node:
    """`arg` is a literal's value, a param's or buffer's slot, or a call's body."""

    def __init__(self, op, src, dtype, shape, arg=None):
        self.op, self.src, self.dtype, self.shape, self.arg = op, src, dtype, shape, arg
        self.type = (dtype, shape)
        self.size = shape[0] if shape else 1
        self.kind = KINDS.get(op, "value")
        self.data = None
        self.uses_memory = self.kind == "memory" or any(s.uses_memory for s in src)
        self.storage = src[0].storage if op in ("shrink", "after") else self
        self.version = src[0].version if op == "shrink" else self
        self.params = {arg: self.type} if op == "param" else {}
        for operand in src:
            for slot, declared in operand.params.items():
                need(self.params.setdefault(slot, declared) == declared, f"param {slot} has two types")
        ends = interval_ends(self) if dtype == "i32" else FULL
        self.lo, self.hi = (min(ends), max(ends)) if min(ends) >= MIN and max(ends) <= MAX else FULL


def interval_ends(node):
    """Numbers whose hull is the interval of an i32 node."""
    a, b, c = (*node.src, None, None, None)[:3]
    match node.op:
        case "const":
            return [node.arg]
        case "add":
            return [a.lo + b.lo, a.hi + b.hi]
        case "mul":
            return [x * y for x in (a.lo, a.hi) for y in (b.lo, b.hi)]
        case "max":
            return [max(a.lo, b.lo), max(a.hi, b.hi)]
        case "div" if b.lo > 0 or b.hi < 0:
            return [quotient(x, y) for x in (a.lo, a.hi) for y in (b.lo, b.hi)]
        case "mod" if b.op == "const" and b.arg > 0:
            return [0, min(b.arg - 1, a.hi)] if a.lo >= 0 else [1 - b.arg, b.arg - 1]
        case "where":
            return [b.lo, b.hi, c.lo, c.hi]
        case "cast" if a.dtype == "bool":
            return [0, 1]
        case "index" if a.op == "stack":
            return [end for item in a.src for end in (item.lo, item.hi)]
    return FULL


NODES = {}


def make(op, src, dtype, shape, arg=None):
    # Floats are keyed by their spelling, which tells 0.0 from -0.0 and makes NaN equal itself.
    key = (op, tuple(src), dtype, shape, repr(arg) if isinstance(arg, float) else arg)
    if key not in NODES:
        NODES[key] = Node(op, tuple(src), dtype, shape, arg)
    return NODES[key]


def const(dtype, value):
    return make("const", (), dtype, (), value)


def result_type(op, src, attrs):
    """Check the operands of any op but `call`, and give its dtype and shape."""
    kinds = OPERAND_KINDS.get(op) or ["value"] * OPERAND_COUNTS.get(op, max(len(src), 1))
    need([s.kind for s in src] == kinds, f"{op} takes {', '.join(kinds)}")
    a, last = src[0], src[-1]
    if op in ELEMENTWISE or op == "stack":
        need(not any(s.shape for s in src), f"{op} takes scalars")
    if op in ("index", "shrink"):
        need(last.type == ("i32", ()), f"{op} needs an i32 scalar position")
    if op in ARITHMETIC:
        need(a.dtype == last.dtype and a.dtype in ARITHMETIC[op][1], f"wrong dtypes for {op}")
    match op:
        case "cmplt":
            return "bool", ()
        case "cast":
            return attrs["dtype"], ()
        case "where":
            need(a.dtype == "bool" and src[1].type == last.type, "wrong dtypes for where")
            return last.type
        case "stack":
            need(all(s.type == a.type for s in src), "stack mixes dtypes")
            return a.dtype, (len(src),)
        case "index":
            need(a.shape, "index of a scalar")
            return a.dtype, ()
        case "shrink":
            shape = parse_shape(attrs["shape"])
            need(last.lo >= 0 and last.hi + math.prod(shape) <= a.size, "view may be out of bounds")
            return a.dtype, shape
        case "assert" | "store":
            need(a.type == last.type, f"the operands of {op} differ in type")
        case "after":
            need(last.src[0].version is a, "after needs a store that targets its version")
    return a.type


def make_call(src):
    need(src and all(s.kind == "value" for s in src), "call takes a body and values")
    body, *args = src
    need(not body.uses_memory, "a call's body reaches memory")
    for slot, declared in body.params.items():
        need(slot < len(args) and args[slot].type == declared, f"argument {slot} is missing or mistyped")
    return make("call", args, *body.type, body)


def walk(roots, before=lambda node: node.src):
    """Depth-first post-order, without recursion."""
    done, active = {}, set()
    stack = [(None, iter(roots))]
    while stack:
        node, pending = stack[-1]
        child = next(pending, None)
        if child is None:
            stack.pop()
            active.discard(node)
            if node is not None:
                done[node] = True
        elif child not in done:
            need(child not in active, "a load cannot run before the store that overwrites it")
            active.add(child)
            stack.append((child, iter(before(child))))
    return list(done)


def schedule(roots):
    """Section 8: operands come first, and a version's loads come before its store."""
    position = {node: i for i, node in enumerate(walk(roots))}
    loads = {}
    for node in position:
        if node.op == "load":
            loads.setdefault(node.src[0].version, []).append(node)

    def before(node):
        readers = loads.get(node.src[0].version, []) if node.op == "store" else []
        return sorted([*node.src, *readers], key=position.get)

    return walk(position, before)


def inline(roots, args=None, rewrite=lambda node: node):
    """Replace each call by its body, and pass every rebuilt node through `rewrite`."""
    new = {}
    for node in walk(roots):
        src = [new[s] for s in node.src]
        if node.op == "call":
            [new[node]] = inline([node.arg], src, rewrite)
        elif node.op == "param" and args is not None:
            new[node] = args[node.arg]
        else:
            new[node] = rewrite(make(node.op, src, *node.type, node.arg)) if src else node
    return [new[root] for root in roots]


# ---- Parsing (sections 1 and 7) ----

STATEMENT = re.compile(r"%([A-Za-z0-9_]+)[ \t]*=[ \t]*([a-z_][a-z0-9_]*)(.*)")
TOKEN = re.compile(r"[A-Za-z_]+=\[[^\]]*\]|[^ \t]+")
FLOAT = re.compile(r"-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|-?inf|nan")


def parse_nat(text, least=0):
    need(re.fullmatch(r"[0-9]+", text) and int(text) >= least, f"bad number {text!r}")
    return int(text)


def parse_shape(text):
    found = re.fullmatch(r"\[[ \t]*([0-9]*)[ \t]*\]", text)
    need(found, f"bad shape {text!r}")
    return (parse_nat(found[1], 1),) if found[1] else ()


def parse_literal(text):
    if text in ("true", "false"):
        return "bool", text == "true"
    if re.fullmatch(r"-?[0-9]+", text):
        need(MIN <= int(text) <= MAX, f"{text} does not fit an i32")
        return "i32", int(text)
    need(FLOAT.fullmatch(text), f"bad literal {text!r}")
    return "f32", f32(float(text))


def parse_leaf(op, text, attrs):
    dtype = attrs.get("dtype")
    if op == "const":
        written, value = parse_literal(text)
        dtype = dtype or written
        need(written != "f32" or dtype == "f32", "an f32 literal must stay f32")
        return const(dtype, cast(value, dtype))
    if op == "param":
        shape = parse_shape(attrs.get("shape", "[]"))
        need(shape or "shape" not in attrs, "a param's shape holds one size")
        return make(op, (), dtype, shape, parse_nat(text))
    slot = parse_nat(attrs["slot"]) if op == "buffer" else None
    node = Node(op, (), dtype, (parse_nat(text, 1),), slot)
    if "data" in attrs:
        items = [parse_literal(item) for item in attrs["data"].strip("[]").split()]
        need(len(items) == node.size and all(d == dtype for d, _ in items), "data does not fit the buffer")
        node.data = [value for _, value in items]
    return node


def parse_statement(op, rest, names):
    need(op in OPS, f"unknown op {op}")
    required, optional = ATTRIBUTES.get(op, ((), ()))
    operands, attrs = [], {}
    for token in TOKEN.findall(rest):
        key, equals, value = token.partition("=")
        if equals:
            need(key in required + optional and key not in attrs, f"unexpected attribute {key!r}")
            attrs[key] = value
        else:
            need(not attrs, "operand after an attribute")
            operands.append(token)
    need(all(key in attrs for key in required), f"{op} needs {' and '.join(required)}")
    need(attrs.get("dtype", "i32") in ZERO, "unknown dtype")
    if op in ("const", "param", "buffer", "alloc"):
        need(len(operands) == 1, f"{op} takes one operand")
        return parse_leaf(op, operands[0], attrs)
    src = []
    for token in operands:
        need(token[0] != "%" or token[1:] in names, f"{token} is not defined")
        src.append(names[token[1:]] if token[0] == "%" else const(*parse_literal(token)))
    return make_call(src) if op == "call" else make(op, src, *result_type(op, src, attrs))


def parse(text):
    """The checked program, as nodes by name in file order."""
    names = {}
    for number, raw in enumerate(text.split("\n"), 1):
        line = raw.rstrip("\r").partition("#")[0].strip(" \t")
        if not line:
            continue
        try:
            found = STATEMENT.fullmatch(line)
            need(found, "not a statement")
            need(found[1] not in names, f"%{found[1]} is defined twice")
            names[found[1]] = parse_statement(found[2], found[3], names)
        except Invalid as error:
            raise Invalid(f"line {number}: {error}") from None
    nodes = schedule(names.values())
    slots = [node.arg for node in nodes if node.op == "buffer"]
    need(len(slots) == len(set(slots)), "two buffers share a slot")
    stores = {node for node in nodes if node.op == "store"}
    need(len(stores) == len({s.src[0].version for s in stores}), "two stores target one version")
    need(stores == {node.src[1] for node in nodes if node.op == "after"}, "a store has no after")
    return names


# ---- run (section 5) ----


def evaluate(root, args=None):
    """A scalar, or a list for rank 1. Memory evaluates to its array and an offset into it."""
    values = {}
    for node in schedule([root]):
        src = [values[s] for s in node.src]
        match node.op, src:
            case "const", _:
                value = node.arg
            case "param", _:
                need(args is not None, "param outside a call")
                value = args[node.arg]
            case "call", _:
                value = evaluate(node.arg, src)
            case "stack", _:
                value = src
            case "index", [items, i]:
                need(0 <= i < len(items), "index out of range")
                value = items[i]
            case "buffer" | "alloc", _:
                value = list(node.data or [ZERO[node.dtype]] * node.size), 0
            case "shrink", [(array, start), offset]:
                value = array, start + offset
            case "load", [(array, start)]:
                value = array[start : start + node.size] if node.shape else array[start]
            case "store", [(array, start), stored]:
                array[start : start + node.size] = stored if node.shape else [stored]
                value = None
            case "after", [memory, _]:
                value = memory
            case "assert", [left, right]:
                pairs = zip(left, right, strict=True) if node.shape else [(left, right)]
                value = all(a == b or (math.isnan(a) and math.isnan(b)) for a, b in pairs)
            case _:
                value = compute(node.op, node.dtype, *src)
        values[node] = value
    return values[root]


def run(names):
    for name, node in names.items():
        if node.op == "assert" and not evaluate(inline([node])[0] if node.uses_memory else node):
            print(f"assert failed: %{name}", file=sys.stderr)
            sys.exit(1)


# ---- simplify ----

# Op and dtype: the right operand that leaves the left one as it is.
IDENTITIES = {
    ("add", "i32"): 0,
    ("add", "f32"): -0.0,
    ("mul", "i32"): 1,
    ("mul", "f32"): 1.0,
    ("xor", "i32"): 0,
    ("xor", "bool"): False,
    ("shl", "i32"): 0,
    ("div", "i32"): 1,
}


def fold(node):
    a, b, c = (*node.src, None, None)[:3]
    op, dtype = node.op, node.dtype
    if op in ELEMENTWISE and all(s.op == "const" for s in node.src):
        try:
            return const(dtype, compute(op, dtype, *(s.arg for s in node.src)))
        except Invalid:
            return node
    if node.lo == node.hi:
        return const(dtype, node.lo)
    if op in ("add", "mul", "xor") and a.op == "const":
        a, b = b, a
    if (op, dtype) in IDENTITIES and b is const(dtype, IDENTITIES[op, dtype]):
        return a
    match op:
        case "max" if a is b:
            return a
        case "xor" if a is b:
            return const(dtype, ZERO[dtype])
        case "cast" if a.dtype == dtype:
            return a
        case "where" if a.op == "const" or b is c:
            return b if a.arg else c
        case "index" if a.op == "stack" and b.op == "const" and 0 <= b.arg < a.size:
            return a.src[b.arg]
        # (x * k) / k is x when the product cannot wrap.
        case "div" if a.op == "mul" and a.src[1] is b and b.op == "const" and (a.lo, a.hi) != FULL:
            return a.src[0]
    return node


def simplify(names, text):
    need("out" in names, "there is no %out")
    if names["out"].uses_memory:
        return text
    [out] = inline([names["out"]], rewrite=fold)
    labels, lines = {}, []
    for node in walk([out]):
        labels[node] = "%out" if node is out else f"%v{len(labels)}"
        words = [labels[s] for s in node.src] or [repr(node.arg).lower()]
        if node.op in ("param", "cast"):
            words.append(f"dtype={node.dtype}")
        if node.op == "param" and node.shape:
            words.append(f"shape=[{node.size}]")
        lines.append(f"{labels[node]} = {node.op} {' '.join(words)}")
    return "\n".join(lines)


# ---- render (section 12) ----

PRELUDE = """\
/* Generated by mlc: straight-line code, with no need for a loop. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// Signed overflow is undefined, so go through unsigned for wrapping.
#define WRAP(a, op, b) ((int32_t)((uint32_t)(a) op (uint32_t)(b)))
#define IMAX(a, b) ((a) > (b) ? (a) : (b))
#define COPY(to, from, n) memcpy((to), (from), (n) * sizeof *(to))

/* Special cases for INT32_MIN and -1. */
int32_t mlc_div(int32_t a, int32_t b) { return b == -1 ? WRAP(0, -, a) : a / b; }
int32_t mlc_mod(int32_t a, int32_t b) { return b == -1 ? 0 : a % b; }

/* fmaxf is wrong for NaN and for signed zeros. */
float mlc_fmax(float a, float b) {
    if (isnan(a) || isnan(b)) return NAN;
    if (a == b) return signbit(a) ? b : a;
    return a > b ? a : b;
}
"""
C_TYPES = {"bool": "bool", "i32": "int32_t", "f32": "float"}
C_NAMES = {"inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN", str(MIN): "INT32_MIN"}
C_EXPRESSIONS = {
    "add": "WRAP({0}, +, {1})",
    "mul": "WRAP({0}, *, {1})",
    "shl": "WRAP({0}, <<, {1})",
    "max": "IMAX({0}, {1})",
    "div": "mlc_div({0}, {1})",
    "mod": "mlc_mod({0}, {1})",
    "cmplt": "{0} < {1}",
    "xor": "{0} ^ {1}",
    "recip": "1.0f / {0}",
    "where": "{0} ? {1} : {2}",
    "cast": "({ctype}){0}",
    "index": "{0}[{1}]",
    "load": "*({0})",
}
C_FLOAT_EXPRESSIONS = C_EXPRESSIONS | {"add": "{0} + {1}", "mul": "{0} * {1}", "max": "mlc_fmax({0}, {1})"}


def c_literal(node):
    text = repr(node.arg).lower()
    return C_NAMES.get(text, text + "f" if node.dtype == "f32" else text)


def c_statement(node, name, src):
    ctype, size = C_TYPES[node.dtype], node.size
    match node.op:
        case "alloc":
            return f"static {ctype} {name}[{size}]; // for scratch: zero, as the kernel is called once"
        case "param":
            # Outside a call this is a fault, so any value will do.
            return f"static {ctype} {name}[{size}];" if node.shape else f"{ctype} {name} = 0;"
        case "shrink":
            return f"{ctype} *{name} = {src[0]} + {src[1]};"
        case "stack":
            return f"{ctype} {name}[] = {{{', '.join(src)}}};"
        case "load" if node.shape:
            return f"static {ctype} {name}[{size}]; COPY({name}, {src[0]}, {size});"
        case "store":
            return f"COPY({src[0]}, {src[1]}, {size});" if node.shape else f"*{src[0]} = {src[1]};"
    table = C_FLOAT_EXPRESSIONS if node.dtype == "f32" else C_EXPRESSIONS
    return f"{ctype} {name} = {table[node.op].format(*src, ctype=ctype)};"


def render(names):
    buffers = sorted((node for node in names.values() if node.op == "buffer"), key=lambda node: node.arg)
    # Versions form one chain per storage, so the newest is the one first defined last.
    final = {node.storage: node for node in dict.fromkeys(names.values()) if node.op in VERSIONS}
    c_names = {buffer: f"buf{buffer.arg}" for buffer in buffers}
    pointers = ", ".join(f"{C_TYPES[buffer.dtype]} *{c_names[buffer]}" for buffer in buffers)
    lines = [PRELUDE, "// One pointer for each buffer.", f"void kernel({pointers or 'void'}) {{"]
    for node in schedule(inline([final[buffer] for buffer in buffers])):
        if node.op == "const":
            c_names[node] = c_literal(node)
        elif node.op == "after":
            c_names[node] = c_names[node.storage]
        elif node.op != "buffer":
            c_names[node] = f"t{len(c_names)}"
            lines.append("    " + c_statement(node, c_names[node], [c_names[s] for s in node.src]))
    return "\n".join([*lines, "}"])


def read(path):
    try:
        with open(path, "rb") as file:
            raw = file.read()
        return raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise Invalid(f"cannot read {path}: {error}") from None


def main(argv):
    try:
        match argv:
            case ["run", path]:
                run(parse(read(path)))
            case ["render", path]:
                print(render(parse(read(path))))
            case ["simplify", path]:
                text = read(path)
                print(simplify(parse(text), text))
            case _:
                print("usage: mlc.py run|render|simplify FILE", file=sys.stderr)
                return 2
    except Invalid as error:
        print(f"invalid: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
