"""What is known about a mutant without loading its code."""

from typing import NamedTuple

# Not the oracle's, since this table must load nothing of that.
COMMANDS = ("run", "render", "simplify")


class Mutant(NamedTuple):
    """`dialect` and `week` are those of the campaign that should find it."""

    name: str
    dialect: str
    week: int
    stage: str
    summary: str
    coincidence: bool = False  # Needs a shared constant, a sign, an edge value, an alias or one size.
    large: bool = False  # Needs a large program: a time-out, a size limit or a budget.
    # Batches 1 and 2 were written without sight of the generator, 2 after it was tuned on 1.
    batch: int = 1
    unsound_interval: bool = False  # Replaces a row of the interval table with one that can be refuted.
    hidden: bool = False  # Only a strict build is sure to see it.
    module: str = ""  # In `fuzz.mutants.bugs`. The function there has the mutant's name.

    @property
    def commands(self) -> tuple[str, ...]:
        """Those that the bug is planted in."""
        part = self.module.partition(".")[0]
        return (part,) if part in COMMANDS else COMMANDS


def planted_in(module: str, *mutants: Mutant) -> list[Mutant]:
    return [mutant._replace(module=module) for mutant in mutants]
