"""Literals as trees, and what our own interpreter makes of a body, where it can read one."""

import itertools
import math
from collections.abc import Iterable
from contextlib import suppress

from fuzz.surface.names import calls, flattened
from fuzz.surface.tree import Term, listing, word, write
from oracle.check import read
from oracle.diagnostics import Invalid
from oracle.dialects import get_dialect
from oracle.interpreter.arrays import to_literals
from oracle.interpreter.run import Evaluator
from oracle.limits import Refused
from oracle.literals import DType, Literal, literal
from oracle.ops import OPS
from oracle.program import Shape

# An assert spells out every element.
MOST_ELEMENTS = 64


def shaped(items: Iterable[object], shape: Shape) -> Term:
    """The literal with these elements, row by row."""
    terms = [item if isinstance(item, Term) else word(item) for item in items]
    for size in reversed(shape):
        terms = [listing(terms[at : at + size]) for at in range(0, len(terms), size)]
    return terms[0]


def zeros(dtype: DType, shape: Shape) -> Term:
    return shaped([literal(dtype, 0)] * math.prod(shape), shape)


def elements(term: Term) -> tuple[list[Literal], Shape] | None:
    """None unless it is a literal, or lists of them that are all alike."""
    if term.kind != "list":
        return None if (item := term.literal) is None else ([item], ())
    rows = [row for row in map(elements, term.parts) if row]
    if len(rows) != len(term.parts) or len({shape for _, shape in rows}) != 1:
        return None
    return [item for items, _ in rows for item in items], (len(rows), *rows[0][1])


def integers(term: Term) -> list[int] | None:
    """None unless it is a plain list of them."""
    items, shape = elements(term) or ([], ())
    return [item.bits for item in items] if len(shape) == 1 and {x.dtype for x in items} == {"i32"} else None


def positions(shape: Shape) -> list[tuple[int, ...]]:
    return list(itertools.product(*map(range, shape)))


def interpreted(body: Term) -> Term | None:
    """The subject's value if the body is read as the bracket dialect. A guess, for the judge to confirm."""
    if all(each.text in OPS for each in calls(body)):
        with suppress(Invalid, Refused):
            graph = read(write(flattened(body)), get_dialect("bracket"))
            node = graph.names[body.parts[-1].text]
            if node.kind == "value" and 0 < node.size <= MOST_ELEMENTS and not (node.open or node.params):
                return shaped(to_literals(Evaluator(graph).value(node)), node.shape)
    return None
