"""Move literals and data toward 0 and 1."""

import math
from collections.abc import Iterator, Sequence

from oracle.literals import MAX, MIN, Literal, f32, i32, literal
from oracle.program import Operand, Statement
from shrinker.edit import Edit, change
from shrinker.size import literal_cost
from shrinker.snapshot import Snapshot

# In a longer list, numbers change only by the half, quarter and so on.
MOST_PARTS = 8
LARGE = 1 << 16


def simpler(item: Literal) -> list[Literal]:
    """A short ladder of plainer values. Each rung costs a test, and a failure rarely needs any other."""
    value = item.value
    rungs: list[float] = [0, 1]
    if value and not math.isnan(value):
        # An edge value that stays is then one that the failure needs, and not just its sign.
        rungs += [math.copysign(1, value), math.copysign(2, value)]
    if math.isfinite(value) and value not in (0, MIN, MAX):
        if item.dtype == "i32" and abs(value) > LARGE:
            rungs.append(MAX if value > 0 else MIN)
        elif item.dtype == "f32":
            rungs.append(f32(float(f"{value:.1g}")).value)
    ladder = dict.fromkeys(literal(item.dtype, rung) for rung in rungs)
    return [rung for rung in ladder if literal_cost(rung) < literal_cost(item)]


def simplify_numbers(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    data = statement.attrs.data
    if data is not None:
        yield change(statement, data=None)
        for items in _variants(data):
            yield change(statement, data=items)
    for operands in _variants(statement.operands):
        # A loop that never runs is a case of its own, and no simpler than one that runs once.
        if statement.op != "range" or operands != (i32(0),):
            yield {statement.name: (statement._replace(operands=operands),)}


def simplify_repeated(snapshot: Snapshot) -> Iterator[Edit]:
    """Change all copies of a number together, for a failure that needs them equal."""
    seen: list[Literal] = []
    for statement in snapshot.program:
        seen += [item for item in statement.operands if isinstance(item, Literal)]
    for item in list(dict.fromkeys(seen))[:MOST_PARTS]:
        if seen.count(item) > 1:
            for rung in simpler(item):
                yield {
                    s.name: (s._replace(operands=tuple(rung if x == item else x for x in s.operands)),)
                    for s in snapshot.program
                    if item in s.operands and (s.op != "range" or rung.bits)
                }


def settle_all(snapshot: Snapshot) -> Iterator[Edit]:
    """Make every number 0, or else 1, at once."""
    for number in (0, 1):
        edit = {}
        for statement in snapshot.program:
            if statement.op != "range":
                operands = (
                    literal(x.dtype, number) if isinstance(x, Literal) else x for x in statement.operands
                )
                edit[statement.name] = (statement._replace(operands=tuple(operands)),)
        yield edit


def _variants(items: Sequence[Operand]) -> Iterator[tuple[Operand, ...]]:
    length = len(items)
    while length > 2 and len(items) <= length * MOST_PARTS:
        for start in range(0, len(items), length):
            part = [
                literal(x.dtype, 0) if isinstance(x, Literal) else x for x in items[start : start + length]
            ]
            yield (*items[:start], *part, *items[start + length :])
        length = (length + 1) // 2
    unsettled = [(at, item) for at, item in enumerate(items) if isinstance(item, Literal) and item.bits]
    for position, item in unsettled[:MOST_PARTS]:
        for rung in simpler(item):
            yield (*items[:position], rung, *items[position + 1 :])
