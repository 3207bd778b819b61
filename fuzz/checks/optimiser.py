"""Whether a kernel's failure is the C compiler's fault.

clang 14 gives -0.0 for `0.0f < x ? -0.0f : x` at 0.0.
"""

from fuzz.checks.harness import Target
from fuzz.checks.kernels import Trial, run_as_grader, run_together
from fuzz.native import instructs_optimiser

# These take away each liberty that C gives an optimiser and that no sanitizer sees the abuse of.
_WITHOUT_LIBERTIES = (
    "-fno-strict-aliasing",
    *(f"-D{promise}=" for promise in ("restrict", "__restrict", "__restrict__", "const", "__attribute__(x)")),
    "-ftrivial-auto-var-init=pattern",
    "-Werror=sequence-point",
    # Which zero `fmaxf` gives is left open.
    "-fno-builtin",
    # This check works only when optimising, so it would make the two builds differ.
    "-fno-sanitize=object-size",
)


def is_miscompiled(target: Target, trial: Trial) -> bool:
    """Whether a kernel that fails in the grader's build is shown to be free of undefined behaviour.

    It must be right unoptimised, under every sanitizer that this machine has. And it must stay wrong when
    optimised without the liberties, since then no broken promise of the C can be the cause.
    """
    if instructs_optimiser(trial.kernel.text) or run_as_grader(target, trial, *_WITHOUT_LIBERTIES, "-O0"):
        return False
    tamed = run_as_grader(target, trial, *_WITHOUT_LIBERTIES)
    if tamed is None or tamed.failure.kind == "build-error":
        return False
    return not target.has_strict_build or run_together(target, [trial], strict=True)[0].miss is None
