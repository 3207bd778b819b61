"""Every mutant, by name: the ten that the course warns of, then the others by stage."""

from fuzz.mutants.catalogue import (
    budget,
    check,
    contract,
    evaluate,
    intervals,
    math,
    parse,
    rangeify,
    render,
    schedule,
    simplify,
    warned,
)
from fuzz.mutants.mutant import Mutant

_PARTS = (
    warned,
    parse,
    check,
    intervals,
    evaluate,
    schedule,
    rangeify,
    render,
    simplify,
    math,
    budget,
    contract,
)

MUTANTS: dict[str, Mutant] = {mutant.name: mutant for part in _PARTS for mutant in part.ROWS}
