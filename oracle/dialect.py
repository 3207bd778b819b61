"""A dialect is a value: tables and functions that the rest of the oracle reads.

A variant of a dialect, such as one with a rule left out, is `dataclasses.replace` of it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from oracle.graph import Graph, Home, Node, Type
from oracle.intervals import IntervalRule
from oracle.ops import DEFAULT_WEEK, UNMERGED_OPS
from oracle.primitives import Signature
from oracle.program import Attrs, Program

if TYPE_CHECKING:
    from oracle.builder import Builder

# Gives the result's type, or raises Invalid.
TypeRule = Callable[["Dialect", str, Sequence[Node], Attrs], Type]
# Builds the nodes that a sugar op stands for.
Expansion = Callable[..., Node]
# (builder, node, its share, operand position) -> that operand's share.
Derivative = Callable[["Builder", Node, Node, int], Node]
# The offending node and the facts, or None.
Breach = tuple[Node, str] | None
GraphRule = Callable[[Sequence[Node]], Breach]
# About the live nodes, each at its place among the loops.
PlacedRule = Callable[[Mapping[Node, Home]], Breach]


class NodeRule(NamedTuple):
    """A rule about one well-typed node. `check` gives the facts if the node breaks it."""

    ops: frozenset[str]
    check: Callable[[Node], str | None]


class Contract(NamedTuple):
    """How the course's grader talks to a compiler."""

    verdict_command: tuple[str, ...]  # What comes before the file when a verdict is wanted.
    prints_verdicts: bool  # A line on stdout for each of many files, and not an exit code for one.
    words: Mapping[str, str]  # How each verdict reads.
    test_prefixes: Mapping[str, str]  # What a test's file name starts with, by verdict.


class Spent(NamedTuple):
    """How much of one budget a test uses."""

    rule: str
    unit: str
    amount: int
    most: int


@dataclass(frozen=True, eq=False)
class Dialect:
    name: str
    contract: Contract
    decode: Callable[[bytes], str]
    parse: Callable[[str], Program]
    format: Callable[[Program], str]
    ops: Mapping[str, int]  # The week that brings each op in.
    f32_week: int
    rules: frozenset[str]  # Those of `oracle.rules` that a program can break.
    primitives: Mapping[Signature, str]
    typing: Mapping[str, TypeRule]
    expansions: Mapping[str, Expansion]
    derivatives: Mapping[str, Derivative]
    intervals: Mapping[str, IntervalRule]
    node_rules: Mapping[str, NodeRule]
    graph_rules: Mapping[str, GraphRule]
    place: Callable[[Sequence[Node]], dict[Node, Home]]  # Homes of the live nodes, before loads sink.
    sink: Callable[[dict[Node, Home]], dict[Node, Home]]
    # These apply only to a program in which some range has an axis.
    placed_rules: Mapping[str, PlacedRule] = field(default_factory=dict)
    last_week: int = DEFAULT_WEEK
    unmerged_ops: frozenset[str] = UNMERGED_OPS
    has_list_operands: bool = False  # Shapes and data are operands in brackets, and not attributes.
    has_test_files: bool = False  # A verdict needs one assert, last, that everything feeds.
    has_budgets: bool = False
    is_week_1_mode: bool = False  # It bans what later weeks allow.
    # What a file must also satisfy to get a verdict, before and after the language's own rules.
    admit_test: Callable[[bytes], None] = lambda data: None
    finish_test: Callable[[str, Graph], None] = lambda source, graph: None
    spending: Callable[[bytes, Graph | None], list[Spent]] = lambda data, graph: []

    @cached_property
    def node_rules_by_op(self) -> dict[str, list[tuple[str, NodeRule]]]:
        by_op: dict[str, list[tuple[str, NodeRule]]] = {}
        for name, rule in self.node_rules.items():
            for op in rule.ops:
                by_op.setdefault(op, []).append((name, rule))
        return by_op

    def without(self, *rules: str) -> "Dialect":
        """This dialect less some of its rules about nodes, the graph and places."""
        return replace(
            self,
            node_rules={name: rule for name, rule in self.node_rules.items() if name not in rules},
            graph_rules={name: rule for name, rule in self.graph_rules.items() if name not in rules},
            placed_rules={name: rule for name, rule in self.placed_rules.items() if name not in rules},
        )
