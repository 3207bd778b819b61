"""Runs a schedule in place, on many inputs at once.

A row that faults or runs too long is marked and its values mean nothing from then on; the others go on.
"""

from collections.abc import Callable, Generator, Mapping, Sequence

import numpy as np

from oracle import limits
from oracle.accesses import accesses, private_allocs
from oracle.checks.bounds import windows
from oracle.diagnostics import Diagnostic
from oracle.graph import Node, size_with_calls_replaced, slot_of, walk
from oracle.interpreter.arrays import NUMPY_DTYPES, Array, assert_equal, to_literals
from oracle.interpreter.scalars import HAZARDS, PRIMITIVES
from oracle.interpreter.shapes import SHAPE_OPERATIONS, window
from oracle.ops import PRIVATE_AXES, TILE
from oracle.schedule import Block, Loop, homes_in

# Sees each node's value every time it is computed, with the rows in which it counts.
Observer = Callable[[Node, Array, Array], None]
Values = dict[Node, Array]
# Yields (body, arguments) for each call and is sent its result.
_Frame = Generator[tuple[Node, list[Array]], Array, None]

_AT_START = np.zeros(1, np.int64)
# Calls that stand for too many steps are still run if so few do, since a repeated call is not run again.
_MOST_STEPS_ON_TRUST = 100_000


class Machine:
    """The value of a memory node is its offset into its storage, and that of an assert whether it holds."""

    def __init__(
        self,
        inputs: Mapping[Node, Array] | None = None,
        *,
        rows: int = 1,
        step_limit: int = limits.STEPS.most,
        spare_steps: int = limits.STEPS.most,
        observer: Observer | None = None,
    ) -> None:
        """A row runs too long past `step_limit`, or once it is `spare_steps` ahead of row 0."""
        self.rows = rows
        self.step_limit, self._spare_steps = step_limit, spare_steps
        self.observer = observer
        self.values: Values = {}
        self.memory: Values = {
            buffer: np.array(np.broadcast_to(contents, (rows, buffer.size)), order="C")
            for buffer, contents in (inputs or {}).items()
        }
        self.faults: dict[int, Diagnostic] = {}  # The first of each row.
        self.too_long = np.zeros(rows, bool)
        self.active = np.ones(rows, bool)
        self._steps = np.zeros(rows, np.int64)
        self._elements = 0
        self._all_active = True
        self._block: Block = []
        self._private: dict[Node, list[Node]] | None = None

    @property
    def usable(self) -> Array:
        """The rows that ran to the end without a fault."""
        usable = ~self.too_long
        usable[list(self.faults)] = False
        return usable

    def run(self, block: Block) -> None:
        """Run a schedule that holds no calls."""
        self._block, self._private = block, None
        with np.errstate(all="ignore"):
            self._run_block(block)

    def evaluate(self, roots: Sequence[Node], arguments: Mapping[int, Array] | None = None) -> list[Array]:
        """The values of nodes without memory, calls included. `arguments` binds their params by slot."""
        with np.errstate(all="ignore"):
            self._run_calls(self._frame(walk(roots, self.values), self.values, arguments or {}))
        return [self.values[root] for root in roots]

    def compute(self, node: Node, operands: Sequence[Array]) -> Array:
        """One node, from its operands' values. NumPy's warnings must be off."""
        if node.primitive and node.op != "reduce":
            hazard = HAZARDS.get(node.primitive)
            if hazard is not None:
                self._fault(node, hazard.rule, hazard.where(*operands), operands)
            return PRIMITIVES[node.primitive](*operands)
        if node.is_view:
            return np.asarray(operands[0] + operands[1])
        if node.op == "index":
            self._check_index(node, operands)
        if node.op in SHAPE_OPERATIONS:
            return SHAPE_OPERATIONS[node.op](node, *operands)
        match node.op:
            case "load":
                return self._load(node, *operands)
            case "store":
                return self._store(node, *operands)
            case "mma":
                return self._mma(node, operands)
            case "assert":
                equal = assert_equal(*operands)
                return np.asarray(equal.reshape(len(equal), -1).all(axis=1))
            case "param":
                return self._missing(node, "unbound-param")
        return _AT_START  # A version.

    def _run_block(self, block: Block) -> None:
        values = self.values
        for item in block:
            if isinstance(item, Loop):
                self._run_loop(item)
                continue
            # An after only orders things, and the end that it names has no value.
            inputs = () if item.op == "after" else item.inputs
            try:
                operands = [values[operand] for operand in inputs]
            except KeyError:
                operands = [values[each] if each in values else self._missing(each) for each in inputs]
            self._record(values, item, self.compute(item, operands))

    def _record(self, values: Values, node: Node, value: Array) -> None:
        if node.shape and node not in values and values is self.values:
            self._elements += value.size if value.flags.owndata else 0
            limits.LIVE_ELEMENTS.enforce(self._elements)
        values[node] = value
        if self.observer is not None:
            self.observer(node, value, self.active)

    def _run_loop(self, loop: Loop) -> None:
        bound = loop.counter.args[0]
        wanted = self.values[bound] if bound in self.values else self._missing(bound)
        trips = np.where(self.active & self.usable, np.maximum(wanted, 0), 0).astype(np.int64)
        self._steps += trips * (len(loop.body) + 1)
        foreseen = self._steps + trips * self._steps_inside(loop)
        self.too_long |= foreseen > min(self.step_limit, foreseen[0] + self._spare_steps)
        trips[self.too_long] = 0
        outer = self.active, self._all_active
        shortest = int(trips.min())
        if self._private is None and loop.counter.attrs.axis in PRIVATE_AXES:
            self._private = private_allocs(homes_in(self._block))
        private = self._private.get(loop.counter, ()) if self._private else ()
        for count in range(int(trips.max())):
            for alloc in private:
                self._storage(alloc).fill(0)
            self.active, self._all_active = trips > count, count < shortest
            self._record(self.values, loop.counter, np.array([count], np.int32))
            self._run_block(loop.body)
            if self.too_long.all():
                break
        self.active, self._all_active = outer

    def _steps_inside(self, loop: Loop) -> Array | float:
        """Those of the inner loops on each pass, so that a nest that is too long is never begun."""
        steps: Array | float = 0.0
        for inner in loop.body:
            if isinstance(inner, Loop) and (bound := self.values.get(inner.counter.args[0])) is not None:
                each_pass = len(inner.body) + 1 + self._steps_inside(inner)
                steps = np.minimum(steps + np.maximum(bound, 0.0) * each_pass, self.step_limit + 1)
        return steps

    def _frame(self, nodes: Sequence[Node], values: Values, arguments: Mapping[int, Array]) -> _Frame:
        for node in nodes:
            operands = [values[operand] for operand in node.inputs]
            if node.op == "call":
                value = yield node.args[0], operands
            elif node.op == "param" and slot_of(node) in arguments:
                value = arguments[slot_of(node)]
            else:
                value = self.compute(node, operands)
            self._record(values, node, value)

    def _run_calls(self, top: _Frame) -> None:
        """Drive frames from a stack of our own, since calls nest as deeply as a program likes."""
        cones: dict[Node, list[Node]] = {}
        results: dict[tuple[object, ...], Array] = {}
        frames: list[tuple[_Frame, Node, Values, tuple[object, ...]]] = []
        frame, result = top, None
        steps = 0
        while True:
            try:
                body, arguments = next(frame) if result is None else frame.send(result)
            except StopIteration:
                if not frames:
                    return
                frame, body, values, key = frames.pop()
                result = results[key] = values[body]
                continue
            key = (body, *(arguments[slot_of(param)].tobytes() for param in body.params))
            result = results.get(key)
            if result is None:
                cone = cones.get(body) or cones.setdefault(body, walk([body]))
                if steps <= _MOST_STEPS_ON_TRUST < steps + len(cone) and frames:
                    limits.STEPS.enforce(size_with_calls_replaced(cones[frames[0][1]]))
                steps += len(cone)
                limits.STEPS.enforce(steps)
                values = {}
                frames.append((frame, body, values, key))
                frame = self._frame(cone, values, dict(enumerate(arguments)))

    def _fault(self, node: Node, rule: str, where: Array, operands: Sequence[Array]) -> None:
        if not np.count_nonzero(where):
            return
        bad = np.broadcast_to(where, (self.rows, *where.shape[1:])).reshape(self.rows, -1)
        for row in np.flatnonzero(bad.any(axis=1) & self.active).tolist():
            if row not in self.faults:
                element = int(bad[row].argmax())
                met = (to_literals(array[row % len(array)].flat[element : element + 1]) for array in operands)
                facts = " and ".join(str(items[0]) for items in met)
                self.faults[row] = Diagnostic(
                    rule, node.line, f"{node.label} meets {facts}" if facts else node.label
                )

    def _check_index(self, node: Node, operands: Sequence[Array]) -> None:
        for access, position in zip(windows(node), operands[1:], strict=True):
            if not access.is_proven:
                self._fault(node, "index-out-of-range", (position < 0) | (position > access.last), [position])

    def _missing(self, node: Node, rule: str = "value-never-computed") -> Array:
        self._fault(node, rule, np.ones(1, bool), ())
        return _AT_START if node.kind == "memory" else np.zeros((1, *node.shape), NUMPY_DTYPES[node.dtype])

    def _storage(self, node: Node) -> Array:
        if node not in self.memory:
            self._elements += self.rows * node.size
            limits.LIVE_ELEMENTS.enforce(self._elements)
            self.memory[node] = np.zeros((self.rows, node.size), NUMPY_DTYPES[node.dtype])
        return self.memory[node]

    def _load(self, node: Node, offset: Array) -> Array:
        return window(self._storage(node.storage), (offset,), (node.size,)).reshape(-1, *node.shape).copy()

    def _store(self, node: Node, offset: Array, value: Array) -> Array:
        memory, length = self._storage(node.storage), node.args[0].size
        items = value.reshape(-1, length)
        if len(offset) == 1 and self._all_active:
            window(memory, (offset,), (length,))[...] = items
        else:
            rows = np.flatnonzero(self.active)
            starts = np.minimum(np.maximum(offset[rows % len(offset)], 0), node.storage.size - length)
            memory[rows[:, None], starts[:, None] + np.arange(length)] = items[rows % len(items)]
        return _AT_START

    def _mma(self, node: Node, offsets: Sequence[Array]) -> Array:
        rows, tiles = np.flatnonzero(self.active), []
        for access, offset in zip(accesses(node), offsets, strict=True):
            starts = np.clip(offset[rows % len(offset)], 0, access.storage.size - access.size)
            cells = np.fromiter(access.cells(0), int).reshape(TILE, TILE)
            tiles.append(
                (self._storage(access.storage), (rows[:, None, None], starts[:, None, None] + cells))
            )
        (c, in_c), (a, in_a), (b, in_b) = tiles
        c[in_c] += a[in_a].astype(np.int32) @ b[in_b].astype(np.int32)
        return _AT_START
