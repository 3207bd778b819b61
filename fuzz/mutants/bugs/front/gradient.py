"""Bugs in what `gradient` expands to."""

from fuzz.mutants.site import Site
from oracle import gradient
from oracle.builder import Builder
from oracle.graph import Node


def max_tie_not_halved(site: Site) -> None:
    def share(b: Builder, u: Node, g: Node, at: int) -> Node:
        loses = b.op("cmplt", u.args[at], u.args[1 - at])
        return b.op("where", loses, b.constant("f32", 0.0, u.shape), g)

    site.change_row("derivatives", "max", share)


def shares_summed_backwards(site: Site) -> None:
    site.around(gradient, "total")(lambda original, b, shares: original(b, shares[::-1]))
