"""Alias and dependence tests on array indices: the GCD test and Banerjee's bounds."""

import math

from .ir import inputs
from .linear import Linear, linear
from .ranges import bounds

EARLIER, LATER = "<", ">"


def may_alias(a, b):
    """Whether two indices, evaluated at the same moment, can be equal."""
    difference = linear(a) - linear(b)
    if not difference.terms:
        return difference.constant == 0
    (a_lo, a_hi), (b_lo, b_hi) = bounds(a), bounds(b)
    if a_hi < b_lo or b_hi < a_lo:
        return False
    return not difference.exact or difference.constant % math.gcd(*difference.terms.values()) == 0


def _exact_form(index):
    form = linear(index)
    return form if form.exact else Linear({index: 1})


def _corners(var, direction):
    """The extreme pairs of iterations in which the first is earlier, or later, than the second."""
    last = bounds(var)[1]
    pairs = [(0, 1), (0, last), (last - 1, last)]
    return pairs if direction == EARLIER else [(second, first) for first, second in pairs]


def may_meet(first, second, directions, varying):
    """Whether two indices can be equal, with the first one's iteration related to the second's as given.

    `directions` maps counters to EARLIER or LATER. `varying` holds all that changes in the region: an atom
    that depends on it takes unrelated values on the two sides.
    """
    a, b = _exact_form(first), _exact_form(second)
    lo = hi = constant = a.constant - b.constant
    divisor = 0
    for atom in {**a.terms, **b.terms}:
        p, q = a.terms.get(atom, 0), b.terms.get(atom, 0)
        if atom in directions:
            values = [p * x - q * y for x, y in _corners(atom, directions[atom])]
            divisor = math.gcd(divisor, p, q)
        elif varying.isdisjoint(inputs(atom)):
            values = [(p - q) * x for x in bounds(atom)]
            divisor = math.gcd(divisor, p - q)
        else:
            values = [p * x - q * y for x in bounds(atom) for y in bounds(atom)]
            divisor = math.gcd(divisor, p, q)
        lo, hi = lo + min(values), hi + max(values)
    return lo <= 0 <= hi and (divisor == 0 or constant % divisor == 0)


def depends(firsts, seconds, directions, varying):
    """Whether some pair of accesses, at least one of them a write, can touch one element."""
    return any(
        may_meet(a.index, b.index, directions, varying)
        for a in firsts
        for b in seconds
        if a.array is b.array and (a.is_write or b.is_write)
    )
