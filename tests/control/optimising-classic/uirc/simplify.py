"""The rewrite driver and constant folding.

A rewrite may remove a fault but never adds one, and keeps every bit of a result that does not fault.
Loads and ranges are leaves, since their place in the schedule is fixed by the original graph.
"""

from . import evaluate, ir
from .algebra import RULES
from .errors import Fault
from .movement import MOVEMENT_RULES
from .ranges import value_range

LEAVES = frozenset({"const", "param", "load", "range"})
COMMUTATIVE = frozenset({"add", "mul", "max", "xor"})


@ir.per_node
def simplify(node):
    if node.op in LEAVES:
        return node
    args = [simplify(a) for a in node.args]
    if node.op in COMMUTATIVE:
        args.sort(key=lambda a: (ir.constant(a) is not None, a.id))
    node = ir.with_args(node, args)
    better = _fold(node) or _rule(node)
    return node if better is None or better is node else simplify(better)


def _rule(node):
    rule = RULES.get((node.op, node.dtype)) or RULES.get(node.op) or MOVEMENT_RULES.get(node.op)
    return rule(node, *node.args) if rule else None


def _fold(node):
    if node.op in ir.ELEMENTWISE:
        values = [ir.constant(a) for a in node.args]
        if None not in values:
            try:
                return ir.like(node, evaluate.function(node.op, node.dtype)(*values))
            except Fault:
                return None
        if all(a.op == "expand" and not a.args[0].shape for a in node.args):
            return ir.expand(ir.make(node.op, [a.args[0] for a in node.args], node.dtype), node.shape)
    if node.dtype == "i32":
        lo, hi = value_range(node)
        if lo == hi:
            return ir.like(node, lo)
    return None
