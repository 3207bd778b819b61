"""What each statement computes, as far as that can be told even in a broken program."""

import itertools
from collections.abc import Callable
from contextlib import suppress

from oracle import limits
from oracle.diagnostics import Invalid
from oracle.flatten import flatten
from oracle.graph import Graph, Node
from oracle.interpreter.arrays import Array
from oracle.interpreter.machine import Machine
from oracle.interpreter.run import machine_for
from oracle.schedule import schedule

# How many of the values that a node takes in a loop or in calls are kept, beside the last.
SAMPLES = 4
# The interpreter assumes rules that a broken program does not keep.
MEANINGLESS = (LookupError, TypeError, ValueError)
_NO_MEANING = (Invalid, limits.Refused, *MEANINGLESS)

Samples = dict[Node, list[Array]]


def sample_values(graph: Graph, step_limit: int) -> Samples:
    """The first few values and the last of each node that runs. A version's value is its contents.

    Faults are passed over, as a lenient compiler would.
    """
    samples: Samples = {}
    if sum(node.size for node in graph.nodes) > limits.ELEMENTS.most:
        return samples
    with suppress(*_NO_MEANING):
        _sample_pure(graph, samples, step_limit)
    if any(node.has_memory for node in graph.nodes):
        with suppress(*_NO_MEANING):
            _sample_memory(graph, samples, step_limit)
    return samples


def _sample_pure(graph: Graph, samples: Samples, step_limit: int) -> None:
    machine = Machine()
    record = _recorder(machine, samples)
    # The machine's own limit covers loops, and nested calls can take as long.
    limit, steps = limits.Limit(step_limit + len(graph.nodes), limits.STEPS.what), itertools.count()

    def record_within_limit(node: Node, value: Array, active: Array) -> None:
        limit.enforce(next(steps))
        record(node, value, active)

    machine.observer = record_within_limit
    pure = [node for node in graph.nodes if node.kind == "value" and not (node.has_memory or node.open)]
    machine.evaluate([node for node in pure if not node.params])


def _sample_memory(graph: Graph, samples: Samples, step_limit: int) -> None:
    flat = flatten(graph)
    machine = machine_for(flat.graph, step_limit=step_limit)
    seen: Samples = {}
    machine.observer = _recorder(machine, seen)
    roots = [node for node in flat.homes if node.has_memory and not node.open and node.kind != "assertion"]
    machine.run(schedule(roots, flat.homes))
    for node, image in flat.image.items():
        if image in seen:
            samples.setdefault(node, seen[image])


def _recorder(machine: Machine, samples: Samples) -> Callable[[Node, Array, Array], None]:
    def record(node: Node, value: Array, active: Array) -> None:
        machine.faults.clear()
        if node.op in ("buffer", "after") and not node.open and node.storage in machine.memory:
            value = machine.memory[node.storage].copy()
        elif node.kind != "value":
            return
        kept = samples.setdefault(node, [])
        kept[SAMPLES:] = [value[0, ...]]

    return record
