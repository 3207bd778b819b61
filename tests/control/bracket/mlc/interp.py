"""The interpreter. A value is a flat list of elements, and memory is a pair (array, offset)."""

from . import arith
from .inline import inline_calls
from .ir import ELEMENTWISE, MEMORY, walk
from .schedule import Loop, Placement


def compute(node, operands):
    """The elements of a node that touches no memory."""
    if node.op == "const":
        return [node.value]
    if node.op in ELEMENTWISE:
        return [arith.apply(node.op, node.dtype, args) for args in zip(*operands, strict=False)]
    if node.op == "stack":
        return [element for operand in operands for element in operand]
    if node.op == "index":
        start = 0
        for index, size in zip(operands[1:], node.src[0].shape, strict=False):
            start = start * size + index[0]
        return operands[0][start * node.size : (start + 1) * node.size]
    return [all(map(arith.equal, *operands))]


def evaluate(root, args=()):
    """Evaluate a cone without memory. `args` are the arguments of the call in progress."""
    values = {}
    for node in walk([root]):
        operands = [values[operand] for operand in node.inputs]
        if node.op == "param":
            values[node] = args[node.attrs["slot"]]
        elif node.op == "call":
            values[node] = evaluate(node.src[0], operands)
        else:
            values[node] = compute(node, operands)
    return values[root]


def initial_contents(storage):
    if len(storage.src) == 2:
        return [item.value for item in storage.src[1].src]
    return [arith.ZERO[storage.dtype]] * storage.size


class Machine:
    """Runs a schedule in place."""

    def __init__(self):
        self.values = {}
        self.arrays = {}

    def run(self, steps):
        for step in steps:
            if isinstance(step, Loop):
                self.run_loop(step)
            else:
                self.values[step] = self.execute(step, [self.values.get(x) for x in step.inputs])

    def run_loop(self, loop):
        (count,) = self.values[loop.range.src[0]]
        for i in range(count):
            self.values[loop.range] = [i]
            self.run(loop.body)

    def execute(self, node, operands):
        if node.op in ("buffer", "alloc"):
            self.arrays[node] = initial_contents(node)
            return (self.arrays[node], 0)
        if node.op == "after":
            return operands[0]
        if node.op == "shrink":
            array, start = operands[0]
            return (array, start + operands[1][0])
        if node.op == "load":
            array, start = operands[0]
            return array[start : start + node.size]
        if node.op == "store":
            (array, start), elements = operands
            array[start : start + len(elements)] = elements
            return None
        return compute(node, operands)


def holds(nodes, assertion):
    """Whether an assert of the program holds."""
    if not any(node.op in MEMORY for node in walk([assertion])):
        return evaluate(assertion)[0]
    nodes, copies = inline_calls(nodes)
    machine = Machine()
    machine.run(Placement(nodes).schedule([copies[assertion]]))
    return machine.values[copies[assertion]][0]
