"""Full and partial loop unrolling."""

from .idioms import block_operation
from .ir import add, apply, i32, mul
from .loops import Loop, bind, iteration, loop, transform_loops, weight
from .simplify import simplify

FACTOR = 4
FULL_BUDGET = 160
BODY_BUDGET = 30


def unroll_loops(block):
    return transform_loops(block, _unroll)


def remove_loops(block):
    """Straight-line code, for the programs whose C may not contain a loop."""
    return transform_loops(block, lambda s: None if block_operation(s) else _copies(s, i32(0), s.trips))


def _copies(source, first, count):
    return [s for k in range(count) for s in iteration(source, add(first, k))]


def _unroll(source):
    trips, size = source.trips, weight(source.body)
    if trips is not None and trips <= FACTOR:
        return _copies(source, i32(0), trips) if trips * size <= FULL_BUDGET else None
    if size > BODY_BUDGET or block_operation(source) or any(isinstance(s, Loop) for s in source.body):
        return None

    def group(number):
        return _copies(source, mul(number, FACTOR), FACTOR)

    if trips is not None:
        groups, spare = divmod(trips, FACTOR)
        return [loop(groups, group), *_copies(source, i32(groups * FACTOR), spare)]
    if source.var.attr.top < FACTOR:
        return None
    # The body may overwrite what the count was computed from.
    result = []
    count = bind(simplify(apply("max", source.count, 0)), result)
    groups = apply("div", count, FACTOR)
    remainder = loop(apply("mod", count, FACTOR), lambda k: iteration(source, add(mul(groups, FACTOR), k)))
    return [*result, loop(groups, group), remainder]
