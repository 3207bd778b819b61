"""Finds the first integer whose interval the compiler has wrong, by asking which bounds it can prove."""

from typing import NamedTuple

from fuzz.findings.explain.lab import Experiment, Lab
from oracle.checks.bounds import accesses
from oracle.graph import Graph, Node, slot_of, walk
from oracle.interpreter.arrays import Array
from oracle.literals import i32, literal
from oracle.program import Attrs, Operand, Statement, reached_by
from shrinker.snapshot import Snapshot

# Bounds further out than this would need a buffer that is a test of something else.
_REACH = 512
_MOST_ASKED = 8


class WrongInterval(NamedTuple):
    node: Node
    is_too_wide: bool

    def __str__(self) -> str:
        shown = (
            "wider, as it refuses a bound that holds"
            if self.is_too_wide
            else "narrower, as it takes a bound that does not hold"
        )
        return f"{self.node.label} is in {self.node.interval}; your compiler's interval is {shown}"


def first_wrong(lab: Lab, graph: Graph, snapshot: Snapshot) -> WrongInterval | None:
    """`graph` holds the statements that have a type, even if one of them is out of bounds."""
    offsets = [access.offset for node in graph.nodes for access in accesses(node)]
    offsets += [
        each for node in graph.nodes if node.op == "call" and _has_limits(lab) for each in node.inputs
    ]
    nodes = [n for n in walk(offsets) if n.name and n.op != "const" and n.type == ("value", "i32", ())]
    nodes = [n for n in nodes if not n.params or (_has_limits(lab) and not any(p.shape for p in n.params))]
    asked = {node: _windows(node, snapshot.values(node.name)) for node in nodes[:_MOST_ASKED]}
    texts = {node: [_bounded(lab, graph, node, *window) for window in asked[node]] for node in asked}
    lab.prepare(text for some in texts.values() for text in some)
    for node, windows in asked.items():
        for (low, high), trial in zip(windows, lab.run(texts[node]), strict=True):
            if _is_misjudged(trial) and not _is_misjudged(_control(lab, graph, node, low, high)):
                return WrongInterval(node, is_too_wide=trial.case.graph is not None)
    return None


def _has_limits(lab: Lab) -> bool:
    return "argument-outside-limits" in lab.dialect.rules


def _ends(node: Node) -> tuple[int, int]:
    return max(int(node.interval.lo), -_REACH), min(int(node.interval.hi), _REACH)


def _windows(node: Node, values: list[Array]) -> list[tuple[int, int]]:
    """Those that the interval fits, those that are one short, and those that leave out its value.

    An interval may be looser than ours at one end and not be wrong, so each end is also asked alone.
    """
    low, high = _ends(node)
    windows = [(low, high), (low, high + _REACH), (low - _REACH, high), (low, high - 1), (low + 1, high)]
    for value in (int(each) for each in values[-1:] if low < each < high):
        windows += [(low, value - 1), (value + 1, high)]
    return [(start, end) for start, end in windows if start <= end]


def _is_misjudged(trial: Experiment | None) -> bool:
    """A compiler that takes a view out of bounds may go on to crash on it."""
    failure = trial and trial.failure
    return bool(
        trial
        and failure
        and (failure.wrongly == "refused" if trial.case.graph else failure.wrongly != "refused")
    )


def _control(lab: Lab, graph: Graph, node: Node, low: int, high: int) -> Experiment | None:
    """The same bound on a literal, which tells a wrong interval from a wrong check of the bound."""
    least, most = _ends(node)
    offset = low - 1 if least < low else min(most, high + 1)
    return lab.run([_bounded(lab, graph, node, low, high, i32(offset))])[0]


def _bounded(
    lab: Lab, graph: Graph, node: Node, low: int, high: int, stand_in: Operand | None = None
) -> bytes:
    """A program that is valid only if the node's interval lies within [low, high]."""
    ask = _as_argument if _has_limits(lab) and not node.open else _as_offset
    added = ask(graph, node, low, high, stand_in)
    test = Statement("in_test", "assert", (added[-1].name, i32(0)))
    return lab.text(reached_by(["in_test"], [*graph.program, *added, test]))


def _as_argument(graph: Graph, node: Node, low: int, high: int, stand_in: Operand | None) -> list[Statement]:
    """This needs no memory, so it serves in week 1, and inside the body of a call."""
    added = [
        Statement("in_param", "param", (), Attrs(dtype="i32", slot=0, limits=(i32(low), i32(high)))),
        Statement("in_call", "call", ("in_param", stand_in or node.name)),
    ]
    least = {slot_of(p): literal(p.dtype, p.interval.lo if p.dtype == "i32" else 0) for p in node.params}
    arguments = [least.get(slot, i32(0)) for slot in range(max(least, default=-1) + 1)]
    return (
        [*added, Statement("in_outer", "call", ("in_call", *arguments))] if least and not stand_in else added
    )


def _as_offset(graph: Graph, node: Node, low: int, high: int, stand_in: Operand | None) -> list[Statement]:
    counters = [] if stand_in else sorted(node.open, key=lambda counter: -counter.id)
    slot = 1 + max((statement.attrs.slot or 0 for statement in graph.program), default=0)
    offset = stand_in or node.name
    return [
        Statement("in_buffer", "buffer", (), Attrs(dtype="i32", size=high - low + 1, slot=slot)),
        Statement("in_offset", "add", (offset, i32(-low))),
        Statement("in_view", "shrink", ("in_buffer", "in_offset" if low else offset), Attrs(shape=())),
        Statement("in_loop0", "store", ("in_view", i32(0))),
        *(Statement(f"in_loop{at + 1}", "end", (f"in_loop{at}", c.name)) for at, c in enumerate(counters)),
        Statement("in_after", "after", ("in_buffer", f"in_loop{len(counters)}")),
        Statement("in_cell", "shrink", ("in_after", i32(0)), Attrs(shape=())),
        Statement("in_load", "load", ("in_cell",)),
    ]
