"""Elementwise ops and their sugar, as steps of a chain."""

from collections.abc import Callable

from fuzz.generate.chain import Chain, Step
from fuzz.generate.draft import Draft
from oracle.graph import Node
from oracle.interpreter.arrays import to_literals
from oracle.interpreter.scalars import HAZARDS
from oracle.literals import NUMBERS, DType, f32, i32
from oracle.sugar import SUGAR_DTYPES

# For a value that changes in a loop: whether the interval of its last operand rules the fault out.
_SAFE_INTERVALS: dict[str, Callable[[int, int], bool]] = {
    "division-by-zero": lambda low, high: low > 0 or high < 0,
    "shift-out-of-range": lambda low, high: low >= 0 and high <= 31,
}


def _is_constant(node: Node) -> bool:
    return (node.args[0] if node.op == "expand" else node).literal is not None


def is_safe(draft: Draft, op: str, dtype: DType, *operands: Node) -> bool:
    hazard = HAZARDS.get(draft.dialect.primitives.get((op, operands[-1].dtype, dtype), ""))
    if hazard is None:
        return True
    last = operands[-1]
    value = draft.value(last)
    if value is not None and (not draft.is_total or _is_constant(last)):
        return not hazard.where(*[value] * len(operands)).any()
    if last.op == "cast" and last.dtype == "f32" and last.args[0].dtype != "f32":
        return bool(last.args[0].interval.hi <= 2**30)
    return hazard.rule in _SAFE_INTERVALS and _SAFE_INTERVALS[hazard.rule](*last.interval)


def _is_elementwise(draft: Draft, x: Node) -> bool:
    return not x.shape or (not x.open and draft.has("vector-arithmetic"))


def _takes(op: str) -> Callable[[Draft, Node], bool]:
    def accepts(draft: Draft, x: Node) -> bool:
        if op in SUGAR_DTYPES:
            return x.dtype in SUGAR_DTYPES[op] and _is_elementwise(draft, x)
        result = "bool" if op == "cmplt" else x.dtype
        return (op, x.dtype, result) in draft.dialect.primitives and _is_elementwise(draft, x)

    return accepts


def _unary(chain: Chain, op: str, x: Node) -> Node:
    return chain.draft.emit(op, x)


def _binary(chain: Chain, op: str, x: Node) -> Node:
    other = chain.companion(x)
    return chain.draft.emit(op, *((other, x) if chain.choices.chance(0.25) else (x, other)))


def _partial(chain: Chain, op: str, x: Node) -> Node:
    """div, mod and shl, whose second operand is moved to the nearest value that does not fault."""
    draft, other = chain.draft, chain.companion(x)
    if chain.choices.chance(0.15) and is_safe(draft, op, "i32", other, x):
        return draft.emit(op, other, x)
    is_wild_shift = op == "shl" and other.literal is not None and chain.choices.chance(0.5)
    if is_wild_shift or not is_safe(draft, op, "i32", x, other):
        value = draft.value(other)
        wanted = chain.choices.between(-4, 8) if value is None else to_literals(value.flat[:1])[0].bits
        other = chain.constant(i32(wanted % 32 if op == "shl" else wanted or -1), x.shape)
    return draft.emit(op, x, other)


def _where(chain: Chain, op: str, x: Node) -> Node:
    draft, choices = chain.draft, chain.choices
    if x.dtype == "bool" and choices.chance(0.75):
        # Arms that the condition was computed from make a max, an abs or a clamp, or nearly.
        compared = list(x.args) if x.op == "cmplt" else []
        dtype = compared[0].dtype if compared and choices.chance(0.8) else draft.any_dtype()
        if compared and compared[0].dtype == dtype and choices.chance(0.4):
            return draft.emit(op, x, *choices.shuffled(compared))
        return draft.emit(op, x, chain.companion(x, dtype), chain.companion(x, dtype))
    other = chain.companion(x)
    if x.dtype == "bool" or choices.chance(0.3):
        condition = chain.companion(x, "bool")
    else:
        against = other if choices.chance(0.5) else chain.companion(x)
        condition = draft.emit("cmplt", *choices.shuffled([x, against]))
        chain.members.append(condition)
    return draft.emit(op, condition, *choices.shuffled([x, other]))


def _cast(chain: Chain, op: str, x: Node) -> Node:
    draft, choices = chain.draft, chain.choices
    options = [dtype for dtype in draft.dtypes if op == "cast" or dtype in NUMBERS]
    weights = {dtype: 1 if dtype == x.dtype else 3 if dtype == "bool" else 7 for dtype in options}
    is_round_trip = x.op in ("cast", "bitcast") and x.args[0].dtype in options and choices.chance(0.5)
    dtype = x.args[0].dtype if is_round_trip else choices.weighted(weights)
    if not is_safe(draft, op, dtype, x):
        # NaN fails the comparison too.
        top, bottom, inside = (draft.uniform(f32(end), x.shape) for end in (2.0**31, -(2.0**31), -7.5))
        x = draft.emit("where", draft.emit("cmplt", x, top), draft.emit("max", x, bottom), inside)
    return draft.emit(op, x, dtype=dtype)


def _steps(build: Callable[[Chain, str, Node], Node], weights: dict[str, int]) -> list[Step]:
    return [Step(op, _takes(op), build, weight) for op, weight in weights.items()]


SCALAR_STEPS: list[Step] = [
    *_steps(_binary, {"add": 12, "mul": 12, "max": 8, "cmplt": 8, "xor": 6, "sub": 5, "fdiv": 4, "cmpeq": 3}),
    *_steps(_partial, {"div": 9, "mod": 9, "shl": 6}),
    *_steps(_where, {"where": 7}),
    *_steps(_cast, {"cast": 9, "bitcast": 3}),
    *_steps(_unary, {"recip": 6, "neg": 3, "relu": 3, "floor": 3, "detach": 2}),
    *_steps(_unary, {"exp2": 5, "log2": 5, "sqrt": 3, "sin": 3, "exp": 2, "log": 2}),
]
