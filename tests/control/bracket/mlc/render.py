"""Prints a program's outputs as one C function."""

import math

from .inline import inline_calls
from .ir import MIN, require, storage_of, walk
from .ordering import buffers_by_slot, final_versions
from .schedule import Loop, Placement

C_TYPES = {"i32": "int32_t", "f32": "float", "bool": "bool"}

PRELUDE = """\
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline int32_t add_i32(int32_t a, int32_t b) {
  return (int32_t)((uint32_t)a + (uint32_t)b);
}
static inline int32_t mul_i32(int32_t a, int32_t b) {
  return (int32_t)((uint32_t)a * (uint32_t)b);
}
static inline int32_t shl_i32(int32_t a, int32_t b) {
  return (int32_t)((uint32_t)a << (b & 31));
}
static inline int32_t max_i32(int32_t a, int32_t b) {
  return a > b ? a : b;
}
static inline int32_t div_i32(int32_t a, int32_t b) {
  if (b == 0) return -1;
  if (b == -1) return mul_i32(a, -1);
  int32_t q = a / b;
  if (a % b != 0 && (a < 0) != (b < 0)) q--;
  return q;
}
static inline int32_t mod_i32(int32_t a, int32_t b) {
  if (b == 0) return a;
  if (b == -1) return 0;
  int32_t r = a % b;
  if (r != 0 && (r < 0) != (b < 0)) r += b;
  return r;
}
static inline float max_f32(float a, float b) {
  if (isnan(a) || isnan(b)) return NAN;
  if (a == b) return signbit(a) ? b : a;
  return a > b ? a : b;
}
static inline int32_t f32_to_i32(float a) {
  if (isnan(a)) return 0;
  if (a >= 2147483648.0f) return INT32_MAX;
  if (a <= -2147483648.0f) return INT32_MIN;
  return (int32_t)a;
}
"""

# By op and the dtype of the first operand.
TEMPLATES = {
    ("add", "i32"): "add_i32({0}, {1})",
    ("mul", "i32"): "mul_i32({0}, {1})",
    ("max", "i32"): "max_i32({0}, {1})",
    ("shl", "i32"): "shl_i32({0}, {1})",
    ("div", "i32"): "div_i32({0}, {1})",
    ("mod", "i32"): "mod_i32({0}, {1})",
    ("xor", "i32"): "{0} ^ {1}",
    ("cmplt", "i32"): "{0} < {1}",
    ("add", "f32"): "{0} + {1}",
    ("mul", "f32"): "{0} * {1}",
    ("max", "f32"): "max_f32({0}, {1})",
    ("cmplt", "f32"): "{0} < {1}",
    ("recip", "f32"): "1.0f / {0}",
    ("add", "bool"): "{0} || {1}",
    ("mul", "bool"): "{0} && {1}",
    ("max", "bool"): "{0} || {1}",
    ("xor", "bool"): "{0} != {1}",
    ("cmplt", "bool"): "!{0} && {1}",
    ("where", "bool"): "{0} ? {1} : {2}",
}


def c_literal(dtype, value):
    if dtype == "bool":
        return "true" if value else "false"
    if dtype == "i32":
        return "INT32_MIN" if value == MIN else str(value)
    if math.isnan(value):
        return "NAN"
    if math.isinf(value):
        return "INFINITY" if value > 0 else "-INFINITY"
    return f"{value:.8e}f"


def c_expression(node, args):
    """One element of an elementwise op."""
    source = node.src[0].dtype
    if node.op != "cast":
        return TEMPLATES[node.op, source].format(*args)
    if node.dtype == "bool":
        return f"{args[0]} != 0"
    if node.dtype == "i32" and source == "f32":
        return f"f32_to_i32({args[0]})"
    return f"({C_TYPES[node.dtype]}){args[0]}"


class Renderer:
    """A scalar becomes a variable, a vector an array, and memory a pointer."""

    def __init__(self, buffers):
        self.names = {buffer: f"b{i}" for i, buffer in enumerate(buffers)}
        self.lines = []
        self.depth = 1

    def emit(self, line):
        self.lines.append("  " * self.depth + line)

    def fresh(self, node, prefix):
        self.names[node] = f"{prefix}{len(self.names)}"
        return self.names[node]

    def block(self, steps):
        for step in steps:
            if isinstance(step, Loop):
                self.loop(step)
            else:
                self.statement(step)

    def loop(self, loop):
        counter = self.fresh(loop.range, "i")
        bound = self.names[loop.range.src[0]]
        self.emit(f"for (int32_t {counter} = 0; {counter} < {bound}; {counter}++) {{")
        self.depth += 1
        self.block(loop.body)
        self.depth -= 1
        self.emit("}")

    def statement(self, node):
        args = [self.names.get(operand) for operand in node.inputs]
        if node.op == "const":
            self.names[node] = c_literal(node.dtype, node.value)
        elif node.op == "alloc":
            self.emit(f"static {C_TYPES[node.dtype]} {self.fresh(node, 'a')}[{node.size}];")
        elif node.op == "after":
            self.names[node] = self.names[storage_of(node)]
        elif node.op == "shrink":
            self.names[node] = f"({args[0]} + {args[1]})"
        elif node.op == "load":
            self.read(node, args[0])
        elif node.op == "store":
            self.write(args[0], node.src[1])
        elif node.op == "stack":
            self.stack(node, args)
        elif node.op == "index":
            self.index(node, args)
        elif node.op != "buffer":
            self.elementwise(node, args)

    def scalar(self, node, expression):
        self.emit(f"{C_TYPES[node.dtype]} {self.fresh(node, 'v')} = {expression};")

    def array(self, node):
        name = self.fresh(node, "v")
        self.emit(f"static {C_TYPES[node.dtype]} {name}[{node.size}];")
        return name

    def read(self, node, pointer):
        """Copy a value out, since a later store may overwrite it."""
        if node.shape == ():
            self.scalar(node, f"*{pointer}")
        else:
            name = self.array(node)
            self.emit(f"memcpy({name}, {pointer}, sizeof {name});")

    def write(self, pointer, value):
        name = self.names[value]
        if value.shape == ():
            self.emit(f"*{pointer} = {name};")
        else:
            self.emit(f"memcpy({pointer}, {name}, sizeof {name});")

    def stack(self, node, args):
        if len(node.shape) == 1:
            self.emit(f"{C_TYPES[node.dtype]} {self.fresh(node, 'v')}[] = {{{', '.join(args)}}};")
            return
        name = self.array(node)
        for i, item in enumerate(node.src):
            self.write(f"({name} + {i * item.size})", item)

    def index(self, node, args):
        stride = node.src[0].size
        terms = [args[0]]
        for index, size in zip(args[1:], node.src[0].shape, strict=False):
            stride //= size
            terms.append(index if stride == 1 else f"{index} * {stride}")
        self.read(node, f"({' + '.join(terms)})")

    def elementwise(self, node, args):
        if node.shape == ():
            self.scalar(node, c_expression(node, args))
            return
        name = self.array(node)
        element = c_expression(node, [f"{arg}[k]" for arg in args])
        self.emit(f"for (int k = 0; k < {node.size}; k++) {name}[k] = {element};")


def render(nodes):
    nodes, _ = inline_calls(nodes)
    roots = final_versions(nodes)
    require(not any(node.op == "param" for node in walk(roots)), "a buffer depends on a param")
    buffers = buffers_by_slot(nodes)
    renderer = Renderer(buffers)
    renderer.block(Placement(nodes).schedule(roots))
    params = ", ".join(f"{C_TYPES[buffer.dtype]} *{renderer.names[buffer]}" for buffer in buffers)
    return "\n".join([PRELUDE, f"void kernel({params or 'void'}) {{", *renderer.lines, "}", ""])
