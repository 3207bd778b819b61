"""Runs the inputs that Z3 proposes in the interpreter, and sees what one value really comes to."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fuzz.prover.samples import filled
from oracle.diagnostics import Invalid
from oracle.flatten import flatten
from oracle.graph import Graph, Node, slot_of, walk
from oracle.interpreter.arrays import NUMPY_DTYPES, Array, initial_buffers, to_array, to_literals
from oracle.interpreter.machine import Machine
from oracle.intervals import Interval
from oracle.limits import Refused
from oracle.literals import MAX, MIN, DType, Literal
from oracle.program import spell_list
from oracle.schedule import Block, Loop, schedule
from oracle.smt.values import Encoder

STEP_LIMIT = 20_000
_EDGES = (0, 1, -1, 2, 7, 1000, -1000, MAX, MIN)


# From a node's value and its operands', each as (rows, elements) of int64, to the elements that are wanted.
Test = Callable[[Array, list[Array]], Array]


class Inputs(NamedTuple):
    """Rows of inputs, all of one height."""

    buffers: Sequence[Array]  # In slot order.
    params: Mapping[Node, Array]  # Those left out hold the value nearest to zero that they may.
    counters: Mapping[Node, int]  # Those left out are in their last iteration.


class Witness(NamedTuple):
    """An input on which the interpreter saw a value."""

    value: int
    buffers: dict[int, tuple[Literal, ...]]  # By slot, those that the value is computed from.
    params: dict[int, tuple[Literal, ...]]
    counters: dict[str, int]

    @property
    def input(self) -> str:
        parts = [f"slot {slot} = {spell_elements(items)}" for slot, items in self.buffers.items()]
        parts += [f"param {slot} = {spell_elements(items)}" for slot, items in self.params.items()]
        parts += [f"{label} = {count}" for label, count in self.counters.items()]
        return ", ".join(parts) or "any input"


def spell_elements(items: tuple[Literal, ...]) -> str:
    if len(items) <= 16:
        return spell_list(items)
    return "zeros but for " + (" ".join(f"[{at}]={x}" for at, x in enumerate(items) if x.bits) or "none")


def from_model(dtype: DType, number: int) -> Array:
    """A model gives an f32 as its bits."""
    return to_array(dtype, [Literal(dtype, number % 2**32 if dtype == "f32" else number)])


def inputs_of_model(graph: Graph, encoder: Encoder, model: Mapping[str, int]) -> Inputs:
    buffers = {buffer: np.zeros((1, buffer.size), NUMPY_DTYPES[buffer.dtype]) for buffer in graph.buffers}
    for storage, address, value in encoder.cells:
        if storage in buffers:
            buffers[storage][:, model[address] % storage.size] = from_model(storage.dtype, model[value])
    params = {param: filled(param, [0]) for param, _ in encoder.params}
    for (param, at), name in encoder.params.items():
        params[param].reshape(1, -1)[:, at] = from_model(param.dtype, model[name])
    counters = {node: model[name] for node, name in encoder.counters.items()}
    return Inputs(list(buffers.values()), params, counters)


def sample_inputs(graph: Graph, value: Node) -> Inputs:
    """The program's own data, and then every element at each of a few edge values."""
    buffers = [
        np.concatenate([own, filled(buffer, _EDGES)])
        for buffer, own in zip(graph.buffers, initial_buffers(graph), strict=True)
    ]
    return Inputs(buffers, {param: filled(param, (0, *_EDGES)) for param in value.params}, {})


def leaves(interval: Interval) -> Test:
    return lambda items, operands: (items < interval.lo) | (items > interval.hi)


def find_witness(graph: Graph, value: Node, test: Test, inputs: Inputs) -> Witness | None:
    """The first row on which `value` meets `test` before anything has faulted."""
    try:
        return _Replay(graph, value, test, inputs).run()
    except (Invalid, Refused):
        return None


class _Replay:
    def __init__(self, graph: Graph, value: Node, test: Test, inputs: Inputs) -> None:
        self.graph, self.value, self.test, self.inputs = graph, value, test, inputs
        self.rows = max(map(len, [*inputs.buffers, *inputs.params.values()]), default=1)
        self.machine = Machine(rows=self.rows)
        self.target = value
        self.counters: list[Node] = []
        self.found: Witness | None = None

    def run(self) -> Witness | None:
        if self.value.has_memory:
            self._run_with_memory()
        else:
            self._run_straight(walk([self.value]), {param: param for param in self.value.params})
        return self.found

    def _run_with_memory(self) -> None:
        ended = [node.args[-1] for node in self.graph.nodes if node.op == "end"]
        if len(ended) > len(set(ended)):
            return
        flat = flatten(self.graph)
        self.target = flat.image[self.value]
        contents = dict(zip(flat.graph.buffers, self.inputs.buffers, strict=True))
        self.machine = Machine(contents, rows=self.rows, step_limit=STEP_LIMIT)
        cone, home = walk([self.target]), flat.homes.get(self.target)
        originals = {flat.image[node]: node for node in walk([self.value]) if node.op in ("param", "range")}
        loop = [node for node in flat.homes if home and node.op == "end" and node.args[-1] is home[0]]
        read = {node.storage for node in cone if node.op == "load"}
        if not any(node.writes and node.storage in read for node in walk([self.target, *loop])):
            self._run_straight(cone, originals)
        elif home is not None:
            self._run_scheduled(schedule([self.target, *loop], flat.homes), originals)

    def _run_straight(self, cone: list[Node], originals: Mapping[Node, Node]) -> None:
        """Nothing is overwritten, so a loop can be entered at any iteration."""
        machine, running = self.machine, np.ones(self.rows, bool)
        for node in cone:
            if node.op == "param":
                machine.values[node] = self._argument(originals[node])
            elif node.op == "range":
                bound = machine.values[node.args[0]]
                given = self.inputs.counters.get(originals.get(node, node))
                count = np.maximum(bound, 1) - 1 if given is None else np.array([given], np.int32)
                machine.values[node] = count
                running &= (count >= 0) & (count < bound)
                self.counters.append(node)
            elif node.op == "call":
                machine.evaluate([node])
            else:
                machine.run([node])
        self._observe(self.target, machine.values[self.target], running)

    def _run_scheduled(self, block: Block, originals: Mapping[Node, Node]) -> None:
        params = {node: original for node, original in originals.items() if node.op == "param"}
        self.machine.values.update({node: self._argument(original) for node, original in params.items()})
        self.counters = sorted(self.target.open, key=lambda node: node.id)
        self.machine.observer = self._observe
        self.machine.run([item for item in block if isinstance(item, Loop) or item not in params])

    def _argument(self, param: Node) -> Array:
        return self.inputs.params[param] if param in self.inputs.params else filled(param, [0])

    def _observe(self, node: Node, seen: Array, active: Array) -> None:
        if node is not self.target or self.found is not None:
            return
        items = self._widen(seen)
        arithmetic = [operand for operand in node.args if node.primitive and operand.dtype != "f32"]
        operands = [self._widen(self.machine.values[operand]) for operand in arithmetic]
        hits = self.test(items, operands) & (active & self.machine.usable)[:, None]
        if hits.any():
            row, at = np.argwhere(hits)[0].tolist()
            self.found = self._witness(int(items[row, at]), row)

    def _widen(self, value: Array) -> Array:
        elements = value.reshape(len(value), -1).astype(np.int64)
        return np.broadcast_to(elements, (self.rows, elements.shape[1]))

    def _witness(self, seen: int, row: int) -> Witness:
        def pick(array: Array) -> tuple[Literal, ...]:
            return to_literals(array[row % len(array)])

        cone = set(walk([self.value]))
        buffers = zip(self.graph.buffers, self.inputs.buffers, strict=True)
        return Witness(
            seen,
            {slot_of(buffer): pick(contents) for buffer, contents in buffers if buffer in cone},
            {slot_of(param): pick(self._argument(param)) for param in sorted(self.value.params, key=slot_of)},
            {counter.label: pick(self.machine.values[counter])[0].bits for counter in self.counters},
        )
