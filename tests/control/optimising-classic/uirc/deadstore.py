"""Dead-store elimination, and removal of the loops that are left with nothing to repeat."""

from . import ir
from .depend import Region
from .linear import linear
from .loops import Loop, Store, block_reads, block_writes, iteration, transform_loops
from .ranges import value_range


def remove_dead_stores(block):
    while True:
        observed = {r.attr for r in block_reads(block)}
        private = {w.attr for w in block_writes(block) if w.attr.kind != "buffer"}
        swept = _sweep(block, [(a, 0, a.size - 1) for a in private], private - observed)
        swept = transform_loops(swept, _trivial_loop)
        if swept == block:
            return block
        block = swept


def _trivial_loop(s):
    if not s.body or value_range(s.count)[1] <= 0:
        return []
    return iteration(s, ir.i32(0)) if s.trips == 1 else None


def _overwritten(s):
    """(array, first, last) for a constant span that the statement is sure to write in full."""
    if isinstance(s, Store):
        return (s.array, s.index.attr, s.index.attr) if s.index.op == "const" else None
    if s.only and s.trips:
        form = linear(s.only.index)
        if form.terms == {s.var: 1}:
            return s.only.array, form.offset, form.offset + s.trips - 1
    return None


def _covers(spans, place):
    lo, hi = value_range(place.args[0])
    return any(array is place.attr and first <= lo and hi <= last for array, first, last in spans)


def _touches(span, place):
    lo, hi = value_range(place.args[0])
    return span[0] is place.attr and lo <= span[2] and span[1] <= hi


def _sweep(block, spans, unread):
    """Go backwards. The contents of `spans` and `places` will not be read before they are replaced."""
    result, places = [], set()
    for s in reversed(block):
        if isinstance(s, Loop):
            # The next iteration may read what this one wrote, so the body starts with nothing dead.
            s = s._replace(body=_sweep(s.body, [], unread))
        elif s.array in unread or s.target in places:
            continue
        region = Region([s])
        if all(_covers(spans, w) for w in region.writes):
            continue
        result.append(s)
        if span := _overwritten(s):
            spans = [*spans, span]
        elif isinstance(s, Store):
            places.add(s.target)
        spans = [span for span in spans if not any(_touches(span, r) for r in region.reads)]
        places = {p for p in places if not region.clobbers(p.args[0])}
        places = {p for p in places if not any(region.may_meet(p, r) for r in region.reads)}
    return result[::-1]
