"""A scheduled program as loads, writes and loops over optimised values.

Each load becomes a `loaded` leaf and each range a counter, so the values in between are pure and can be
rewritten without moving any memory access.
"""

from dataclasses import dataclass

from . import views
from .algebra import build
from .ir import Array, Node, const, counter, fresh_id, make, storage_of
from .linear import distance
from .ranges import bounds
from .rewrite import Optimiser
from .schedule import Placement


@dataclass
class Load:
    array: Array
    offset: Node
    value: Node


@dataclass
class Write:
    array: Array
    offset: Node
    value: Node


@dataclass
class Repeat:
    var: Node
    bound: Node
    body: list
    written: set


def _extract(write, offset, shape):
    """The part of an earlier write that a load would see, or None if the write does not cover it."""
    start = distance(offset, write.offset)
    length = shape[0] if shape else 1
    if start is None or start < 0 or start + length > write.value.size:
        return None
    if length == write.value.size:
        return views.reshape(write.value, shape)
    if not shape:
        return views.index(write.value, [const(start)])
    return views.shrink(write.value, [const(start)], shape)


class Planner:
    def __init__(self, program_roots, roots):
        self.blocks = Placement(program_roots).schedule(roots)
        self.optimise = Optimiser()
        self.steps = self._block((), {})

    def _offset(self, memory):
        offset = const(0)
        while memory.op == "view":
            offset = build("add", offset, self.optimise(memory.src[1]))
            memory = memory.src[0]
        return offset

    def _written(self, home):
        arrays = set()
        for item in self.blocks[home]:
            if item.op == "store":
                arrays.add(storage_of(item.src[0]))
            elif item.op == "end":
                arrays |= self._written((*home, item.src[-1]))
        return arrays

    def _block(self, home, latest):
        """The steps of one block. `latest` maps an array to the last write to it, where that is known."""
        steps = []
        for item in self.blocks[home]:
            if item.op == "load":
                steps += self._load(item, latest)
            elif item.op == "store":
                memory, value = item.src
                write = Write(storage_of(memory), self._offset(memory), self.optimise(value))
                latest[write.array] = write
                steps.append(write)
            elif item.op == "end":
                steps.append(self._loop((*home, item.src[-1]), latest))
        return steps

    def _load(self, node, latest):
        array, offset = storage_of(node.src[0]), self._offset(node.src[0])
        if array in latest and (stored := _extract(latest[array], offset, node.shape)):
            self.optimise.done[node] = stored
            return []
        leaf = self.optimise.done[node] = make("loaded", node.dtype, node.shape, (), fresh_id())
        return [Load(array, offset, leaf)]

    def _loop(self, home, latest):
        bound = self.optimise(home[-1].src[0])
        var = self.optimise.done[home[-1]] = counter(bounds(bound)[1])
        written = self._written(home)
        for array in written:
            latest.pop(array, None)
        return Repeat(var, bound, self._block(home, dict(latest)), written)
