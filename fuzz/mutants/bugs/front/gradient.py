"""Bugs in what `gradient` expands to."""

from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Site
from oracle import gradient
from oracle.builder import Builder
from oracle.graph import Node


@mutant("classic", 6, "gradient", coincidence=True)
def max_tie_not_halved(site: Site) -> None:
    """equal operands of max each get the whole share"""

    def share(b: Builder, u: Node, g: Node, at: int) -> Node:
        loses = b.op("cmplt", u.args[at], u.args[1 - at])
        return b.op("where", loses, b.constant("f32", 0.0, u.shape), g)

    site.change_row("derivatives", "max", share)


@mutant("bracket", 6, "gradient", coincidence=True)
def shares_summed_backwards(site: Site) -> None:
    """a node's shares are summed from the last to the first"""
    site.around(gradient, "total")(lambda original, b, shares: original(b, shares[::-1]))


@mutant("bracket", 6, "gradient")
def permute_share_not_inverted(site: Site) -> None:
    """a permute's share is permuted by its order, not by the inverse"""
    site.change_row("derivatives", "permute", lambda b, u, g, at: b.add("permute", [g], u.attrs))


@mutant("classic", 6, "gradient", coincidence=True)
def where_share_multiplied(site: Site) -> None:
    """the arm not chosen gets its share times 0.0, which may be NaN or -0.0"""

    def share(b: Builder, u: Node, g: Node, at: int) -> Node:
        chosen = u.args[0] if at == 1 else b.op("xor", u.args[0], b.constant("bool", True, u.shape))
        return b.op("mul", g, b.op("cast", chosen, dtype="f32"))

    site.change_row("derivatives", "where", share)


@mutant("classic", 6, "gradient", coincidence=True)
def stack_share_by_first_match(site: Site) -> None:
    """an operand stacked twice gets its first slice's share both times"""
    sound = site.dialect.derivatives["stack"]
    site.change_row("derivatives", "stack", lambda b, u, g, at: sound(b, u, g, u.args.index(u.args[at])))
