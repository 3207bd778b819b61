"""Mutants that put a week 1 limit itself on the wrong side."""

from fuzz.mutants.mutant import Mutant, planted_in

ROWS = [
    *planted_in(
        "run.contract",
        Mutant(
            "byte-limit-too-low",
            "bracket",
            1,
            "budget",
            "a file of exactly 4,096 bytes is over budget",
            large=True,
        ),
        Mutant(
            "node-limit-too-high", "bracket", 1, "budget", "exactly 100 nodes are within budget", large=True
        ),
        Mutant(
            "edge-limit-too-high", "bracket", 1, "budget", "exactly 300 edges are within budget", large=True
        ),
        Mutant(
            "comments-not-counted",
            "bracket",
            1,
            "budget",
            "comments do not count toward the 4,096 bytes",
            batch=2,
            large=True,
        ),
    ),
]
