"""Division and shifts reduced to the few facts that proofs about all intervals need.

Z3 drowns in their full definitions. The facts hold of those definitions, as `LEMMAS` shows, so a query that
is unsat given only the facts is unsat as it stands.
"""

import re

from oracle.smt.script import Query

_REMAINDER = "(and (=> (> b 0) (and (<= 0 {0}) (< {0} b))) (=> (< b 0) (and (>= 0 {0}) (> {0} b))))"
_RISES = "(=> (<= 0 a b 31) (<= 1 {0} {1}))"

_FACTS = f"""
(declare-fun any_fdiv (Int Int) Int)
(declare-fun power (Int) Int)
(define-fun any_fmod ((a Int) (b Int)) Int (- a (* b (any_fdiv a b))))
(define-fun any_shift ((a Int) (b Int)) Int (* a (power b)))
(assert (forall ((a Int) (b Int)) (! {_REMAINDER.format("(any_fmod a b)")} :pattern ((any_fdiv a b)))))
(assert (forall ((a Int) (b Int))
  (! {_RISES.format("(power a)", "(power b)")} :pattern ((power a) (power b)))))
"""
_CALL = re.compile(r"\((fdiv|fmod|shift) ")


def _lemma(divisor: str, fact: str) -> Query:
    names = f"(declare-const a Int) (declare-const c Int) (assert (>= c 0)) (define-fun b () Int {divisor})"
    return Query(f"{names} (assert (not {fact}))", "nonlinear")


# Each is unsat. With a divisor of 0, `fdiv` and `fmod` may be anything, and no sound rule uses them.
LEMMAS = [
    *(_lemma(b, "(=> (> c 0) (= (fmod a b) (- a (* b (fdiv a b)))))") for b in ("c", "(- c)")),
    *(_lemma(b, _REMAINDER.format("(fmod a b)")) for b in ("c", "(- c)")),
    *(_lemma(b, "(= (shift a b) (* a (shift 1 b)))") for b in ("c", "(- c)")),
    _lemma("c", _RISES.format("(shift 1 a)", "(shift 1 b)")),
]


def by_facts(query: Query) -> Query | None:
    """The query with the facts in place of the definitions, or None if it uses none of them."""
    if not _CALL.search(query.text):
        return None
    return Query(_FACTS + _CALL.sub(r"(any_\1 ", query.text), query.logic)
