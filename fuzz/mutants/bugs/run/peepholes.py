"""Unsound algebra, applied before the asserts are evaluated."""

from fuzz.mutants.bugs.rewriting import Peephole, chain_folder, literal_tail, rewritten
from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Original, Site
from oracle import verdict
from oracle.builder import Builder
from oracle.graph import Graph, Node
from oracle.literals import i32


def _before_running(site: Site, peephole: Peephole) -> None:
    @site.around(verdict, "_run_asserts")
    def run_asserts(original: Original, graph: Graph, step_limit: int) -> object:
        return original(rewritten(graph, [peephole]), step_limit)


def _primitive(site: Site, op: str) -> str:
    return site.dialect.primitives[op, "i32", "i32"]


@mutant("classic", 1, "evaluate", coincidence=True)
def mul_div_cancelled(site: Site) -> None:
    """(x * c) div c becomes x, though the product may wrap"""

    def cancel(_: Builder, node: Node) -> Node | None:
        quotient = literal_tail(node, _primitive(site, "div"))
        product = quotient and literal_tail(quotient[0], "mul_i32")
        if quotient is None or product is None or quotient[1].literal == i32(0):
            return None
        return product[0] if product[1] is quotient[1] else None

    _before_running(site, cancel)


@mutant("bracket", 1, "evaluate", coincidence=True)
def div_chain_folded(site: Site) -> None:
    """(x div a) div b becomes x div (a * b), whatever the signs"""
    _before_running(site, chain_folder(_primitive(site, "div"), "mul"))


@mutant("bracket", 1, "evaluate", coincidence=True)
def shifts_merged(site: Site) -> None:
    """(x shl a) shl b becomes x shl (a + b), even past 31"""
    _before_running(site, chain_folder(_primitive(site, "shl"), "add"))


@mutant("bracket", 1, "evaluate", coincidence=True)
def compare_offset_moved(site: Site) -> None:
    """x + a < b becomes x < b - a, though either side may wrap"""

    def move(b: Builder, node: Node) -> Node | None:
        compared = literal_tail(node, "cmplt_i32")
        total = compared and literal_tail(compared[0], "add_i32")
        if compared is None or total is None:
            return None
        return b.op("cmplt", total[0], b.op("sub", compared[1], total[1]))

    _before_running(site, move)


@mutant("bracket", 4, "evaluate", coincidence=True)
def broadcast_sum_multiplied(site: Site) -> None:
    """the sum of n copies of x becomes x * n, even in f32"""

    def multiply(b: Builder, node: Node) -> Node | None:
        if node.op != "reduce" or node.attrs.op != "add":
            return None
        source = node.args[0]
        if source.op != "expand" or source.args[0].shape:
            return None
        total = b.op("mul", source.args[0], b.constant(node.dtype, source.size // node.size))
        return b.op("expand", total, shape=node.shape) if node.shape else total

    _before_running(site, multiply)
