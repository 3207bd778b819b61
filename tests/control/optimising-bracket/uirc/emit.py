"""The loop IR to C, with common subexpressions shared and invariant ones hoisted out of loops."""

from collections import Counter
from dataclasses import dataclass, field

from .ir import I32, Array, inputs, walk
from .isel import C_TYPES, literal, operation
from .loops import Loop, block_copy, expressions, written
from .ranges import bounds
from .runtime import prelude

MAX_INLINE_TEXT = 80


@dataclass
class Scope:
    varying: set = field(default_factory=set)  # the loop's counter and the arrays that it writes
    may_be_empty: bool = False
    lines: list = field(default_factory=list)
    available: dict = field(default_factory=dict)  # expression -> the C variable that holds it


def _is_variable(array):
    return array.size == 1 and array.kind != "buffer"


class Emitter:
    def __init__(self, block, buffers):
        roots = expressions(block)
        self.uses = Counter(roots) + Counter(x for node in walk(roots) for x in node.src)
        self.names = {array: f"b{i}" for i, array in enumerate(buffers)}
        self.declarations = []
        self.scopes = [Scope()]
        self.count = 0
        self._block(block)
        parameters = ", ".join(f"{C_TYPES[array.dtype]} *{self.names[array]}" for array in buffers)
        body = "".join(f" {line}\n" for line in self.declarations + self.scopes[0].lines)
        self.code = prelude(body) + f"void kernel({parameters or 'void'}) {{\n{body}}}\n"

    def _fresh(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def _array(self, array):
        if array not in self.names:
            name = self.names[array] = self._fresh("t")
            c_type, values = C_TYPES[array.dtype], [literal(x, array.dtype) for x in array.data or ()]
            if _is_variable(array):
                self.declarations.append(f"{c_type} {name} = {values[0] if values else 0};")
            elif values:
                self.declarations.append(f"static const {c_type} {name}[] = {{{','.join(values)}}};")
            else:
                self.declarations.append(f"static {c_type} {name}[{array.size}];")
        return self.names[array]

    def _cell(self, array, index):
        return self._array(array) if _is_variable(array) else f"{self._array(array)}[{index}]"

    def _level(self, node):
        """The outermost scope that can compute `node`. A read never leaves a loop that may not run."""
        needs = inputs(node)
        has_read = any(isinstance(x, Array) and x.size > 1 for x in needs)
        for level in range(len(self.scopes) - 1, 0, -1):
            scope = self.scopes[level]
            if scope.varying & needs or (has_read and scope.may_be_empty):
                return level
        return 0

    def _bind(self, scope, dtype, text):
        name = self._fresh("v")
        scope.lines.append(f"{'i32' if dtype == I32 else C_TYPES[dtype]} {name} = {text};")
        return name

    def _expression(self, node, user_level=None):
        if node.is_const:
            return literal(node.arg, node.dtype)
        if node.op == "var":
            return self.names[node]
        if node.op == "read" and _is_variable(node.arg):
            return self._array(node.arg)
        for scope in self.scopes:
            if node in scope.available:
                return scope.available[node]
        level = self._level(node)
        operands = [self._expression(x, level) for x in node.src]
        text = self._cell(node.arg, *operands) if node.op == "read" else operation(node, operands)
        hoisted = level < (len(self.scopes) - 1 if user_level is None else user_level)
        if hoisted or self.uses[node] > 1 or len(text) > MAX_INLINE_TEXT:
            text = self.scopes[level].available[node] = self._bind(self.scopes[level], node.dtype, text)
        return text

    def _invalidate(self, arrays):
        for scope in self.scopes:
            scope.available = {x: name for x, name in scope.available.items() if arrays.isdisjoint(inputs(x))}

    def _block(self, block):
        for statement in block:
            if not isinstance(statement, Loop):
                index, value = self._expression(statement.index), self._expression(statement.value)
                self.scopes[-1].lines.append(f"{self._cell(statement.array, index)} = {value};")
                self._invalidate({statement.array})
            elif statement.trips != 1 and (starts := block_copy(statement)):
                self._copy(statement, *map(self._expression, starts))
            else:
                self._loop(statement)

    def _copy(self, loop, target_start, source_start):
        store = loop.body[0]
        target, source = self._cell(store.array, target_start), self._cell(store.value.arg, source_start)
        size = f"{loop.trips} * sizeof({C_TYPES[store.array.dtype]})"
        self.scopes[-1].lines.append(f"memcpy(&{target}, &{source}, {size});")
        self._invalidate({store.array})

    def _loop(self, loop):
        bound = self._expression(loop.bound)
        if not loop.bound.is_const:
            bound = self._bind(self.scopes[-1], I32, bound)
        changed = written(loop.body)
        self._invalidate(changed)
        i = self.names[loop.var] = self._fresh("k")
        self.scopes.append(Scope(changed | {loop.var}, bounds(loop.bound)[0] <= 0))
        self._block(loop.body)
        body = [f" {line}" for line in self.scopes.pop().lines]
        self.scopes[-1].lines += [f"for (i32 {i} = 0; {i} < {bound}; {i}++) {{", *body, "}"]
