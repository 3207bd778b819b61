"""Mutants that run a node at the wrong time."""

from fuzz.mutants.mutant import Mutant, planted_in

ROWS = [
    *planted_in(
        "front.schedule",
        Mutant(
            "load-never-sinks", "classic", 3, "schedule", "a load stays outside the loop that overwrites it"
        ),
        Mutant(
            "load-always-sinks",
            "bracket",
            3,
            "schedule",
            "a load moves into each loop that uses it, and is read afresh",
        ),
    ),
    *planted_in(
        "render.loops",
        Mutant("loop-runs-backwards", "classic", 3, "schedule", "a range counts down in the C"),
    ),
]
