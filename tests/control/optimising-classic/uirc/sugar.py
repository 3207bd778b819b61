"""The expansions of the week 6 shorthands."""

from . import ir, typecheck
from .errors import require
from .ir import add, apply, less, mul, where
from .typecheck import NUM


def _cmpeq(a, b):
    if a.dtype == "bool":
        return ir.invert(apply("xor", a, b))
    no, yes = ir.const(False, "bool", a.shape), ir.const(True, "bool", a.shape)
    return where(less(a, b), no, where(less(b, a), no, yes))


def _floor(a):
    big = ir.invert(less(apply("max", a, mul(a, -1.0)), 8388608.0))
    small = where(big, 0.0, a)
    whole = ir.cast(ir.cast(small, "i32"), "f32")
    return where(big, a, where(less(small, whole), add(whole, -1.0), whole))


def _matmul(a, b):
    require(len(a.shape) == len(b.shape) == 2 and a.shape[1] == b.shape[0], "bad shapes for matmul")
    (m, k), n = a.shape, b.shape[1]
    left = ir.expand(ir.permute(ir.reshape(a, (m, k, 1)), (1, 0, 2)), (k, m, n))
    right = ir.expand(ir.reshape(b, (k, 1, n)), (k, m, n))
    return ir.reduce(mul(left, right), "add")


# op: (operand count, operand dtypes, expansion)
SUGAR = {
    "neg": (1, NUM, lambda a: mul(a, -1)),
    "sub": (2, NUM, lambda a, b: add(a, mul(b, -1))),
    "relu": (1, NUM, lambda a: apply("max", a, 0)),
    "fdiv": (2, ("f32",), lambda a, b: mul(a, apply("recip", b))),
    "exp": (1, ("f32",), lambda a: apply("exp2", mul(a, 1.442695))),
    "log": (1, ("f32",), lambda a: mul(apply("log2", a), 0.6931472)),
    "cmpeq": (2, ("i32", "bool"), _cmpeq),
    "floor": (1, ("f32",), _floor),
    "matmul": (2, NUM, _matmul),
}


def expand_sugar(op, args):
    count, dtypes, expansion = SUGAR[op]
    typecheck.values(args, count)
    require(args[0].dtype in dtypes and args[0].dtype == args[-1].dtype, f"bad dtypes for {op}")
    if op != "matmul":
        typecheck.alike(args)
    if args[0].shape:
        typecheck.closed(args)
    return expansion(*args)
