"""Bugs in the C loops of ranges and reductions."""

from itertools import groupby

from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Original, Site
from oracle.graph import Node
from oracle.render.elements import RULES, Element, Elements
from oracle.render.index import Index, Position, row_major
from oracle.render.kernel import Renderer
from oracle.schedule import Block, Loop

_SILENT_OPS = ("const", "buffer", "alloc", "after")
_TILE = 16


@mutant("classic", 3, "schedule")
def loop_runs_backwards(site: Site) -> None:
    """a range counts down in the C"""

    @site.around(Renderer, "emit_loop")
    def emit_loop(_: Original, c: Renderer, loop: Loop) -> None:
        bound = c.loop_bound(loop.counter)
        with c.writer.loop(bound) as trip:
            c.scalars[loop.counter] = c.writer.define("i32", f"{bound} - 1 - {trip}")
            c.emit_block(loop.body)


@mutant("classic", 4, "rangeify")
def reduce_starts_from_zero(site: Site) -> None:
    """a reduce folds its elements into 0"""
    site.around(Elements, "fold_step")(lambda _, c, node, total, term, count: c.apply(node, (total, term)))


@mutant("bracket", 4, "rangeify")
def reduce_folds_backwards(site: Site) -> None:
    """a reduce starts from its last element"""

    def reduce(c: Elements, node: Node, position: Position) -> Element:
        source = node.args[0]
        folded = source.shape[: node.attrs.pop]
        total = c.writer.define(node.dtype, "0")
        with c.writer.loops(folded) as trips:
            mirrored = (Index(size - 1).plus(trip, -1) for size, trip in zip(folded, trips, strict=True))
            term = yield source, (*mirrored, *position)
            c.writer.line(f"{total} = {c.fold_step(node, total, term, row_major(trips, folded))};")
        return total

    site.set_row(RULES, "reduce", reduce)


@mutant("bracket", 4, "rangeify", coincidence=True)
def sum_of_four_paired(site: Site) -> None:
    """a sum of exactly four elements is (a + b) + (c + d)"""
    in_order = RULES["reduce"]

    def paired(c: Elements, node: Node, position: Position) -> Element:
        terms = []
        for at in range(4):
            terms.append((yield node.args[0], (Index(at), *position)))
        halves = [c.writer.define(node.dtype, c.apply(node, pair)) for pair in (terms[:2], terms[2:])]
        return c.writer.define(node.dtype, c.apply(node, halves))

    def reduce(c: Elements, node: Node, position: Position) -> Element:
        fits_a_register = node.attrs.op == "add" and node.args[0].shape[: node.attrs.pop] == (4,)
        return (paired if fits_a_register else in_order)(c, node, position)

    site.set_row(RULES, "reduce", reduce)


@mutant("classic", 3, "schedule", coincidence=True)
def short_loop_elided(site: Site) -> None:
    """a loop whose counter can only be 0 runs once, even with no iterations"""

    @site.around(Renderer, "emit_loop")
    def emit_loop(original: Original, c: Renderer, loop: Loop) -> None:
        if loop.counter.interval.hi > 0:
            original(c, loop)
            return
        with c.writer.loop("1") as counter:
            c.scalars[loop.counter] = counter
            c.emit_block(loop.body)


@mutant("bracket", 3, "schedule", coincidence=True)
def equal_loops_fused(site: Site) -> None:
    """neighbouring loops with one bound are fused, whatever they read"""

    @site.around(Renderer, "emit_block")
    def emit_block(original: Original, c: Renderer, block: Block) -> None:
        # Literals and versions print no statement, so they do not keep two loops apart.
        silent = [item for item in block if isinstance(item, Node) and item.op in _SILENT_OPS]
        original(c, silent)
        rest = [item for item in block if isinstance(item, Loop) or item.op not in _SILENT_OPS]
        for bound, group in groupby(
            rest, lambda item: item.counter.args[0] if isinstance(item, Loop) else None
        ):
            items = list(group)
            loops = [item for item in items if isinstance(item, Loop)]
            if bound is None or len(loops) == 1:
                original(c, items)
                continue
            with c.writer.loop(c.loop_bound(loops[0].counter)) as counter:
                for loop in loops:
                    c.scalars[loop.counter] = counter
                    c.emit_block(loop.body)


@mutant("bracket", 4, "rangeify", coincidence=True)
def last_full_tile_dropped(site: Site) -> None:
    """a reduce of over 16 terms gives its last tile n mod 16 of them, so maybe none"""

    @site.around(Elements, "fold_step")
    def fold_step(original: Original, c: Elements, node: Node, total: str, term: str, count: Index) -> object:
        step, terms = original(c, node, total, term, count), node.args[0].size // node.size
        if terms <= _TILE:
            return step
        before_last_tile = (terms - 1) // _TILE * _TILE
        return f"{count} < {before_last_tile + terms % _TILE} ? ({step}) : {total}"
