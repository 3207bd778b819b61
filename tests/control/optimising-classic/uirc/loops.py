"""The loop IR: stores into flat arrays, inside counted loops.

Expressions are scalar nodes with two more ops: `var`, a loop counter, and `read`, an array element at
the moment its statement runs. A loop's count is evaluated once, before the first iteration.
"""

from dataclasses import dataclass
from typing import NamedTuple

from . import ir
from .intervals import FULL
from .ranges import value_range
from .simplify import simplify


@dataclass(eq=False)
class Array:
    kind: str  # buffer, alloc, temp or table
    dtype: str
    size: int
    span: tuple = FULL  # holds for every i32 that is read from it
    contents: tuple = ()  # of a table

    @property
    def is_register(self):
        return self.kind == "temp" and self.size == 1


@dataclass(eq=False)
class Counter:
    top: int


class Store(NamedTuple):
    array: Array
    index: ir.Node
    value: ir.Node

    @property
    def target(self):
        return read(self.array, self.index)


class Loop(NamedTuple):
    var: ir.Node
    count: ir.Node
    body: list

    @property
    def trips(self):
        """The number of iterations if it is a constant."""
        return ir.constant(self.count)

    @property
    def always_runs(self):
        return value_range(self.count)[0] > 0

    @property
    def only(self):
        """The body's store, if it has no other statement."""
        return self.body[0] if len(self.body) == 1 and isinstance(self.body[0], Store) else None


def new_var(count):
    return ir.make("var", (), "i32", (), Counter(max(value_range(count)[1] - 1, 0)))


def loop(count, make_body):
    """A loop with a fresh counter. `count` is a node or a Python integer."""
    count = simplify(count) if isinstance(count, ir.Node) else ir.i32(count)
    var = new_var(count)
    return Loop(var, count, make_body(var))


def read(array, index):
    return ir.make("read", [ir.i32(0) if array.is_register else index], array.dtype, (), array)


def store(array, index, value):
    return Store(array, ir.i32(0) if array.is_register else simplify(index), simplify(value))


def assign(place, value):
    return store(place.attr, place.args[0], value)


def register(dtype, span=FULL):
    """A read of a new scalar variable."""
    return read(Array("temp", dtype, 1, span), ir.i32(0))


def bind(value, block):
    """Append a statement that saves `value`, and return the expression that gets it back."""
    place = register(value.dtype, value_range(value) if value.dtype == "i32" else FULL)
    block.append(assign(place, value))
    return place


@ir.per_node
def reads(expression):
    found = frozenset().union(*map(reads, expression.args))
    return found | {expression} if expression.op == "read" else found


@ir.per_node
def variables(expression):
    if expression.op == "var":
        return frozenset({expression})
    return frozenset().union(*map(variables, expression.args))


def flatten(block):
    for statement in block:
        yield statement
        if isinstance(statement, Loop):
            yield from flatten(statement.body)


def expressions(statement):
    return (statement.count,) if isinstance(statement, Loop) else (statement.index, statement.value)


def block_reads(block):
    return {r for s in flatten(block) for e in expressions(s) for r in reads(e)}


def block_writes(block):
    """The places that a block assigns to, in the form of `read` nodes."""
    return {s.target for s in flatten(block) if isinstance(s, Store)}


def weight(block):
    """A rough measure of code size."""
    return sum(len(ir.walk(expressions(s))) for s in flatten(block))


def map_expressions(block, function):
    return [
        Loop(s.var, simplify(function(s.count)), map_expressions(s.body, function))
        if isinstance(s, Loop)
        else store(s.array, function(s.index), function(s.value))
        for s in block
    ]


def replace(expression, mapping):
    return ir.rewrite(expression, lambda n: mapping.get(n, n))


def substitute(block, mapping):
    return map_expressions(block, lambda e: replace(e, mapping))


def iteration(source, position):
    """The body of the loop `source` with its counter set to `position`."""
    return substitute(source.body, {source.var: position})


def transform_loops(block, function):
    """Replace each loop, innermost first, by the statements that `function` gives, or keep it on None."""
    result = []
    for statement in block:
        replacement = None
        if isinstance(statement, Loop):
            statement = statement._replace(body=transform_loops(statement.body, function))
            replacement = function(statement)
        result.extend([statement] if replacement is None else replacement)
    return result
