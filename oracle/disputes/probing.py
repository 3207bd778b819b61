"""Finds out whether a fault matters, by putting several values in its place and running on.

If an assert sees the same operands whatever is put there, a compiler might never have computed the fault.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oracle.checks.bounds import windows
from oracle.diagnostics import Invalid
from oracle.flatten import flatten
from oracle.graph import Graph, Node, slot_of, walk
from oracle.interpreter.arrays import NUMPY_DTYPES, Array, bits_of, initial_buffers
from oracle.interpreter.machine import Machine, Values
from oracle.interpreter.run import Evaluator
from oracle.interpreter.scalars import HAZARDS
from oracle.literals import MAX, MIN
from oracle.schedule import schedule

_STAND_INS = {
    "bool": [False, True] * 4,
    "i8": [0, 1, -1, 2, 7, 100, -128, 127],
    "i32": [0, 1, -1, 2, 7, 1_000_003, MIN, MAX],
    "f32": [0.0, 1.0, -1.0, 2.5, 7.0, 1e6, -1e30, 1e30],
}
_ROWS = 8
# A stand-in can become a loop's bound.
_STEP_LIMIT = 20_000


class Probe(NamedTuple):
    """What became of the faults of the first assert that has any."""

    matters: bool
    passed_through: frozenset[str] = frozenset()  # The ops that met a faulty value.
    skipped_a_loop: bool = False


def _varies(value: Array) -> bool:
    return len(value) > 1 and bool((bits_of(value) != bits_of(value[:1])).any())


class _ProbingMachine(Machine):
    def __init__(self, inputs: Values) -> None:
        super().__init__(inputs, rows=_ROWS, step_limit=_STEP_LIMIT)
        self.passed_through: set[str] = set()

    def compute(self, node: Node, operands: Sequence[Array]) -> Array:
        value = super().compute(node, operands)
        faulty = self._faulty(node, operands)
        return value if faulty is None or not faulty.any() else self._stand_in(node, faulty, value)

    def _faulty(self, node: Node, operands: Sequence[Array]) -> Array | None:
        if node.op == "param":
            return np.ones(1, bool)
        if node.op == "index":
            outside = np.zeros(1, bool)
            for access, position in zip(windows(node), operands[1:], strict=True):
                outside = outside | (position < 0) | (position > access.last)
            return outside.reshape(-1, *(1,) * len(node.shape))
        if node.primitive not in HAZARDS:
            return None
        faulty = HAZARDS[node.primitive].where(*operands)
        if node.op == "cast":
            return faulty
        # `div x x`, and a zero divided or shifted, fold without a look at the second operand.
        return None if node.args[0] is node.args[1] else np.asarray(faulty & (operands[0] != 0))

    def _stand_in(self, node: Node, where: Array, value: Array) -> Array:
        stand_ins = np.array(_STAND_INS[node.dtype], NUMPY_DTYPES[node.dtype])
        if node.dtype == "i32":
            stand_ins = np.clip(stand_ins, *node.interval)
        return np.where(where, stand_ins.reshape(-1, *(1,) * len(node.shape)), value)

    def _fault(self, node: Node, rule: str, where: Array, operands: Sequence[Array]) -> None:
        """No row stops."""

    def _record(self, values: Values, node: Node, value: Array) -> None:
        faulty = [at for at, used in enumerate(node.inputs) if used in values and _varies(values[used])]
        if faulty:
            self.passed_through.add(node.op)
        # The text and the reference agree that a spare argument is evaluated.
        if node.op == "call" and set(faulty) - {slot_of(param) for param in node.args[0].params}:
            value = self._stand_in(node, np.ones(1, bool), value)
        super()._record(values, node, value)


def probe_first_fault(graph: Graph) -> Probe | None:
    """None if the asserts run without a fault."""
    evaluator = Evaluator(graph)
    for _, assertion in graph.asserts:
        try:
            evaluator.value(assertion)
        except Invalid:
            return _probe(graph, assertion)
    return None


def _probe(graph: Graph, assertion: Node) -> Probe:
    if assertion.has_memory:
        flat = flatten(graph)
        assertion = flat.image[assertion]
        machine = _ProbingMachine(dict(zip(flat.graph.buffers, initial_buffers(graph), strict=True)))
        machine.run(schedule([assertion], flat.homes))
    else:
        machine = _ProbingMachine({})
        machine.evaluate([assertion])
    finished = ~machine.too_long
    sides = [machine.values[side] for side in assertion.args if side in machine.values]
    return Probe(
        matters=any(len(side) > 1 and _varies(side[finished]) for side in sides),
        passed_through=frozenset(machine.passed_through),
        skipped_a_loop=any(node.op == "range" and node not in machine.values for node in walk([assertion])),
    )
