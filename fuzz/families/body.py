"""The body of a kernel: an expression in the language's scalar ops."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from fuzz.families.refusal import Refusal
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.literals import MAX, MIN, DType, literal
from oracle.ops import OPS
from oracle.primitives import Signature


def _operator(op: str, *, reflected: bool = False) -> Callable[["Expr", "Term"], "Expr"]:
    return lambda x, other: apply(op, other, x) if reflected else apply(op, x, other)


@dataclass(frozen=True, eq=False, repr=False)
class Expr:
    """A scalar value. `//`, `%` and `<<` mean what `div`, `mod` and `shl` do in the dialect in use."""

    op: str
    dtype: DType
    args: tuple["Expr", ...] = ()
    leaf: Hashable = None  # The literal of a constant, or what a family reads.

    def __repr__(self) -> str:
        return f"<{self.dtype} {self.op if self.leaf is None else self.leaf}>"

    def __bool__(self) -> bool:
        raise Refusal("body", "an expression has no truth value yet; choose with where()")

    __add__, __radd__ = _operator("add"), _operator("add", reflected=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", reflected=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", reflected=True)
    __truediv__, __rtruediv__ = _operator("fdiv"), _operator("fdiv", reflected=True)
    __lt__, __gt__ = _operator("cmplt"), _operator("cmplt", reflected=True)
    __floordiv__ = _operator("div")
    __mod__ = _operator("mod")
    __lshift__ = _operator("shl")
    __xor__ = _operator("xor")

    def __neg__(self) -> "Expr":
        return apply("neg", self)

    def cast(self, dtype: DType) -> "Expr":
        return apply("cast", self, dtype=dtype)


Term = Expr | float


def constant(value: float, dtype: DType) -> Expr:
    if not isinstance(value, int | float):
        raise Refusal("body", f"{value!r} is neither an expression nor a Python number")
    low, high = (0, 1) if dtype == "bool" else (MIN, MAX)
    if dtype != "f32" and not (low <= value <= high and value == int(value)):
        raise Refusal("body", f"{value!r} is no {dtype}; cast the other operand")
    return Expr("const", dtype, leaf=literal(dtype, value))


def as_expr(term: Term, dtype: DType) -> Expr:
    return term if isinstance(term, Expr) else constant(term, dtype)


def where(condition: Expr, yes: Term, no: Term) -> Expr:
    return apply("where", condition, yes, no)


def apply(op: str, *operands: Term, dtype: DType | None = None) -> Expr:
    """Any scalar op by its name, sugar included. A Python number takes the dtype of the operand beside it."""
    if op not in _SUGAR and all(op != known for known, _, _ in _signatures()):
        raise Refusal("body", f"{op!r} is not a scalar op of the language")
    if len(operands) != OPS[op].fewest:
        raise Refusal("body", f"{op} takes {OPS[op].fewest} operand(s), not {len(operands)}")
    if (dtype is None) == ("dtype" in OPS[op].required):
        raise Refusal("body", "cast and bitcast take a dtype, and no other op does")
    conditions = [as_expr(operands[0], "bool")] if op == "where" else []
    common = _common_dtype(operands[len(conditions) :])
    alike = [as_expr(operand, common) for operand in operands[len(conditions) :]]
    if any(x.dtype != common for x in alike) or any(x.dtype != "bool" for x in conditions):
        raise Refusal(
            "body", f"{op} cannot take {' and '.join(x.dtype for x in conditions + alike)}; cast one"
        )
    if op in _SUGAR and common in _SUGAR[op].dtypes:
        return _SUGAR[op].expand(*alike)
    result = dtype or ("bool" if op == "cmplt" else common)
    if (op, common, result) not in _signatures():
        raise Refusal("body", f"there is no {op} from {common} to {result}")
    return Expr(op, result, (*conditions, *alike))


def _common_dtype(operands: Sequence[Term]) -> DType:
    for operand in operands:
        if isinstance(operand, Expr):
            return operand.dtype
    if all(isinstance(operand, bool) for operand in operands):
        return "bool"
    return "i32" if all(isinstance(operand, int) for operand in operands) else "f32"


@cache
def _signatures() -> frozenset[Signature]:
    """Those of any dialect. Lowering and the model hold a body to the one in use."""
    return frozenset(signature for name in DIALECT_NAMES for signature in get_dialect(name).primitives)


def _equal(a: Expr, b: Expr) -> Expr:
    return a ^ b ^ True if a.dtype == "bool" else where(a < b, False, where(b < a, False, True))


def _floor(a: Expr) -> Expr:
    is_whole = (apply("max", a, -a) < 8388608.0) ^ True
    small = where(is_whole, 0.0, a)
    truncated = small.cast("i32").cast("f32")
    return where(is_whole, a, where(small < truncated, truncated + -1.0, truncated))


class _Sugar(NamedTuple):
    dtypes: tuple[DType, ...]
    expand: Callable[..., Expr]


# Expanded at once, so a body may use sugar before the week that brings it.
_SUGAR = {
    "neg": _Sugar(("i32", "f32"), lambda a: a * -1),
    "sub": _Sugar(("i32", "f32"), lambda a, b: a + b * -1),
    "relu": _Sugar(("i32", "f32"), lambda a: apply("max", a, 0)),
    "fdiv": _Sugar(("f32",), lambda a, b: a * apply("recip", b)),
    "exp": _Sugar(("f32",), lambda a: apply("exp2", a * 1.442695)),
    "log": _Sugar(("f32",), lambda a: apply("log2", a) * 0.6931472),
    "cmpeq": _Sugar(("i32", "bool"), _equal),
    "floor": _Sugar(("f32",), _floor),
}


class Instruction(NamedTuple):
    """An expression whose operands are the positions of earlier instructions."""

    op: str
    dtype: DType
    args: tuple[int, ...]
    leaf: Hashable


class Body(NamedTuple):
    """Expressions as a flat list. `roots` has the position of each one's result."""

    instructions: tuple[Instruction, ...]
    roots: tuple[int, ...]

    def signature(self, instruction: Instruction) -> Signature:
        return instruction.op, self.instructions[instruction.args[-1]].dtype, instruction.dtype


def flatten(roots: Sequence[Expr]) -> Body:
    """In the order of the language's walk, with equal expressions merged as the language merges them."""
    numbers: dict[Instruction, int] = {}
    positions: dict[Expr, int] = {}
    pending = list(reversed(roots))
    while pending:
        expr = pending[-1]
        waiting = [arg for arg in expr.args if arg not in positions]
        if waiting:
            pending += reversed(waiting)
        else:
            args = tuple(positions[arg] for arg in expr.args)
            instruction = Instruction(expr.op, expr.dtype, args, expr.leaf)
            positions[pending.pop()] = numbers.setdefault(instruction, len(numbers))
    return Body(tuple(numbers), tuple(positions[root] for root in roots))
