"""Mutants with a static rule that is missing, too lax or too strict."""

from fuzz.mutants.mutant import Mutant, planted_in

ROWS = [
    *planted_in(
        "front.check",
        Mutant(
            "dead-views-unchecked",
            "classic",
            2,
            "check",
            "a view's bounds are checked only when it is loaded or stored",
        ),
        Mutant("view-one-past-end", "classic", 2, "check", "a view may end one element beyond its parent"),
        Mutant(
            "inner-view-against-storage",
            "classic",
            2,
            "check",
            "a view is checked against its storage, not its parent",
        ),
        Mutant(
            "exact-fit-refused",
            "bracket",
            2,
            "check",
            "a computed offset may not bring a view to its parent's very end",
        ),
        Mutant("slot-gaps-refused", "classic", 2, "check", "buffers must have the slots 0, 1, 2 and so on"),
        Mutant(
            "low-limit-unchecked",
            "bracket",
            1,
            "check",
            "an argument is checked only against its param's upper limit",
        ),
        Mutant(
            "triangular-loop-accepted",
            "classic",
            3,
            "check",
            "a loop's bound may depend on an outer counter",
            batch=2,
        ),
    ),
    *planted_in(
        "front.data",
        Mutant(
            "long-data-file-accepted",
            "classic",
            6,
            "check",
            "bytes beyond a buffer's length in its data file are ignored",
            batch=2,
        ),
        Mutant(
            "any-byte-is-a-bool",
            "bracket",
            6,
            "check",
            "a data file's bool may be any byte, and is true unless 0",
            batch=2,
        ),
    ),
]
