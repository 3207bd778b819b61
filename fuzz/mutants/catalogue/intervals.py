"""Mutants with an unsound row in the interval table."""

from fuzz.mutants.mutant import Mutant, planted_in

ROWS = [
    *planted_in(
        "front.intervals",
        Mutant(
            "overflow-clamped",
            "bracket",
            1,
            "intervals",
            "a sum or product that may wrap is clamped to the i32 range",
            unsound_interval=True,
        ),
        Mutant(
            "mod-non-negative",
            "classic",
            2,
            "intervals",
            "a remainder is taken never to be negative",
            unsound_interval=True,
        ),
        Mutant(
            "mul-ends-paired",
            "bracket",
            1,
            "intervals",
            "a product pairs only low with low and high with high",
            unsound_interval=True,
        ),
        Mutant(
            "counter-top-too-small",
            "classic",
            3,
            "intervals",
            "a counter is taken to stop one short of its last value",
            unsound_interval=True,
        ),
        Mutant(
            "product-across-zero",
            "bracket",
            2,
            "intervals",
            "across zero times a negative, only the factor nearest 0 counts",
            coincidence=True,
            unsound_interval=True,
        ),
        Mutant(
            "narrow-mod-never-wraps",
            "bracket",
            3,
            "intervals",
            "an interval narrower than its divisor is taken to stay in one period",
            batch=2,
            coincidence=True,
            unsound_interval=True,
        ),
    ),
]
