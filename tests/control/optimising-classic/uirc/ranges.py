"""Facts about the values that a node can take when nothing faults. They hold for every element."""

import math

from . import ir
from .intervals import FULL, corners, fits, hull
from .scalar import is_negative_zero, truncated

EXACT_IN_F32 = 2**24


@ir.per_node
def value_range(node):
    """Inclusive bounds of an i32 node."""
    span = unwrapped_range(node)
    return span if fits(span) else FULL


def never_wraps(node):
    """Whether an i32 `add` or `mul` gives the mathematical result."""
    return fits(unwrapped_range(node))


def non_negative(node):
    return value_range(node)[0] >= 0


def exact_as_float(node):
    lo, hi = value_range(node)
    return lo >= -EXACT_IN_F32 and hi <= EXACT_IN_F32


def unwrapped_range(node):
    op, args = node.op, node.args
    if op == "const":
        return node.attr, node.attr
    if op == "var":
        return 0, node.attr.top
    if op == "read":
        return node.attr.span
    if op == "range":
        return 0, max(value_range(args[0])[1] - 1, 0)
    if op == "cast":
        return (0, 1) if args[0].dtype == "bool" else FULL
    if op == "where":
        return hull([_branch_range(args[0], args[1], True), _branch_range(args[0], args[2], False)])
    if op == "stack":
        return hull(map(value_range, args))
    if op == "pad":
        return hull([value_range(args[0]), (0, 0)])
    if op in ir.MOVEMENT or op == "stage":
        return value_range(args[0])
    if op == "reduce":
        return _reduce_range(node)
    if op in ("add", "mul", "max", "div", "mod", "xor", "shl"):
        return _binary_range(op, *map(value_range, args))
    return FULL


def _binary_range(op, a, b):
    if op == "add":
        return a[0] + b[0], a[1] + b[1]
    if op == "mul":
        return corners(int.__mul__, a, b)
    if op == "max":
        return max(a[0], b[0]), max(a[1], b[1])
    if op == "div":
        # The extremes lie at the divisor's ends or at the values nearest to zero.
        divisors = [d for d in (*b, -1, 1) if d and b[0] <= d <= b[1]]
        return corners(truncated, a, divisors) if divisors else FULL
    if op == "mod":
        largest = max(abs(b[0]), abs(b[1]), 1) - 1
        return max(min(a[0], 0), -largest), min(max(a[1], 0), largest)
    if op == "xor" and a[0] >= 0 and b[0] >= 0:
        return 0, (1 << max(a[1], b[1]).bit_length()) - 1
    if op == "shl" and b[0] >= 0 and b[1] <= 31:
        return corners(int.__lshift__, a, b)
    return FULL


def _branch_range(condition, value, taken):
    """The range of `value`, given that `condition` came out as `taken`."""
    lo, hi = value_range(value)
    if condition.op == "cmplt" and value in condition.args:
        left, right = condition.args
        if value is left and taken:
            hi = min(hi, value_range(right)[1] - 1)
        elif value is left:
            lo = max(lo, value_range(right)[0])
        elif taken:
            lo = max(lo, value_range(left)[0] + 1)
        else:
            hi = min(hi, value_range(left)[1])
    return (lo, hi) if lo <= hi else value_range(value)


def _reduce_range(node):
    (op, pop), x = node.attr, node.args[0]
    lo, hi = value_range(x)
    if op == "add":
        count = math.prod(x.shape[:pop])
        return lo * count, hi * count
    return (lo, hi) if op == "max" else FULL


@ir.per_node
def never_negative_zero(node):
    op, args = node.op, node.args
    if op == "const":
        return not is_negative_zero(node.attr)
    if op == "cast":
        return args[0].dtype != "f32"
    if op == "add":
        return any(map(never_negative_zero, args))
    if op in ("where", "max"):
        return all(map(never_negative_zero, args[-2:]))
    if op in ir.MOVEMENT:
        return never_negative_zero(args[0])
    return op == "exp2"


@ir.per_node
def always_finite(node):
    op, args = node.op, node.args
    if op == "const":
        return math.isfinite(node.attr)
    if op == "cast":
        return args[0].dtype != "f32"
    if op in ("where", "max"):
        return all(map(always_finite, args[-2:]))
    if op in ir.MOVEMENT or op == "sin":
        return always_finite(args[0])
    return False
