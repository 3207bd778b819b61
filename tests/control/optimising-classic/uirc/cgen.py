"""From the loop IR to C, with common subexpressions held in locals."""

import math
from collections import Counter

from . import ir, runtime
from .idioms import block_operation
from .loops import Loop, block_writes, expressions, reads
from .scalar import MIN
from .strength import INTEGER_FORMS

C_TYPES = {"bool": "bool", "i32": "int32_t", "f32": "float"}
INCLUDES = [f"#include <{name}.h>" for name in ("math", "stdbool", "stdint", "string")]
MAX_INLINE_LENGTH = 200  # keeps bracket nesting within what C compilers accept


def literal(node):
    value = node.attr
    if node.dtype == "bool":
        return "true" if value else "false"
    if node.dtype == "i32":
        text = "INT32_MIN" if value == MIN else str(value)
    elif math.isfinite(value):
        text = f"{value:.9g}"
        text += "f" if "." in text or "e" in text else ".0f"
    else:
        text = "NAN" if value != value else "INFINITY" if value > 0 else "-INFINITY"
    return f"({text})" if text.startswith("-") else text


class Emitter:
    def __init__(self, buffers):
        self.buffers = buffers
        self.names = {array: f"b{k}" for k, array in enumerate(buffers)}
        self.declarations, self.lines, self.helpers = [], [], set()
        self.depth, self.locals = 1, 0
        self.available, self.uses = {}, Counter()

    def kernel(self, block):
        self.block(block)
        parameters = ", ".join(f"{C_TYPES[b.dtype]} *restrict {self.names[b]}" for b in self.buffers)
        head = [*INCLUDES, *runtime.definitions(self.helpers), f"void kernel({parameters or 'void'}) {{"]
        return "\n".join([*head, *self.declarations, *self.lines, "}", ""])

    def line(self, text):
        self.lines.append(" " * self.depth + text)

    def helper(self, name):
        self.helpers.add(name)
        return name

    def fresh(self, prefix):
        self.locals += 1
        return f"{prefix}{self.locals}"

    def name(self, array):
        if array not in self.names:
            name = self.names[array] = self.fresh("t")
            typed = f"{C_TYPES[array.dtype]} {name}"
            if array.is_register:
                text = f"{typed} = 0;"
            elif array.kind == "table":
                text = f"static const {typed}[] = {{{', '.join(map(literal, array.contents))}}};"
            else:
                text = f"static {typed}[{array.size}];"
                if array.kind == "alloc":
                    text += " " + _clear(name, f"sizeof {name}")
            self.declarations.append(" " + text)
        return self.names[array]

    def place(self, node):
        name = self.name(node.attr)
        return name if node.attr.is_register else f"{name}[{self.expression(node.args[0])}]"

    def local(self, dtype, text):
        name = self.fresh("v")
        self.line(f"{C_TYPES[dtype]} {name} = {text};")
        return name

    def forget(self, statement):
        """Drop the locals that the statement makes stale."""
        written = {w.attr for w in block_writes([statement])}
        self.available = {
            node: name
            for node, name in self.available.items()
            if not any(r.attr in written for r in reads(node))
        }

    def block(self, block):
        roots = [e for s in block for e in expressions(s)]
        outer_uses = self.uses
        self.uses = Counter(roots) + Counter(a for n in ir.walk(roots) for a in n.args)
        for s in block:
            if not isinstance(s, Loop):
                self.line(f"{self.place(s.target)} = {self.expression(s.value)};")
            elif operation := block_operation(s):
                self.block_operation(operation)
            else:
                self.loop(s)
            self.forget(s)
        self.uses = outer_uses

    def block_operation(self, operation):
        target = self.place(operation.target)
        size = f"{operation.count} * sizeof({C_TYPES[operation.target.dtype]})"
        if operation.source is None:
            self.line(_clear(f"&{target}", size))
        else:
            self.line(f"memcpy(&{target}, &{self.place(operation.source)}, {size});")

    def loop(self, s):
        count = self.expression(s.count)
        if s.trips is None:
            count = self.local("i32", count)
        self.forget(s)
        outside = dict(self.available)
        i = self.available[s.var] = self.fresh("i")
        self.line(f"for (int32_t {i} = 0; {i} < {count}; {i}++) {{")
        self.depth += 1
        self.block(s.body)
        self.depth -= 1
        self.line("}")
        self.available = outside

    def expression(self, node):
        if node in self.available:
            return self.available[node]
        if node.op == "const":
            return literal(node)
        if node.op == "read":
            return self.place(node)
        text = self.operation(node, *[self.expression(a) for a in node.args])
        if self.uses[node] > 1 or len(text) > MAX_INLINE_LENGTH:
            text = self.available[node] = self.local(node.dtype, text)
        return text

    def operation(self, node, a, b=None, c=None):
        op = node.op
        if node.dtype == "i32" and op in INTEGER_FORMS:
            return INTEGER_FORMS[op](node, a, b, self.helper)
        if op in ("add", "mul", "cmplt", "xor"):
            symbol = {"add": "+", "mul": "*", "cmplt": "<", "xor": "!=" if node.dtype == "bool" else "^"}[op]
            return f"({a} {symbol} {b})"
        if op == "max":
            return f"{self.helper('max_' + node.dtype)}({a}, {b})"
        if op == "where":
            return f"({a} ? {b} : {c})"
        if op == "recip":
            return f"(1.0f / {a})"
        if op == "cast":
            return f"({a} != 0)" if node.dtype == "bool" else f"({C_TYPES[node.dtype]}){a}"
        return f"{self.helper('bits_' + node.dtype if op == 'bitcast' else 'uir_' + op)}({a})"


def _clear(address, size):
    """The lessons allow memcpy, and not memset."""
    return f"{{ static char zeros[{size}]; memcpy({address}, zeros, {size}); }}"
