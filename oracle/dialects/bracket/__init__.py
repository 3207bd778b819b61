"""The bracket dialect: free layout, list operands, total arithmetic, and a verdict line for each file."""

from dataclasses import replace
from functools import partial

from oracle.checks.nesting import NESTING_RULES
from oracle.checks.races import RACE_RULES, race_rule
from oracle.dialect import Contract, Dialect
from oracle.dialects import text
from oracle.dialects.bracket import rules
from oracle.dialects.bracket.grammar import OP_WEEKS
from oracle.dialects.bracket.intervals import INTERVALS
from oracle.dialects.bracket.syntax import format_program, parse
from oracle.dialects.bracket.verdict_files import Budgets, VerdictRules
from oracle.gradient import DERIVATIVES
from oracle.ops import LAST_WEEK
from oracle.placement import sink_loads
from oracle.primitives import COMMON_PRIMITIVES, I8_PRIMITIVES
from oracle.rules import RULES
from oracle.sugar import EXPANSIONS

_WEEK_1_ONLY = {"later-week", *(name for name, rule in RULES.items() if rule.stage == "budget")}
_RUN_TIME_FAULTS = {name for name, rule in RULES.items() if rule.stage == "run"} - {"unbound-param"}

VERDICT_RULES = VerdictRules(None)
WEEK_1_VERDICT_RULES = VerdictRules(Budgets())

BRACKET = Dialect(
    name="bracket",
    contract=Contract(
        verdict_command=(),
        prints_verdicts=True,
        words={"pass": "MATCH", "assert_fail": "MISMATCH", "invalid": "REJECTED", "overbudget": "OVERBUDGET"},
        test_prefixes={
            "pass": "",
            "assert_fail": "mismatch_",
            "invalid": "rejected_",
            "overbudget": "overbudget_",
        },
    ),
    decode=text.decode,
    parse=parse,
    format=format_program,
    ops=OP_WEEKS,
    f32_week=2,
    rules=frozenset(RULES.keys() - _RUN_TIME_FAULTS - _WEEK_1_ONLY),
    primitives={
        **COMMON_PRIMITIVES,
        **I8_PRIMITIVES,
        ("div", "i32", "i32"): "div_floor",
        ("mod", "i32", "i32"): "mod_floor",
        ("shl", "i32", "i32"): "shl_masked",
        ("cast", "f32", "i32"): "f32_to_i32_clamped",
        ("add", "bool", "bool"): "or",
        ("max", "bool", "bool"): "or",
        ("mul", "bool", "bool"): "and",
        ("cmplt", "bool", "bool"): "cmplt_bool",
    },
    typing=rules.TYPING,
    expansions=EXPANSIONS,
    derivatives=DERIVATIVES,
    intervals=INTERVALS,
    node_rules=rules.NODE_RULES,
    graph_rules=rules.GRAPH_RULES,
    place=rules.place_in_listing_loops,
    sink=sink_loads,
    placed_rules={**NESTING_RULES, RACE_RULES: race_rule},
    last_week=LAST_WEEK,
    admit_test=VERDICT_RULES.admit,
    finish_test=VERDICT_RULES.finish,
    has_list_operands=True,
    has_test_files=True,
)

BRACKET_WEEK_1 = replace(
    BRACKET,
    parse=partial(parse, is_week_1=True),
    rules=BRACKET.rules | _WEEK_1_ONLY,
    node_rules=rules.WEEK_1_NODE_RULES,
    admit_test=WEEK_1_VERDICT_RULES.admit,
    finish_test=WEEK_1_VERDICT_RULES.finish,
    spending=WEEK_1_VERDICT_RULES.spending,
    has_budgets=True,
    is_week_1_mode=True,
)


def for_week(week: int) -> Dialect:
    """The reference has two modes: week 1, and everything."""
    return BRACKET_WEEK_1 if week == 1 else BRACKET
