"""Several programs as one file on separate slots, so that one start of a compiler serves them all."""

import re
from collections.abc import Sequence

import numpy as np

from fuzz.checks.kernels import Expected
from fuzz.source import Source
from oracle.graph import Graph
from oracle.program import Statement

_MEMBER = re.compile(r"p(\d+)_")


def pack(graphs: Sequence[Graph]) -> Source:
    """The kernel's arguments are those of the first program, then those of the second, and so on."""
    statements: list[Statement] = []
    first_slot = 0
    for number, graph in enumerate(graphs):
        slots = {buffer.attrs.slot: first_slot + at for at, buffer in enumerate(graph.buffers)}
        first_slot += len(slots)
        for statement in graph.program:
            operands = tuple(packed_name(number, x) if isinstance(x, str) else x for x in statement.operands)
            attrs = statement.attrs
            if statement.op == "buffer":
                attrs = attrs._replace(slot=slots[attrs.slot])
            statements.append(Statement(packed_name(number, statement.name), statement.op, operands, attrs))
    return Source(graphs[0].dialect.format(tuple(statements)).encode())


def packed_name(number: int, name: str) -> str:
    return f"p{number}_{name}"


def member_of(name: str | None) -> int | None:
    """Which program of a pack a name came from."""
    match = _MEMBER.match(name or "")
    return int(match[1]) if match else None


def pack_expected(members: Sequence[Expected]) -> Expected:
    """Row r of the pack holds row r of each program, which starts over if it has fewer."""
    rows = max(member.rows for member in members)
    picks = [np.arange(rows) % member.rows for member in members]
    inputs = [array[pick] for member, pick in zip(members, picks, strict=True) for array in member.inputs]
    outputs = [array[pick] for member, pick in zip(members, picks, strict=True) for array in member.outputs]
    return Expected(inputs, outputs, rows)
