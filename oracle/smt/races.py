"""Whether two iterations of a parallel loop can touch one cell, one of them with a write."""

import itertools
from collections.abc import Mapping

from oracle.accesses import Access
from oracle.checks.races import Contended
from oracle.graph import Home, Node
from oracle.ops import TILE
from oracle.smt.script import Query, any_of
from oracle.smt.values import Encoder


def collision(encoder: Encoder, loop: Contended, homes: Mapping[Node, Home], *also: str) -> Query:
    """It shares nothing with the slice and digit rules: each offset is encoded as the program computes it."""
    inside = {node for node, home in homes.items() if loop.counter in home}
    sides = encoder, encoder.beside(inside)
    # A view for each load and store would otherwise square the size of the query.
    alike = {(*_offsets(each), each.size, each.row_stride, each.is_write): each for each in loop.accesses}
    cells = [{each: _some_cell(side, each) for each in alike.values()} for side in sides]
    pairs = itertools.product(*cells)
    meetings = (f"(= {cells[0][a]} {cells[1][b]})" for a, b in pairs if a.is_write)
    apart = "(distinct {} {})".format(*(side.term(loop.counter) for side in sides))
    return encoder.script.query(encoder.theory.logic, [apart, any_of(meetings), *also], encoder.wanted)


def _offsets(access: Access) -> list[Node]:
    view = access.memory
    offsets: list[Node] = []
    while view.is_view:
        view, offsets = view.args[0], [*offsets, view.args[1]]
    return offsets


def _some_cell(encoder: Encoder, access: Access) -> str:
    """A term that may be any of its cells."""
    theory, cell = encoder.theory, encoder.term(access.memory)
    steps = [(1, access.size)] if access.row_stride is None else [(access.row_stride, TILE), (1, TILE)]
    for stride, count in (step for step in steps if step[1] > 1):
        along = encoder.script.variable(theory.sorts["i32"])
        encoder.script.require(f"(not {theory.outside(along, 0, count - 1)})")
        cell = theory.apply("add_i32", cell, theory.apply("mul_i32", along, theory.number(stride)))
    return encoder.bits("i32", cell)
