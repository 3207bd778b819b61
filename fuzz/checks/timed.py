"""The tests headed `# speed` and `# cuda speed`, which are too large for the interpreter.

The built-in C stands in for the reference's. It gives the right bits, but not the reference's time.
"""

import math

from fuzz.checks.case import Case, Expected
from fuzz.checks.harness import Target
from fuzz.checks.kernels import Trial, first_miss
from fuzz.checks.outcome import Failed, NotJudged, Outcome, Passed
from fuzz.checks.packs import graph_of
from fuzz.checks.watching import on_gpu, watch_cuda
from fuzz.native import Kernel, run_timed
from oracle.interpreter.arrays import initial_buffers
from oracle.render import render


def _with_ours(target: Target, case: Case, printed: bytes) -> tuple[Trial, float] | NotJudged:
    """The trial of a compiler's text against what the built-in C leaves, and the time that that took."""
    assert target.toolchain is not None
    graph = graph_of(case)
    inputs = initial_buffers(graph)
    ours = run_timed(target.toolchain, Kernel(render(graph, lean=True), inputs, 1))
    if ours.run.failure:
        return NotJudged("too_large", f"the built-in C gives no answer: {ours.run.failure.message}")
    return Trial.of(printed, [graph], Expected(inputs, ours.run.outputs, 1), None), ours.seconds


def timed_c(target: Target, case: Case, printed: bytes, speed: float) -> Outcome:
    """`speed` is how many times as fast as the reference the header wants the kernel."""
    assert target.toolchain is not None
    if isinstance(prepared := _with_ours(target, case, printed), NotJudged):
        return prepared
    trial, ours = prepared
    run, theirs = run_timed(target.toolchain, trial.kernel)
    if miss := first_miss("render", trial, run):
        return Failed((miss.failure,), case.source)
    times = f"{theirs * 1000:.3g} ms, where the built-in C takes {ours * 1000:.3g}"
    doubt = f"; the header asks for {speed:g} times the reference's speed, so this may be too slow"
    return Passed(times + doubt * (theirs * speed > ours))


def timed_cuda(target: Target, case: Case, printed: bytes) -> Outcome:
    """Without a GPU the grader only builds such a test, and so do we."""
    if target.gpu is None:
        graph = graph_of(case)
        no_rows = [rows[:0] for rows in initial_buffers(graph)]
        (miss,) = watch_cuda(
            target, [Trial.of(printed, [graph], Expected(no_rows, no_rows, 0), None)], [math.inf]
        )
        remark = "it builds, which is all that the grader asks without a GPU"
    elif isinstance(prepared := _with_ours(target, case, printed), NotJudged):
        return prepared
    else:
        (miss,), remark = on_gpu(target, [prepared[0]]), "it is right on the GPU, and was not timed"
    return Failed((miss.failure,), case.source) if miss else Passed(remark)
