"""Z3 as a second opinion on the oracle, and as a prover. Z3 itself is loaded only in a prover's worker."""

from fuzz.prover.bounds import really_unsafe
from fuzz.prover.crosscheck import cross_check
from fuzz.prover.equivalence import Equivalence, compare_outputs, sample_outputs
from fuzz.prover.omissions import confirm_omissions
from fuzz.prover.prover import THOROUGH, Disagreement, Effort, Prover
from fuzz.prover.races import language_race
from fuzz.prover.report import prove_program
from fuzz.prover.rules import prove_rule, prove_rules
from fuzz.prover.watcher import IntervalWatcher

__all__ = [
    "THOROUGH",
    "Disagreement",
    "Effort",
    "Equivalence",
    "IntervalWatcher",
    "Prover",
    "compare_outputs",
    "confirm_omissions",
    "cross_check",
    "language_race",
    "prove_program",
    "prove_rule",
    "prove_rules",
    "really_unsafe",
    "sample_outputs",
]
