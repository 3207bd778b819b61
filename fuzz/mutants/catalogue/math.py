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
        Mutant(
            "exp2-scaled-in-one-step",
            "classic",
            6,
            "math",
            "exp2 multiplies by 2^n at once, which overflows or vanishes too early",
            batch=2,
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
        Mutant(
            "permute-share-not-inverted",
            "bracket",
            6,
            "gradient",
            "a permute's share is permuted by its order, not by the inverse",
            batch=2,
        ),
        Mutant(
            "where-share-multiplied",
            "classic",
            6,
            "gradient",
            "the arm not chosen gets its share times 0.0, which may be NaN or -0.0",
            batch=2,
            coincidence=True,
        ),
        Mutant(
            "stack-share-by-first-match",
            "classic",
            6,
            "gradient",
            "an operand stacked twice gets its first slice's share both times",
            batch=2,
            coincidence=True,
        ),
    ),
    *planted_in(
        "front.sugar",
        Mutant(
            "neg-subtracts-from-zero",
            "classic",
            6,
            "math",
            "neg x is 0.0 - x, so neg 0.0 is not -0.0",
            batch=2,
            coincidence=True,
        ),
        Mutant(
            "floor-always-casts",
            "bracket",
            6,
            "math",
            "floor goes through i32 even for NaN and beyond 2^31",
            batch=2,
            coincidence=True,
        ),
    ),
]
