"""Z3 as a second opinion on the oracle, and as a prover. Z3 itself is loaded only in a prover's worker."""

from fuzz.prover.bounds import really_unsafe
from fuzz.prover.crosscheck import cross_check
from fuzz.prover.prover import QUICK, THOROUGH, Disagreement, Effort, Prover
from fuzz.prover.watcher import IntervalWatcher

__all__ = [
    "QUICK",
    "THOROUGH",
    "Disagreement",
    "Effort",
    "IntervalWatcher",
    "Prover",
    "cross_check",
    "really_unsafe",
]
