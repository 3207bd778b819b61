#!/usr/bin/env python3
"""The built-in compiler, except that it takes the text's side of one row: text_side.py ROW-ID ARGS...

Each is a correct compiler that must get no firm finding. None uses `oracle.disputes`, which they test.
"""

import sys
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import reduce
from pathlib import Path
from unittest.mock import patch

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from fuzz.compilers import builtin
from oracle import verdict
from oracle.builder import Builder
from oracle.checks import ordering
from oracle.diagnostics import Invalid
from oracle.dialect import NodeRule
from oracle.dialects.bracket.rules import place_in_listing_loops
from oracle.graph import users_of, walk
from oracle.intervals import FULL, Interval, IntervalRule, either, hull
from oracle.ops import ELEMENTWISE, OPS
from oracle.placement import common_prefix, home_of_uses, place_by_open_ranges


def refusing(ops, is_wrong):
    rule = NodeRule(frozenset(ops), lambda node: "the text forbids this" if is_wrong(node) else None)
    return lambda dialect: replace(dialect, node_rules={**dialect.node_rules, "operand-kind": rule})


def with_graph_rule(rule):
    return lambda dialect: replace(dialect, graph_rules={**dialect.graph_rules, "operand-kind": rule})


def with_intervals(rules):
    return lambda dialect: replace(dialect, intervals={**dialect.intervals, **rules})


def refusing_programs(is_wrong):
    def adapt(dialect):
        def parse(source):
            program = dialect.parse(source)
            if is_wrong(program):
                raise Invalid("bad-syntax", "the text forbids this")
            return program

        return replace(dialect, parse=parse)

    return adapt


def sinking(choose):
    """`choose(users, homes, home, store_home)` gives each load's new home."""

    def sink(homes):
        stores = {node.version: homes[node] for node in homes if node.op == "store"}
        return homes | {
            load: choose(users, homes, homes[load], stores[load.version])
            for load, users in users_of(homes).items()
            if load.op == "load" and load.version in stores
        }

    return lambda dialect: replace(dialect, sink=sink)


def _if_entered(wanted, home, store_home):
    depth = len(home) + 1
    return wanted if len(wanted) >= depth and wanted[:depth] == store_home[:depth] else home


def _only_if_innermost_stores(users, homes, home, store_home):
    wanted = home_of_uses(users, homes)
    return wanted if len(wanted) > len(home) and store_home[: len(wanted)] == wanted else home


def _ignoring_dead_uses(users, homes, home, store_home):
    needed = set(walk(node for node in homes if node.kind != "value"))
    running = [user for user in users if user in needed] or users
    return _if_entered(home_of_uses(running, homes), home, store_home)


def _bound_is_inside(users, homes, home, store_home):
    return _if_entered(reduce(common_prefix, (homes[user] for user in users)), home, store_home)


def _lesson_mod(ar, a, b):
    return Interval(0 if a.lo >= 0 else 1 - b.lo, b.lo - 1) if b.lo > 0 else FULL["i32"]


def _only_the_lessons_intervals(dialect):
    rules = {name: rule for name, rule in dialect.intervals.items() if name not in ("div_trunc", "index")}
    return replace(dialect, intervals=rules | {"mod_trunc": rules["mod_trunc"]._replace(combine=_lesson_mod)})


def _exact_xor(ar, a, b):
    return either(ar, a.lo == a.hi and b.lo == b.hi, Interval(a.lo ^ b.lo, a.lo ^ b.lo), FULL["i32"])


def _store_without_own_after(nodes):
    named = {s for n in nodes if n.op == "after" for s in n.args[1].stores if s.storage is n.storage}
    return next(((n, "no after of its own") for n in nodes if n.op == "store" and n not in named), None)


def _strict_gradient(dialect):
    def gradient(builder, y, x):
        result = dialect.expansions["gradient"](builder, y, x)
        for node in walk([y]):
            computed = node.op == "index" and not all(position.literal for position in node.args[1:])
            if (computed or node.op == "call" or node.attrs.op == "mul") and x in walk(node.inputs):
                raise Invalid("not-differentiable", f"{node.label} lies between x and y")
        return result

    return replace(dialect, expansions={**dialect.expansions, "gradient": gradient})


def _only_plain_utf8(dialect):
    return replace(dialect, decode=lambda data: data.decode(errors="replace"))


def _asserts_a_gradient(program):
    gradients = {statement.name for statement in program if statement.op == "gradient"}
    return any(s.op == "assert" and s.operands[1:] and s.operands[1] in gradients for s in program)


def _alias_is_refused(dialect):
    def finish_test(source, graph):
        if graph.program[-1].op != "assert":
            raise Invalid("assert-not-last", "the assert is not the last binding")
        dialect.finish_test(source, graph)

    return replace(dialect, finish_test=finish_test)


def _unchanged(dialect):
    return dialect


def _in_week_1(adapt, otherwise=_unchanged):
    return lambda dialect: (adapt if "later-week" in dialect.rules else otherwise)(dialect)


_SAME_AS_SOURCE = IntervalRule(hull, lambda node: [node.args[0].interval])

DIALECT_CHANGES = {
    "classic-3": _only_the_lessons_intervals,
    "classic-4": with_intervals({"xor_i32": IntervalRule(_exact_xor)}),
    "classic-9": lambda dialect: replace(dialect, unmerged_ops=dialect.unmerged_ops | {"store", "end"}),
    "classic-10": refusing(OPS, lambda node: node.kind == "value" and node.shape and node.open),
    "classic-14": lambda dialect: replace(dialect, place=place_in_listing_loops),
    "classic-15": with_graph_rule(_store_without_own_after),
    "classic-17": with_graph_rule(
        ordering.at_most_one("after", lambda after: None if after.open else after.args[0], "follow")
    ),
    "classic-18": sinking(_only_if_innermost_stores),
    "classic-19": sinking(_ignoring_dead_uses),
    "classic-21": _strict_gradient,
    "classic-23": _only_plain_utf8,
    "bracket-1": _in_week_1(refusing(ELEMENTWISE, lambda node: node.shape)),
    "bracket-3": _alias_is_refused,
    "bracket-6": refusing_programs(_asserts_a_gradient),
    "bracket-7": with_intervals(
        dict.fromkeys(("identity", "stage", "expand", "reshape", "permute", "shrink"), _SAME_AS_SOURCE)
    ),
    "bracket-8": _in_week_1(_unchanged, lambda dialect: dialect.without("index-unproven")),
    "bracket-9": lambda dialect: replace(
        dialect, node_rules={**dialect.node_rules, "open-range": ordering.NODE_RULES["open-range"]}
    ),
    "bracket-10": lambda dialect: replace(dialect, place=place_by_open_ranges),
    "bracket-11": _only_plain_utf8,
    "unsettled-bound": sinking(_bound_is_inside),
}


def folding(fold):
    """Runs the asserts of a checked graph after `fold(node)` has replaced some of its pure nodes."""
    run_asserts = verdict._run_asserts

    def run_folded(graph, step_limit):
        builder, image = Builder(graph.dialect), {}
        for node in graph.nodes:
            copy = builder.unchecked(node.op, tuple(image[arg] for arg in node.args), node.attrs, node.type)
            image[node] = copy if copy.has_memory or copy.open else fold(copy) or copy
        names = {name: image[node] for name, node in graph.names.items()}
        return run_asserts(replace(graph, nodes=builder.nodes, names=names), step_limit)

    return run_folded


def _absorb(node):
    if node.primitive == "mul_i32":
        return next((arg for arg in node.args if arg.literal and arg.literal.bits == 0), None)
    return None


def _discard(node):
    if node.op == "where" and node.args[0].literal:
        return node.args[1 if node.args[0].literal.bits else 2]
    if node.op == "index" and len(node.args) == 2 and node.args[0].op == "stack" and node.args[1].literal:
        return dict(enumerate(node.args[0].args)).get(node.args[1].literal.bits)
    return None


def _evaluating_every_argument(graph, step_limit):
    from oracle.interpreter.run import Evaluator

    evaluator = Evaluator(graph, step_limit)
    for name, assertion in graph.asserts:
        for call in (node for node in walk([assertion]) if node.op == "call"):
            for argument in call.inputs:
                evaluator.value(argument)
        if not evaluator.value(assertion)[0]:
            return name
    return None


ASSERT_RUNNERS = {
    "classic-6": folding(_absorb),
    "classic-7": folding(_discard),
    "classic-8": _evaluating_every_argument,
}
SIDES = (*DIALECT_CHANGES, *ASSERT_RUNNERS)


@contextmanager
def text_side(row):
    """Gives the function that adapts a dialect, and holds any patch that the row needs."""
    runner = ASSERT_RUNNERS.get(row)
    with patch.object(verdict, "_run_asserts", runner) if runner else nullcontext():
        yield DIALECT_CHANGES.get(row, _unchanged)


def main(argv):
    if not argv or argv[0] not in SIDES:
        print(f"usage: text_side.py ROW-ID ARGS...\nrows: {' '.join(SIDES)}", file=sys.stderr)
        return 2
    row, *arguments = argv
    # A later --dialect wins, since some classic rows hold in the bracket dialect too.
    dialect = "bracket" if row.startswith("bracket-") else "classic"
    with text_side(row) as adapt:
        return builtin.main(["--dialect", dialect, *arguments], adapt=adapt)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
