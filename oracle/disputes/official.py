"""Points of bracket week 1 that this course decides, and that other readers of the official handout do not.

They change no blame. A finding only mentions them, for a student of the official course.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from oracle.check import read
from oracle.diagnostics import Invalid
from oracle.dialect import Dialect, NodeRule
from oracle.dialects.bracket import BRACKET_WEEK_1 as WEEK_1
from oracle.disputes.case import SIZE_BUDGETS
from oracle.graph import Node
from oracle.intervals import Arithmetic, Interval, IntervalRule
from oracle.limits import Refused
from oracle.literals import wrap
from oracle.ops import ELEMENTWISE
from oracle.verdict import Judgement, judge

_INTEGER = re.compile(rb"(?<![^\s\[\]=])(?:-?[0-9]+|0x[0-9a-fA-F]+)(?![^\s\[\]#%])")
_BINDING = re.compile(rb"(%\w+)\s*=(.*?)(?=%\w+\s*=|\Z)", re.DOTALL)


class _Test(NamedTuple):
    """A week 1 test without its comments, and this course's answer."""

    code: bytes
    judgement: Judgement

    @property
    def nodes(self) -> list[Node]:
        """Empty if the answer comes before any rule about nodes, or is a refusal already."""
        graph = self.judgement.graph
        return graph.nodes if graph is not None and self.judgement.rule in (None, "too-costly") else []

    def changes(self, rule: str, mend: Callable[[bytes], bytes] = bytes, dialect: Dialect = WEEK_1) -> bool:
        """Whether it is refused under `rule`, and not once its text is mended or its dialect is another."""
        return self.judgement.rule == rule and judge(mend(self.code), dialect).verdict != "invalid"


def official_points(data: bytes, judgement: Judgement, dialect: Dialect) -> tuple[str, ...]:
    """A sentence for each point on whose other side the file's verdict would be another."""
    if dialect.name != WEEK_1.name:
        return ()
    with suppress(Refused):
        # In a later week, a test still counts if week 1 gives it the same verdict.
        own = judgement if dialect.is_week_1_mode else judge(data, WEEK_1)
        if own.verdict == judgement.verdict:
            return tuple(_sentences(_Test(re.sub(rb"#[^\n]*", b"", data), own)))
    return ()


def _wrapping(key: str, exact: Callable[[int, int], int]) -> IntervalRule:
    def combine(ar: Arithmetic, a: Interval, b: Interval) -> Interval:
        if a.lo == a.hi and b.lo == b.hi:
            return Interval(*[wrap(exact(a.lo, b.lo))] * 2)
        return WEEK_1.intervals[key].combine(ar, a, b)

    return IntervalRule(combine)


_WRAPPING = replace(
    WEEK_1,
    intervals={
        **WEEK_1.intervals,
        "add_i32": _wrapping("add_i32", lambda a, b: a + b),
        "mul_i32": _wrapping("mul_i32", lambda a, b: a * b),
        "shl_masked": _wrapping("shl_masked", lambda a, b: a << (b & 31)),
        "div_floor": _wrapping("div_floor", lambda a, b: a // b if b else -1),
    },
)
_BANS = WEEK_1.node_rules["later-week"]
_VECTOR_ASSERTS = replace(
    WEEK_1, node_rules={**WEEK_1.node_rules, "later-week": NodeRule(_BANS.ops - {"assert"}, _BANS.check)}
)


def _has_bad_attribute_over_budget(test: _Test) -> bool:
    if test.judgement.rule in SIZE_BUDGETS:
        try:
            read(test.code, WEEK_1)
        except Invalid as error:
            return error.diagnostic.rule in ("missing-attribute", "bad-attribute")
    return False


def _wrapped(integer: re.Match[bytes]) -> bytes:
    return b"%d" % wrap(int(integer[0], 16 if b"x" in integer[0] else 10))


def _repeats_its_assert(test: _Test) -> bool:
    graph = test.judgement.graph
    if graph is None or len(graph.asserts) < 2 or len({node for _, node in graph.asserts}) > 1:
        return False
    first, *later = (name for name, _ in graph.asserts)
    aliased = tuple(
        s._replace(op="alias", operands=(first,)) if s.name in later else s for s in graph.program
    )
    return test.changes("assert-count", lambda _: WEEK_1.format(aliased).encode())


def _in_order_of_use(code: bytes) -> bytes:
    bindings = _BINDING.findall(code)
    bodies = dict(bindings)
    uses = {name: [used for used in re.findall(rb"%\w+", body) if used in bodies] for name, body in bindings}
    with suppress(CycleError):
        if len(bodies) == len(bindings):
            return b"\n".join(name + b"=" + bodies[name] for name in TopologicalSorter(uses).static_order())
    return code


def _has_computed_element(node: Node) -> bool:
    return node.op == "stack" and not all(arg.literal for arg in node.args)


def _sentences(test: _Test) -> Iterator[str]:
    if any(map(_has_computed_element, test.nodes)):
        yield "this course lets a stack hold a computed element, and others refuse it"
    if any(test.changes(rule, dialect=_WRAPPING) for rule in ("index-unproven", "argument-outside-limits")):
        yield "this course knows no interval for a constant that wraps, and others know its value"
    if test.changes("later-week", dialect=_VECTOR_ASSERTS):
        yield "this course refuses an assert on vectors in week 1, and others accept it"
    if _repeats_its_assert(test):
        yield "this course refuses one assert that is written twice, and others count it once"
    if _has_bad_attribute_over_budget(test):
        yield "this course counts the budgets before it looks at attributes, and others reject the file"
    if test.changes("bad-syntax", lambda code: re.sub(rb"[\f\v]", b" ", code)):
        yield "this course refuses a form feed or a vertical tab, and others take it for a blank"
    if any(node.shape and node.op in ELEMENTWISE for node in test.nodes):
        yield "this course's reference accepts arithmetic on vectors in week 1, and others refuse it"
    if test.judgement.rule == "integer-out-of-range":
        verdict = judge(_INTEGER.sub(_wrapped, test.code), WEEK_1).verdict
        if verdict == "overbudget":
            yield "this course rejects a literal beyond i32 before it counts the budgets, and others do not"
        elif verdict != "invalid":
            yield "this course rejects a literal beyond i32, which the handout leaves open"
    if any(node.primitive in ("or", "and") for node in test.nodes):
        yield "this course allows add, mul and max on bool, which the handout leaves open"
    if test.changes("undefined-name", _in_order_of_use):
        yield "this course rejects a name that is used before it is bound, which the handout leaves open"
    if test.judgement.rule == "unbound-param":
        yield "this course rejects a param outside any call, which the handout leaves open"
    if test.nodes and re.search(rb"\bslot=0[0-9]", test.code):
        yield "this course ignores leading zeros in a slot, which the handout leaves open"
