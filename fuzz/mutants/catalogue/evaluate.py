"""Mutants that give an assert the wrong value, or take too long over it."""

from fuzz.mutants.mutant import Mutant, planted_in

ROWS = [
    *planted_in(
        "run.evaluate",
        Mutant(
            "f32-kept-in-double",
            "classic",
            1,
            "evaluate",
            "chains of f32 arithmetic are rounded only at their end",
        ),
        Mutant(
            "i32-not-wrapped", "bracket", 1, "evaluate", "sums and products are compared before they wrap"
        ),
        Mutant("div-truncates", "bracket", 1, "evaluate", "div rounds toward zero, not down"),
        Mutant(
            "one-cache-for-all-calls",
            "classic",
            1,
            "evaluate",
            "a node in a body keeps the value of its first call",
        ),
        Mutant(
            "shared-nodes-recomputed",
            "classic",
            1,
            "evaluate",
            "a value is computed again for each use, in exponential time",
            large=True,
        ),
        Mutant(
            "max-starts-from-lowest-finite",
            "classic",
            4,
            "evaluate",
            "an f32 max reduce starts from the lowest finite value",
            batch=2,
            coincidence=True,
        ),
    ),
    *planted_in(
        "run.peepholes",
        Mutant(
            "mul-div-cancelled",
            "classic",
            1,
            "evaluate",
            "(x * c) div c becomes x, though the product may wrap",
            coincidence=True,
        ),
        Mutant(
            "div-chain-folded",
            "bracket",
            1,
            "evaluate",
            "(x div a) div b becomes x div (a * b), whatever the signs",
            coincidence=True,
        ),
        Mutant(
            "shifts-merged",
            "bracket",
            1,
            "evaluate",
            "(x shl a) shl b becomes x shl (a + b), even past 31",
            coincidence=True,
        ),
        Mutant(
            "compare-offset-moved",
            "bracket",
            1,
            "evaluate",
            "x + a < b becomes x < b - a, though either side may wrap",
            coincidence=True,
        ),
        Mutant(
            "broadcast-sum-multiplied",
            "bracket",
            4,
            "evaluate",
            "the sum of n copies of x becomes x * n, even in f32",
            batch=2,
            coincidence=True,
        ),
    ),
]
