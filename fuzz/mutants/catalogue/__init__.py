"""Every mutant, by name: the ten that the course warns of, then the others by stage."""

from fuzz.mutants.catalogue import warned
from fuzz.mutants.mutant import Mutant

_PARTS = (warned,)

MUTANTS: dict[str, Mutant] = {mutant.name: mutant for part in _PARTS for mutant in part.ROWS}
