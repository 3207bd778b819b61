"""Bugs in what sugar expands to. The true expansion is built first, for its type checks."""

from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Site
from oracle.builder import Builder
from oracle.graph import Node


@mutant("classic", 6, "math", coincidence=True)
def neg_subtracts_from_zero(site: Site) -> None:
    """neg x is 0.0 - x, so neg 0.0 is not -0.0"""
    sound = site.dialect.expansions["neg"]

    def neg(b: Builder, a: Node) -> Node:
        negated = sound(b, a)
        return b.op("add", b.constant("f32", 0.0, a.shape), negated) if a.dtype == "f32" else negated

    site.change_row("expansions", "neg", neg)


@mutant("bracket", 6, "math", coincidence=True)
def floor_always_casts(site: Site) -> None:
    """floor goes through i32 even for NaN and beyond 2^31"""
    sound = site.dialect.expansions["floor"]

    def floor(b: Builder, a: Node) -> Node:
        sound(b, a)
        cut = b.op("cast", b.op("cast", a, dtype="i32"), dtype="f32")
        return b.op("where", b.op("cmplt", a, cut), b.op("add", cut, b.constant("f32", -1.0, a.shape)), cut)

    site.change_row("expansions", "floor", floor)
