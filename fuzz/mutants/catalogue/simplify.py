"""Mutants whose `simplify` changes the value of `%out`."""

from fuzz.mutants.mutant import Mutant, planted_in

ROWS = [
    *planted_in(
        "simplify.rewrites",
        Mutant("times-zero-folded", "classic", 1, "simplify", "x * 0.0 becomes 0.0", coincidence=True),
        Mutant(
            "touching-intervals-decided",
            "bracket",
            1,
            "simplify",
            "a < b is taken as true when the intervals only touch",
            coincidence=True,
        ),
        Mutant(
            "inlining-enters-nested-bodies",
            "classic",
            1,
            "simplify",
            "a call's arguments replace an inner body's params too",
            coincidence=True,
        ),
        Mutant(
            "mod-div-swapped",
            "bracket",
            1,
            "simplify",
            "(x mod ab) div b becomes (x div b) mod a, even for negative b",
            coincidence=True,
        ),
        Mutant(
            "cast-bounds-not-rounded",
            "bracket",
            2,
            "simplify",
            "a compare trusts bounds that went through f32 and back",
            coincidence=True,
        ),
        Mutant(
            "where-as-max",
            "classic",
            1,
            "simplify",
            "where (a < b) b a becomes max a b, even for NaN and signed zeros",
            coincidence=True,
        ),
        Mutant(
            "offset-never-zero",
            "classic",
            1,
            "simplify",
            "x + c is taken as non-zero for a large c: wrong only at x = -c",
            coincidence=True,
        ),
        Mutant(
            "log-of-exp-cancelled",
            "classic",
            6,
            "simplify",
            "log2 (exp2 x) becomes x, though exp2 rounds and overflows",
            batch=2,
            coincidence=True,
        ),
        Mutant(
            "negations-compared-swapped",
            "bracket",
            1,
            "simplify",
            "-a < -b becomes b < a, which is wrong at MIN",
            batch=2,
            coincidence=True,
        ),
    ),
]
