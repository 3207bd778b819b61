"""The two things that a program computes: whether its asserts hold, and its outputs."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from oracle import limits
from oracle.diagnostics import Diagnostic, Invalid
from oracle.flatten import Flat, flatten
from oracle.graph import Graph, Node, slot_of, walk
from oracle.interpreter.arrays import Array, initial_buffers
from oracle.interpreter.machine import Machine, Observer
from oracle.schedule import Block, schedule


class Outputs(NamedTuple):
    buffers: list[Array]  # In slot order, each of shape (rows, length).
    usable: Array  # The rows that neither faulted nor ran too long.
    faults: dict[int, Diagnostic]


def run_outputs(
    flat: Flat,
    inputs: Sequence[Array] | None = None,
    *,
    block: Block | None = None,
    step_limit: int = limits.STEPS.most,
    spare_steps: int = limits.STEPS.most,
    observer: Observer | None = None,
) -> Outputs:
    """The final buffers for each row of `inputs`, by default the program's own data.

    `block` is a schedule to run in place of the language's own. Raises Invalid if that has a cycle.
    """
    machine = machine_for(
        flat.graph, inputs, step_limit=step_limit, spare_steps=spare_steps, observer=observer
    )
    machine.run(flat.outputs_schedule if block is None else block)
    return Outputs([machine.memory[buffer] for buffer in flat.graph.buffers], machine.usable, machine.faults)


def machine_for(
    graph: Graph,
    inputs: Sequence[Array] | None = None,
    *,
    step_limit: int = limits.STEPS.most,
    spare_steps: int = limits.STEPS.most,
    observer: Observer | None = None,
) -> Machine:
    """A machine whose buffers hold `inputs`, by default the program's own data."""
    inputs = initial_buffers(graph) if inputs is None else inputs
    contents = dict(zip(graph.buffers, inputs, strict=True))
    return Machine(
        contents,
        rows=max(map(len, inputs), default=1),
        step_limit=step_limit,
        spare_steps=spare_steps,
        observer=observer,
    )


def own_outputs(graph: Graph) -> dict[int, Array]:
    """The final buffers by slot, for the program's own data. Raises Invalid on a fault, or Refused."""
    flat = flatten(graph)
    machine = machine_for(flat.graph)
    machine.run(flat.outputs_schedule)
    _raise_if_stopped(machine)
    return {slot_of(buffer): machine.memory[buffer][0] for buffer in flat.graph.buffers}


class Evaluator:
    """Evaluates nodes as an assert would: each cone by itself, on fresh memory."""

    def __init__(self, graph: Graph, step_limit: int = limits.STEPS.most) -> None:
        self.graph = graph
        self.step_limit = step_limit
        self._pure = Machine()

    def value(self, node: Node) -> Array:
        """The one row of a node with no open range. Raises Invalid on a fault, or Refused."""
        machine = self._pure
        if node.has_memory:
            flat = flatten(self.graph)
            node = flat.image[node]
            inputs = {buffer: self._inputs[buffer] for buffer in walk([node]) if buffer.op == "buffer"}
            machine = Machine(inputs, step_limit=self.step_limit)
            machine.run(schedule([node], flat.homes))
        else:
            machine.evaluate([node])
            if machine.faults:
                # What it computed after the fault means nothing.
                self._pure = Machine()
        _raise_if_stopped(machine)
        if node not in machine.values:
            raise Invalid("value-never-computed", f"{node.label} is in a loop with no iterations", node.line)
        return machine.values[node][0:1]

    @cached_property
    def _inputs(self) -> dict[Node, Array]:
        return dict(zip(flatten(self.graph).graph.buffers, initial_buffers(self.graph), strict=True))


def first_failing_assert(graph: Graph, step_limit: int = limits.STEPS.most) -> str | None:
    """Raises Invalid if an assert faults before any fails."""
    evaluator = Evaluator(graph, step_limit)
    return next((name for name, node in graph.asserts if not evaluator.value(node)[0]), None)


def _raise_if_stopped(machine: Machine) -> None:
    if machine.faults:
        rule, line, facts = machine.faults[0]
        raise Invalid(rule, facts, line)
    if machine.too_long[0]:
        limits.Limit(machine.step_limit, limits.STEPS.what).enforce(machine.step_limit + 1)
