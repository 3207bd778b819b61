"""A plan to the loop IR.

Elementwise and movement ops fuse into their consumer as index arithmetic. Reductions, staged values and
values that would be computed repeatedly get a temporary array.
"""

from collections import Counter
from dataclasses import dataclass, field
from functools import reduce

from .algebra import build
from .ir import ELEMENTWISE, ZERO, Array, const, counter, inputs, strides, walk
from .loops import Loop, Store, assign, expressions, read, reads
from .matmul import blocked_matmul, match_matmul
from .plan import Load, Repeat, Write
from .scalar import IDENTITY

RECOMPUTE_LIMIT = 4
SELECT_LIMIT = 3


def flatten(coordinates, shape):
    terms = [build("mul", j, step) for j, step in zip(coordinates, strides(shape), strict=False)]
    return reduce(lambda a, b: build("add", a, b), terms, const(0))


def unflatten(position, shape):
    return tuple(
        build("mod", build("div", position, step), n) for step, n in zip(strides(shape), shape, strict=False)
    )


def nest(shape, body):
    """Loops over `shape` around the statements that `body` gives for the coordinates."""
    coordinates = tuple(counter(n) if n > 1 else const(0) for n in shape)
    block = body(coordinates)
    for var, n in reversed(list(zip(coordinates, shape, strict=False))):
        if n > 1:
            block = [Loop(var, const(n), block)]
    return block


def _values(steps):
    for step in steps:
        if isinstance(step, Repeat):
            yield step.bound
            yield from _values(step.body)
        else:
            yield from (step.offset, step.value)


def _choose_temporaries(steps):
    roots = list(_values(steps))
    nodes = walk(roots)
    uses = Counter(roots) + Counter(x for node in nodes for x in set(node.src))
    broadcast = {node.src[0] for node in nodes if node.op == "expand"}
    chosen, cost = set(), {}
    for node in nodes:
        cost[node] = 1 + sum(cost[x] for x in set(node.src)) if node.src else 0
        repeated = node.shape and (uses[node] > 1 or node in broadcast) and cost[node] > RECOMPUTE_LIMIT
        if node.op in ("reduce", "stage") or (repeated and node.op != "expand"):
            chosen.add(node)
            cost[node] = 0
    return chosen


@dataclass
class Scope:
    block: list = field(default_factory=list)
    leaves: set = field(default_factory=set)
    temporaries: dict = field(default_factory=dict)


class Lowering:
    def __init__(self, steps):
        self.chosen = _choose_temporaries(steps)
        self.scopes = [Scope()]
        self.copies = {}  # loaded value -> the array that keeps it
        self.in_place = {}  # loaded vector -> (array, offset), while memory still holds it
        self.elements = {}
        self._steps(steps)
        self.block = self.scopes[0].block

    def _steps(self, steps):
        for step in steps:
            lower = {Load: self._load, Write: self._write, Repeat: self._repeat}[type(step)]
            lowered = lower(step)
            self.scopes[-1].block += lowered

    def _load(self, step):
        """Always copies. Dead-store elimination removes the copy if every use read memory in place."""
        leaf, offset = step.value, self.element(step.offset)
        copy = self.copies[leaf] = Array("temp", leaf.dtype, leaf.size)
        self.scopes[-1].leaves.add(leaf)
        if leaf.shape:
            self.in_place[leaf] = (step.array, offset)

        def body(coordinates):
            position = flatten(coordinates, leaf.shape)
            return [Store(copy, position, read(step.array, build("add", offset, position)))]

        return nest(leaf.shape, body)

    def _overwrite(self, arrays):
        self.elements = {}
        self.in_place = {
            leaf: (array, offset)
            for leaf, (array, offset) in self.in_place.items()
            if array not in arrays and arrays.isdisjoint(inputs(offset))
        }

    def _write(self, step):
        block = self._fill(step.array, self.element(step.offset), step.value)
        hazard = isinstance(block[0], Loop) and self._reads_other_elements(block[0])
        self._overwrite({step.array})
        return self._fill(step.array, self.element(step.offset), step.value) if hazard else block

    @staticmethod
    def _reads_other_elements(loop):
        store = loop.body[0]
        sources = [node for node in reads(expressions([loop])) if node.arg is store.array]
        return any(node.src[0] is not store.index for node in sources)

    def _repeat(self, step):
        bound = self.element(step.bound)
        self._overwrite(step.written)
        self.scopes.append(Scope(leaves={step.var}))
        self._steps(step.body)
        scope = self.scopes.pop()
        self.elements = {}
        for leaf in scope.leaves:
            self.in_place.pop(leaf, None)
        return [Loop(step.var, bound, scope.block)]

    def _fill(self, array, offset, value, element=None):
        element = element or self.element

        def body(coordinates):
            position = build("add", offset, flatten(coordinates, value.shape))
            return [Store(array, position, element(value, coordinates))]

        return nest(value.shape, body)

    def _temporary(self, node):
        """The array that holds `node`, filled in the outermost loop that has all its inputs."""
        scope = next((s for s in reversed(self.scopes) if s.leaves & inputs(node)), self.scopes[0])
        if node not in scope.temporaries:
            array = Array("temp", node.dtype, node.size)
            if node.op == "stack" and all(x.op in ("stack", "const") for x in walk([node])):
                array.kind, array.data = "table", _literals(node)
            else:
                filled = self._materialise(array, node)
                scope.block += filled
            scope.temporaries[node] = array
        return scope.temporaries[node]

    def _materialise(self, array, node):
        if node.op == "stack":
            return [s for j, x in enumerate(node.src) for s in self._fill(array, const(j * x.size), x)]
        if node.op != "reduce":
            return self._fill(array, const(0), node, self._compute)
        if operands := match_matmul(node):
            return blocked_matmul(array, *operands, self.element)
        return nest(node.shape, lambda coordinates: self._reduce(array, node, coordinates))

    def _reduce(self, array, node, outer):
        (op, pop), x = node.arg, node.src[0]
        total = Array("temp", node.dtype, 1)

        def accumulate(inner):
            return [assign(total, build(op, read(total), self.element(x, inner + outer)))]

        return [
            assign(total, const(IDENTITY[op, node.dtype], node.dtype)),
            *nest(x.shape[:pop], accumulate),
            Store(array, flatten(outer, node.shape), read(total)),
        ]

    def element(self, node, at=()):
        """The scalar expression for one element of a value."""
        if (node, at) not in self.elements:
            produce = self._fetch if node in self.chosen else self._compute
            self.elements[node, at] = produce(node, at)
        return self.elements[node, at]

    def _fetch(self, node, at):
        return read(self._temporary(node), flatten(at, node.shape))

    def _compute(self, node, at):
        if node.op in ELEMENTWISE:
            return build(node.op, *(self.element(x, at) for x in node.src), dtype=node.dtype)
        x = node.src[0] if node.src else None
        match node.op:
            case "const":
                return const(node.arg, node.dtype)
            case "var":
                return node
            case "loaded":
                array, offset = self.in_place.get(node, (self.copies[node], const(0)))
                return read(array, build("add", offset, flatten(at, node.shape)))
            case "stack":
                return self._select(node, at)
            case "pad":
                return self._padded(node, at)
            case "index":
                at = (*map(self.element, node.src[1:]), *at)
            case "shrink":
                at = tuple(
                    build("add", j, self.element(offset)) for j, offset in zip(at, node.src[1:], strict=False)
                )
            case "expand":
                at = tuple(j if n > 1 else const(0) for j, n in zip(at, x.shape, strict=False))
            case "permute":
                at = tuple(at[node.arg.index(axis)] for axis in range(len(at)))
            case "reshape":
                at = unflatten(flatten(at, node.shape), x.shape)
        return self.element(x, at)

    def _select(self, node, at):
        which, rest = at[0], at[1:]
        if which.is_const:
            return self.element(node.src[which.arg], rest)
        if len(node.src) > SELECT_LIMIT or rest:
            return self._fetch(node, at)
        result = self.element(node.src[-1])
        for j in reversed(range(len(node.src) - 1)):
            result = build("where", build("cmplt", which, j + 1), self.element(node.src[j]), result)
        return result

    def _padded(self, node, at):
        """Both arms of a `where` are evaluated, so the read is clamped into the source."""
        x, inside, clamped = node.src[0], const(True, "bool"), []
        for j, n, (before, after) in zip(at, x.shape, node.arg, strict=False):
            shifted = build("add", j, -before)
            if before:
                inside = build("mul", inside, build("cmplt", const(before - 1), j))
                shifted = build("max", shifted, 0)
            if after:
                inside = build("mul", inside, build("cmplt", j, before + n))
                shifted = build("min", shifted, n - 1)
            clamped.append(shifted)
        return build("where", inside, self.element(x, tuple(clamped)), const(ZERO[x.dtype], x.dtype))


def _literals(node):
    return [node.arg] * node.size if node.is_const else [value for x in node.src for value in _literals(x)]
