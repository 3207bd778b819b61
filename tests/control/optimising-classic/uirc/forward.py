"""Store-to-load forwarding."""

from collections import Counter

from . import ir
from .depend import Region
from .loops import Loop, block_reads, expressions, flatten, reads, store
from .simplify import simplify


def forward_stores(block):
    readers = Counter(r.attr for s in flatten(block) for e in expressions(s) for r in reads(e))
    zeroed = {r.attr for r in block_reads(block) if r.attr.kind == "alloc"}
    return _forward(block, {}, zeroed, readers)


def _is_free(value):
    return value.op in ("const", "var") or (value.op == "read" and value.attr.is_register)


def _forward(block, known, zeroed, readers):
    """`known` maps places to their present contents. `zeroed` holds the allocs not yet written."""

    def lookup(node):
        if node.op != "read":
            return node
        node = simplify(node)
        return ir.like(node, 0) if node.attr in zeroed else known.get(node, node)

    def invalidate(region):
        zeroed.difference_update(region.written)
        for place, value in list(known.items()):
            if region.clobbers(place) or region.clobbers(value):
                del known[place]

    result = []
    for s in block:
        if isinstance(s, Loop):
            count = simplify(ir.rewrite(s.count, lookup))
            invalidate(Region([s]))
            # Anything dearer would be recomputed on every iteration.
            inherited = {place: value for place, value in known.items() if _is_free(value)}
            result.append(Loop(s.var, count, _forward(s.body, inherited, set(zeroed), readers)))
            continue
        s = store(s.array, ir.rewrite(s.index, lookup), ir.rewrite(s.value, lookup))
        if s.value is s.target or known.get(s.target) is s.value:
            continue
        result.append(s)
        region = Region([s])
        invalidate(region)
        profitable = s.value.op in ("const", "var", "read") or (
            s.array.kind == "temp" and readers[s.array] == 1
        )
        if profitable and not region.clobbers(s.value) and not region.clobbers(s.index):
            known[s.target] = s.value
    return result
