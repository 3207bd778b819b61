"""Proves a dialect's interval rules sound for all 32-bit intervals and values."""

import typing
from typing import NamedTuple

import numpy as np

from fuzz.prover.prover import Effort, Prover
from oracle.dialect import Dialect
from oracle.interpreter.arrays import NUMPY_DTYPES
from oracle.interpreter.scalars import PRIMITIVES
from oracle.intervals import INTEGERS, Interval
from oracle.smt.lemmas import LEMMAS, by_facts
from oracle.smt.rules import Obligation, obligations
from oracle.smt.script import Query, integer

Status = typing.Literal["proved", "refuted", "unknown"]

# A sound rule's cases take a tenth of this at most.
PROVING = Effort(5_000_000, 20.0)
SEARCHING = Effort(500_000, 5.0)
# Small counterexamples are the easiest to find, and to read.
_WINDOWS = (4, 40, 2**31)


class Counterexample(NamedTuple):
    intervals: tuple[Interval, ...]
    values: tuple[int, ...]
    result: int
    claimed: Interval

    def __str__(self) -> str:
        pairs = zip(self.values, self.intervals, strict=True)
        operands = " and ".join(f"{value} in {interval}" for value, interval in pairs)
        return f"{operands} can give {self.result}, and the rule says {self.claimed}"


class RuleProof(NamedTuple):
    rule: str  # Its key in `dialect.intervals`.
    status: Status
    counterexample: Counterexample | None = None


def prove_rules(dialect: Dialect, prover: Prover) -> list[RuleProof]:
    return [prove_rule(key, dialect, prover) for key in dialect.intervals]


def prove_rule(key: str, dialect: Dialect, prover: Prover) -> RuleProof:
    """Refuted only by values that break the rule when it runs on integers beside the interpreter."""
    status: Status = "proved"
    with prover.timed():
        for obligation in obligations(key, dialect):
            for case in obligation.cases:
                if _is_impossible(case, prover, SEARCHING):
                    continue
                counterexample = _search(obligation, case, dialect, prover)
                if counterexample is not None:
                    return RuleProof(key, "refuted", counterexample)
                if not _is_impossible(case, prover, PROVING):
                    status = "unknown"
    return RuleProof(key, status)


def _is_impossible(case: Query, prover: Prover, effort: Effort) -> bool:
    simpler = by_facts(case)
    if simpler is not None and prover.ask(simpler, effort).status == "unsat":
        return all(answer.status == "unsat" for answer in prover.ask_all(LEMMAS, PROVING))
    return (simpler is None or effort is PROVING) and prover.ask(case, effort).status == "unsat"


def _search(obligation: Obligation, case: Query, dialect: Dialect, prover: Prover) -> Counterexample | None:
    for window in _WINDOWS:
        small = "".join(f"(assert (<= {integer(-window)} {name} {window}))" for name in case.wanted[:-1])
        answer = prover.ask(case._replace(text=case.text + small), SEARCHING)
        if answer.status == "sat":
            return _replay(obligation, [answer.values[name] for name in case.wanted], dialect)
    return None


def _replay(obligation: Obligation, model: list[int], dialect: Dialect) -> Counterexample | None:
    *triples, result = model
    intervals, values = tuple(map(Interval, triples[::3], triples[2::3])), tuple(triples[1::3])
    if obligation.key in PRIMITIVES:
        pairs = zip(values, obligation.operands, strict=True)
        operands = [np.array([value], NUMPY_DTYPES[dtype]) for value, dtype in pairs]
        with np.errstate(all="ignore"):
            result = int(PRIMITIVES[obligation.key](*operands)[0])
    claimed = dialect.intervals[obligation.key].combine(INTEGERS, *intervals)
    return None if claimed.lo <= result <= claimed.hi else Counterexample(intervals, values, result, claimed)
