"""A program as written: a flat, immutable list of statements, which may be invalid."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from oracle.literals import DType, Literal

Shape = tuple[int, ...]

# A name, without its percent sign, or an inline literal.
Operand = str | Literal


class Attrs(NamedTuple):
    """Everything static about a statement, however its dialect spells it."""

    dtype: DType | None = None
    shape: Shape | None = None  # A scalar param has None.
    slot: int | None = None
    size: int | None = None
    data: tuple[Literal, ...] | None = None
    url: str | None = None
    sha256: str | None = None
    order: tuple[int, ...] | None = None
    pads: tuple[int, ...] | None = None
    op: str | None = None
    pop: int | None = None
    limits: tuple[Literal, ...] | None = None
    axis: str | None = None
    lda: int | None = None
    ldb: int | None = None
    ldc: int | None = None
    value: Literal | None = None  # Only on the graph's literal nodes.


NO_ATTRS = Attrs()


class Statement(NamedTuple):
    """`%name = op operands attrs`.

    Beside the ops of `oracle.ops`, the bracket dialect has `alias` (a second name for its one operand) and
    `list` (a `stack` in brackets). A list written inside another statement gets a name with a dot in it.
    """

    name: str
    op: str
    operands: tuple[Operand, ...] = ()
    attrs: Attrs = NO_ATTRS
    line: int = 0

    @property
    def references(self) -> list[str]:
        return [operand for operand in self.operands if isinstance(operand, str)]

    @property
    def is_inline(self) -> bool:
        return "." in self.name


Program = tuple[Statement, ...]


def without_lines(program: Program) -> Program:
    """The program with its line numbers forgotten, to compare two layouts of it."""
    return tuple(statement._replace(line=0) for statement in program)


def spell_operand(operand: Operand) -> str:
    return f"%{operand}" if isinstance(operand, str) else str(operand)


def spell_list(items: tuple[object, ...]) -> str:
    return "[" + " ".join(map(str, items)) + "]"


def reached_by(names: Iterable[Operand], program: Sequence[Statement]) -> Program:
    """The named statements and all that they reach by name, call bodies included."""
    wanted = set(names)
    for statement in reversed(program):
        if statement.name in wanted:
            wanted.update(statement.references)
    return tuple(statement for statement in program if statement.name in wanted)
