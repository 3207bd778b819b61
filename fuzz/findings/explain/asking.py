"""Programs that make a compiler show one value: by an assert, by a store, or as `%out`."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from oracle.dialect import Dialect
from oracle.graph import Home, Node, Type
from oracle.literals import Literal, i32
from oracle.program import Attrs, Operand, Program, Statement, reached_by
from shrinker.printing import renamed

# The most iterations that are noted one by one.
_MOST_TRIPS = 64


class Shown(NamedTuple):
    """A program in which `subject`, a value or some memory that is outside all loops, holds what is asked."""

    program: Program
    subject: Operand
    type: Type
    # The rest of the failing program, if it is to stay: asking can depend on it, as the failure does.
    context: tuple[Node, ...] | None = None

    @property
    def size(self) -> int:
        return math.prod(self.type.shape)


def fresh(program: Sequence[Statement], role: str) -> str:
    taken = {statement.name for statement in program}
    return next(name for number in range(len(taken) + 1) if (name := f"{role}{number}") not in taken)


class _Writer(list[Statement]):
    def add(self, op: str, *operands: Operand, **attrs: object) -> str:
        self.append(Statement(fresh(self, "asked"), op, operands, Attrs(**attrs)))  # type: ignore[arg-type]
        return self[-1].name

    def add_buffer(self, type: Type, size: int) -> str:
        slot = 1 + max((s.attrs.slot or 0 for s in self if s.op == "buffer"), default=-1)
        return self.add("buffer", dtype=type.dtype, size=size, slot=slot)

    def add_element(self, subject: Operand, type: Type, position: int) -> Operand:
        if type.kind == "memory":
            return self.add(
                "load", self.add("shrink", subject, i32(position), shape=()) if type.shape else subject
            )
        place = [i32(int(at)) for at in np.unravel_index(position, type.shape)]
        return self.add("index", subject, *place) if place else subject


def trips_of(loops: Home) -> tuple[int, ...]:
    return tuple(int(counter.interval.hi) + 1 for counter in loops)


def in_each_iteration(shown: Shown, loops: Home, names: dict[str, Node]) -> Shown | None:
    """A new buffer with a cell for each iteration, which gets the value that a scalar has there."""
    trips = trips_of(loops)
    if shown.type.kind != "value" or shown.type.shape or not 0 < math.prod(trips) <= _MOST_TRIPS:
        return None
    own_ends = {names[s.name].args[-1]: s for s in shown.program if s.op == "end" and s.name in names}
    keeps_loops = shown.context is not None
    if keeps_loops and not own_ends.keys() >= set(loops):
        return None
    writer = _Writer(shown.program)
    notes, offset = writer.add_buffer(shown.type, math.prod(trips)), loops[0].name
    for counter, length in zip(loops[1:], trips[1:], strict=True):
        offset = writer.add("add", writer.add("mul", offset, i32(length)), counter.name)
    effect = writer.add("store", writer.add("shrink", notes, offset, shape=()), shown.subject)
    if keeps_loops:
        end, added = own_ends[loops[-1]], writer[len(shown.program) :]
        at, noting = writer.index(end), end._replace(operands=(effect, *end.operands))
        writer[at:] = [*added, noting, *shown.program[at + 1 :]]
        effect = own_ends[loops[0]].name
    else:
        for counter in reversed(loops):
            effect = writer.add("end", effect, counter.name)
    subject = writer.add("after", notes, effect)
    return Shown(tuple(writer), subject, Type("memory", shown.type.dtype, (math.prod(trips),)), shown.context)


def element(shown: Shown, position: int) -> Shown:
    writer = _Writer(shown.program)
    subject = writer.add_element(shown.subject, shown.type, position)
    for kept in shown.context or ():
        # Both arms are the subject, and the condition makes the compiler compute the rest first.
        first = writer.add_element(kept.name, kept.type, 0)
        subject = writer.add("where", writer.add("cast", first, dtype="bool"), subject, subject)
    return Shown(tuple(writer), subject, Type("value", shown.type.dtype), shown.context)


def applied(shown: Shown, op: str, *more: Operand) -> Shown:
    writer = _Writer(shown.program)
    subject = writer.add(op, shown.subject, *more)
    return shown._replace(program=tuple(writer), subject=subject)


def _needed(shown: Shown, roots: Sequence[Operand], dialect: Dialect, is_test: bool) -> Program:
    """Less the original's asserts, and whatever else the question can do without."""
    if is_test and dialect.has_test_files:
        return reached_by(roots, shown.program)
    if shown.context is not None:
        # Shrinking ends a test at the assert that goes wrong, so any before it are needed for the failure.
        asserts = [s for s in shown.program if s.op == "assert" and s.name not in roots]
        return tuple(s for s in shown.program if s not in (asserts[-1:] if is_test else asserts))
    reached = {statement.name for statement in reached_by(roots, shown.program)}
    # A store that stays needs its `after`.
    afters = [s.name for s in shown.program if s.op == "after" and s.operands[-1] in reached]
    return reached_by([*roots, *afters], shown.program)


def asserting(scalars: Sequence[tuple[Shown, Literal]], dialect: Dialect) -> Program:
    """Each `Shown` is the one before it with more statements. The asserts come last, in this order."""
    last = scalars[-1][0]
    writer = _Writer(last.program)
    roots = [writer.add("assert", shown.subject, value) for shown, value in scalars]
    return _needed(last._replace(program=tuple(writer)), roots, dialect, is_test=True)


def storing(shown: Shown, dialect: Dialect) -> Program:
    """The answer is left in the buffer of slot 0, which is the first to be compared."""
    writer, subject = _Writer(shown.program), shown.subject
    statements = {statement.name: statement for statement in writer}
    out = subject
    while shown.type.kind == "memory" and statements[str(out)].op == "after":
        out = statements[str(out)].operands[0]
    is_overwritten = any(s.op == "after" and s.operands[0] == subject for s in writer)
    if (
        shown.type.kind != "memory"
        or statements[str(out)].op != "buffer"
        or (is_overwritten and shown.context is not None)
    ):
        value = writer.add("load", subject) if shown.type.kind == "memory" else subject
        value = writer.add("reshape", value, shape=(shown.size,)) if len(shown.type.shape) > 1 else value
        out = writer.add_buffer(shown.type, shown.size)
        target = out if shown.type.shape else writer.add("shrink", out, i32(0), shape=())
        subject = writer.add("after", out, writer.add("store", target, value))
    program = _needed(shown._replace(program=tuple(writer)), [subject], dialect, is_test=False)
    return tuple(_with_slot_first(program, out))


def _with_slot_first(program: Program, first: Operand) -> Iterator[Statement]:
    for statement in program:
        if statement.op == "buffer":
            slot = 0 if statement.name == first else (statement.attrs.slot or 0) + 1
            statement = statement._replace(attrs=statement.attrs._replace(slot=slot))
        yield statement


def as_result(shown: Shown) -> Program:
    program = reached_by([shown.subject], shown.program)
    names: dict[Operand, str] = {statement.name: statement.name for statement in program}
    return renamed(program, names | {"out": fresh(program, "out"), shown.subject: "out"})
