"""Unsound algebra, applied before the asserts are evaluated."""

from collections.abc import Callable

from fuzz.mutants.bugs.rewriting import Peephole, chain_folder, literal_chain, rewritten
from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Site
from oracle import verdict
from oracle.builder import Builder
from oracle.graph import Node
from oracle.literals import i32


def _before_running(site: Site, *ops: str) -> Callable[[Peephole], None]:
    """Decorates a peephole for the values that match `ops`."""
    return lambda peephole: site.around(verdict, "_run_asserts")(
        lambda original, graph, step_limit: original(rewritten(graph, peephole, ops), step_limit)
    )


def _primitive(site: Site, op: str) -> str:
    return site.dialect.primitives[op, "i32", "i32"]


@mutant("classic", 1, "evaluate", coincidence=True)
def mul_div_cancelled(site: Site) -> None:
    """(x * c) div c becomes x, though the product may wrap"""

    @_before_running(site)
    def cancel(_: Builder, node: Node) -> Node | None:
        chain = literal_chain(node, _primitive(site, "div"), "mul_i32")
        return chain[0] if chain and chain[1] is chain[2] and chain[1].literal != i32(0) else None


@mutant("bracket", 1, "evaluate", coincidence=True)
def div_chain_folded(site: Site) -> None:
    """(x div a) div b becomes x div (a * b), whatever the signs"""
    _before_running(site)(chain_folder(_primitive(site, "div"), "mul"))


@mutant("bracket", 1, "evaluate", coincidence=True)
def shifts_merged(site: Site) -> None:
    """(x shl a) shl b becomes x shl (a + b), even past 31"""
    _before_running(site)(chain_folder(_primitive(site, "shl"), "add"))


@mutant("bracket", 1, "evaluate", coincidence=True)
def compare_offset_moved(site: Site) -> None:
    """x + a < b becomes x < b - a, though either side may wrap"""

    @_before_running(site)
    def move(b: Builder, node: Node) -> Node | None:
        chain = literal_chain(node, "cmplt_i32", "add_i32")
        return b.op("cmplt", chain[0], b.op("sub", chain[2], chain[1])) if chain else None


@mutant("bracket", 4, "evaluate", coincidence=True)
def broadcast_sum_multiplied(site: Site) -> None:
    """the sum of n copies of x becomes x * n, even in f32"""

    @_before_running(site, "reduce", "expand")
    def multiply(b: Builder, node: Node) -> Node | None:
        source = node.args[0]
        if node.attrs.op != "add" or source.args[0].shape:
            return None
        total = b.op("mul", source.args[0], b.constant(node.dtype, source.size // node.size))
        return b.op("expand", total, shape=node.shape) if node.shape else total
