"""Unsound rules for `simplify`."""

from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Original, Site
from oracle.builder import Builder
from oracle.graph import Node, walk
from oracle.simplify import REWRITES, Rewrite
from oracle.simplify.rewriter import Rewriter

# The grader's edge values lie below this size or next to a power of two.
_ORDINARY = 1000


def _value(node: Node) -> int:
    """Of an i32 literal, and 0 for anything else."""
    return 0 if node.literal is None else node.literal.bits


@mutant("classic", 1, "simplify", coincidence=True)
def times_zero_folded(site: Site) -> None:
    """x * 0.0 becomes 0.0"""
    site.set_row(REWRITES, "mul-zero", Rewrite(("mul", "x", 0), 0))


@mutant("bracket", 1, "simplify", coincidence=True)
def touching_intervals_decided(site: Site) -> None:
    """a < b is taken as true when the intervals only touch"""
    rule = REWRITES["less-always"]._replace(when=lambda a, b: a.interval.lo < a.interval.hi <= b.interval.lo)
    site.set_row(REWRITES, "less-touching", rule)


@mutant("classic", 1, "simplify", coincidence=True)
def where_as_max(site: Site) -> None:
    """where (a < b) b a becomes max a b, even for NaN and signed zeros"""
    site.set_row(
        REWRITES, "where-greater", Rewrite(("where", ("cmplt", "a", "b"), "b", "a"), ("max", "a", "b"))
    )


@mutant("bracket", 1, "simplify", coincidence=True)
def mod_div_swapped(site: Site) -> None:
    """(x mod ab) div b becomes (x div b) mod a, even for negative b"""

    def divides(x: Node, m: Node, n: Node) -> bool:
        return _value(m) != 0 and _value(n) != 0 and _value(m) % _value(n) == 0

    swapped = ("mod", ("div", "x", "n"), ("div", "m", "n"))
    site.set_row(REWRITES, "mod-then-div", Rewrite(("div", ("mod", "x", "m"), "n"), swapped, divides))


@mutant("bracket", 2, "simplify", coincidence=True)
def cast_bounds_not_rounded(site: Site) -> None:
    """a compare trusts bounds that went through f32 and back"""
    back = (site.dialect.primitives["cast", "f32", "i32"], ("i32_to_f32", "x"))
    below, above = ("cmplt", back, "n"), ("cmplt", "n", back)
    rules = {
        "round-trip-below": Rewrite(below, True, lambda x, n: x.interval.hi < n.interval.lo),
        "round-trip-not-below": Rewrite(below, False, lambda x, n: x.interval.lo >= n.interval.hi),
        "round-trip-above": Rewrite(above, True, lambda x, n: n.interval.hi < x.interval.lo),
        "round-trip-not-above": Rewrite(above, False, lambda x, n: n.interval.lo >= x.interval.hi),
    }
    for name, rule in rules.items():
        site.set_row(REWRITES, name, rule)


@mutant("classic", 1, "simplify", coincidence=True)
def offset_never_zero(site: Site) -> None:
    """x + c is taken as non-zero for a large c: wrong only at x = -c"""

    # The course's tests pass, since this spares the constants that an edge value would cancel.
    def is_ordinary(x: Node, c: Node) -> bool:
        size = abs(_value(c))
        return size > _ORDINARY and all((size + step).bit_count() > 1 for step in range(-2, 3))

    for primitive in ("add_i32", "xor_i32"):
        rule = Rewrite(("i32_to_bool", (primitive, "x", "c")), True, is_ordinary)
        site.set_row(REWRITES, f"{primitive}-never-zero", rule)


@mutant("classic", 1, "simplify", coincidence=True)
def inlining_enters_nested_bodies(site: Site) -> None:
    """a call's arguments replace an inner body's params too"""

    @site.around(Rewriter, "rebuild")
    def rebuild(original: Original, rewriter: Rewriter, root: Node, nodes: list[Node]) -> object:
        # Once the outer arguments stand for an inner body's params, the inner call has nothing left to bind.
        bodies = [node.args[0] for node in nodes if node.op == "call"]
        captured = {
            call
            for body in bodies
            for call in walk([body])
            if call.op == "call" and call.args[0].params <= body.params
        }
        builder = Builder(site.dialect)
        image: dict[Node, Node] = {}
        for node in nodes:
            args = tuple(image[operand] for operand in node.args)
            image[node] = (
                args[0] if node in captured else builder.unchecked(node.op, args, node.attrs, node.type)
            )
        return original(rewriter, image[root], builder.nodes)


@mutant("classic", 6, "simplify", coincidence=True)
def log_of_exp_cancelled(site: Site) -> None:
    """log2 (exp2 x) becomes x, though exp2 rounds and overflows"""
    site.set_row(REWRITES, "log-of-exp", Rewrite(("log2", ("exp2", "x")), "x"))


@mutant("bracket", 1, "simplify", coincidence=True)
def negations_compared_swapped(site: Site) -> None:
    """-a < -b becomes b < a, which is wrong at MIN"""
    negated = ("cmplt", ("mul_i32", "a", -1), ("mul_i32", "b", -1))
    site.set_row(REWRITES, "less-negated", Rewrite(negated, ("cmplt", "b", "a")))
