"""The C renderer."""

import math

from .graph import I32_MIN, DType, Fault, Op, without_calls
from .order import Loop, Placement, final_versions

C_TYPE = {DType.BOOL: "bool", DType.I32: "int32_t", DType.F32: "float"}

PRELUDE = """\
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline int32_t iadd(int32_t a, int32_t b) { return (int32_t)((uint32_t)a + (uint32_t)b); }
static inline int32_t imul(int32_t a, int32_t b) { return (int32_t)((uint32_t)a * (uint32_t)b); }
static inline int32_t ishl(int32_t a, int32_t b) { return (int32_t)((uint32_t)a << (b & 31)); }
static inline int32_t idiv(int32_t a, int32_t b) { return b == -1 ? imul(a, -1) : a / b; }
static inline int32_t imod(int32_t a, int32_t b) { return b == -1 ? 0 : a % b; }
static inline float maxf32(float a, float b) {
  if (a != a || b != b) return NAN;
  if (a == b) return signbit(a) ? b : a;
  return a < b ? b : a;
}
"""

TEMPLATES = {
    Op.ADD: "iadd({0}, {1})",
    Op.MUL: "imul({0}, {1})",
    Op.MAX: "{0} < {1} ? {1} : {0}",
    Op.CMPLT: "{0} < {1}",
    Op.XOR: "{0} ^ {1}",
    Op.SHL: "ishl({0}, {1})",
    Op.DIV: "idiv({0}, {1})",
    Op.MOD: "imod({0}, {1})",
    Op.WHERE: "{0} ? {1} : {2}",
    Op.CAST: "({type}){0}",
    Op.INDEX: "{0}[{1}]",
}

FLOAT_TEMPLATES = {
    **TEMPLATES,
    Op.ADD: "{0} + {1}",
    Op.MUL: "{0} * {1}",
    Op.MAX: "maxf32({0}, {1})",
    Op.RECIP: "1.0f / {0}",
}


def c_literal(dtype, value):
    if dtype is DType.BOOL:
        return "true" if value else "false"
    if dtype is DType.I32:
        return "INT32_MIN" if value == I32_MIN else str(value)
    if math.isnan(value):
        return "NAN"
    if math.isinf(value):
        return "INFINITY" if value > 0 else "-INFINITY"
    return f"{value!r}f"


class Writer:
    def __init__(self):
        self.lines = []
        self.depth = 1
        self.count = 0
        self.name = {}

    def line(self, text):
        self.lines.append("  " * self.depth + text)

    def fresh(self, node, prefix="v"):
        self.count += 1
        self.name[node] = f"{prefix}{self.count}"
        return self.name[node]

    def block(self, steps):
        for step in steps:
            if isinstance(step, Loop):
                self.loop(step)
                continue
            handler = getattr(self, "emit_" + step.op.value, self.expression)
            handler(step, *(self.name.get(s) for s in step.src))

    def loop(self, loop):
        i, bound = self.fresh(loop.counter, "i"), self.name[loop.counter.src[0]]
        self.line(f"for (int32_t {i} = 0; {i} < {bound}; {i}++) {{")
        self.depth += 1
        self.block(loop.body)
        self.depth -= 1
        self.line("}")

    def expression(self, node, *inputs):
        table = FLOAT_TEMPLATES if node.dtype is DType.F32 else TEMPLATES
        ctype = C_TYPE[node.dtype]
        text = table[node.op].format(*inputs, type=ctype)
        self.line(f"{ctype} {self.fresh(node)} = {text};")

    def emit_const(self, node):
        self.name[node] = c_literal(node.dtype, node.arg)

    def emit_param(self, node):
        raise Fault("param outside a call")

    def emit_stack(self, node, *items):
        self.line(f"{C_TYPE[node.dtype]} {self.fresh(node)}[] = {{{', '.join(items)}}};")

    def emit_buffer(self, node):
        self.name[node] = f"b{node.arg.slot}"

    def emit_alloc(self, node):
        name = self.fresh(node, "t")
        self.line(f"static {C_TYPE[node.dtype]} {name}[{node.type.length}];")

    def emit_shrink(self, node, parent, offset):
        self.name[node] = f"({parent} + {offset})"

    def emit_load(self, node, source):
        ctype, name = C_TYPE[node.dtype], self.fresh(node)
        if not node.shape:
            self.line(f"{ctype} {name} = *{source};")
            return
        self.line(f"static {ctype} {name}[{node.type.length}];")
        self.line(f"memcpy({name}, {source}, sizeof {name});")

    def emit_store(self, node, target, value):
        if node.src[1].shape:
            self.line(f"memcpy({target}, {value}, sizeof {value});")
        else:
            self.line(f"*{target} = {value};")

    def emit_after(self, node, version, effect):
        self.name[node] = version


def render(program):
    flat = without_calls(program)
    outputs = final_versions(flat)
    writer = Writer()
    writer.block(Placement(flat).schedule(outputs.values()))
    params = ", ".join(f"{C_TYPE[b.dtype]} *b{b.arg.slot}" for b in outputs)
    return "\n".join([PRELUDE, f"void kernel({params or 'void'}) {{", *writer.lines, "}", ""])
