"""Mutants that run a node at the wrong time."""

from fuzz.mutants.mutant import Mutant, planted_in

ROWS = [
    *planted_in(
        "front.schedule",
        Mutant(
            "cycle-accepted",
            "classic",
            2,
            "schedule",
            "a load is taken always to fit before the store that overwrites it",
            batch=3,
        ),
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
        Mutant(
            "load-sinks-for-its-own-view",
            "classic",
            3,
            "schedule",
            "a load sinks only if a store goes through the very same view",
            batch=2,
            coincidence=True,
        ),
        Mutant(
            "load-sinks-one-level",
            "bracket",
            3,
            "schedule",
            "a load sinks only into the outermost loop of a nest",
            batch=2,
        ),
    ),
    *planted_in(
        "render.loops",
        Mutant("loop-runs-backwards", "classic", 3, "schedule", "a range counts down in the C"),
        Mutant(
            "short-loop-elided",
            "classic",
            3,
            "schedule",
            "a loop whose counter can only be 0 runs once, even with no iterations",
            batch=2,
            coincidence=True,
        ),
        Mutant(
            "equal-loops-fused",
            "bracket",
            3,
            "schedule",
            "neighbouring loops with one bound are fused, whatever they read",
            batch=2,
            coincidence=True,
        ),
    ),
]
