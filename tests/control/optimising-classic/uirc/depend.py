"""Dependence tests between array accesses: interval (Banerjee) and GCD."""

import math

from .linear import linear
from .loops import Loop, block_reads, block_writes, flatten, reads, variables
from .ranges import value_range


class Region:
    """A stretch of statements, and what changes while it runs."""

    def __init__(self, block):
        self.writes = block_writes(block)
        self.reads = block_reads(block)
        self.written = {w.attr for w in self.writes}
        self.counters = {s.var for s in flatten(block) if isinstance(s, Loop)}

    def is_fixed(self, expression):
        """Whether the expression has one value throughout the region."""
        if variables(expression) & self.counters:
            return False
        return not any(r.attr in self.written for r in reads(expression))

    def may_meet(self, a, b, distances=None):
        """Whether accesses a and b can touch one element.

        `distances` gives, for some counters, bounds on their value at b less their value at a.
        """
        if a.attr is not b.attr:
            return False
        first, second = linear(a.args[0]), linear(b.args[0])
        terms = []
        for atom in first.terms.keys() | second.terms.keys():
            p, q = first.terms.get(atom, 0), second.terms.get(atom, 0)
            if distances and atom in distances and p == q:
                terms.append((q, distances[atom]))
            elif self.is_fixed(atom):
                terms.append((q - p, value_range(atom)))
            else:
                terms += [(q, value_range(atom)), (-p, value_range(atom))]
        return _may_vanish(terms, second.offset - first.offset)

    def clobbers(self, expression):
        """Whether the region may change something that the expression reads."""
        return any(
            self.may_meet(r, w) for r in reads(expression) if r.attr in self.written for w in self.writes
        )


def _may_vanish(terms, offset):
    """Whether offset + sum(c * x) can be 0 modulo 2^32, with each x within its bounds."""
    lo = offset + sum(min(c * x for x in span) for c, span in terms)
    hi = offset + sum(max(c * x for x in span) for c, span in terms)
    if lo <= -(2**32) or hi >= 2**32:
        return True
    step = math.gcd(*(c for c, _ in terms))
    return lo <= 0 <= hi and (step == 0 or offset % step == 0)


def conflicts(first, second):
    """The pairs of one access from each region whose order matters if they meet."""
    yield from ((w, r) for w in first.writes for r in second.reads)
    yield from ((r, w) for r in first.reads for w in second.writes)
    yield from ((w, v) for w in first.writes for v in second.writes)


def later(var):
    return 1, max(var.attr.top, 1)


def earlier(var):
    return -max(var.attr.top, 1), -1
