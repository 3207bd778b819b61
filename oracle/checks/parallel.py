"""The rules about one range with an axis, and about one mma."""

from collections.abc import Sequence

from oracle.accesses import accesses, term_range
from oracle.checks.typing import TYPING as COMMON_TYPING
from oracle.diagnostics import Invalid, excerpt
from oracle.dialect import Dialect, NodeRule, TypeRule
from oracle.graph import Node, Type, walk
from oracle.literals import ELEMENT_BYTES
from oracle.ops import AXES, TILE
from oracle.program import Attrs

# A tensor core loads a tile only from an address that is a multiple of this.
TILE_ALIGNMENT = 32


def _range(dialect: Dialect, op: str, args: Sequence[Node], attrs: Attrs) -> Type:
    if attrs.axis is not None:
        if attrs.axis not in AXES:
            raise Invalid("bad-axis", f"{excerpt(attrs.axis)} is not an axis")
        most, bound = AXES[attrs.axis][1], args[0].literal
        if most is not None and not (bound and bound.dtype == "i32" and 1 <= bound.bits <= most):
            facts = f"the bound of a {attrs.axis} loop is a literal from 1 to {most}, not {args[0].label}"
            raise Invalid("axis-bound", facts)
    return COMMON_TYPING[op](dialect, op, args, attrs)


def _mma(_: Dialect, op: str, args: Sequence[Node], attrs: Attrs) -> Type:
    for operand, dtype in zip(args, ("i32", "i8", "i8"), strict=True):
        if operand.kind != "memory" or operand.dtype != dtype or (operand.is_view and operand.shape):
            facts = f"mma needs a place in memory of {dtype} where it has {operand.label} ({operand.type})"
            raise Invalid("mma-operands", facts)
    for key in ("lda", "ldb", "ldc"):
        if (stride := getattr(attrs, key)) < TILE or stride % TILE:
            raise Invalid("mma-stride", f"{key} is {stride}")
    return Type("effect")


def _out_of_bounds(mma: Node) -> str | None:
    for access in accesses(mma):
        lo, hi = term_range(access.terms)
        if lo < 0 or hi + access.size > access.storage.size:
            return f"{access} may touch cells {lo} to {hi + access.size - 1}, of {access.storage.size}"
    return None


def is_known_multiple(term: Node, factor: int) -> bool:
    known: set[Node] = set()
    for node in walk([term]):
        is_literal = node.literal is not None and node.literal.bits % factor == 0
        operands = [operand in known for operand in node.args]
        if is_literal or (node.op == "add" and all(operands)) or (node.op == "mul" and any(operands)):
            known.add(node)
    return term in known


def _misaligned(mma: Node) -> str | None:
    for access in accesses(mma):
        factor = TILE_ALIGNMENT // ELEMENT_BYTES[access.storage.dtype]
        for term in access.terms:
            if not is_known_multiple(term, factor):
                return f"in {access}, {term.label} is no known multiple of {factor}"
    return None


TYPING: dict[str, TypeRule] = {"range": _range, "mma": _mma}
NODE_RULES: dict[str, NodeRule] = {
    "mma-out-of-bounds": NodeRule(frozenset({"mma"}), _out_of_bounds),
    "mma-misaligned": NodeRule(frozenset({"mma"}), _misaligned),
}
