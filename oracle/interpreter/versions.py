"""What the versions say: a program's outputs with no memory overwritten, and so with no schedule.

Every version is an array of its own, and nodes run in order of definition. A loop hands the last contents
of one iteration to the next as the version that its stores start from.
"""

from collections.abc import Sequence

import numpy as np

from oracle.accesses import private_allocs
from oracle.flatten import Flat
from oracle.graph import Home, Node, walk
from oracle.interpreter.arrays import NUMPY_DTYPES, Array
from oracle.interpreter.machine import Machine

# Each store keeps a copy of its whole storage.
_MOST_COPIED = 2**24


class _NoAnswer(Exception):
    """The versions do not settle the outputs, or the program runs too long."""


def outputs_by_versions(flat: Flat, inputs: Sequence[Array], step_limit: int) -> list[Array] | None:
    """The final buffers, for inputs of one height on which the program does not fault.

    None where versions fork or a store is not on its buffer's chain, since the outputs then depend on the
    schedule, and None past `step_limit` or if the versions would fill the memory. Nor do they speak of
    private allocs, which start afresh, or of an mma.
    """
    try:
        with np.errstate(all="ignore"):
            return _Evaluation(flat, inputs, step_limit).outputs()
    except _NoAnswer:
        return None


class _Evaluation:
    def __init__(self, flat: Flat, inputs: Sequence[Array], step_limit: int) -> None:
        self.flat = flat
        self.steps_left = step_limit
        self.rows = len(inputs[0])
        self.arithmetic = Machine(rows=self.rows)
        self.values: dict[Node, Array] = {}  # That of a view is its offset.
        self.contents = dict(zip(flat.graph.buffers, inputs, strict=True))  # By version.
        self.newest = dict(self.contents)  # By storage.
        self.written: dict[Node, dict[Node, Array]] = {}  # What each effect left in each storage.
        cone = sorted(walk(flat.finals), key=lambda node: node.id)
        self.blocks: dict[Home, list[Node]] = {}
        # For each range, the outer versions that its loop stores to.
        self.carried: dict[Node, list[Node]] = {}
        for node in cone:
            if node.op != "range":
                self.blocks.setdefault(flat.homes[node], []).append(node)
            if node.op == "store":
                for counter in flat.homes[node]:
                    if counter not in flat.homes[node.version]:
                        self.carried.setdefault(counter, []).append(node.version)
        if any(node.op == "mma" for node in cone) or private_allocs(
            {node: flat.homes[node] for node in cone}
        ):
            raise _NoAnswer
        copied = self.rows * sum(node.storage.size for node in cone if node.op == "store")
        if copied > _MOST_COPIED or _has_loose_ends(cone, flat) or _has_twin_versions(cone, flat):
            raise _NoAnswer

    def outputs(self) -> list[Array]:
        self._run((), np.ones(self.rows, bool))
        if any(self.contents[final] is not self.newest[final.storage] for final in self.flat.finals):
            raise _NoAnswer
        return [self.contents[final] for final in self.flat.finals]

    def _run(self, home: Home, active: Array) -> None:
        for node in self.blocks.get(home, ()):
            if node.op == "end":
                self._loop(node, active)
            elif node.op == "store":
                self._store(node, active)
            elif node.op == "load":
                loaded = np.take_along_axis(self.contents[node.version], self._addresses(node.args[0]), 1)
                self.values[node] = loaded.reshape(self.rows, *node.shape)
            elif node.kind == "memory" and not node.is_view:
                self._version(node)
            else:
                self.values[node] = self.arithmetic.compute(node, [self.values[arg] for arg in node.inputs])

    def _version(self, node: Node) -> None:
        self.values[node] = np.zeros(1, np.int64)
        if node.op == "alloc":
            self.contents[node] = self.newest[node] = np.zeros(
                (self.rows, node.size), NUMPY_DTYPES[node.dtype]
            )
        elif node.op == "after":
            self.contents[node] = self.written[node.args[1]].get(node.storage, self.contents[node.args[0]])

    def _addresses(self, view: Node) -> Array:
        # Rows whose loop has finished may hold any offset.
        addresses = self.values[view][:, None] + np.arange(view.size)
        return np.asarray(addresses % view.storage.size)

    def _store(self, store: Node, active: Array) -> None:
        old = self.contents[store.version]
        if old is not self.newest[store.storage]:
            raise _NoAnswer
        view, value = store.args
        new = old.copy()
        new[np.arange(self.rows)[:, None], self._addresses(view)] = self.values[value].reshape(-1, view.size)
        new[~active] = old[~active]
        self.newest[store.storage] = new
        self.written[store] = {store.storage: new}

    def _loop(self, end: Node, active: Array) -> None:
        counter = end.args[-1]
        home = self.flat.homes[counter]
        trips = np.where(active, self.values[counter.args[0]], 0)
        self.steps_left -= max(int(trips.max()), 0) * (len(self.blocks.get(home, ())) + 1)
        entries = {version: self.contents[version] for version in self.carried.get(counter, ())}
        is_stale = any(contents is not self.newest[version.storage] for version, contents in entries.items())
        if is_stale or self.steps_left < 0:
            raise _NoAnswer
        for count in range(int(trips.max())):
            self.values[counter] = np.array([count], np.int32)
            self.contents.update({version: self.newest[version.storage] for version in entries})
            self._run(home, trips > count)
        self.contents.update(entries)
        written = self.written[end] = {}
        for effect in end.args[:-1]:
            if counter not in self.flat.homes[effect]:
                written.update(self.written[effect])
        written.update({version.storage: self.newest[version.storage] for version in entries})


def _has_loose_ends(cone: Sequence[Node], flat: Flat) -> bool:
    """Whether something leaves a loop other than through its end, or a loop is entered without one."""
    ends = {node.args[-1]: node for node in cone if node.op == "end"}
    for node in cone:
        home = flat.homes[node]
        if any(counter not in ends or ends[counter].id < node.id for counter in home):
            return True
        reach = flat.homes[node.args[-1]] if node.op == "end" else home[:-1] if node.op == "range" else home
        if any(flat.homes[operand] != reach[: len(flat.homes[operand])] for operand in node.inputs):
            return True
    return any(flat.homes[final] for final in flat.finals)


def _has_twin_versions(cone: Sequence[Node], flat: Flat) -> bool:
    """Whether two afters name the same contents, so that a store to one need not wait for loads of the other.

    That takes a store which an end lists but which runs outside its loop.
    """
    seen: set[tuple[Node, Home]] = set()
    for after in cone:
        if after.op == "after":
            for store in after.args[1].stores:
                if store.storage is after.storage:
                    # The loops around the store that the after does not wait for.
                    around = tuple(counter for counter in flat.homes[store] if counter in flat.homes[after])
                    if (store, around) in seen:
                        return True
                    seen.add((store, around))
    return False
