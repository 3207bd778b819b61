"""The built-in compiler with planted bugs, to measure what a campaign finds.

Each mutant is a function in `bugs`, whose module is imported only when that bug is planted.
"""

from fuzz.mutants.mutant import MUTANTS, Mutant
from fuzz.mutants.planting import applied, select

__all__ = ["MUTANTS", "Mutant", "applied", "select"]
