"""i32 expressions as sums of scaled atoms modulo 2^32, and the index arithmetic built on them."""

from typing import NamedTuple

from . import ir
from .intervals import fits
from .ranges import value_range
from .scalar import wrap

MAX_TERMS = 8


class Linear(NamedTuple):
    terms: dict  # atom: non-zero coefficient
    offset: int

    def plus(self, other):
        terms = dict(self.terms)
        for atom, c in other.terms.items():
            terms[atom] = terms.get(atom, 0) + c
        return _normal(terms, self.offset + other.offset)

    def times(self, factor):
        return _normal({atom: c * factor for atom, c in self.terms.items()}, self.offset * factor)

    def span(self):
        """Bounds of the sum in unbounded integers. If they fit an i32, the sum is the actual value."""
        lo = hi = self.offset
        for atom, c in self.terms.items():
            ends = [c * end for end in value_range(atom)]
            lo, hi = lo + min(ends), hi + max(ends)
        return lo, hi

    def build(self, shape):
        total = None
        for atom in sorted(self.terms, key=lambda n: n.id):
            term = ir.mul(atom, self.terms[atom])
            total = term if total is None else ir.add(total, term)
        return ir.const(self.offset, "i32", shape) if total is None else ir.add(total, self.offset)


def _normal(terms, offset):
    return Linear({atom: wrap(c) for atom, c in terms.items() if wrap(c)}, wrap(offset))


@ir.per_node
def linear(node):
    if (value := ir.constant(node)) is not None:
        return Linear({}, value)
    if node.op == "add":
        total = linear(node.args[0]).plus(linear(node.args[1]))
        if len(total.terms) <= MAX_TERMS:
            return total
    if node.op == "mul" and (factor := ir.constant(node.args[1])) is not None:
        return linear(node.args[0]).times(factor)
    return Linear({node: 1}, 0)


def collect_terms(a, b):
    """a + b with like terms merged, or None if there is nothing to merge."""
    left, right = linear(a), linear(b)
    total = left.plus(right)
    for atom, c in total.terms.items():
        # (x div m) * m + (x mod m) is x, which undoes a reshape there and back.
        if atom.op == "mod" and (m := ir.constant(atom.args[1])):
            quotient = ir.apply("div", *atom.args)
            if total.terms.get(quotient) == wrap(c * m):
                rest = {n: k for n, k in total.terms.items() if n is not atom and n is not quotient}
                return Linear(rest, total.offset).plus(linear(atom.args[0]).times(c)).build(a.shape)
    return total.build(a.shape) if left.terms.keys() & right.terms.keys() else None


def split_multiples(x, m):
    """Nodes (q, r) with x div m = q + (r div m) and x mod m = r mod m, or None. m is positive."""
    form = linear(x)
    whole = Linear({atom: c // m for atom, c in form.terms.items() if c % m == 0}, form.offset // m)
    rest = Linear({atom: c for atom, c in form.terms.items() if c % m}, form.offset % m)
    if not whole.terms or not fits(form.span()) or not fits(rest.span()):
        return None
    # Truncation only agrees with flooring when the division is exact or nothing is negative.
    exact = rest.span() == (0, 0)
    if not exact and (form.span()[0] < 0 or rest.span()[0] < 0):
        return None
    return whole.build(x.shape), rest.build(x.shape)
