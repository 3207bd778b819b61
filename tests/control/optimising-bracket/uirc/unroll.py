"""Loop unrolling: in full for short loops, and by a factor with a remainder loop for the rest."""

from .algebra import build
from .ir import I32, Array, const, counter, inputs
from .loops import Loop, assign, block_copy, read, replace, rewrite_loops, weight, written
from .ranges import bounds

FULL_TRIPS = 4
FACTOR = 4
WEIGHT_LIMIT = 64


def _copies(loop, positions):
    return [statement for j in positions for statement in replace(loop.body, {loop.var: j})]


def _in_full(loop):
    return _copies(loop, map(const, range(loop.trips)))


def _trivial(loop):
    if not loop.body or bounds(loop.bound)[1] <= 0:
        return []
    return _in_full(loop) if loop.trips == 1 else None


def remove_trivial_loops(block):
    return rewrite_loops(block, _trivial)


def _by_factor(loop, factor):
    setup, trips = [], build("max", loop.bound, 0)
    if inputs(trips) & written(loop.body):
        saved = Array("temp", I32, 1)
        setup, trips = [assign(saved, trips)], read(saved)
    groups = build("div", trips, factor)
    group, extra = counter((bounds(loop.var)[1] + 1) // factor), counter(factor - 1)
    start = build("mul", group, factor)
    main = Loop(group, groups, _copies(loop, [build("add", start, j) for j in range(factor)]))
    resume = build("add", build("mul", groups, factor), extra)
    remainder = Loop(extra, build("mod", trips, factor), _copies(loop, [resume]))
    return [*setup, main, remainder]


def _unroll(loop):
    size = weight(loop.body)
    if loop.trips is not None and loop.trips <= FULL_TRIPS:
        return _in_full(loop) if size * loop.trips <= WEIGHT_LIMIT else None
    if block_copy(loop) or any(isinstance(statement, Loop) for statement in loop.body):
        return None
    for factor in (FACTOR, FACTOR // 2):
        if size * factor <= WEIGHT_LIMIT and bounds(loop.var)[1] >= factor:
            return _by_factor(loop, factor)
    return None


def unroll(block):
    return rewrite_loops(block, _unroll)


def straighten(block):
    """For programs that may not use `for`: leaves only the loops that become a `memcpy`."""
    return rewrite_loops(block, lambda loop: None if loop.trips > 2 and block_copy(loop) else _in_full(loop))
