"""The classic dialect: statements by the line, `run FILE`, and faults at run time."""

from oracle.checks.bounds import SHRINK_RULES
from oracle.checks.ordering import GRAPH_RULES, NODE_RULES
from oracle.checks.typing import TYPING
from oracle.dialect import Contract, Dialect, NodeRule
from oracle.dialects import text
from oracle.dialects.classic.intervals import INTERVALS
from oracle.dialects.classic.syntax import format_program, parse
from oracle.gradient import DERIVATIVES
from oracle.graph import Node, slot_of
from oracle.ops import DEFAULT_WEEK, OPS, SERIAL_OPS
from oracle.placement import place_by_open_ranges, sink_loads
from oracle.primitives import COMMON_PRIMITIVES
from oracle.rules import RULES
from oracle.sugar import EXPANSIONS

_ABSENT_RULES = {
    "empty-program",
    "bad-list",
    "bad-limits",
    "assert-not-literal",
    "later-week",
    "index-unproven",
    "argument-outside-limits",
    "two-afters-one-version",
    "loops-not-nested",
    "value-never-computed",
    *(name for name, rule in RULES.items() if rule.stage in ("test", "budget") or rule.week > DEFAULT_WEEK),
}


def _param_conflict(node: Node) -> str | None:
    if len(node.params) < 2 or any(operand.params is node.params for operand in node.inputs):
        return None
    by_slot: dict[int, Node] = {}
    for param in node.params:
        other = by_slot.setdefault(slot_of(param), param)
        if other is not param:
            return f"slot {slot_of(param)} is both {other.type} and {param.type}"
    return None


CLASSIC = Dialect(
    name="classic",
    contract=Contract(
        verdict_command=("run",),
        prints_verdicts=False,
        words={"pass": "exit 0", "assert_fail": "exit 1 (assert failed)", "invalid": "exit 2 (invalid)"},
        test_prefixes={"pass": "", "assert_fail": "", "invalid": ""},
    ),
    decode=text.decode,
    parse=parse,
    format=format_program,
    ops={op: row.week for op, row in SERIAL_OPS.items()},
    f32_week=1,
    rules=frozenset(RULES.keys() - _ABSENT_RULES),
    primitives={
        **COMMON_PRIMITIVES,
        ("div", "i32", "i32"): "div_trunc",
        ("mod", "i32", "i32"): "mod_trunc",
        ("shl", "i32", "i32"): "shl_checked",
        ("cast", "f32", "i32"): "f32_to_i32_checked",
    },
    typing=TYPING,
    expansions=EXPANSIONS,
    derivatives=DERIVATIVES,
    intervals=INTERVALS,
    node_rules={**NODE_RULES, **SHRINK_RULES, "param-conflict": NodeRule(frozenset(OPS), _param_conflict)},
    graph_rules=GRAPH_RULES,
    place=place_by_open_ranges,
    sink=sink_loads,
)


def for_week(week: int) -> Dialect:
    """The classic reference has no week gate."""
    return CLASSIC
