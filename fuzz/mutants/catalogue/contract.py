"""Mutants that break the contract between a compiler and the grader."""

from fuzz.mutants.mutant import Mutant, planted_in

ROWS = [
    *planted_in(
        "run.contract",
        Mutant(
            "last-failing-assert-named",
            "classic",
            1,
            "contract",
            "of several failing asserts, the last is named",
        ),
        Mutant(
            "buffers-leak-between-files",
            "bracket",
            2,
            "contract",
            "a buffer without data keeps that of the call's earlier file",
            coincidence=True,
        ),
    ),
    *planted_in(
        "render.contract",
        Mutant(
            "render-accepts-invalid",
            "bracket",
            2,
            "contract",
            "render skips the rules on stores that a verdict applies",
        ),
        Mutant(
            "for-at-32-elements",
            "classic",
            2,
            "contract",
            "a copy of exactly 32 elements gets a for, which is banned there",
            coincidence=True,
        ),
        Mutant(
            "while-for-computed-bound",
            "classic",
            3,
            "contract",
            "a loop whose bound is not a literal is a while",
        ),
        Mutant(
            "arguments-in-written-order",
            "classic",
            2,
            "contract",
            "the kernel takes its buffers as defined, not by slot",
        ),
        Mutant(
            "unused-buffer-dropped",
            "bracket",
            2,
            "contract",
            "the kernel has no argument for a buffer that nothing uses",
        ),
        Mutant(
            "input-buffer-clobbered",
            "classic",
            4,
            "contract",
            "a stage uses the input that it came from as its temporary",
        ),
        Mutant(
            "long-alloc-zeroed-by-for",
            "classic",
            2,
            "contract",
            "an alloc of over 32 elements is zeroed by a for, even where that is banned",
            batch=2,
        ),
    ),
]
