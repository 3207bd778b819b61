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


def permute_share_not_inverted(site: Site) -> None:
    site.change_row("derivatives", "permute", lambda b, u, g, at: b.add("permute", [g], u.attrs))


def where_share_multiplied(site: Site) -> None:
    def share(b: Builder, u: Node, g: Node, at: int) -> Node:
        chosen = u.args[0] if at == 1 else b.op("xor", u.args[0], b.constant("bool", True, u.shape))
        return b.op("mul", g, b.op("cast", chosen, dtype="f32"))

    site.change_row("derivatives", "where", share)


def stack_share_by_first_match(site: Site) -> None:
    sound = site.dialect.derivatives["stack"]
    site.change_row("derivatives", "stack", lambda b, u, g, at: sound(b, u, g, u.args.index(u.args[at])))
