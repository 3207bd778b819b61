"""Runs parallel kernels with every access watched, or on a GPU, and says what went wrong with each."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from corpus.entry import CUDA_FILE, KERNEL_FILE
from fuzz.checks.failure import Failure
from fuzz.checks.harness import Target
from fuzz.checks.kernels import Miss, Trial, first_miss
from fuzz.native import Kernel, host_functions_in_kernels
from fuzz.native.parallel import Fault, WatchedRun, may_depend_on_signs, run_cuda, run_on_gpu, run_threads

# For each fault of the hooks: the kind of failure that it is, and the rule that it breaks.
_FAULTS = {
    "race": ("race", "a barrier parts two threads' accesses to one cell, unless both only read"),
    "block-race": (
        "race",
        "no two blocks, and no two iterations of a thread loop, share a cell that is written",
    ),
    "barrier": ("race", "all threads of a block reach the same barriers"),
    "unset": (
        "uninitialised-memory",
        "shared memory starts as zeros in the language, and as anything on a GPU",
    ),
    "trap": ("undefined-behaviour", "the CUDA has no undefined behaviour, such as signed overflow"),
    "range": ("undefined-behaviour", "a kernel touches no memory outside its buffers and arrays"),
    "misaligned": ("cuda-misuse", "a tile starts at a multiple of 32 bytes, and its rows are 16 bytes apart"),
    "tile": ("cuda-misuse", "all 32 threads of a warp move one tile together"),
    "launch": ("cuda-misuse", "only the host launches, with 1 to 1,024 threads and 48 KiB of shared memory"),
    "device": ("cuda-misuse", "memory is used only on its own device, and only while it is allocated"),
    "host": ("cuda-misuse", "the buffers are on a GPU, so only kernels and UIR_COPY touch them"),
    "sync": ("cuda-misuse", "UIR_SYNC comes between a launch and the copying of its results"),
    "leak": ("cuda-misuse", "all that UIR_ALLOC gives is given back by UIR_FREE"),
    "gpu": ("cuda-misuse", "no CUDA call ends with an error"),
}
# Under the hooks a kernel runs a hundred times slower, so it gets its own data and three other inputs.
_ROWS = (0, 3, 4, -1)
_UNSIGNED = "seen with threadIdx.x, blockIdx.x and blockDim.x unsigned, as they are on a GPU"


def _few_rows(trial: Trial) -> list[int]:
    return sorted({row % trial.kernel.rows for row in _ROWS if trial.kernel.rows})


def _thinned(trial: Trial) -> Trial:
    rows = _few_rows(trial)
    kernel = Kernel(trial.kernel.source, [array[rows] for array in trial.kernel.inputs], len(rows))
    return trial._replace(kernel=kernel, outputs=[array[rows] for array in trial.outputs])


def _on_own_rows(trials: Sequence[Trial], misses: Iterable[Miss | None]) -> list[Miss | None]:
    """From the misses of thinned trials to those of the whole ones."""
    pairs = zip(trials, misses, strict=True)
    return [
        miss._replace(row=_few_rows(trial)[miss.row]) if miss and miss.row else miss for trial, miss in pairs
    ]


def _of_fault(check: str, fault: Fault, kernel: Kernel, file: str) -> Failure:
    kind, rule = _FAULTS.get(fault.kind, _FAULTS["gpu"])
    text = kernel.source.split("\n")
    lines = [number for number in dict.fromkeys(fault.lines) if number <= len(text)]
    notes = tuple(f"{file} line {number}: {text[number - 1].strip()[:160]}" for number in lines)
    summary = f"undefined behaviour{fault.message}" if fault.kind == "trap" else fault.message
    return Failure(check, kind, fault.kind, summary, rule=rule, notes=notes, is_hidden=True)


def _miss(check: str, trial: Trial, watched: WatchedRun) -> Miss | None:
    """A fault comes before the wrong bits that it causes, which only show that the grader may see it."""
    plain, fault = first_miss(check, trial, watched.run), next(iter(watched.faults), None)
    if fault is not None and fault.kind == "unset":
        # Without a barrier, the first thread reads what the others have yet to write.
        fault = next((each for each in watched.faults if (each.kind, each.row) == ("race", fault.row)), fault)
    if fault is None or (plain is not None and plain.row < fault.row):
        return plain
    failure = _of_fault(check, fault, trial.kernel, CUDA_FILE)
    if plain is not None and plain.row == fault.row:
        seen = (plain.failure.summary,) * (plain.failure.kind == "wrong-output")
        failure = replace(failure, is_hidden=plain.failure.is_hidden, notes=(*failure.notes, *seen))
    return Miss(failure, fault.row)


def watch_threads(target: Target, trials: Sequence[Trial], *, with_lines: bool) -> list[Miss | None]:
    """For C that has given the right bits on one thread, so that only a race is news."""
    assert target.toolchain is not None
    runs = run_threads(target.toolchain, [_thinned(trial).kernel for trial in trials], with_lines=with_lines)
    races = ([each for each in run.faults if _FAULTS[each.kind][0] == "race"] for run in runs)
    misses = (
        Miss(_of_fault("threads", found[0], trial.kernel, KERNEL_FILE), found[0].row) if found else None
        for trial, found in zip(trials, races, strict=True)
    )
    return _on_own_rows(trials, misses)


def watch_cuda(
    target: Target, trials: Sequence[Trial], budgets: Sequence[float], *, with_lines: bool = False
) -> list[Miss | None]:
    """Each with signed indices, and with unsigned ones if that could matter. A budget is in bytes copied."""
    assert target.toolchain is not None
    whole, trials = trials, [*map(_thinned, trials)]
    jobs = [(at, False) for at in range(len(trials))]
    jobs += [(at, True) for at, trial in enumerate(trials) if may_depend_on_signs(trial.kernel)]
    runs = run_cuda(target.toolchain, [(trials[at].kernel, sign) for at, sign in jobs], with_lines=with_lines)
    misses: list[Miss | None] = [None] * len(trials)
    for (at, is_unsigned), run in zip(jobs, runs, strict=True):
        miss = _miss("render-cuda", trials[at], run) or _over_budget(run, budgets[at])
        if miss is not None and misses[at] is None:
            misses[at] = miss._replace(failure=_as_unsigned(miss.failure)) if is_unsigned else miss
    # The grader's emulator has no sanitizer, so it sees undefined behaviour only by what comes of it.
    trapped = {at: miss for at, miss in enumerate(misses) if miss and miss.failure.detail == "trap"}
    untrapped = run_cuda(target.toolchain, [(trials[at].kernel, False) for at in trapped], traps=False)
    for (at, miss), run in zip(trapped.items(), untrapped, strict=True):
        plain = first_miss("render-cuda", trials[at], run.run)
        misses[at] = miss._replace(
            failure=replace(miss.failure, is_hidden=not plain or plain.row != miss.row)
        )
    return _on_own_rows(
        whole, (miss or _host_call(trial) for trial, miss in zip(trials, misses, strict=True))
    )


def _host_call(trial: Trial) -> Miss | None:
    """The grader's emulator defines `__device__` as nothing, so only nvcc would tell."""
    if not (names := host_functions_in_kernels(trial.kernel.text)):
        return None
    summary, rule = (
        f"a kernel calls {names[0]}, which lacks __device__",
        "a kernel calls only __device__ functions",
    )
    return Miss(Failure("render-cuda", "cuda-misuse", "host-call", summary, rule=rule, is_hidden=True), 0)


def _as_unsigned(failure: Failure) -> Failure:
    detail = f"{failure.detail} unsigned".strip()
    return replace(failure, detail=detail, is_hidden=True, notes=(*failure.notes, _UNSIGNED))


def _over_budget(run: WatchedRun, budget: float) -> Miss | None:
    if run.copied <= budget:
        return None
    summary = f"UIR_COPY moves {run.copied:,} bytes, and {budget:,.0f} are allowed"
    return Miss(Failure("render-cuda", "copy-budget", "", summary, f"{budget:.0f}", str(run.copied)), 0)


def on_gpu(target: Target, trials: Sequence[Trial]) -> list[Miss | None]:
    assert target.toolchain is not None and target.gpu is not None
    runs = run_on_gpu(target.toolchain, target.gpu, [trial.kernel for trial in trials])
    return [_miss("gpu", trial, run) for trial, run in zip(trials, runs, strict=True)]
