"""Short chains of ops whose operands repeat, undo or just miss each other.

Peephole rules and special cases fire only on such coincidences, which independent draws almost never give.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from fuzz.generate import memory, numbers
from fuzz.generate.draft import Draft
from oracle.graph import Node
from oracle.interpreter.arrays import to_literals
from oracle.literals import DType, Literal, literal
from oracle.program import Shape

# Longer constant vectors are loaded or expanded, not spelled out.
_LONGEST_STACK = 9
# A value that is two operands of one op has two shares, which a gradient must keep apart and then sum.
_TWICE_IN_A_GRADIENT = 0.2


def constant_of(draft: Draft, value: Literal, shape: Shape) -> Node:
    """`value` in every element: as a literal, which a compiler can fold, or now and then loaded."""
    choices = draft.choices
    size = math.prod(shape)
    if draft.reaches_memory and not draft.counters and size <= 64 and choices.chance(0.1):
        return memory.load_holding(draft, (value,) * size, shape)
    node = draft.name_literal(value) if choices.chance(0.04) else draft.literal(value)
    if not shape:
        return node
    if len(shape) == 1 and size <= _LONGEST_STACK and (not draft.has("expand") or choices.chance(0.2)):
        return draft.emit("stack", *[node] * size)
    return draft.emit("expand", node, shape=shape)


def fresh_value(draft: Draft, dtype: DType, shape: Shape) -> Node:
    """Something for a chain to work on: loaded or a param where that is possible, else a literal."""
    choices = draft.choices
    params = [param for param in draft.params if param.dtype == dtype and param.shape == shape]
    if params and choices.chance(0.85):
        return choices.pick(params)
    if draft.counters and not shape and choices.chance(0.25):
        counter = choices.pick(draft.counters)
        return counter if dtype == "i32" else draft.emit("cast", counter, dtype=dtype)
    if draft.reaches_memory and choices.chance(0.88):
        return memory.load_value(draft, dtype, shape)
    if not shape:
        return draft.literal(numbers.subject(choices, dtype))
    size = math.prod(shape)
    if size > 4 * _LONGEST_STACK:
        return constant_of(draft, numbers.subject(choices, dtype), shape)
    items = map(draft.literal, numbers.data(choices, dtype, size))
    return memory.reshaped(draft, draft.emit("stack", *items), shape)


class Chain:
    # How the next op relates to those before it.
    kinship: tuple[tuple[str, int], ...] = (("any", 5), ("same", 2), ("kin", 3))
    idle_share = 0.03  # Of the steps, those that have an op in front which does nothing.

    def __init__(
        self, draft: Draft, *members: Node, steps: "list[Step] | None" = None, differentiable: bool = False
    ) -> None:
        self.draft = draft
        self.choices = draft.choices
        self.differentiable = differentiable
        self.members = list(members)  # Every value and operand so far.
        self.constants: list[Literal] = []
        self.ops: list[str] = []
        self.steps = steps  # Those to choose from, if not all.

    def companion(self, x: Node, dtype: DType | None = None) -> Node:
        """Another operand to go with `x`, of its shape."""
        dtype = dtype or x.dtype
        if self.differentiable and dtype == x.dtype and self.choices.chance(_TWICE_IN_A_GRADIENT):
            return x
        found = self.choices.weighted(_SOURCES)(self, x, dtype)
        if found is None:
            found = _echo(self, x, dtype) or _new_constant(self, x, dtype)
        if isinstance(found, Literal):
            return self.constant(found, x.shape)
        self.members.append(found)
        return found

    def constant(self, value: Literal, shape: Shape) -> Node:
        self.constants.append(value)
        node = constant_of(self.draft, value, shape)
        self.members.append(node)
        return node

    def earlier(self, op: str) -> Node | None:
        """The latest member made by `op`, for a step to repeat or undo."""
        return next((node for node in reversed(self.members) if node.op == op), None)


def alike(nodes: list[Node], x: Node, dtype: DType) -> list[Node]:
    """Those with this dtype and the shape of `x`."""
    return [node for node in nodes if node.dtype == dtype and node.shape == x.shape]


def _member(chain: Chain, x: Node, dtype: DType) -> Node | None:
    others = [y for y in alike(chain.members, x, dtype) if y is not x and not (y.shape and y.open)]
    return chain.choices.pick(others[-4:]) if others else None


def _echo(chain: Chain, x: Node, dtype: DType) -> Literal | None:
    if not chain.constants:
        return None
    return numbers.related(chain.choices, chain.choices.pick(chain.constants[-2:]), dtype)


def _new_constant(chain: Chain, x: Node, dtype: DType) -> Literal:
    return numbers.any_literal(chain.choices, dtype)


def tie(chain: Chain, x: Node, dtype: DType) -> Literal | None:
    """A constant at an end of the chain's latest narrow interval, or at the value that x really has."""
    choices = chain.choices
    value = chain.draft.value(x)
    computed = (node for node in (x, *reversed(chain.members)) if node.dtype == "i32" and not node.literal)
    narrow = next((node for node in computed if node.interval.hi - node.interval.lo < 2**31), None)
    if narrow is not None and choices.chance(0.85):
        end = literal("i32", choices.pick(narrow.interval))
        near = end if choices.chance(0.6) else numbers.neighbour(end, choices.pick((1, -1)))
        return literal(dtype, near.bits)
    if value is None:
        return None
    return numbers.related(choices, to_literals(value.flat[:1])[0], dtype)


_SOURCES: dict[Callable[[Chain, Node, DType], Node | Literal | None], int] = {
    _new_constant: 26,
    _echo: 20,
    _member: 20,
    lambda chain, x, dtype: x if x.dtype == dtype else None: 7,
    tie: 8,
    lambda chain, x, dtype: chain.draft.recall(dtype, x.shape): 7,
    lambda chain, x, dtype: fresh_value(chain.draft, dtype, x.shape): 12,
}


class Step(NamedTuple):
    """One op that can extend a chain."""

    op: str
    accepts: Callable[[Draft, Node], bool]
    build: Callable[[Chain, str, Node], Node]
    weight: int
