"""The static rules and the placement that only the bracket dialect has."""

from collections.abc import Sequence

from oracle.checks import ordering, parallel
from oracle.checks.bounds import SHRINK_RULES, unproven
from oracle.checks.typing import TYPING as COMMON_TYPING
from oracle.diagnostics import Invalid
from oracle.dialect import Dialect, GraphRule, NodeRule, TypeRule
from oracle.graph import Home, Node, Type, slot_of, walk
from oracle.ops import OPS
from oracle.placement import innermost, nests_of
from oracle.program import Attrs, spell_list


def _stack(dialect: Dialect, op: str, args: Sequence[Node], attrs: Attrs) -> Type:
    return COMMON_TYPING[op](dialect, op, args, attrs) if args else Type("marker")


def _param(dialect: Dialect, op: str, args: Sequence[Node], attrs: Attrs) -> Type:
    limits = attrs.limits
    if attrs.dtype == "i8":
        raise Invalid("bad-attribute", "a param cannot be i8")
    if limits is not None:
        well_typed = attrs.dtype != "f32" and [limit.dtype for limit in limits] == [attrs.dtype] * 2
        if not well_typed or limits[0].bits > limits[1].bits:
            raise Invalid("bad-limits", f"{spell_list(limits)} on a param of {attrs.dtype}")
    return COMMON_TYPING[op](dialect, op, args, attrs)


def _param_conflict(call: Node) -> str | None:
    by_slot: dict[int, Node] = {}
    for param in call.args[0].params:
        other = by_slot.setdefault(slot_of(param), param)
        if other is not param:
            return f"the body has both {other.label} and {param.label} on slot {slot_of(param)}"
    return None


def _argument_outside_limits(call: Node) -> str | None:
    for param in call.args[0].params:
        argument = call.inputs[slot_of(param)]
        if argument.interval.lo < param.interval.lo or argument.interval.hi > param.interval.hi:
            return f"{argument.label} is in {argument.interval}, and {param.label} allows {param.interval}"
    return None


def _assert_not_literal(assertion: Node) -> str | None:
    expected = assertion.args[1]
    if all(node.op in ("const", "stack") for node in walk([expected])):
        return None
    return f"{expected.label} is computed"


def _open_range(node: Node) -> str | None:
    if node.op != "shrink":
        return ordering.NODE_RULES["open-range"].check(node)
    return None if node.is_view else ordering.depends_on_counter("a value shrink", node.args[1:])


def _later_week(node: Node) -> str | None:
    if node.kind == "value" and node.dtype == "f32":
        return "f32 needs week 2"
    must_be_scalar = {"param": (node,), "stack": node.args, "call": node.args, "assert": node.args}
    for operand in must_be_scalar.get(node.op, ()):
        if operand.shape:
            return f"this {node.op} has {operand.type}, where week 1 takes only scalars"
    return None


def place_in_listing_loops(live: Sequence[Node]) -> dict[Node, Home]:
    """An effect runs inside each loop whose end lists it, and a node inside the loops of its operands."""
    listed: dict[Node, list[Node]] = {}
    for end in live:
        if end.op == "end":
            for effect in end.args[:-1]:
                listed.setdefault(effect, []).append(end.args[-1])
    nests = nests_of(live, listed)
    if not nests:
        return dict.fromkeys(live, ())
    homes: dict[Node, Home] = {}
    for node in live:
        wanted = [nests[counter] for counter in (*node.open, *listed.get(node, ()))]
        if node.op != "end":
            wanted += [homes[operand] for operand in node.inputs if operand.op != "range"]
        homes[node] = innermost(node, wanted)
    return homes


TYPING: dict[str, TypeRule] = {**COMMON_TYPING, "stack": _stack, "param": _param, **parallel.TYPING}

NODE_RULES: dict[str, NodeRule] = {
    **ordering.NODE_RULES,
    "open-range": NodeRule(ordering.NODE_RULES["open-range"].ops | {"shrink"}, _open_range),
    **SHRINK_RULES,
    "index-unproven": NodeRule(frozenset({"index"}), unproven),
    "param-conflict": NodeRule(frozenset({"call"}), _param_conflict),
    "argument-outside-limits": NodeRule(frozenset({"call"}), _argument_outside_limits),
    "assert-not-literal": NodeRule(frozenset({"assert"}), _assert_not_literal),
    **parallel.NODE_RULES,
}
WEEK_1_NODE_RULES: dict[str, NodeRule] = {"later-week": NodeRule(frozenset(OPS), _later_week), **NODE_RULES}

GRAPH_RULES: dict[str, GraphRule] = {
    **ordering.GRAPH_RULES,
    "two-afters-one-version": ordering.at_most_one(
        "after", lambda after: None if after.open else after.args[0], "follow"
    ),
}
