"""The `run` command: a strict interpreter over strided tensors."""

import functools
from typing import NamedTuple

from . import evaluate, ir, scalar
from .errors import Fault
from .inline import inline_program, inlined
from .schedule import Placement
from .view import View


class Tensor(NamedTuple):
    data: list  # never modified, so that views can share it
    view: View

    @classmethod
    def dense(cls, data, shape):
        return cls(data, View.dense(shape))

    def elements(self):
        return [self.data[p] for p in self.view.positions()]

    def first(self):
        return self.data[self.view.offset]


def _elementwise(node, args):
    function = evaluate.function(node.op, node.dtype)
    if all(a.view.uniform for a in args):
        return Tensor([function(*(a.first() for a in args))], View(node.shape, (0,) * len(node.shape)))
    return Tensor.dense(list(map(function, *(a.elements() for a in args))), node.shape)


def _reduce(node, x):
    function = evaluate.function(node.attr[0], node.dtype)
    elements, width = x.elements(), node.size
    return Tensor.dense([functools.reduce(function, elements[k::width]) for k in range(width)], node.shape)


def _pad(node, x):
    data = [scalar.ZERO[node.dtype]] * node.size
    inside = View.dense(node.shape).shrink([before for before, _ in node.attr], x.view.shape)
    for position, element in zip(inside.positions(), x.elements(), strict=False):
        data[position] = element
    return Tensor.dense(data, node.shape)


def compute(node, args):
    """The value of a node that depends on nothing but its operands' values."""
    op = node.op
    if op == "const":
        return Tensor.dense([node.attr], ())
    if op == "param":
        raise Fault("a param is evaluated outside any call")
    if op in ir.ELEMENTWISE:
        return _elementwise(node, args)
    if op == "stack":
        return Tensor.dense([e for a in args for e in a.elements()], node.shape)
    x = args[0]
    if op == "assert":
        return all(
            a == b or (a != a and b != b) for a, b in zip(x.elements(), args[1].elements(), strict=False)
        )
    if op == "reduce":
        return _reduce(node, x)
    if op == "pad":
        return _pad(node, x)
    if op == "reshape":
        view = x.view.reshape(node.shape)
        return Tensor(x.data, view) if view else Tensor.dense(x.elements(), node.shape)
    if op == "permute":
        return Tensor(x.data, x.view.permute(node.attr))
    if op == "expand":
        return Tensor(x.data, x.view.expand(node.shape))
    if op == "stage":
        return x
    starts = [a.first() for a in args[1:]]
    if op == "shrink":
        return Tensor(x.data, x.view.shrink(starts, node.shape))
    if not all(0 <= j < d for j, d in zip(starts, x.view.shape, strict=False)):
        raise Fault("index out of range")
    return Tensor(x.data, x.view.index(starts))


class PureEvaluator:
    """Evaluates cones without memory. A body runs once per distinct argument list."""

    def __init__(self):
        self.results = {}

    def evaluate(self, root, arguments=None):
        values = {}
        for node in ir.walk([root]):
            args = [values[a] for a in node.args]
            if node.op == "call":
                values[node] = self.call(node.attr, args)
            elif node.op == "param" and arguments is not None:
                values[node] = arguments[node.attr]
            else:
                values[node] = compute(node, args)
        return values[root]

    def call(self, body, args):
        key = (body, *(tuple(map(scalar.identity_key, a.elements())) for a in args))
        if key not in self.results:
            self.results[key] = self.evaluate(body, args)
        return self.results[key]


class Machine:
    """Runs one schedule on fresh memory. The value of a memory node is an (array, offset) pair."""

    def __init__(self, placement, roots):
        self.blocks = placement.schedule(roots)
        self.values = {}
        self.run(())

    def run(self, home):
        values = self.values
        for node in self.blocks[home]:
            if node.op == "end":
                r = node.args[-1]
                for k in range(values[r.args[0]].first()):
                    values[r] = Tensor.dense([k], ())
                    self.run((*home, r))
            else:
                values[node] = self.step(node, [values.get(a) for a in node.args])

    @staticmethod
    def step(node, args):
        if node.op in ("buffer", "alloc"):
            return list(node.attr.data or [scalar.ZERO[node.dtype]] * node.size), 0
        if node.op not in ("after", "view", "load", "store"):
            return compute(node, args)
        array, offset = args[0]
        if node.op == "view":
            return array, offset + args[1].first()
        if node.op == "load":
            return Tensor.dense(array[offset : offset + node.size], node.shape)
        if node.op == "store":
            array[offset : offset + node.args[1].size] = args[1].elements()
        return args[0]


def first_failure(program):
    """The name of the first assert that does not hold, or None."""
    pure, placement = PureEvaluator(), None
    for name, node in program.names.items():
        if node.op != "assert":
            continue
        if node.memory:
            placement = placement or Placement(inline_program(program.nodes))
            root = inlined(node)
            holds = Machine(placement, [root]).values[root]
        else:
            holds = pure.evaluate(node)
        if not holds:
            return name
    return None
