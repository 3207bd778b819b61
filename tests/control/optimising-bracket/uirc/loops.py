"""The loop IR: stores and counted loops over scalar expressions.

A `read` is evaluated when its statement runs, and a loop's bound once, on entry. Scalar variables are
arrays of one element, so every pass treats them like any other memory.
"""

from dataclasses import dataclass

from .algebra import build
from .ir import Array, Node, const, inputs, make, walk
from .linear import linear


@dataclass(frozen=True)
class Store:
    array: Array
    index: Node
    value: Node


@dataclass(frozen=True)
class Loop:
    var: Node
    bound: Node
    body: list

    @property
    def trips(self):
        """The number of iterations, or None if it is not a constant."""
        return max(self.bound.arg, 0) if self.bound.is_const else None

    def with_body(self, body):
        return Loop(self.var, self.bound, body)


@dataclass(frozen=True)
class Access:
    array: Array
    index: Node
    is_write: bool


def read(array, index=const(0)):  # noqa: B008
    if array.kind == "table" and index.is_const and 0 <= index.arg < array.size:
        return const(array.data[index.arg], array.dtype)
    return make("read", array.dtype, (), (index if array.size > 1 else const(0),), array)


def assign(variable, value):
    return Store(variable, const(0), value)


def statements(block):
    """Every statement of a block, at any depth."""
    for statement in block:
        yield statement
        if isinstance(statement, Loop):
            yield from statements(statement.body)


def expressions(block):
    found = []
    for statement in statements(block):
        found += [statement.bound] if isinstance(statement, Loop) else [statement.index, statement.value]
    return found


def reads(roots):
    return [node for node in walk(roots) if node.op == "read"]


def accesses(block):
    found = [Access(node.arg, node.src[0], False) for node in reads(expressions(block))]
    return found + [Access(s.array, s.index, True) for s in statements(block) if isinstance(s, Store)]


def written(block):
    return {statement.array for statement in statements(block) if isinstance(statement, Store)}


def used(block):
    """The arrays and counters that a block's expressions depend on."""
    return frozenset().union(*map(inputs, expressions(block)))


def changing(block):
    """The arrays and counters that change while a block runs."""
    return written(block) | {statement.var for statement in statements(block) if isinstance(statement, Loop)}


def weight(block):
    """An estimate of code size."""
    return sum(1 for _ in statements(block)) + sum(1 for node in walk(expressions(block)) if node.src)


def transform(node, visit, done):
    """Rebuilds an expression bottom-up and simplified. `visit` may replace each rebuilt node."""
    if node not in done:
        src = [transform(x, visit, done) for x in node.src]
        if tuple(src) == node.src:
            new = node
        else:
            new = read(node.arg, *src) if node.op == "read" else build(node.op, *src, dtype=node.dtype)
        done[node] = visit(new)
    return done[node]


def replace(block, replacements):
    """A block with some counters or reads replaced by expressions."""
    done = dict(replacements)

    def expression(node):
        return transform(node, lambda new: new, done)

    def statement(s):
        if isinstance(s, Loop):
            return Loop(s.var, expression(s.bound), [statement(inner) for inner in s.body])
        return Store(s.array, expression(s.index), expression(s.value))

    return [statement(s) for s in block]


def rewrite_loops(block, rule):
    """Applies `rule`, which gives a list of statements or None, to every loop from the inside out."""
    result = []
    for statement in block:
        if isinstance(statement, Loop):
            statement = statement.with_body(rewrite_loops(statement.body, rule))
            replacement = rule(statement)
            result += [statement] if replacement is None else replacement
        else:
            result.append(statement)
    return result


def only_store(loop):
    """The loop's body if that is a single store, else None."""
    return loop.body[0] if len(loop.body) == 1 and isinstance(loop.body[0], Store) else None


def block_copy(loop):
    """The two starting indices if the loop copies a run of one array into another, else None."""
    store = only_store(loop)
    if not (store and loop.trips and store.value.op == "read" and store.value.arg is not store.array):
        return None
    starts = []
    for index in (store.index, store.value.src[0]):
        form = linear(index)
        start = form.without(loop.var).node()
        if form.terms.get(loop.var) != 1 or inputs(start) & {loop.var, store.array}:
            return None
        starts.append(start)
    return starts
