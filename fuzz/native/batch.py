"""Build and run many kernels with one start of the C compiler."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from fuzz.native import packing
from fuzz.native.driver import Driver, can_link_libraries
from fuzz.native.failures import build_failure
from fuzz.native.kernel import Kernel, KernelRun, failed_run
from fuzz.native.toolchain import Build, Toolchain
from fuzz.process import scratch_dir

T = TypeVar("T")
_OPTIMISED: dict[Build, Build] = {"strict": "strict-optimised", "quick": "grader"}
# One kernel that is slow to optimise costs its whole build that, so a hasty build holds only so much C.
_MOST_HASTY_BYTES = 40_000


def run_batch(
    toolchain: Toolchain,
    kernels: Sequence[Kernel],
    *,
    strict: bool = False,
    quick: bool = False,
    isolate_rows: bool = False,
    seconds: float = 2,
) -> list[KernelRun]:
    """Run each kernel on its rows, up to the first that fails. `seconds` is the limit for one row.

    A kernel's rows share a process, and so its static variables, unless `isolate_rows` is set.
    A `quick` build is not optimised, which takes a quarter of the time and shows nearly all the same bugs.
    A kernel gets a failure without a row, such as a build error, only from a build of its own.
    """
    driver = Driver(toolchain, "strict" if strict else "quick" if quick else "grader", seconds, isolate_rows)
    runs: dict[int, KernelRun] = {}
    if kernels and driver.build == "quick" and can_link_libraries():
        # Whatever goes wrong with this short cut, the ordinary way follows.
        with suppress(OSError):
            runs, _ = _run_together(replace(driver, as_library=True), dict(enumerate(kernels)))
    most_bytes = _MOST_HASTY_BYTES if driver.is_hasty else math.inf
    for group in _grouped({at: each for at, each in enumerate(kernels) if at not in runs}, most_bytes):
        runs |= settle(
            group,
            lambda numbers: _run_together(driver, {number: kernels[number] for number in numbers}),
            lambda number: run_alone(driver, kernels[number])[0],
        )
    return [runs[number] for number in range(len(kernels))]


def _grouped(kernels: Mapping[int, Kernel], most_bytes: float) -> list[list[int]]:
    """Kernels of like size go together, since it is the large ones that hold the optimiser up."""
    groups: list[list[int]] = []
    room = 0.0
    for number in sorted(kernels, key=lambda number: len(kernels[number].source)):
        if room <= 0:
            groups.append([])
            room = most_bytes
        groups[-1].append(number)
        room -= len(kernels[number].source)
    return groups


def settle(
    numbers: Iterable[int],
    together: Callable[[Sequence[int]], tuple[dict[int, T], set[int]]],
    alone: Callable[[int], T],
) -> dict[int, T]:
    """A result for each kernel. `together` gives those that one build settles, and its suspects."""
    results: dict[int, T] = {}
    groups = [group for group in [sorted(numbers)] if group]
    while groups:
        group = groups.pop()
        settled, suspects = together(group)
        results.update(settled)
        rest = sorted({*group} - settled.keys() - suspects)
        if len(rest) == 1 and not suspects:
            suspects, rest = set(rest), []
        results.update({number: alone(number) for number in sorted(suspects)})
        # With no suspect, halving is the only way to find the kernel that spoils the build.
        groups += filter(None, [rest] if suspects else [rest[: len(rest) // 2], rest[len(rest) // 2 :]])
    return results


def run_alone(driver: Driver, kernel: Kernel) -> tuple[KernelRun, bytes]:
    """Build the file as it stands, as its own translation unit. The run comes with the kernel's stderr."""
    with scratch_dir() as folder:
        name = "kernel.c"
        (folder / name).write_bytes(kernel.source.encode())
        built = driver.link([name], ["kernel"], folder)
        if built.code != 0 and not built.exceeded and driver.build in _OPTIMISED:
            # A helper that is `inline` but not `static` links only where it is inlined, as the grader's is.
            driver = replace(driver, build=_OPTIMISED[driver.build])
            built = driver.link([name], ["kernel"], folder)
        if built.exceeded and driver.build == "grader":
            # clang can optimise a hundred correct loops for minutes, which is no fault of the C.
            driver = replace(driver, build="quick")
            built = driver.link([name], ["kernel"], folder)
        if built.code != 0:
            return failed_run(kernel, build_failure(built)), b""
        return driver.run([("kernel", kernel)], folder)[0]


def _run_together(driver: Driver, kernels: Mapping[int, Kernel]) -> tuple[dict[int, KernelRun], set[int]]:
    """The runs that one shared build settles, and the kernels that must be tried alone."""
    sources = {number: kernel.source for number, kernel in kernels.items()}
    texts = packing.translation_units({number: kernel.text for number, kernel in kernels.items()})
    units = {f"unit{index}.c": text for index, text in enumerate(texts)}
    files = {packing.file_name(number): source for number, source in sources.items()}
    with scratch_dir() as folder:
        for name, text in {**files, **units}.items():
            (folder / name).write_bytes(text.encode())
        built = driver.link(list(units), [*map(packing.symbol, kernels)], folder)
        if built.exceeded:
            if driver.is_hasty:
                return _run_together(replace(driver, build="quick"), kernels)
            # Each halving would cost the whole limit again, and the text does not tell which kernel is slow.
            return {}, {*kernels}
        if built.code != 0:
            return {}, packing.suspects(built.stderr.decode(errors="replace")) & kernels.keys()
        results = driver.run([(packing.symbol(number), kernel) for number, kernel in kernels.items()], folder)
    # Where kernels share a process, one may crash on a heap that an earlier one has spoilt.
    doubtful = ("crash",) * driver.toolchain.platform.is_windows
    settled = {
        number: run
        for number, (run, _) in zip(kernels, results, strict=True)
        if run.failure is None or (run.failure.row is not None and run.failure.kind not in doubtful)
    }
    return settled, kernels.keys() - settled.keys()
