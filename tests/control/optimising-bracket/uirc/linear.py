"""i32 expressions as sums of scaled atoms. A form equals its expression modulo 2^32."""

from dataclasses import dataclass
from functools import cache

from .ir import I32, const, make
from .ranges import bounds, fits
from .scalar import wrap

MAX_TERMS = 8


@dataclass(frozen=True)
class Linear:
    terms: dict  # atom -> coefficient, never 0
    constant: int = 0

    def __add__(self, other):
        terms = dict(self.terms)
        for atom, coefficient in other.terms.items():
            terms[atom] = wrap(terms.get(atom, 0) + coefficient)
        return Linear({atom: k for atom, k in terms.items() if k}, wrap(self.constant + other.constant))

    def __mul__(self, factor):
        terms = {atom: wrap(k * factor) for atom, k in self.terms.items()}
        return Linear({atom: k for atom, k in terms.items() if k}, wrap(self.constant * factor))

    def __sub__(self, other):
        return self + other * -1

    def without(self, *atoms):
        return Linear({atom: k for atom, k in self.terms.items() if atom not in atoms}, self.constant)

    def span(self):
        """The range of the form in unbounded integers."""
        lo = hi = self.constant
        for atom, coefficient in self.terms.items():
            ends = [coefficient * end for end in bounds(atom)]
            lo, hi = lo + min(ends), hi + max(ends)
        return lo, hi

    @property
    def exact(self):
        """Whether the form equals its expression outright, and not just modulo 2^32."""
        return fits(*self.span())

    def split(self, divisor):
        """Forms q and r with self = q * divisor + r, where q takes every term that divides evenly."""
        whole = {atom: k // divisor for atom, k in self.terms.items() if k % divisor == 0}
        rest = {atom: k for atom, k in self.terms.items() if atom not in whole}
        return Linear(whole, self.constant // divisor), Linear(rest, self.constant % divisor)

    def node(self, shape=()):
        parts = [
            atom if k == 1 else make("mul", I32, shape, (atom, const(k, I32, shape)))
            for atom, k in sorted(self.terms.items(), key=lambda term: term[0].uid)
        ]
        if self.constant or not parts:
            parts.append(const(self.constant, I32, shape))
        total = parts[0]
        for part in parts[1:]:
            total = make("add", I32, shape, (total, part))
        return total


@cache
def linear(node):
    if node.is_const:
        return Linear({}, node.arg)
    if node.op == "add":
        form = linear(node.src[0]) + linear(node.src[1])
        if len(form.terms) <= MAX_TERMS:
            return form
    elif node.op == "mul" and node.src[1].is_const:
        return linear(node.src[0]) * node.src[1].arg
    elif node.op == "shl" and node.src[1].is_const:
        return linear(node.src[0]) * (1 << (node.src[1].arg & 31))
    return Linear({node: 1})


def distance(a, b):
    """a - b if that is a constant, else None."""
    form = linear(a) - linear(b)
    return None if form.terms else form.constant
