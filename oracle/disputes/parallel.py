"""Rows about the parallel weeks: digits, nesting, privacy and i8."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from oracle.accesses import Access, accesses, private_allocs
from oracle.check import check
from oracle.checks.nesting import not_inside
from oracle.checks.races import RACE_RULES, Digit, carry, contended, digits_of, pins, race_rule
from oracle.diagnostics import Invalid
from oracle.dialect import Breach, Dialect
from oracle.disputes.case import Case
from oracle.graph import Home, Node
from oracle.ops import DIGIT_AXES, PRIVATE_AXES
from oracle.placement import homes_of
from oracle.schedule import cone_with_loops


def _digits(case: Case) -> Iterator[tuple[Node, list[Digit]]]:
    """Each range that the digit rule checks, with the digits of each access that it checks for it."""
    for loop in contended(homes_of(case.graph), DIGIT_AXES) if case.graph.has_axes else ():
        yield from ((loop.counter, digits_of(access, loop.varying)) for access in loop.accesses)


def needs_idle_digit_dropped(case: Case) -> bool:
    return any(
        carry(digits) or all(digit.counter is not counter for digit in digits)
        for counter, digits in _digits(case)
    )


def is_pinned_by_div_alone(case: Case) -> bool:
    return any(not pins(digits, counter, by_div_one=False) for counter, digits in _digits(case))


def _with_falling_terms_as_spans(access: Access, varying: frozenset[Node]) -> list[Digit]:
    return [
        Digit(1, term.interval.hi - term.interval.lo, term)
        if (term := digit.term) and digit.coefficient < 1
        else digit
        for digit in digits_of(access, varying)
    ]


def with_falling_inner_terms(dialect: Dialect) -> Dialect:
    rule = partial(race_rule, digits_in=_with_falling_terms_as_spans)
    return replace(dialect, placed_rules={**dialect.placed_rules, RACE_RULES: rule})


def with_kernels_in_threads(dialect: Dialect) -> Dialect:
    def rule(homes: Mapping[Node, Home]) -> Breach:
        return not_inside(("thread",), PRIVATE_AXES)(homes) or not_inside(("global",), ("global",))(homes)

    return replace(dialect, placed_rules={**dialect.placed_rules, "nested-parallel-loops": rule})


def has_dead_parallel_access(case: Case) -> bool:
    homes = homes_of(case.graph)
    dead = (node for node in case.graph.nodes if node not in homes and accesses(node))
    return any(counter.attrs.axis not in (None, "loop", "upcast") for node in dead for counter in node.open)


def privacy_depends_on_the_cone(case: Case) -> bool:
    if not case.graph.has_axes or not case.nodes("alloc"):
        return False
    flat = case.flat
    checked = {alloc for allocs in private_allocs(flat.homes).values() for alloc in allocs}
    cones = (cone_with_loops([flat.image[root] for root in roots], flat.homes) for roots in case.runs)
    run = (private_allocs({node: flat.homes[node] for node in cone}) for cone in cones)
    return any(not checked.issuperset(allocs) for private in run for allocs in private.values())


def with_i8_asserts(dialect: Dialect) -> Dialect:
    rule = dialect.node_rules["assert-not-literal"]
    lenient = rule._replace(check=lambda node: None if node.args[1].dtype == "i8" else rule.check(node))
    return replace(dialect, node_rules={**dialect.node_rules, "assert-not-literal": lenient})


def needs_i8_intervals(case: Case) -> bool:
    if all(node.args[0].dtype != "i8" for node in case.nodes("cast")):
        return False
    rules = {key: rule for key, rule in case.dialect.intervals.items() if "i8" not in key}
    try:
        check(case.graph.program, replace(case.dialect, intervals=rules), case.folder)
    except Invalid:
        return True
    return False
