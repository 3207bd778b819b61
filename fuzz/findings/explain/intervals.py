"""Finds the first value whose interval the compiler has wrong, by asking which bounds it can prove."""

from typing import NamedTuple

from fuzz.checks.commands import RUN
from fuzz.findings.explain.lab import Experiment, Lab
from oracle.checks.bounds import windows
from oracle.dialect import Dialect
from oracle.graph import Graph, Node, slot_of, walk
from oracle.interpreter.arrays import Array
from oracle.literals import MAX, MIN, i32, literal
from oracle.program import Attrs, Operand, Statement, reached_by
from shrinker.snapshot import Snapshot

# A view's bounds further out than this would need a buffer that is a test of something else.
_REACH = 512
_MOST_ASKED = 8


class WrongInterval(NamedTuple):
    """A node, and the experiment that showed its interval to be wrong."""

    node: Node
    trial: Experiment

    def __str__(self) -> str:
        is_wider = self.trial.case.graph is not None
        shown = (
            "wider, as it refuses a bound that holds" if is_wider else "narrower, as it takes a false bound"
        )
        return f"{self.node.label} is in {self.node.interval}; your compiler's interval is {shown}"


def bounded_in(graph: Graph, dialect: Dialect) -> list[Node]:
    """The nodes whose intervals decide whether the program is valid."""
    calls = [node for node in graph.nodes if node.op == "call" and _has_limits(dialect)]
    offsets = [access.offset for node in graph.nodes for access in windows(node)]
    return [*offsets, *(argument for call in calls for argument in call.inputs)]


def first_wrong(lab: Lab, graph: Graph, snapshot: Snapshot, roots: list[Node]) -> WrongInterval | None:
    """Among `roots` and all that they come from. `graph` may hold a statement that is out of bounds."""
    askers = [_Asker(lab, graph, node) for node in walk(roots) if _can_ask(node, lab.dialect)][:_MOST_ASKED]
    windows = {asker: asker.windows(snapshot.values(asker.node.name)) for asker in askers}
    command = RUN if RUN.name in lab.cold.target.demands.commands else lab.command
    lab.prepare((asker.text(*window) for asker in askers for window in windows[asker]), command)
    for asker in askers:
        for low, high in windows[asker]:
            (trial,) = lab.run([asker.text(low, high)], command)
            if _is_misjudged(trial) and not _is_misjudged(lab.run([asker.control(low, high)], command)[0]):
                return WrongInterval(asker.node, trial)
    return None


def _has_limits(dialect: Dialect) -> bool:
    return "argument-outside-limits" in dialect.rules


def _can_ask(node: Node, dialect: Dialect) -> bool:
    is_scalar = node.kind == "value" and not node.shape and node.dtype != "f32"
    can_call = _has_limits(dialect) and not any(param.shape for param in node.params)
    return bool(node.name) and node.op != "const" and is_scalar and (can_call or not node.params)


def _is_misjudged(trial: Experiment) -> bool:
    """A compiler that takes a view out of bounds may go on to crash on it."""
    return trial.failure is not None and (trial.failure.wrongly == "refused") == (
        trial.case.graph is not None
    )


class _Asker:
    """Writes programs that are valid only if one node's interval lies within a window."""

    def __init__(self, lab: Lab, graph: Graph, node: Node) -> None:
        self._lab, self._graph, self.node = lab, graph, node
        # A param's limits need no memory, so they serve in week 1 and in the body of a call.
        self._uses_limits = _has_limits(lab.dialect) and not node.open
        self._least, self._most = (MIN, MAX) if self._uses_limits else (-2 * _REACH, 2 * _REACH)
        reach = MAX + 1 if self._uses_limits else _REACH
        self._low, self._high = max(int(node.interval.lo), -reach), min(int(node.interval.hi), reach)

    def windows(self, values: list[Array]) -> list[tuple[int, int]]:
        """Those that the interval fits, those that are one short, and those that leave out its value.

        An interval may be looser than ours at one end and not be wrong, so each end is also asked alone.
        """
        low, high = self._low, self._high
        windows = [(low, high), (low, self._most), (self._least, high), (low, high - 1), (low + 1, high)]
        for value in (int(each) for each in values[-1:] if low < each < high):
            windows += [(low, value - 1), (value + 1, high)]
        return [(start, end) for start, end in dict.fromkeys(windows) if start <= end]

    def control(self, low: int, high: int) -> bytes:
        """The same window on a literal, which tells a wrong interval from a wrong check of the bound."""
        value = low - 1 if self._low < low else min(self._high, high + 1)
        return self.text(low, high, literal(self.node.dtype, value))

    def text(self, low: int, high: int, stand_in: Operand | None = None) -> bytes:
        subject, added = stand_in or self.node.name, []
        if self.node.dtype == "bool":
            added, subject = [Statement("in_number", "where", (subject, i32(1), i32(0)))], "in_number"
        ask = self._as_argument if self._uses_limits else self._as_offset
        added += ask(subject, low, high, is_own=stand_in is None)
        test = Statement("in_test", "assert", (added[-1].name, i32(0)))
        return self._lab.text(reached_by(["in_test"], [*self._graph.program, *added, test]))

    def _as_argument(self, subject: Operand, low: int, high: int, is_own: bool) -> list[Statement]:
        added = [
            Statement("in_param", "param", (), Attrs(dtype="i32", slot=0, limits=(i32(low), i32(high)))),
            Statement("in_call", "call", ("in_param", subject)),
        ]
        params = self.node.params if is_own else ()
        least = {slot_of(p): literal(p.dtype, p.interval.lo if p.dtype == "i32" else 0) for p in params}
        arguments = [least.get(slot, i32(0)) for slot in range(max(least, default=-1) + 1)]
        return [*added, Statement("in_outer", "call", ("in_call", *arguments))] if least else added

    def _as_offset(self, subject: Operand, low: int, high: int, is_own: bool) -> list[Statement]:
        counters = sorted(self.node.open if is_own else (), key=lambda counter: -counter.id)
        slot = 1 + max((statement.attrs.slot or 0 for statement in self._graph.program), default=0)
        return [
            Statement("in_buffer", "buffer", (), Attrs(dtype="i32", size=high - low + 1, slot=slot)),
            Statement("in_offset", "add", (subject, i32(-low))),
            Statement("in_view", "shrink", ("in_buffer", "in_offset" if low else subject), Attrs(shape=())),
            Statement("in_loop0", "store", ("in_view", i32(0))),
            *(Statement(f"in_loop{n + 1}", "end", (f"in_loop{n}", c.name)) for n, c in enumerate(counters)),
            Statement("in_after", "after", ("in_buffer", f"in_loop{len(counters)}")),
            Statement("in_cell", "shrink", ("in_after", i32(0)), Attrs(shape=())),
            Statement("in_load", "load", ("in_cell",)),
        ]
