"""Finds the first value whose interval the compiler has wrong, by asking which bounds it can prove."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fuzz.checks.commands import RUN
from fuzz.findings.explain.lab import Experiment, Lab
from fuzz.findings.grouping import SOMEHOW
from oracle.checks.bounds import windows
from oracle.dialect import Dialect
from oracle.features import typed_part
from oracle.graph import Graph, Node, slot_of, walk
from oracle.interpreter.arrays import Array
from oracle.literals import MAX, MIN, DType, i32, literal
from oracle.program import Attrs, Operand, Statement, reached_by
from shrinker.snapshot import Snapshot
from shrinker.spell import first_cell

# A view's bounds further out than this would need a buffer that is a test of something else.
_REACH = 512
_MOST_ASKED = 8
# Divided by this, the whole range of i32 is within reach.
_SCALE = 1 << 23
# The names of a value that may be any i32, and of one that has the interval of the node in another way.
_UNKNOWN, _ALIKE = "in_unknown", "in_alike"
_WRAPPING = ("add", "sub", "neg", "mul", "shl")
_OVERFLOWING_SUM = (
    Statement("any", "param", (), Attrs(dtype="i32", slot=0)),
    Statement("bit", "mod", ("any", i32(2))),
    Statement("sum", "add", ("bit", i32(MAX))),
)


class WrongInterval(NamedTuple):
    """A node, and the experiment that showed its interval to be wrong."""

    node: Node
    trial: Experiment
    is_any_overflow: bool = False  # It overflows, and the interval of a sum that does is wrong too.

    @property
    def fingerprints(self) -> tuple[str, ...]:
        """The ops that can overflow nearly always share the test for it."""
        own = f"interval of {self.node.primitive or self.node.op}"
        return "interval that overflows" if self.is_any_overflow else own, own + SOMEHOW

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
    wrong = _first_misjudged(lab, {each: each.windows(snapshot.values(each.node.name)) for each in askers})
    if wrong is None or not _overflows(wrong.node):
        return wrong
    return wrong._replace(is_any_overflow=wrong.node.op == "add" or _misjudges_a_sum(lab))


def _misjudges_a_sum(lab: Lab) -> bool:
    graph = typed_part(_OVERFLOWING_SUM, lab.dialect)
    asker = _Asker(lab, graph, graph.names[_OVERFLOWING_SUM[-1].name])
    return _first_misjudged(lab, {asker: asker.windows([np.array(MAX), np.array(MIN)])}) is not None


def _first_misjudged(lab: Lab, windows: "dict[_Asker, list[tuple[int, int]]]") -> WrongInterval | None:
    command = RUN if RUN.name in lab.cold.target.demands.commands else lab.command
    lab.prepare((asker.text(*window) for asker in windows for window in windows[asker]), command)
    for asker in windows:
        for low, high in windows[asker]:
            (trial,) = lab.run([asker.text(low, high)], command)
            if _is_misjudged(trial) and not any(
                map(_is_misjudged, lab.run(asker.controls(low, high), command))
            ):
                return WrongInterval(asker.node, trial)
    return None


def _has_limits(dialect: Dialect) -> bool:
    return "argument-outside-limits" in dialect.rules


def _can_ask(node: Node, dialect: Dialect) -> bool:
    is_scalar = node.kind == "value" and not node.shape and node.dtype != "f32"
    has_stand_in = node.op == "param" and not _has_limits(dialect)
    is_own = bool(node.name) and node.op != "const" and not has_stand_in
    return is_own and is_scalar and not any(param.shape for param in node.params)


def _overflows(node: Node) -> bool:
    return node.op in _WRAPPING and node.dtype == "i32" and tuple(node.interval) == (MIN, MAX)


def _is_misjudged(trial: Experiment) -> bool:
    """A compiler that takes a view out of bounds may go on to crash on it."""
    return trial.failure is not None and (trial.failure.wrongly == "refused") == (
        trial.case.graph is not None
    )


def _loading(name: str, dtype: DType, slot: int) -> list[Statement]:
    return [
        Statement(f"{name}_buffer", "buffer", (), Attrs(dtype=dtype, size=1, slot=slot)),
        first_cell(f"{name}_cell", f"{name}_buffer"),
        Statement(name, "load", (f"{name}_cell",)),
    ]


class _Asker:
    """Writes programs that are valid only if one node's interval lies within a window."""

    def __init__(self, lab: Lab, graph: Graph, node: Node) -> None:
        self._lab, self._graph, self.node = lab, graph, node
        self._free_slot = 1 + max((statement.attrs.slot or 0 for statement in graph.program), default=0)
        # A param's limits need no memory, so they serve in week 1 and in the body of a call.
        self._uses_limits = _has_limits(lab.dialect) and not node.open
        self._least, self._most = (MIN, MAX) if self._uses_limits else (-2 * _REACH, 2 * _REACH)
        reach = MAX + 1 if self._uses_limits else _REACH
        # Where an overflow is missed, the interval is wrong only far from zero.
        self._scale = _SCALE if not self._uses_limits and _overflows(node) else 1
        low, high = (int(end / self._scale) for end in node.interval)
        self._low, self._high = max(low, -reach), min(high, reach)

    def windows(self, values: list[Array]) -> list[tuple[int, int]]:
        """Those that the interval fits, those that are one short, and those that leave out its value.

        An interval may be looser than ours at one end and not be wrong, so each end is also asked alone.
        """
        low, high = self._low, self._high
        if self._scale > 1:
            # An interval that has overflowed sticks out at one end, and leaves out values at the other.
            seen = [int(each / self._scale) for each in values] or [0]
            ends = [(low, high), (min(seen), max(seen)), (0, 0)]
            return [
                each for a, b in dict.fromkeys(ends) for each in ((self._least, b - 1), (a + 1, self._most))
            ]
        windows = [(low, high), (low, self._most), (self._least, high)]
        # An interval that has turned inside out fits a window on either side of its one value.
        windows += (
            [(low, high - 1), (low + 1, high)] if low < high else [(low - 2, low - 1), (low + 1, low + 2)]
        )
        for value in (each for each in [*map(int, values[-1:]), 0] if low < each < high):
            windows += [(low, value - 1), (value + 1, high)]
        return [(start, end) for start, end in dict.fromkeys(windows) if MIN <= start <= end <= MAX]

    def controls(self, low: int, high: int) -> list[bytes]:
        """The same window on plain values, which tells a wrong interval from a wrong check of the bound.

        And limits that any interval fits, since the compiler may refuse the node for another reason.
        """
        value = low - 1 if self._low < low else min(self._high, high + 1)
        plain: list[Operand] = [_UNKNOWN] if self._scale > 1 else [i32(value), _ALIKE]
        texts = [self.text(low, high, each) for each in plain]
        return [*texts, self.text(MIN, MAX)] if self._uses_limits else texts

    def text(self, low: int, high: int, stand_in: Operand | None = None) -> bytes:
        subject, added = stand_in or self.node.name, []
        if self.node.dtype == "bool" and stand_in is None:
            added, subject = [Statement("in_number", "where", (subject, i32(1), i32(0)))], "in_number"
        if self._scale > 1:
            added, subject = [Statement("in_scaled", "div", (subject, i32(_SCALE)))], "in_scaled"
        if self._uses_limits:
            added += self._as_argument(subject, low, high, is_own=stand_in is None)
        else:
            added += self._as_offset(subject, low, high)
        test = Statement("in_test", "assert", (added[-1].name, i32(0)))
        return self._lab.text(reached_by(["in_test"], [*self._program(), *added, test]))

    def _program(self) -> Iterator[Statement]:
        """With the plain values, and a load for each param that has no limits: it has the same interval."""
        slots = itertools.count(self._free_slot + 1)
        yield from _loading(_UNKNOWN, "i32", next(slots))
        ends = i32(self._low), i32(self._high)
        yield Statement("in_which", "cmplt", (_UNKNOWN, i32(0)))
        if self.node.op == "index":
            yield Statement(_ALIKE, "where", ("in_which", *ends))
        else:
            # A literal position needs no memory, but a bound is firm only if a run can really pass it.
            yield Statement("in_position", "cast", ("in_which",), Attrs(dtype="i32"))
            yield Statement("in_ends", "stack", ends)
            yield Statement(_ALIKE, "index", ("in_ends", i32(0) if self._uses_limits else "in_position"))
        for statement in self._graph.program:
            node = self._graph.names.get(statement.name)
            is_free = statement.op == "param" and node in self.node.params and not self._uses_limits
            yield from _loading(statement.name, node.dtype, next(slots)) if node and is_free else [statement]

    def _as_argument(self, subject: Operand, low: int, high: int, is_own: bool) -> list[Statement]:
        added = [
            Statement("in_param", "param", (), Attrs(dtype="i32", slot=0, limits=(i32(low), i32(high)))),
            Statement("in_call", "call", ("in_param", subject)),
        ]
        params = self.node.params if is_own else ()
        least = {slot_of(p): literal(p.dtype, 0 if p.dtype == "f32" else p.interval.lo) for p in params}
        arguments = [least.get(slot, i32(0)) for slot in range(max(least, default=-1) + 1)]
        return [*added, Statement("in_outer", "call", ("in_call", *arguments))] if least else added

    def _as_offset(self, subject: Operand, low: int, high: int) -> list[Statement]:
        # The control has the loops too, since it may be they that the compiler stumbles over.
        counters = sorted(self.node.open, key=lambda counter: -counter.id)
        return [
            Statement(
                "in_buffer", "buffer", (), Attrs(dtype="i32", size=high - low + 1, slot=self._free_slot)
            ),
            Statement("in_offset", "add", (subject, i32(-low))),
            Statement("in_view", "shrink", ("in_buffer", "in_offset" if low else subject), Attrs(shape=())),
            Statement("in_loop0", "store", ("in_view", i32(0))),
            *(Statement(f"in_loop{n + 1}", "end", (f"in_loop{n}", c.name)) for n, c in enumerate(counters)),
            Statement("in_after", "after", ("in_buffer", f"in_loop{len(counters)}")),
            first_cell("in_cell", "in_after"),
            Statement("in_load", "load", ("in_cell",)),
        ]
