"""Scalars for the inside of a kernel. Each op has an operand that varies, so that none lands outside."""

from collections.abc import Callable

from fuzz.generate import numbers
from fuzz.generate.chain import Chain
from fuzz.generate.draft import Draft
from fuzz.generate.expressions import extend
from fuzz.generate.scalar_steps import SCALAR_STEPS
from oracle.graph import Node
from oracle.literals import DType

# Gives a value that varies in the kernel, of any dtype.
Source = Callable[[], Node]


def as_dtype(draft: Draft, x: Node, dtype: DType) -> Node:
    if dtype == "i8" and x.dtype not in ("i32", "i8"):
        x = draft.emit("cast", x, dtype="i32")
    return x if x.dtype == dtype else draft.emit("cast", x, dtype=dtype)


def computable(draft: Draft, x: Node) -> Node:
    """An i8 has no arithmetic."""
    return (
        as_dtype(draft, x, draft.choices.weighted({"i32": 6, "f32": 2, "bool": 1})) if x.dtype == "i8" else x
    )


def storage_dtype(draft: Draft) -> DType:
    return "i8" if draft.has("i8") and draft.choices.chance(0.15) else draft.any_dtype()


class _Varying(Chain):
    """A chain whose other operands are literals, or come from `source`."""

    def __init__(self, draft: Draft, x: Node, source: Source) -> None:
        super().__init__(draft, x, steps=_STEPS)
        self.source = source

    def companion(self, x: Node, dtype: DType | None = None) -> Node:
        if self.choices.chance(0.6):
            return self.constant(numbers.any_literal(self.choices, dtype or x.dtype), ())
        return as_dtype(self.draft, self.source(), dtype or x.dtype)


def _by_varying(chain: Chain, op: str, x: Node) -> Node:
    """These ops negate or invert their second operand, and a literal's would be computed outside."""
    return chain.draft.emit(op, chain.companion(x), x)


_STEPS = [step._replace(build=_by_varying) if step.op in ("sub", "fdiv") else step for step in SCALAR_STEPS]


def computed(draft: Draft, source: Source, steps: int = 0) -> Node:
    start = computable(draft, source())
    steps = steps or draft.choices.weighted({0: 4, 1: 3, 2: 2, 4: 1})
    value = extend(_Varying(draft, start, source), start, steps, may_fork=False)
    return _through_byte(draft, value, source) if draft.has("i8") and draft.choices.chance(0.1) else value


def _through_byte(draft: Draft, x: Node, source: Source) -> Node:
    """An i8 that is never stored shows whether the cast itself wraps."""
    wide = draft.emit("mul", as_dtype(draft, x, "i32"), draft.choices.pick((1, 100, -77)))
    byte = draft.emit("cast", wide, dtype="i8")
    if draft.has("where") and draft.choices.chance(0.3):
        byte = draft.emit("where", as_dtype(draft, source(), "bool"), byte, as_dtype(draft, source(), "i8"))
    return computable(draft, byte)


def combined(draft: Draft, a: Node, b: Node) -> Node:
    """A value that shows a change in either."""
    a = computable(draft, a)
    a = as_dtype(draft, a, "i32") if a.dtype == "bool" and b.dtype != "bool" else a
    op = "xor" if a.dtype == "bool" else "add"
    if a.dtype == "i32" and draft.choices.chance(0.3):
        a = draft.emit("mul", a, 3)
    return draft.emit(op, a, as_dtype(draft, b, a.dtype))
