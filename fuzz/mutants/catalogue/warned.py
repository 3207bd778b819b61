"""The ten mistakes that the course warns of in week 2."""

from fuzz.mutants.mutant import Mutant, planted_in

ROWS = [
    *planted_in(
        "render.memory",
        Mutant(
            "view-offsets-not-added", "classic", 2, "render", "a view of a view forgets its parent's offset"
        ),
    ),
    *planted_in(
        "front.check",
        Mutant("two-stores-accepted", "classic", 2, "check", "two stores may target one version"),
        Mutant("unsequenced-store-accepted", "classic", 2, "check", "a store needs no after"),
    ),
    *planted_in(
        "render.memory",
        Mutant(
            "allocs-share-storage", "classic", 2, "render", "allocs of equal size and dtype are one array"
        ),
    ),
    *planted_in(
        "front.check",
        Mutant(
            "loaded-offset-accepted", "classic", 2, "check", "an offset that is loaded needs no bounds proof"
        ),
    ),
    *planted_in(
        "render.memory",
        Mutant(
            "store-before-load",
            "classic",
            2,
            "schedule",
            "a load reads memory where it is used, even after a store",
        ),
    ),
    *planted_in(
        "render.scalars",
        Mutant("signed-arithmetic", "classic", 2, "render", "add, mul and shl are signed in the C"),
        Mutant("no-min-div-guard", "classic", 2, "render", "the C divides MIN by -1"),
        Mutant("fmaxf-for-max", "classic", 2, "render", "f32 max is fmaxf, which drops a NaN"),
        Mutant("six-digit-floats", "classic", 2, "render", "f32 constants are printed with six digits"),
    ),
]
