"""Which vectors get an array. All others are recomputed, an element at a time, wherever they are read."""

import math
from bisect import bisect_right
from collections import defaultdict

from oracle.diagnostics import Invalid
from oracle.graph import Home, Node, users_of
from oracle.ops import ELEMENTWISE
from oracle.schedule import Block, Loop

# Recomputing stops where a node's code would appear more often than this,
MOST_COPIES = 4
# or where it would run more often than both of these allow.
MOST_RUNS_PER_ELEMENT = 8
MOST_RUNS = 2**16

# The places in the C that compute a vector's elements, each with a bound on how often it runs.
Readings = dict[int, int]


class ArrayPlan:
    """For one schedule: where each node stands, and in `arrays` the vectors that get an array."""

    def __init__(self, block: Block) -> None:
        self.homes: dict[Node, Home] = {}  # In the order of the schedule. A range stands before its loop.
        self._loop_ends: dict[Node, int] = {}
        self._lay_out(block, ())
        self._check_operands()
        self._steps = {node: step for step, node in enumerate(self.homes)}
        self._users = users_of(self.homes)
        self._store_steps: dict[Node, list[int]] = defaultdict(list)
        for node, step in self._steps.items():
            if node.writes:
                self._store_steps[node.storage].append(step)

        self.arrays: set[Node] = set()
        self._readings: dict[Node, Readings] = defaultdict(dict)
        self._reading_ids: dict[tuple[int, Node], int] = {}
        self._last_reads: dict[Node, int] = {}  # Of the vectors that are recomputed.
        for node in reversed(self.homes):
            self._decide(node)

    def outlives_its_loop(self, node: Node) -> bool:
        """Whether it is read outside its loop, as the bound of a range can be."""
        home = self.homes[node]
        return bool(home) and any(self.homes[user][: len(home)] != home for user in self._users.get(node, ()))

    def needs_array(self, node: Node) -> bool:
        if node.op == "stage":
            return True
        if node.op == "load":
            return self.is_overwritten(node)
        if is_list(node):
            return any(user.op != "index" or user.args[1].literal is None for user in self._users[node])
        return self.is_costly(node)

    def is_overwritten(self, load: Node) -> bool:
        """Whether a store to its storage may run between the load and the last read of its elements."""
        stores = self._store_steps[load.storage]
        return bisect_right(stores, self._steps[load]) < bisect_right(stores, self._last_read(load))

    def is_costly(self, node: Node) -> bool:
        if node.op == "expand" and not node.args[0].shape:
            return False
        readings = self._readings[node]
        if len(readings) > MOST_COPIES:
            return True
        if not node.primitive and node.op != "stack":
            return False
        runs = sum(readings.values()) * (len(node.args) if node.op == "stack" else 1)
        return runs > self._trips(node) * max(MOST_RUNS, MOST_RUNS_PER_ELEMENT * node.size)

    def _lay_out(self, block: Block, home: Home) -> None:
        for item in block:
            if isinstance(item, Loop):
                self.homes[item.counter] = home
                self._lay_out(item.body, (*home, item.counter))
                self._loop_ends[item.counter] = len(self.homes) - 1
            else:
                self.homes[item] = home

    def _check_operands(self) -> None:
        for node in self.homes:
            if node.op == "param":
                raise Invalid("unbound-param", f"the buffers depend on {node.label}", node.line)
            for operand in () if node.op == "after" else node.inputs:
                # Only a loop whose bound comes from a loop inside itself leaves such a gap.
                if operand not in (self.homes[node] if operand.op == "range" else self.homes):
                    raise Invalid("value-never-computed", f"{node.label} needs {operand.label}", node.line)

    def _decide(self, node: Node) -> None:
        """Its users have been decided."""
        is_vector = node.kind == "value" and bool(node.shape)
        if is_vector and not self.needs_array(node):
            self._last_reads[node] = self._last_read(node)
            self._pass_on(node, self._readings.pop(node, {}))
            return
        if is_vector:
            self.arrays.add(node)
        size = node.args[0].size if node.op == "store" else node.size
        self._pass_on(node, {self._reading_id(-1, node): self._trips(node) * size})

    def _pass_on(self, node: Node, readings: Readings) -> None:
        vectors = [operand for operand in node.inputs if operand.kind == "value" and operand.shape]
        if vectors and node.op not in ELEMENTWISE:
            # Only elementwise ops read their operands at their own position, where the memo finds them.
            terms = vectors[0].size // node.size if node.op == "reduce" else 1
            readings = {self._reading_id(reading, node): runs * terms for reading, runs in readings.items()}
        for operand in vectors:
            self._readings[operand].update(readings)

    def _reading_id(self, outer: int, node: Node) -> int:
        return self._reading_ids.setdefault((outer, node), len(self._reading_ids))

    def _trips(self, node: Node) -> int:
        return math.prod(int(counter.interval.hi) + 1 for counter in self.homes[node])

    def _last_read(self, node: Node) -> int:
        depth, last = len(self.homes[node]), 0
        for user in self._users.get(node, ()):
            inner_loops = self.homes[user][depth:]
            step = self._last_reads.get(user, self._steps[user])
            last = max(last, self._loop_ends[inner_loops[0]] if inner_loops else step)
        return last


def is_list(node: Node) -> bool:
    """Whether this is a stack of scalars."""
    return node.op == "stack" and len(node.shape) == 1
