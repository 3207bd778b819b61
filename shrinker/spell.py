"""Statements that give a known value. The last of each result defines the name asked for."""

import numpy as np

from oracle.graph import Node
from oracle.interpreter.arrays import NUMPY_DTYPES, Array, to_literals
from oracle.literals import i32
from oracle.program import Attrs, Operand, Statement
from shrinker.edit import forward
from shrinker.snapshot import Snapshot

Statements = tuple[Statement, ...]


def filled(node: Node, number: float) -> Array:
    return np.full(node.shape, number, NUMPY_DTYPES[node.dtype])


def stack(snapshot: Snapshot, name: str, operands: tuple[Operand, ...]) -> Statement:
    has_brackets = snapshot.dialect.has_list_operands
    return Statement(name, "list" if has_brackets else "stack", operands)


def as_stacks(snapshot: Snapshot, name: str, value: Array) -> Statements:
    """Nothing but literals and stacks, with equal rows shared."""
    level: list[Operand] = list(to_literals(value))
    if not value.shape:
        return (forward(name, level[0]),)
    rows: dict[tuple[Operand, ...], str] = {}
    for length in reversed(value.shape[1:]):
        groups = [tuple(level[start : start + length]) for start in range(0, len(level), length)]
        level = [rows.setdefault(group, snapshot.fresh(name, f"row{len(rows)}")) for group in groups]
    inner = (stack(snapshot, row, operands) for operands, row in rows.items())
    return (*inner, stack(snapshot, name, tuple(level)))


def as_literals(snapshot: Snapshot, name: str, value: Array) -> Statements:
    """The fewest statements that need no memory."""
    if value.ndim < 2:
        return as_stacks(snapshot, name, value)
    items = to_literals(value)
    if len(set(items)) == 1:
        return (Statement(name, "expand", items[:1], Attrs(shape=value.shape)),)
    flat = snapshot.fresh(name, "flat")
    return stack(snapshot, flat, items), Statement(name, "reshape", (flat,), Attrs(shape=value.shape))


def as_buffer(snapshot: Snapshot, name: str, value: Array, owner: str) -> Statement:
    """`owner` picks the slot, so that edits of different statements can be made together."""
    items = to_literals(value)
    data = items if any(item.bits for item in items) else None
    slot = snapshot.free_slot + snapshot.positions[owner]
    return Statement(name, "buffer", (), Attrs(dtype=items[0].dtype, size=len(items), slot=slot, data=data))


def as_load(snapshot: Snapshot, name: str, value: Array) -> Statements:
    """A value that no compiler can fold."""
    buffer = as_buffer(snapshot, snapshot.fresh(name, "in"), value, name)
    if value.ndim == 1:
        return buffer, Statement(name, "load", (buffer.name,))
    inner = snapshot.fresh(name, "cell")
    if value.ndim == 0:
        return buffer, first_cell(inner, buffer.name), Statement(name, "load", (inner,))
    reshaped = Statement(name, "reshape", (inner,), Attrs(shape=value.shape))
    return buffer, Statement(inner, "load", (buffer.name,)), reshaped


def first_cell(name: str, memory: Operand) -> Statement:
    return Statement(name, "shrink", (memory, i32(0)), Attrs(shape=()))
