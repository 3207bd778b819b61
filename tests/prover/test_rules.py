from dataclasses import replace
from importlib.metadata import version

import pytest

from fuzz.prover import prove_rule, prove_rules
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.intervals import INTEGERS, Interval, either, fit, greatest, least, span
from oracle.literals import MAX, MIN


def clamped_sum(ar, a, b):
    return Interval(greatest(ar, a.lo + b.lo, MIN), least(ar, a.hi + b.hi, MAX))


def one_quotient(ar, a, b):
    quotients = Interval(ar.floor_div(a.lo, b.lo), ar.floor_div(a.hi, b.lo))
    return either(ar, ar.all(b.lo == b.hi, b.lo != 0), fit(ar, quotients), Interval(MIN, MAX))


def end_counts_only(ar, a, b):
    counts = [end - 32 * ar.floor_div(end, 32) for end in b]
    return fit(ar, span(ar, *(ar.shift(value, count) for value in a for count in counts)))


UNSOUND = [
    ("classic", "add_i32", clamped_sum),
    ("classic", "mul_i32", lambda ar, a, b: fit(ar, span(ar, a.lo * b.lo, a.hi * b.hi))),
    ("classic", "mod_trunc", lambda ar, a, b: Interval(0, MAX)),
    ("classic", "div_trunc", one_quotient),
    ("classic", "range", lambda ar, bound: Interval(0, greatest(ar, bound.hi - 2, 0))),
    ("classic", "index", lambda ar, first, *others: first),
    ("bracket", "div_floor", one_quotient),
    ("bracket", "shl_masked", end_counts_only),
    ("bracket", "cmplt_i32", lambda ar, a, b: Interval(ar.choose(a.hi <= b.lo, 1, 0), 1)),
]


@pytest.mark.parametrize("name", DIALECT_NAMES)
@pytest.mark.skipif(
    version("z3-solver") == "4.15.4.0", reason="the Z3 for arm64 Linux cannot decide them all"
)
def test_every_interval_rule_is_proved_with_none_unknown(prover, name):
    dialect = get_dialect(name)
    proofs = prove_rules(dialect, prover)
    assert {proof.rule: proof.status for proof in proofs} == dict.fromkeys(dialect.intervals, "proved")


@pytest.mark.parametrize(("name", "key", "combine"), UNSOUND, ids=[f"{row[0]}-{row[1]}" for row in UNSOUND])
def test_an_unsound_rule_is_refuted_with_concrete_values(prover, name, key, combine):
    sound = get_dialect(name)
    dialect = replace(
        sound, intervals={**sound.intervals, key: sound.intervals[key]._replace(combine=combine)}
    )
    proof = prove_rule(key, dialect, prover)
    assert proof.status == "refuted"
    intervals, values, result, claimed = proof.counterexample
    assert all(lo <= value <= hi for (lo, hi), value in zip(intervals, values, strict=True))
    assert not claimed.lo <= result <= claimed.hi
    right = sound.intervals[key].combine(INTEGERS, *intervals)
    assert right.lo <= result <= right.hi
