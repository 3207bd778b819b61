"""The one definition of "smaller"."""

import math

from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.limits import Refused
from oracle.literals import MAX, MIN, Literal
from oracle.ops import family
from oracle.program import Program, Statement

Size = tuple[int, ...]

_SUGAR = family("sugar")
OTHER_ARITHMETIC = frozenset({"mul", "max", "xor", "shl", "div", "mod", "sub", "fdiv"})
# The ops that a primitive's formula is written with.
PARTS_OF = {"sqrt": ("log2", "exp2", "recip")}
# An edge value reads more easily than an arbitrary large one, and less easily than a small one.
_EDGE_COST = 1000


def parse(source: bytes, dialect: Dialect) -> Program | None:
    try:
        return dialect.parse(dialect.decode(source))
    except (Invalid, Refused):
        return None


def count_statements(source: bytes, dialect: Dialect) -> int:
    """The program's statements, or the lines that hold code if the text does not parse."""
    program = parse(source, dialect)
    if program is not None:
        return len(program)
    return sum(1 for line in source.split(b"\n") if line.partition(b"#")[0].strip())


def size_of(program: Program) -> Size:
    """Fewer statements first, then plainer ones, then less data, then simpler numbers."""
    return (
        len(program),
        sum(s.attrs.url is not None for s in program),
        sum(map(_has_plainer_kin, program)),
        _oddity(program),
        sum(len(s.operands) + _extent(s) for s in program),
        sum(len(s.references) for s in program),
        # What an assert expects only follows the other numbers, and must not hold them back.
        *(
            sum(literal_cost(item) for s in program if (s.op == "assert") == is_last for item in _literals(s))
            for is_last in (False, True)
        ),
        sum(s.attrs.slot or 0 for s in program if s.op == "param"),
    )


def literal_cost(item: Literal) -> int:
    """Rises along 0, 1, -1, 2, -2 and so on."""
    value = item.value
    if not math.isfinite(value) or value in (MIN, MAX):
        return _EDGE_COST + (not value > 0)
    is_negative = math.copysign(1, value) < 0
    if value == 0:
        return 3 * is_negative
    if value == int(value) and abs(value) <= MAX:
        return 2 * abs(int(value)) - 1 + is_negative
    return int(10 ** (len(str(item)) - 2)) + is_negative


def _has_plainer_kin(statement: Statement) -> bool:
    op, attrs = statement.op, statement.attrs
    return (
        op in _SUGAR or op in PARTS_OF or op == "alloc" or bool(attrs.axis or (op == "const" and attrs.dtype))
    )


def _oddity(program: Program) -> int:
    """How far a program is from adding integers."""
    dtypes = {s.attrs.dtype or "i32" for s in program}
    dtypes.update(item.dtype for s in program for item in s.operands if isinstance(item, Literal))
    return len(dtypes - {"i32"}) + sum((s.attrs.op or s.op) in OTHER_ARITHMETIC for s in program)


def _literals(statement: Statement) -> list[Literal]:
    inline = [operand for operand in statement.operands if isinstance(operand, Literal)]
    return [*inline, *(statement.attrs.data or ()), *(statement.attrs.limits or ())]


def _extent(statement: Statement) -> int:
    attrs = statement.attrs
    optional = (attrs.data, attrs.limits, attrs.pop)
    lists = (attrs.shape, attrs.order, attrs.pads)
    written = sum(part is not None for part in optional) + len(attrs.data or ())
    strides = sum(filter(None, (attrs.lda, attrs.ldb, attrs.ldc)))
    return written + strides + (attrs.size or 0) + sum(sum(items) + len(items) for items in lists if items)
