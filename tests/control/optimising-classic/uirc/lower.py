"""From a schedule to the loop IR.

A load copies memory into a temporary at its place in the schedule. Everything computed from loads is
then pure, so it can be fused into the statement that uses it.
"""

from collections import ChainMap, Counter
from contextlib import contextmanager

from . import ir, loops, matmul
from .ir import add, apply, i32, less, mul, where
from .loops import Array, Loop, read, store
from .scalar import neutral
from .simplify import LEAVES, simplify
from .view import row_major

SELECT_LIMIT = 4  # longer stacks are indexed through an array


def flat_index(coordinates, shape):
    total = i32(0)
    for j, stride in zip(coordinates, row_major(shape), strict=False):
        total = add(total, mul(j, stride))
    return simplify(total)


def split_index(position, shape):
    return [
        apply("mod", apply("div", position, stride), d)
        for d, stride in zip(shape, row_major(shape), strict=False)
    ]


def nest(shape, make_body, outer=()):
    """Loops over `shape` around the statements that `make_body` gives for their counters."""
    if not shape:
        return make_body(outer)
    if shape[0] == 1:
        return nest(shape[1:], make_body, (*outer, i32(0)))
    return [loops.loop(shape[0], lambda var: nest(shape[1:], make_body, (*outer, var)))]


def worth_keeping(roots):
    """The nodes that fusion would compute more than once per element."""
    nodes = [n for n in ir.walk(roots, LEAVES) if n.op not in LEAVES]
    uses = Counter(roots) + Counter(a for n in nodes for a in set(n.args))
    repeated = [n for n in nodes if uses[n] > 1] + [n.args[0] for n in nodes if n.op == "expand"]
    keep = set()
    for node in repeated:
        while node.op in ir.MOVEMENT:
            node = node.args[0]
        # Arithmetic on counters stays visible to the dependence tests.
        is_address = node.type == ("i32", ()) and not node.memory
        if (node.op in ir.ELEMENTWISE or node.op == "stack") and not is_address:
            keep.add(node)
    return keep


class Lowering:
    def __init__(self, placement, finals):
        self.items = placement.schedule(finals)
        cone = ir.walk(finals)
        self.memory = {n: Array(n.op, n.dtype, n.size) for n in cone if n.op in ("buffer", "alloc")}
        used = [n.args[-1] for n in cone if n.op in ("store", "view", "range")]
        self.keep = worth_keeping([simplify(n) for n in used])
        self.counters, self.snapshots = {}, {}
        self.top = self.block = []
        self.computed = ChainMap()
        self.buffers = [self.memory[ir.storage_of(version)] for version in finals]
        self.lower_block(())

    @contextmanager
    def scope(self, block, computed):
        saved = self.block, self.computed
        self.block, self.computed = block, computed
        yield
        self.block, self.computed = saved

    def lower_block(self, home):
        for node in self.items[home]:
            if node.op == "load":
                self.lower_load(node)
            elif node.op == "store":
                self.write(*self.address(node.args[0]), simplify(node.args[1]))
            elif node.op == "end":
                r = node.args[-1]
                count = self.element(simplify(r.args[0]), ())
                self.counters[r] = loops.new_var(count)
                body = []
                with self.scope(body, self.computed.new_child()):
                    self.lower_block((*home, r))
                self.block.append(Loop(self.counters[r], count, body))

    def address(self, memory):
        offset = i32(0)
        while memory.op == "view":
            offset = add(offset, self.element(simplify(memory.args[1]), ()))
            memory = memory.args[0]
        return self.memory[ir.storage_of(memory)], offset

    def lower_load(self, node):
        source, offset = self.address(node.args[0])
        copy = self.snapshots[node] = Array("temp", node.dtype, node.size)
        self.block += nest((node.size,), lambda at: [store(copy, at[0], read(source, add(offset, at[0])))])

    def write(self, array, offset, node):
        """Emit the statements that put all of `node` into `array`, starting at `offset`."""
        while node.op == "reshape":
            node = node.args[0]
        if node.op == "stack" and node not in self.computed and not self.is_table(node):
            for k, item in enumerate(node.args):
                self.write(array, add(offset, k * item.size), item)
        else:
            self.fill(array, offset, node.shape, lambda at: self.element(node, at))

    def fill(self, array, offset, shape, element):
        statements = nest(shape, lambda at: [store(array, add(offset, flat_index(at, shape)), element(at))])
        self.block.extend(statements)

    @staticmethod
    def is_table(node):
        return len(node.args) > SELECT_LIMIT and all(a.op == "const" for a in node.args)

    def materialize(self, node):
        """An array that holds `node` in row-major order."""
        if node.op == "load":
            return self.snapshots[node]
        if node not in self.computed:
            # The language keeps loop counters out of these, so they run once, ahead of any open loop.
            if node.op in ("reduce", "stage") or (node.shape and node.op in ir.ELEMENTWISE):
                with self.scope(self.top, ChainMap(self.computed.maps[-1])):
                    self.computed[node] = self.compute(node)
            else:
                self.computed[node] = self.compute(node)
        return self.computed[node]

    def compute(self, node):
        if not node.shape and node.op != "reduce":
            return loops.bind(simplify(self.fused(node, ())), self.block).attr
        if node.op == "stack" and self.is_table(node):
            return Array("table", node.dtype, node.size, contents=node.args)
        array = Array("temp", node.dtype, node.size)
        if node.op == "stack":
            self.write(array, i32(0), node)
        elif node.op != "reduce":
            self.fill(array, i32(0), node.shape, lambda at: self.fused(node, at))
        elif factors := matmul.match(node):
            operands = [(self.materialize(base), view) for base, view in factors]
            self.block.extend(matmul.emit(array, *operands))
        else:
            self.lower_reduce(array, node)
        return array

    def lower_reduce(self, array, node):
        (op, pop), x = node.attr, node.args[0]
        total = loops.register(node.dtype)

        def one_result(kept):
            def step(popped):
                return [loops.assign(total, apply(op, total, self.element(x, popped + kept)))]

            start = loops.assign(total, ir.const(neutral(op, node.dtype), node.dtype))
            return [start, *nest(x.shape[:pop], step), store(array, flat_index(kept, node.shape), total)]

        self.block.extend(nest(node.shape, one_result))

    def element(self, node, at):
        """The expression for one element of `node`."""
        at = tuple(map(simplify, at))
        if (node, at) not in self.computed:
            long_stack = node.op == "stack" and len(node.args) > SELECT_LIMIT and at[0].op != "const"
            if node in self.keep or long_stack or node.op in ("load", "reduce", "stage"):
                value = read(self.materialize(node), flat_index(at, node.shape))
            else:
                value = self.fused(node, at)
            self.computed[node, at] = simplify(value)
        return self.computed[node, at]

    def fused(self, node, at):
        op = node.op
        if op == "const":
            return node
        if op == "range":
            return self.counters[node]
        if op == "param":  # a fault, so any value will do
            return ir.const(0, node.dtype)
        if op in ir.ELEMENTWISE:
            return ir.make(op, [self.element(a, at) for a in node.args], node.dtype)
        if op == "stack":
            return self.select(node.args, at[0], at[1:])
        if op == "pad":
            return self.padded(node, at)
        return self.element(node.args[0], self.source_coordinates(node, at))

    def source_coordinates(self, node, at):
        op, x = node.op, node.args[0]
        if op == "reshape":
            return split_index(flat_index(at, node.shape), x.shape)
        if op == "permute":
            return [at[node.attr.index(k)] for k in range(len(at))]
        if op == "expand":
            return [j if d > 1 else i32(0) for j, d in zip(at, x.shape, strict=False)]
        extra = [self.element(a, ()) for a in node.args[1:]]
        return list(map(add, at, extra)) if op == "shrink" else [*extra, *at]

    def select(self, items, position, rest):
        if position.op == "const":
            return self.element(items[position.attr % len(items)], rest)
        value = self.element(items[-1], rest)
        for k in reversed(range(len(items) - 1)):
            value = where(less(position, k + 1), self.element(items[k], rest), value)
        return value

    def padded(self, node, at):
        """Coordinates are clamped, so the operand is only ever evaluated at cells that it has."""
        x = node.args[0]
        shifted = [add(j, -before) for j, (before, _) in zip(at, node.attr, strict=False)]
        value = self.element(
            x, [ir.minimum(apply("max", j, 0), d - 1) for j, d in zip(shifted, x.shape, strict=False)]
        )
        for j, d in zip(shifted, x.shape, strict=False):
            value = where(less(j, 0), 0, where(less(j, d), value, 0))
        return value
