"""Evaluates optimised values and plans. A value is a flat list in row-major order."""

import itertools
from functools import cache, reduce

from . import scalar
from .ir import ELEMENTWISE, ZERO, inputs, strides, walk
from .plan import Load, Write


def _positions(shape, steps, start=0):
    """Flat positions of a strided window, in row-major order."""
    axes = [[j * step for j in range(n)] for n, step in zip(shape, steps, strict=False)]
    return [start + sum(parts) for parts in itertools.product(*axes)]


def _dot(coordinates, steps):
    return sum(j * step for j, step in zip(coordinates, steps, strict=False))


def _move(node, x, coordinates):
    source = node.src[0].shape
    steps = strides(source)
    match node.op:
        case "index":
            start = _dot(coordinates, steps)
            return x[start : start + node.size]
        case "shrink":
            return [x[p] for p in _positions(node.shape, steps, _dot(coordinates, steps))]
        case "permute":
            return [x[p] for p in _positions(node.shape, [steps[axis] for axis in node.arg])]
        case "expand" if not source:
            return x * node.size
        case "expand":
            return [
                x[p]
                for p in _positions(
                    node.shape, [s if n > 1 else 0 for s, n in zip(steps, source, strict=False)]
                )
            ]
        case "pad":
            result, steps = [ZERO[node.dtype]] * node.size, strides(node.shape)
            start = _dot([before for before, _ in node.arg], steps)
            for p, element in zip(_positions(source, steps, start), x, strict=False):
                result[p] = element
            return result
    return x


def compute(node, operands):
    if node.op == "const":
        return [node.arg] * node.size
    if node.op in ELEMENTWISE:
        return list(map(scalar.function(node.op, node.src[0].dtype, node.dtype), *operands))
    if node.op == "stack":
        return [element for operand in operands for element in operand]
    if node.op == "call":
        return _call(node.src[0], operands)
    if node.op == "reduce":
        combine, width = scalar.function(node.arg[0], node.dtype, node.dtype), node.size
        return [reduce(combine, operands[0][j::width]) for j in range(width)]
    return _move(node, operands[0], [operand[0] for operand in operands[1:]])


@cache
def _body_order(body):
    return walk([body])


def _call(body, args):
    known = {}
    for node in _body_order(body):
        is_param = node.op == "param"
        known[node] = args[node.arg[0]] if is_param else compute(node, [known[x] for x in node.operands])
    return known[body]


class Machine:
    def __init__(self):
        self.memory = {}
        self.leaves = {}
        self.in_loops = set()
        self.invariant = {}
        self.varying = {}  # dropped at each iteration

    def array(self, array):
        if array not in self.memory:
            self.memory[array] = list(array.data or [ZERO[array.dtype]] * array.size)
        return self.memory[array]

    def value(self, node):
        if node.op in ("var", "loaded"):
            return self.leaves.get(node) or [ZERO[node.dtype]] * node.size
        known = self.invariant if self.in_loops.isdisjoint(inputs(node)) else self.varying
        if node not in known:
            known[node] = compute(node, [self.value(x) for x in node.operands])
        return known[node]

    def run(self, steps, in_loop=False):
        for step in steps:
            if isinstance(step, Load):
                start = self.value(step.offset)[0]
                self.leaves[step.value] = self.array(step.array)[start : start + step.value.size]
                if in_loop:
                    self.in_loops.add(step.value)
            elif isinstance(step, Write):
                start = self.value(step.offset)[0]
                self.array(step.array)[start : start + step.value.size] = self.value(step.value)
            else:
                self.in_loops.add(step.var)
                for j in range(self.value(step.bound)[0]):
                    self.leaves[step.var] = [j]
                    self.varying.clear()
                    self.run(step.body, True)
