"""Valid pieces to build faults from: values of any type, memory, and loops."""

import math
from collections.abc import Sequence
from typing import Any

from fuzz.generate.faults.patch import EFFECT, Given, Patch, Term, term_of
from oracle.graph import Type
from oracle.literals import DType, Literal, literal
from oracle.program import Shape

# Small enough for every op to take them without a fault.
_NUMBERS: dict[DType, tuple[float, ...]] = {
    "bool": (0, 1),
    "i32": (1, 2, 3, 5, 7),
    "f32": (1.0, 2.0, 0.5, 3.0, 1.5),
}


def some_literal(p: Patch, dtype: DType) -> Literal:
    return literal(dtype, p.choices.pick(_NUMBERS[dtype]))


def some_dtype(p: Patch) -> DType:
    return p.choices.pick(p.dtypes)


def some_shape(p: Patch, least_rank: int = 0) -> Shape:
    rank = p.choices.between(least_rank, max(least_rank, 3 if p.has("higher-rank") else 1))
    return tuple(p.choices.between(1, 3) for _ in range(rank))


def has_memory(p: Patch) -> bool:
    return not p.in_body and p.has("buffer", "shrink", "load")


def param(p: Patch, argument: Given, **attrs: Any) -> Term:
    """A scalar param on the next free slot, which `called` will give this argument."""
    p.arguments.append(term_of(argument))
    return param_on(p, len(p.arguments) - 1, p.arguments[-1].dtype, **attrs)


def param_on(p: Patch, slot: int, dtype: DType, shape: Shape = (), **attrs: Any) -> Term:
    gives = Type("value", dtype, shape)
    return p.emit("param", [], gives, slot=slot, dtype=dtype, shape=shape or None, **attrs)


def called(p: Patch, body: Term) -> Term:
    return p.emit("call", [body, *p.arguments], body.type)


def hidden(p: Patch, number: Literal) -> Term:
    """A scalar with this value, about which the intervals know nothing."""
    if has_memory(p) and (p.choices.chance(0.8) or not p.has("param", "call")):
        return element(p, buffer(p, number.dtype, 1, data=(number,)))
    return param(p, number) if p.in_body else called(p, param(p, number))


def unknown(p: Patch, dtype: DType) -> Term:
    return hidden(p, some_literal(p, dtype))


def value(p: Patch, dtype: DType, shape: Shape = ()) -> Term:
    """Any value of this type, outside all loops."""
    wanted = Type("value", dtype, shape)
    if p.may_borrow and not p.in_body and p.choices.chance(0.6):
        known = [term for term in p.borrowable if term.type == wanted]
        if known:
            return p.choices.pick(known)
    if len(shape) > 1:
        return p.emit("reshape", [vector(p, dtype, math.prod(shape))], wanted, shape=shape)
    return vector(p, dtype, shape[0]) if shape else scalar(p, some_literal(p, dtype))


def scalar(p: Patch, number: Literal) -> Term:
    """This value, in plain sight or not."""
    if p.choices.chance(0.4) and (has_memory(p) or p.has("param", "call")):
        return hidden(p, number)
    if p.choices.chance(0.2) and p.has("const"):
        return p.op("const", number)
    return term_of(number)


def vector(p: Patch, dtype: DType, length: int) -> Term:
    if has_memory(p) and p.choices.chance(0.3):
        return load(p, buffer(p, dtype, length))
    rest = [some_literal(p, dtype) for _ in range(length - 1)]
    return stack(p, [scalar(p, some_literal(p, dtype)), *rest])


def stack(p: Patch, items: Sequence[Given]) -> Term:
    first = term_of(items[0])
    made = p.emit("stack", items, Type("value", first.dtype, (len(items), *first.shape)))
    if p.has_lists and p.choices.chance(0.5):
        line = p.lines[-1]
        line.op, line.operands = "", [f"[{' '.join(line.operands)}]"]
    return made


def index(p: Patch, source: Term, *positions: Given) -> Term:
    return p.emit("index", [source, *positions], Type("value", source.dtype, source.shape[len(positions) :]))


def first_element(p: Patch, source: Term) -> Term:
    return index(p, source, *[0] * len(source.shape)) if source.shape else source


def buffer(p: Patch, dtype: DType, size: int, **attrs: Any) -> Term:
    if not attrs and size <= 8 and p.choices.chance(0.7):
        attrs["data"] = tuple(some_literal(p, dtype) for _ in range(size))
    if "slot" not in attrs:
        attrs["slot"] = p.fresh_slot()
    return p.emit("buffer", [], Type("memory", dtype, (size,)), dtype=dtype, size=size, **attrs)


def storage(p: Patch, dtype: DType = "i32", size: int = 4) -> Term:
    if p.has("alloc") and p.choices.chance(0.25):
        return p.emit("alloc", [], Type("memory", dtype, (size,)), dtype=dtype, size=size)
    return buffer(p, dtype, size)


def view(p: Patch, parent: Term, offset: Given = 0, shape: Shape = ()) -> Term:
    made = p.emit("shrink", [parent, offset], Type("memory", parent.dtype, shape), shape=shape)
    return p.note(made, version=parent.version or parent)


def load(p: Patch, memory: Term) -> Term:
    return p.emit("load", [memory], Type("value", memory.dtype, memory.shape))


def element(p: Patch, memory: Term, offset: Given = 0) -> Term:
    return load(p, view(p, memory, offset))


def store(p: Patch, memory: Term, stored: Given | None = None) -> Term:
    stored = value(p, memory.dtype, memory.shape) if stored is None else stored
    return p.note(p.emit("store", [memory, stored], EFFECT), version=memory.version or memory)


def put(p: Patch, version: Term, offset: Given = 0, stored: Given | None = None) -> Term:
    """A store of one element."""
    return store(p, view(p, version, offset), stored)


def after(p: Patch, version: Term, effect: Term) -> Term:
    return p.emit("after", [version, effect], version.type)


def overwritten(p: Patch, version: Term, times: int = 1) -> Term:
    for _ in range(times):
        version = after(p, version, put(p, version, p.choices.below(version.shape[0])))
    return version


def counter(p: Patch, bound: Given = 2) -> Term:
    return p.emit("range", [bound], Type("value", "i32"))


def end(p: Patch, effects: Sequence[Term], closed: Term) -> Term:
    made = p.emit("end", [*effects, closed], EFFECT)
    p.unended.pop(closed.text, None)
    return p.note(made, open=made.open - {closed.text}, version=effects[0].version)


def maybe_in_body(p: Patch) -> None:
    """Let what follows be the body of a call, now and then. It must use neither memory nor loops."""
    p.in_body = p.has("param", "call") and p.choices.chance(0.25)
