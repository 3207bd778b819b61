"""One valid statement of each op, ready to be spoilt before or after it is written."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from fuzz.generate.faults import closing
from fuzz.generate.faults.lines import Line
from fuzz.generate.faults.patch import ASSERTION, EFFECT, Patch, Term, term_of
from oracle.graph import Type
from oracle.literals import DTYPES, NUMBERS, DType
from oracle.ops import OPS, REDUCE_OPS, SERIAL_OPS
from oracle.program import Shape

BINARY = "add mul max cmplt xor shl div mod sub fdiv cmpeq"
_UNARY = "cast recip exp2 log2 sqrt sin detach bitcast neg relu exp log floor"
_OPERAND_DTYPES: dict[str, tuple[DType, ...]] = {
    **dict.fromkeys(("add", "mul", "max", "cmplt", "bitcast", "neg", "sub", "relu"), NUMBERS),
    **dict.fromkeys(("reduce", "matmul"), NUMBERS),
    **dict.fromkeys(("xor", "cmpeq"), ("i32", "bool")),
    **dict.fromkeys(("shl", "div", "mod"), ("i32",)),
    **dict.fromkeys(("recip", "exp2", "log2", "sqrt", "sin", "fdiv", "exp", "log", "floor"), ("f32",)),
}
PICKY_OPS = tuple(_OPERAND_DTYPES)


@dataclass
class PendingStatement:
    """A statement whose operands are in the patch, and which a fault may change before it is written."""

    op: str
    operands: list[Term]
    gives: Type
    attrs: dict[str, Any] = field(default_factory=dict)
    version: Term | None = None

    def write(self, p: Patch) -> Line:
        made = p.emit(self.op, self.operands, self.gives, **self.attrs)
        if self.op == "end":
            p.unended.clear()
            p.note(made, open=frozenset(), version=self.version)
        else:
            p.note(made, version=self.version)
        return p.lines[-1]


def operand_dtypes(p: Patch, op: str) -> list[DType]:
    allowed = _OPERAND_DTYPES.get(op, DTYPES)
    if op in ("add", "mul", "max", "cmplt") and (op, "bool", "bool") in p.dialect.primitives:
        allowed = DTYPES
    return [dtype for dtype in p.dtypes if dtype in allowed]


def sample(p: Patch, op: str, dtype: DType | None = None) -> PendingStatement:
    """Its operands are written, and it is not. A `dtype` that the op refuses makes that its only fault."""
    if dtype is None:
        p.require(operand_dtypes(p, op))
        dtype = p.choices.pick(operand_dtypes(p, op))
    return _SAMPLES[op](p, op, dtype)


def victim(p: Patch, ops: str = " ".join(SERIAL_OPS)) -> Line:
    """A valid line with one of these ops: the base's if it has one, or a new one."""
    # In a test file a const has no op word, and the assert cannot stand just anywhere.
    barred = ("const", "assert") if p.dialect.has_test_files else ()
    op = p.pick_op([op for op in ops.split() if op not in barred])
    places = [at for at, text in enumerate(p.base) if f" = {op} " in str(text)]
    if places and p.choices.chance(0.7):
        return p.base_line(p.choices.pick(places))
    return sample(p, op).write(p)


def _elementwise(p: Patch, op: str, dtype: DType) -> PendingStatement:
    shape = p.some_shape() if p.has("vector-arithmetic") and p.choices.chance(0.4) else ()
    dtypes: list[DType] = ["bool", dtype, dtype] if op == "where" else [dtype] * OPS[op].fewest
    operands = [p.value(each, shape) for each in dtypes]
    if op in ("cast", "bitcast"):
        target = p.choices.pick(operand_dtypes(p, op))
        return PendingStatement(op, operands, Type("value", target, shape), {"dtype": target})
    return PendingStatement(op, operands, Type("value", "bool" if op in ("cmplt", "cmpeq") else dtype, shape))


def _const(p: Patch, op: str, dtype: DType) -> PendingStatement:
    attrs = {"dtype": dtype} if p.choices.chance(0.5) else {}
    return PendingStatement(op, [term_of(p.some_literal(dtype))], Type("value", dtype), attrs)


def _param(p: Patch, op: str, dtype: DType) -> PendingStatement:
    p.arguments.append(term_of(p.some_literal(dtype)))
    return PendingStatement(op, [], Type("value", dtype), {"slot": len(p.arguments) - 1, "dtype": dtype})


def _stack(p: Patch, op: str, dtype: DType) -> PendingStatement:
    shape = p.some_shape() if p.has("higher-rank") and p.choices.chance(0.3) else ()
    items = [p.value(dtype, shape) for _ in range(p.choices.between(2, 4))]
    return PendingStatement(op, items, Type("value", dtype, (len(items), *shape)))


def _index(p: Patch, op: str, dtype: DType) -> PendingStatement:
    shape = p.some_shape(1)
    positions = [term_of(p.choices.below(size)) for size in shape[: p.choices.between(1, len(shape))]]
    return PendingStatement(
        op, [p.value(dtype, shape), *positions], Type("value", dtype, shape[len(positions) :])
    )


def _call(p: Patch, op: str, dtype: DType) -> PendingStatement:
    spare = [p.value(p.some_dtype()) for _ in range(p.choices.below(2))]
    return PendingStatement(op, [p.param_on(0, dtype), p.value(dtype), *spare], Type("value", dtype))


def _storage(p: Patch, op: str, dtype: DType) -> PendingStatement:
    size = p.choices.between(1, 4)
    attrs: dict[str, Any] = {"size": size, "dtype": dtype}
    if op == "buffer":
        attrs["slot"] = p.fresh_slot()
        if p.choices.chance(0.5):
            attrs["data"] = tuple(p.some_literal(dtype) for _ in range(size))
    return PendingStatement(op, [], Type("memory", dtype, (size,)), attrs)


def _shrink(p: Patch, op: str, dtype: DType) -> PendingStatement:
    if p.has("value-shrink") and p.choices.chance(0.4):
        source = p.value(dtype, p.some_shape(1))
        shape = tuple(p.choices.between(1, size) for size in source.shape)
        offsets = [term_of(old - new) for old, new in zip(source.shape, shape, strict=True)]
        return PendingStatement(op, [source, *offsets], Type("value", dtype, shape), {"shape": shape})
    shape = p.choices.pick([(), (1,), (2,)])
    operands = [p.storage(dtype), term_of(p.choices.below(3))]
    return PendingStatement(op, operands, Type("memory", dtype, shape), {"shape": shape})


def _access(p: Patch, op: str, dtype: DType) -> PendingStatement:
    whole = p.storage(dtype, p.choices.between(1, 3))
    memory = p.view(whole, 0, p.choices.pick([(), (1,)])) if p.choices.chance(0.7) else whole
    if op == "load":
        return PendingStatement(op, [memory], Type("value", dtype, memory.shape))
    return PendingStatement(op, [memory, p.value(dtype, memory.shape)], EFFECT, version=whole)


def _after(p: Patch, op: str, dtype: DType) -> PendingStatement:
    version = p.storage(dtype)
    return PendingStatement(op, [version, p.put(version)], version.type)


def _end(p: Patch, op: str, dtype: DType) -> PendingStatement:
    version, counter = p.storage(dtype), p.counter()
    return PendingStatement(op, [p.put(version, counter), counter], EFFECT, version=version)


def _shape_op(p: Patch, op: str, dtype: DType) -> PendingStatement:
    old = p.some_shape(1)
    new: Shape = old
    attrs: dict[str, Any] = {}
    if op == "expand":
        old = (1, *old[1:]) if p.has("expand-axes") and p.choices.chance(0.5) else ()
        attrs["shape"] = new
    elif op == "reduce":
        pop = p.choices.between(1, len(old)) if p.has("pop") and p.choices.chance(0.5) else None
        new, attrs = old[pop or 1 :], {"op": p.choices.pick(REDUCE_OPS), "pop": pop}
    elif op == "reshape":
        new = attrs["shape"] = p.choices.pick([old[::-1], (math.prod(old),)])
    elif op == "permute":
        attrs["order"] = tuple(p.choices.shuffled(range(len(old))))
        new = tuple(old[axis] for axis in attrs["order"])
    elif op == "pad":
        pads = attrs["pads"] = tuple(p.choices.below(2) for _ in range(2 * len(old)))
        new = tuple(size + pads[2 * axis] + pads[2 * axis + 1] for axis, size in enumerate(old))
    return PendingStatement(op, [p.value(dtype, old)], Type("value", dtype, new), attrs)


def _matmul(p: Patch, op: str, dtype: DType) -> PendingStatement:
    m, k, n = (p.choices.between(1, 3) for _ in range(3))
    operands = [p.value(dtype, (m, k)), p.value(dtype, (k, n))]
    return PendingStatement(op, operands, Type("value", dtype, (m, n)))


def _gradient(p: Patch, op: str, dtype: DType) -> PendingStatement:
    x = p.unknown("f32")
    return PendingStatement(op, [p.op("mul", x, x), x], x.type)


_SAMPLES: dict[str, Callable[[Patch, str, DType], PendingStatement]] = {
    **dict.fromkeys(f"{BINARY} {_UNARY} where".split(), _elementwise),
    **dict.fromkeys(("expand", "reduce", "stage", "reshape", "permute", "pad"), _shape_op),
    **dict.fromkeys(("buffer", "alloc"), _storage),
    **dict.fromkeys(("load", "store"), _access),
    "const": _const,
    "param": _param,
    "stack": _stack,
    "index": _index,
    "call": _call,
    "assert": lambda p, op, dtype: PendingStatement(op, list(closing.subject(p)), ASSERTION),
    "shrink": _shrink,
    "after": _after,
    "range": lambda p, op, dtype: PendingStatement(op, [term_of(p.choices.below(4))], Type("value", "i32")),
    "end": _end,
    "matmul": _matmul,
    "gradient": _gradient,
}
