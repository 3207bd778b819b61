"""Identities that hold bit for bit, in every dialect that has their primitives.

Few hold for f32: x + 0.0 loses -0.0, x * 0.0 loses NaN, and nothing may be regrouped.
"""

import math

from oracle.graph import Node
from oracle.literals import MAX, MIN
from oracle.simplify.patterns import Rewrite, Term, constant_of


def _is_below(a: Node, b: Node) -> bool:
    return bool(a.interval.hi < b.interval.lo)


def _is_at_least(a: Node, b: Node) -> bool:
    return bool(a.interval.lo >= b.interval.hi)


def _is_a_remainder(x: Node, n: Node) -> bool:
    return x.interval.lo >= 0 and _is_below(x, n)


def _is_exact_multiple(x: Node, n: Node) -> bool:
    """Whether n is never zero and x * n never wraps."""
    products = (a * b for a in x.interval for b in n.interval)
    return not n.interval.lo <= 0 <= n.interval.hi and all(MIN <= product <= MAX for product in products)


def _are_constants(x: Node, a: Node, b: Node) -> bool:
    return constant_of(x) is None and constant_of(a) is not None and constant_of(b) is not None


def _regrouped(op: str) -> Rewrite:
    inner: Term = (f"{op}_i32", "x", "a")
    return Rewrite((f"{op}_i32", inner, "b"), (op, "x", (op, "a", "b")), _are_constants)


REWRITES: dict[str, Rewrite] = {
    "add-zero": Rewrite(("add_i32", "x", 0), "x"),
    "add-negation": Rewrite(("add_i32", "x", ("mul_i32", "x", -1)), 0),
    "mul-one": Rewrite(("mul", "x", 1), "x"),
    "mul-zero": Rewrite(("mul_i32", "x", 0), 0),
    "add-minus-zero": Rewrite(("add_f32", "x", -0.0), "x"),
    "negate-twice": Rewrite(("mul_f32", ("mul_f32", "x", -1), -1), "x"),
    **{f"regroup-{op}": _regrouped(op) for op in ("add", "mul", "max", "xor")},
    "max-self": Rewrite(("max", "x", "x"), "x"),
    "max-again": Rewrite(("max", ("max", "x", "y"), "y"), ("max", "x", "y")),
    "max-decided": Rewrite(("max_i32", "a", "b"), "a", _is_at_least),
    "max-minus-infinity": Rewrite(("max_f32", "x", -math.inf), "x"),
    "xor-zero": Rewrite(("xor", "x", 0), "x"),
    "xor-self": Rewrite(("xor", "x", "x"), 0),
    "xor-twice": Rewrite(("xor", ("xor", "x", "y"), "y"), "x"),
    "shl-by-zero": Rewrite(("shl", "x", 0), "x"),
    "shl-of-zero": Rewrite(("shl", 0, "n"), 0),
    "div-one": Rewrite(("div", "x", 1), "x"),
    "div-small": Rewrite(("div", "x", "n"), 0, _is_a_remainder),
    "div-multiple": Rewrite(("div", ("mul", "x", "n"), "n"), "x", _is_exact_multiple),
    "mod-one": Rewrite(("mod", "x", 1), 0),
    "mod-minus-one": Rewrite(("mod", "x", -1), 0),
    "mod-self": Rewrite(("mod", "x", "x"), 0),
    "mod-small": Rewrite(("mod", "x", "n"), "x", _is_a_remainder),
    "mod-multiple": Rewrite(("mod", ("mul", "x", "n"), "n"), 0, _is_exact_multiple),
    "mod-again": Rewrite(("mod", ("mod", "x", "n"), "n"), ("mod", "x", "n")),
    "less-than-self": Rewrite(("cmplt", "x", "x"), False),
    "less-always": Rewrite(("cmplt_i32", "a", "b"), True, _is_below),
    "less-never": Rewrite(("cmplt_i32", "a", "b"), False, _is_at_least),
    "or-false": Rewrite(("or", "x", False), "x"),
    "or-true": Rewrite(("or", "x", True), True),
    "or-self": Rewrite(("or", "x", "x"), "x"),
    "and-false": Rewrite(("and", "x", False), False),
    "and-self": Rewrite(("and", "x", "x"), "x"),
    "where-true": Rewrite(("where", True, "a", "b"), "a"),
    "where-false": Rewrite(("where", False, "a", "b"), "b"),
    "where-same": Rewrite(("where", "c", "x", "x"), "x"),
    "where-not": Rewrite(("where", ("xor", "c", True), "a", "b"), ("where", "c", "b", "a")),
    "where-condition": Rewrite(
        ("where", "c", "a", "b"),
        "c",
        lambda c, a, b: a.dtype == "bool" and (a.interval.lo, b.interval.hi) == (1, 0),
    ),
    "cast-same": Rewrite(("cast_same", "x"), "x"),
    "bool-through-i32": Rewrite(("i32_to_bool", ("bool_to_i32", "x")), "x"),
    "bool-through-f32": Rewrite(("f32_to_bool", ("bool_to_f32", "x")), "x"),
    "f32-through-bits": Rewrite(("bits_to_f32", ("f32_to_bits", "x")), "x"),
    "identity": Rewrite(("identity", "x"), "x"),
    "unstage": Rewrite(("stage", "x"), "x"),
    "index-of-stack": Rewrite(
        ("index", "v", "i"),
        lambda builder, v, i: v.args[i.literal.bits],
        lambda v, i: v.op == "stack" and i.literal is not None and 0 <= i.literal.bits < len(v.args),
    ),
}
