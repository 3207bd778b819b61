"""Mutants that turn vectors and shape ops into the wrong loops."""

from fuzz.mutants.mutant import Mutant, planted_in

ROWS = [
    *planted_in(
        "render.loops",
        Mutant("reduce-starts-from-zero", "classic", 4, "rangeify", "a reduce folds its elements into 0"),
        Mutant("reduce-folds-backwards", "bracket", 4, "rangeify", "a reduce starts from its last element"),
        Mutant(
            "sum-of-four-paired",
            "bracket",
            4,
            "rangeify",
            "a sum of exactly four elements is (a + b) + (c + d)",
            coincidence=True,
        ),
    ),
    *planted_in(
        "render.memory",
        Mutant(
            "in-place-store-fused",
            "classic",
            5,
            "rangeify",
            "a store back into the loaded view is fused with its reads",
            coincidence=True,
        ),
        Mutant(
            "shifted-store-races",
            "bracket",
            4,
            "rangeify",
            "two different views of one buffer are taken not to overlap",
            coincidence=True,
        ),
        Mutant(
            "long-copy-unrolled",
            "classic",
            4,
            "rangeify",
            "a copy gets a line for each element, past the size limit",
            large=True,
        ),
    ),
    *planted_in(
        "render.movement",
        Mutant(
            "same-rank-reshape-skipped",
            "classic",
            5,
            "rangeify",
            "a reshape that keeps the rank leaves the indices alone",
        ),
        Mutant(
            "square-permute-skipped",
            "classic",
            5,
            "rangeify",
            "a permute that keeps the shape leaves the indices alone",
            coincidence=True,
        ),
        Mutant(
            "pad-mask-too-wide", "bracket", 5, "rangeify", "a pad's mask lets in one element beyond the end"
        ),
        Mutant(
            "pad-read-unclamped",
            "classic",
            5,
            "rangeify",
            "a masked element is read from outside its array",
            hidden=True,
        ),
    ),
    *planted_in(
        "render.peepholes",
        Mutant(
            "pad-moved-across-op",
            "classic",
            5,
            "rangeify",
            "a pad moves below an op that need not map 0 to 0",
            coincidence=True,
        ),
        Mutant(
            "pad-indices-collide",
            "classic",
            5,
            "rangeify",
            "two pads of one value to one shape share their indices",
            coincidence=True,
        ),
        Mutant(
            "permutes-composed-backwards",
            "bracket",
            5,
            "rangeify",
            "two permutes are merged the wrong way round",
            coincidence=True,
        ),
    ),
]
