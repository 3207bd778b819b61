"""Fusion of adjacent loops with equal counts."""

from .depend import Region, conflicts, earlier
from .loops import Loop, iteration, new_var, weight

MAX_WEIGHT = 200


def fuse_loops(block):
    result = []
    for s in block:
        if isinstance(s, Loop) and result and isinstance(result[-1], Loop):
            fused = _fuse(result[-1], s)
            if fused:
                result.pop()
                s = fused
        result.append(s)
    return [s._replace(body=fuse_loops(s.body)) if isinstance(s, Loop) else s for s in result]


def _fuse(first, second):
    if first.count is not second.count or Region([first]).clobbers(second.count):
        return None
    if weight([first, second]) > MAX_WEIGHT:
        return None
    var = new_var(first.count)
    head, tail = iteration(first, var), iteration(second, var)
    fused = Loop(var, first.count, head + tail)
    region = Region([fused])
    # Fusion moves each iteration of the second loop ahead of all later iterations of the first.
    if any(region.may_meet(a, b, {var: earlier(var)}) for a, b in conflicts(Region(head), Region(tail))):
        return None
    return fused
