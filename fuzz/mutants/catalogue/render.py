"""Mutants that print wrong C for scalars and memory."""

from fuzz.mutants.mutant import Mutant, planted_in

ROWS = [
    *planted_in(
        "render.memory",
        Mutant("alloc-uninitialised", "classic", 2, "render", "an alloc is not set to zero", hidden=True),
    ),
    *planted_in(
        "render.scalars",
        Mutant("cast-of-nan-unguarded", "bracket", 2, "render", "a cast to i32 clamps, but hands NaN to C"),
        Mutant(
            "div-as-shift",
            "classic",
            2,
            "render",
            "div by a power of two is a shift, which rounds down",
            coincidence=True,
        ),
    ),
    *planted_in(
        "render.peepholes",
        Mutant(
            "add-zero-dropped",
            "classic",
            2,
            "render",
            "x + 0.0 becomes x, which keeps -0.0",
            coincidence=True,
        ),
        Mutant(
            "f32-constants-regrouped",
            "bracket",
            2,
            "render",
            "(x + a) + b becomes x + (a + b) in f32, and so for mul",
            coincidence=True,
        ),
        Mutant(
            "forwarding-ignores-overlap",
            "classic",
            2,
            "render",
            "a load takes a stored value past an overlapping store",
            coincidence=True,
        ),
        Mutant(
            "signed-zeros-pooled",
            "classic",
            2,
            "render",
            "constants are pooled by ==, so the first of 0.0 and -0.0 serves for both",
            batch=2,
            coincidence=True,
        ),
    ),
]
