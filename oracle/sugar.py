"""Sugar ops, each replaced by its expansion as it is read."""

from oracle.builder import Builder
from oracle.checks.typing import mismatch, need_alike, need_kind
from oracle.dialect import Expansion
from oracle.gradient import gradient
from oracle.graph import Node
from oracle.literals import NUMBERS, DType


def _like(b: Builder, model: Node, value: float) -> Node:
    return b.constant(model.dtype, value, model.shape)


def _neg(b: Builder, a: Node) -> Node:
    return b.op("mul", a, _like(b, a, -1))


def _cmpeq(b: Builder, x: Node, y: Node) -> Node:
    true = b.constant("bool", True, x.shape)
    if x.dtype == "bool":
        return b.op("xor", b.op("xor", x, y), true)
    false = b.constant("bool", False, x.shape)
    return b.op("where", b.op("cmplt", x, y), false, b.op("where", b.op("cmplt", y, x), false, true))


def _floor(b: Builder, a: Node) -> Node:
    # From 2^23 on every f32 is whole, and a cast to i32 could fault.
    is_small = b.op("cmplt", b.op("max", a, _neg(b, a)), _like(b, a, 8388608.0))
    is_big = b.op("xor", is_small, b.constant("bool", True, a.shape))
    small = b.op("where", is_big, _like(b, a, 0.0), a)
    cut = b.op("cast", b.op("cast", small, dtype="i32"), dtype="f32")
    lowered = b.op("where", b.op("cmplt", small, cut), b.op("add", cut, _like(b, a, -1.0)), cut)
    return b.op("where", is_big, a, lowered)


def _matmul(b: Builder, left: Node, right: Node) -> Node:
    if len(left.shape) != 2 or len(right.shape) != 2 or left.shape[1] != right.shape[0]:
        raise mismatch("shape-mismatch", "matmul", [left, right], "it takes [M K] and [K N]")
    (m, k), n = left.shape, right.shape[1]
    columns = b.op("permute", b.op("reshape", left, shape=(m, k, 1)), order=(1, 0, 2))
    rows = b.op("reshape", right, shape=(k, 1, n))
    products = b.op("mul", b.op("expand", columns, shape=(k, m, n)), b.op("expand", rows, shape=(k, m, n)))
    return b.op("reduce", products, op="add")


def _typed(op: str, dtypes: tuple[DType, ...], expansion: Expansion) -> Expansion:
    def expand(b: Builder, *args: Node) -> Node:
        need_kind(op, "value", *args)
        if any(operand.dtype not in dtypes or operand.dtype != args[0].dtype for operand in args):
            raise mismatch("dtype-mismatch", op, args)
        if op != "matmul":
            need_alike(op, args)
        return expansion(b, *args)

    return expand


_SUGAR: dict[str, tuple[tuple[DType, ...], Expansion]] = {
    "neg": (NUMBERS, _neg),
    "sub": (NUMBERS, lambda b, x, y: b.op("add", x, _neg(b, y))),
    "relu": (NUMBERS, lambda b, a: b.op("max", a, _like(b, a, 0))),
    "fdiv": (("f32",), lambda b, x, y: b.op("mul", x, b.op("recip", y))),
    "exp": (("f32",), lambda b, a: b.op("exp2", b.op("mul", a, _like(b, a, 1.442695)))),
    "log": (("f32",), lambda b, a: b.op("mul", b.op("log2", a), _like(b, a, 0.6931472))),
    "cmpeq": (("i32", "bool"), _cmpeq),
    "floor": (("f32",), _floor),
    "matmul": (NUMBERS, _matmul),
}

SUGAR_DTYPES = {op: dtypes for op, (dtypes, _) in _SUGAR.items()}
EXPANSIONS: dict[str, Expansion] = {op: _typed(op, *row) for op, row in _SUGAR.items()} | {
    "gradient": gradient
}
