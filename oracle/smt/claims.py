"""What the bounds rules claim of a program: that some value stays between two ends."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from oracle.checks.bounds import windows
from oracle.graph import Graph, Node, slot_of
from oracle.intervals import Interval
from oracle.smt.script import Query, any_of
from oracle.smt.values import MOST_ELEMENTS, Encoder, limits_of


class Claim(NamedTuple):
    node: Node  # The view, value shrink, index, call or range.
    kind: str
    value: Node  # Its offset, index, argument or counter.
    allowed: Interval

    @property
    def rule(self) -> str | None:
        """The rule that demands a proof, in the dialects that have it."""
        return BOUNDS_RULES.get(self.kind)

    def follows_from(self, interval: Interval) -> bool:
        return bool(self.allowed.lo <= interval.lo and interval.hi <= self.allowed.hi)

    @property
    def role(self) -> str:
        return "offset" if self.kind in ("view", "slice") else self.kind

    def __str__(self) -> str:
        owner = "" if self.value is self.node else f" of {self.node.label}"
        return f"the {self.role} {self.value.label}{owner}"


BOUNDS_RULES = {
    "view": "view-out-of-bounds",
    "slice": "slice-out-of-bounds",
    "index": "index-unproven",
    "argument": "argument-outside-limits",
}


def claims_of(nodes: Iterable[Node]) -> list[Claim]:
    claims = []
    for node in nodes:
        if node.op in ("shrink", "index"):
            kind = "index" if node.op == "index" else "view" if node.is_view else "slice"
            claims += [Claim(node, kind, axis.offset, Interval(0, axis.last)) for axis in windows(node)]
        elif node.op == "range":
            claims.append(Claim(node, "counter", node, node.interval))
        elif node.op == "call":
            for param in sorted(node.args[0].params, key=slot_of):
                if param.attrs.limits is not None:
                    argument = node.inputs[slot_of(param)]
                    claims.append(Claim(node, "argument", argument, limits_of(param)))
    return claims


def reads_input(graph: Graph) -> Callable[[Node], bool]:
    """Tells the loads that are sure to see what their storage held at the start."""
    stored = {node.storage for node in graph.nodes if node.writes}
    has_loops = any(node.op == "end" for node in graph.nodes)
    return lambda load: load.storage not in stored or (load.version is load.storage and not has_loops)


def escape(encoder: Encoder, value: Node, interval: Interval, *also: str) -> Query:
    """Is there an input on which some element of `value` leaves `interval`, with no fault on the way?"""
    terms = [encoder.term(value, at) for at in range(min(value.size, MOST_ELEMENTS))]
    ways = [encoder.outside(value.dtype, term, *interval) for term in dict.fromkeys(terms)]
    if value.size > MOST_ELEMENTS:
        ways.append("true")
    return encoder.script.query(encoder.theory.logic, [any_of(ways), encoder.no_fault, *also], encoder.wanted)
