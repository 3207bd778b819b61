"""Expansions of the week 6 sugar."""

from . import ops
from .errors import require
from .ir import BOOL, F32, I32
from .ops import NUM, splat
from .ops import elementwise as ew
from .scalar import f32

LN2, LOG2E = f32(0.6931472), f32(1.442695)


def neg(a):
    return ew("mul", a, splat(-1, a))


def logical_not(a):
    return ew("xor", a, splat(True, a))


def cmpeq(a, b):
    if a.dtype == BOOL:
        return logical_not(ew("xor", a, b))
    no, yes = splat(False, a, BOOL), splat(True, a, BOOL)
    return ew("where", ew("cmplt", a, b), no, ew("where", ew("cmplt", b, a), no, yes))


def floor(a):
    big = logical_not(ew("cmplt", ew("max", a, neg(a)), splat(8388608.0, a)))
    small = ew("where", big, splat(0.0, a), a)
    whole = ew("cast", ew("cast", small, dtype=I32), dtype=F32)
    lowered = ew("where", ew("cmplt", small, whole), ew("add", whole, splat(-1.0, a)), whole)
    return ew("where", big, a, lowered)


def matmul(a, b):
    require(len(a.shape) == len(b.shape) == 2 and a.shape[1] == b.shape[0], "bad matmul shapes")
    (m, k), n = a.shape, b.shape[1]
    left = ops.expand(ops.permute(ops.reshape(a, (m, k, 1)), (1, 0, 2)), (k, m, n))
    right = ops.expand(ops.reshape(b, (k, 1, n)), (k, m, n))
    return ops.reduce(ew("mul", left, right), "add")


SUGAR = {
    "neg": (1, NUM, neg),
    "sub": (2, NUM, lambda a, b: ew("add", a, neg(b))),
    "relu": (1, NUM, lambda a: ew("max", a, splat(0, a))),
    "fdiv": (2, (F32,), lambda a, b: ew("mul", a, ew("recip", b))),
    "exp": (1, (F32,), lambda a: ew("exp2", ew("mul", a, splat(LOG2E, a)))),
    "log": (1, (F32,), lambda a: ew("mul", ew("log2", a), splat(LN2, a))),
    "cmpeq": (2, (I32, BOOL), cmpeq),
    "floor": (1, (F32,), floor),
    "matmul": (2, NUM, matmul),
}


def desugar(op, src):
    arity, dtypes, expansion = SUGAR[op]
    require(len(src) == arity, f"{op} takes {arity} operands")
    ops.values(*src)
    require(all(x.dtype in dtypes for x in src), f"bad dtype for {op}")
    return expansion(*src)
