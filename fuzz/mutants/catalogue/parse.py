"""Mutants that misread the text."""

from fuzz.mutants.mutant import Mutant, planted_in

ROWS = [
    *planted_in(
        "front.parse",
        Mutant(
            "host-number-syntax",
            "classic",
            1,
            "parse",
            "numbers are read by the host language, which takes +1.0 and 1_0",
        ),
        Mutant("repeated-attribute-accepted", "bracket", 1, "parse", "of two equal keys, the later wins"),
        Mutant("redefined-name-accepted", "classic", 1, "parse", "a second definition hides the first"),
        Mutant("surplus-data-accepted", "bracket", 2, "parse", "data beyond a buffer's length is ignored"),
        Mutant(
            "max-plus-one-accepted",
            "bracket",
            1,
            "parse",
            "the range check ignores the sign, so 2147483648 passes",
        ),
        Mutant("tab-not-a-blank", "classic", 1, "parse", "only spaces part operands"),
        Mutant(
            "leading-zero-is-octal",
            "bracket",
            1,
            "parse",
            "an integer with a leading zero is read as octal",
            batch=2,
        ),
    ),
]
