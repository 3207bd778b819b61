"""The interpreter. Vectors are lists; memory is an array and an offset."""

from typing import NamedTuple

from .arith import ALU, ZERO
from .graph import Fault, Op, walk, without_calls
from .order import Loop, Placement


class Pointer(NamedTuple):
    array: list
    start: int


def same(a, b):
    if isinstance(a, list):
        return all(same(x, y) for x, y in zip(a, b, strict=False))
    return a == b or (a != a and b != b)


class Machine:
    """One scope: the top level, or the body of one call."""

    def __init__(self, args=None, calls=None):
        self.args = args
        self.calls = {} if calls is None else calls
        self.env = {}

    def execute(self, steps):
        for step in steps:
            if isinstance(step, Loop):
                self.loop(step)
            else:
                self.env[step] = self.evaluate(step)
        return self.env

    def loop(self, loop):
        trips = self.env[loop.counter.src[0]]
        for i in range(trips):
            self.env[loop.counter] = i
            self.execute(loop.body)

    def evaluate(self, node):
        inputs = [self.env.get(operand) for operand in node.operands]
        if node.op in ALU:
            return ALU[node.op](node.dtype, *inputs)
        return getattr(self, "do_" + node.op.value)(node, *inputs)

    def do_const(self, node):
        return node.arg

    def do_param(self, node):
        if self.args is None:
            raise Fault("param outside a call")
        return self.args[node.arg]

    def do_call(self, node, *args):
        body = node.src[0]
        key = (body, repr(args))
        if key not in self.calls:
            self.calls[key] = Machine(args, self.calls).execute(walk([body]))[body]
        return self.calls[key]

    def do_stack(self, node, *items):
        return list(items)

    def do_index(self, node, vector, position):
        if not 0 <= position < len(vector):
            raise Fault(f"index {position} is out of range")
        return vector[position]

    def do_assert(self, node, a, b):
        return same(a, b)

    def do_buffer(self, node):
        if node.arg.data is not None:
            return Pointer(list(node.arg.data), 0)
        return Pointer([ZERO[node.dtype]] * node.type.length, 0)

    do_alloc = do_buffer

    def do_shrink(self, node, parent, offset):
        return Pointer(parent.array, parent.start + offset)

    def do_load(self, node, source):
        if not node.shape:
            return source.array[source.start]
        return source.array[source.start : source.start + node.type.length]

    def do_store(self, node, target, value):
        items = value if isinstance(value, list) else [value]
        target.array[target.start : target.start + len(items)] = items

    def do_after(self, node, version, effect):
        return version


def first_failure(program):
    """The name of the first assert that does not hold, or None."""
    flat = placement = None
    for name, node in program.names.items():
        if node.op is not Op.ASSERT:
            continue
        if node.has_memory:
            if flat is None:
                flat = without_calls(program)
                placement = Placement(flat)
            node = flat.names[name]
            steps = placement.schedule([node])
        else:
            steps = walk([node])
        if not Machine().execute(steps)[node]:
            return name
    return None
