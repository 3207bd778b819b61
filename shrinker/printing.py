"""From a program to its text, in a normal form so that two paths to one bug end alike."""

import itertools
import string
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from oracle.dialect import Dialect
from oracle.program import Operand, Program, Statement

# Past so many, slots sort otherwise as text than as numbers.
ONE_DIGIT_SLOTS = 10


class Style(NamedTuple):
    """How much of the normal form a failure survives."""

    renames: bool = True
    closes_slots: bool = True
    inlines_lists: bool = True
    fixed_names: frozenset[str] = frozenset()
    marked_encoding: str | None = None  # To write in, after its byte-order mark, in place of plain UTF-8.

    def text(self, program: Program, dialect: Dialect) -> bytes:
        if self.closes_slots:
            program = with_slots(program, sorted(slots_of(program)))
        text = dialect.format(renamed(program, self._names(program)))
        return f"\ufeff{text}".encode(self.marked_encoding) if self.marked_encoding else text.encode()

    def _names(self, program: Program) -> dict[Operand, str]:
        uses = Counter(name for statement in program for name in statement.references)
        short = (name for name in _short_names() if name not in self.fixed_names)
        names: dict[Operand, str] = {name: name for name in self.fixed_names}
        for position, statement in enumerate(program):
            name = statement.name
            if name in names:
                continue
            if statement.op == "list" and uses[name] == 1 and (self.inlines_lists or statement.is_inline):
                names[name] = f"list.{position}"
            else:
                names[name] = next(short) if self.renames else name.replace(".", "_")
        for undefined in uses:
            if undefined not in names:
                names[undefined] = next(short) if self.renames else undefined
        return names


def renamed(program: Program, names: dict[Operand, str]) -> Program:
    return tuple(
        Statement(names[s.name], s.op, tuple(names.get(item, item) for item in s.operands), s.attrs)
        for s in program
    )


def slots_of(program: Program) -> list[int]:
    """The buffers' slots, in order of appearance."""
    slots = (s.attrs.slot for s in program if s.op == "buffer")
    return list(dict.fromkeys(slot for slot in slots if slot is not None))


def with_slots(program: Program, order: list[int]) -> Program:
    """The buffers' slots numbered from 0 in this order."""
    numbers: dict[int | None, int] = {slot: number for number, slot in enumerate(order)}
    return tuple(
        s._replace(attrs=s.attrs._replace(slot=numbers.get(s.attrs.slot))) if s.op == "buffer" else s
        for s in program
    )


def in_walk_order(program: Program, roots: list[str]) -> Program:
    """Each statement just before its first use, operands left to right."""
    statements = {statement.name: statement for statement in program}
    order: list[Statement] = []
    pending = [(name, False) for name in reversed(roots)]
    entered: set[str] = set()
    while pending:
        name, is_ready = pending.pop()
        if is_ready:
            order.append(statements[name])
        elif name in statements and name not in entered:
            entered.add(name)
            pending.append((name, True))
            pending += [(operand, False) for operand in reversed(statements[name].references)]
    return tuple(order)


def _short_names() -> Iterator[str]:
    for length in itertools.count(1):
        yield from map("".join, itertools.product(string.ascii_lowercase, repeat=length))
