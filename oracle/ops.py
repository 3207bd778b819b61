"""The ops: when each arrives, what it takes, and its family."""

from typing import NamedTuple

# Every dialect has the weeks up to the default one. The later ones bring parallel loops.
DEFAULT_WEEK, LAST_WEEK = 6, 10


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
    "mma": Op(9, "tile", 3, 3, ("lda", "ldb", "ldc")),
}


WRITING_OPS = ("store", "mma")
SERIAL_OPS = {op: row for op, row in OPS.items() if row.week <= DEFAULT_WEEK}


def family(name: str) -> frozenset[str]:
    return frozenset(op for op, row in OPS.items() if row.family == name)


ELEMENTWISE = family("elementwise")
SHAPE_OPS = family("shape")
# Two statements of these ops are two things, however alike they are written.
UNMERGED_OPS = frozenset({"buffer", "alloc", "range"})
REDUCE_OPS = ("add", "mul", "max")

MOST_THREADS = 1024  # In a block.
# The axis of a range: the week that brings it, and the most that its bound may be if that is a literal.
AXES: dict[str, tuple[int, int | None]] = {
    "loop": (7, None),
    "upcast": (7, 32),
    "thread": (7, None),
    "global": (8, None),
    "local": (8, MOST_THREADS),
    "warp": (9, 32),
    "device": (10, 16),
}
# A global loop is a kernel, whose iterations are blocks. Its phases are loops over the threads of a block.
PHASE_AXES = ("local", "warp")
# Each iteration of these has the allocs that only it touches to itself, as zeros.
PRIVATE_AXES = ("thread", "global")
SLICE_AXES, DIGIT_AXES = ("thread", "device"), ("global", *PHASE_AXES)
WARP = 32
# The side of the matrices of an mma.
TILE = 16
