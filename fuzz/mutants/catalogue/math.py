"""Mutants that miss the exact bits of a math function or a gradient."""

from fuzz.mutants.mutant import Mutant, planted_in

ROWS = [
    *planted_in(
        "run.evaluate",
        Mutant("exp2-lacks-a-term", "classic", 6, "math", "the polynomial of exp2 lacks its highest term"),
    ),
    *planted_in(
        "render.scalars",
        Mutant(
            "log2-ignores-subnormals",
            "bracket",
            6,
            "math",
            "log2 reads a subnormal's exponent as if it were normal",
            coincidence=True,
        ),
    ),
    *planted_in(
        "front.gradient",
        Mutant(
            "max-tie-not-halved",
            "classic",
            6,
            "gradient",
            "equal operands of max each get the whole share",
            coincidence=True,
        ),
        Mutant(
            "shares-summed-backwards",
            "bracket",
            6,
            "gradient",
            "a node's shares are summed from the last to the first",
            coincidence=True,
        ),
    ),
]
