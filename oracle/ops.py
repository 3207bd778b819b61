"""The ops of weeks 1-6: when each arrives, what it takes, and its family."""

from typing import NamedTuple

LAST_WEEK = 6
WEEKS = range(1, LAST_WEEK + 1)


class Op(NamedTuple):
    week: int
    family: str
    fewest: int
    most: int | None
    required: tuple[str, ...] = ()


OPS: dict[str, Op] = {
    "const": Op(1, "leaf", 1, 1),
    "param": Op(1, "leaf", 0, 0, ("slot", "dtype")),
    **dict.fromkeys(("add", "mul", "max", "cmplt", "xor", "shl", "div", "mod"), Op(1, "elementwise", 2, 2)),
    "where": Op(1, "elementwise", 3, 3),
    "cast": Op(1, "elementwise", 1, 1, ("dtype",)),
    "recip": Op(1, "elementwise", 1, 1),
    "stack": Op(1, "structure", 0, None),
    "index": Op(1, "structure", 2, None),
    "call": Op(1, "call", 1, None),
    "assert": Op(1, "assertion", 2, 2),
    "buffer": Op(2, "memory", 0, 0, ("size", "dtype", "slot")),
    "alloc": Op(2, "memory", 0, 0, ("size", "dtype")),
    "shrink": Op(2, "memory", 1, None, ("shape",)),
    "load": Op(2, "memory", 1, 1),
    "store": Op(2, "memory", 2, 2),
    "after": Op(2, "memory", 2, 2),
    "range": Op(3, "loop", 1, 1),
    "end": Op(3, "loop", 2, None),
    "expand": Op(4, "shape", 1, 1, ("shape",)),
    "reduce": Op(4, "shape", 1, 1, ("op",)),
    "stage": Op(4, "shape", 1, 1),
    "reshape": Op(5, "shape", 1, 1, ("shape",)),
    "permute": Op(5, "shape", 1, 1, ("order",)),
    "pad": Op(5, "shape", 1, 1, ("pads",)),
    **dict.fromkeys(("exp2", "log2", "sqrt", "sin", "detach"), Op(6, "elementwise", 1, 1)),
    "bitcast": Op(6, "elementwise", 1, 1, ("dtype",)),
    **dict.fromkeys(("neg", "relu", "exp", "log", "floor"), Op(6, "sugar", 1, 1)),
    **dict.fromkeys(("sub", "fdiv", "cmpeq", "matmul", "gradient"), Op(6, "sugar", 2, 2)),
}


def family(name: str) -> frozenset[str]:
    return frozenset(op for op, row in OPS.items() if row.family == name)


ELEMENTWISE = family("elementwise")
SHAPE_OPS = family("shape")
# Two statements of these ops are two things, however alike they are written.
UNMERGED_OPS = frozenset({"buffer", "alloc", "range"})
REDUCE_OPS = ("add", "mul", "max")

# What weeks 7-10 add. The reference takes all of it, so the oracle must not call it invalid.
LATER_OPS = frozenset({"mma"})
LATER_DTYPES = frozenset({"i8"})
LATER_ATTRIBUTES = frozenset({("range", "axis")})
