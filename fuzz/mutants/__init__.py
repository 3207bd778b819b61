"""The built-in compiler with planted bugs, to measure what a campaign finds.

`catalogue` describes the mutants and imports nothing of the oracle. `bugs` holds their code, and a module of
it is loaded only when one of its bugs is planted.
"""

from fuzz.mutants.catalogue import MUTANTS
from fuzz.mutants.mutant import Mutant
from fuzz.mutants.planting import applied, select

__all__ = ["MUTANTS", "Mutant", "applied", "select"]
