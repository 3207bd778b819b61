"""Link kernels with the driver, hand it their inputs and read its reports."""

import io
import os
import secrets
import shutil
import struct
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np

from fuzz.native.failures import MEMORY_BYTES, PRINTED, exit_failure, limit_failure
from fuzz.native.grader import PARALLEL_FOR
from fuzz.native.kernel import Array, Failure, Kernel, KernelRun, failed_run, output_dtype
from fuzz.native.prebuilt import driver_object, driver_program
from fuzz.native.toolchain import BUILD_LIMITS, Build, Toolchain
from fuzz.process import Finished, Limits

PROGRAM = "kernels"
_LIBRARY = "kernels.so"
_STARTED = b"uirfuzz\n"
_JOB = struct.Struct("=64s6q")
_REPORT = struct.Struct("=4q")
_KEPT_STDERR = 8192
_ATE_MEMORY = f"the kernel used more than {MEMORY_BYTES >> 20:,} MiB of memory"
# A wide red zone catches an index that is a whole row too far, and not only the next element.
_ASAN_OPTIONS = "detect_leaks=0:redzone=512:allocator_may_return_null=1:allow_addr2line=1"
# The user's settings would switch AddressSanitizer off, or make its reports wait for a server.
_CLEARED = {"LSAN_OPTIONS": "", "DEBUGINFOD_URLS": ""}


class _Outcome(IntEnum):
    FINISHED = 0
    MISSING = 1
    ENDED = 2
    HUNG = 3
    ATE_MEMORY = 4
    PRINTED = 5


@dataclass(frozen=True)
class Driver:
    """One way to build and run kernels. `with_lines` makes the sanitizers say where, which is slow."""

    toolchain: Toolchain
    build: Build
    seconds: float
    isolate_rows: bool = False
    with_lines: bool = False
    as_library: bool = False  # Only if `can_link_libraries()`.
    start_seconds: float = 10

    @property
    def is_hasty(self) -> bool:
        """Whether its build soon gives way to an unoptimised one."""
        return self.toolchain.is_hasty and self.build == "grader"

    def link(self, files: Sequence[str], symbols: Sequence[str], folder: Path) -> Finished:
        """Build C files in `folder`. The driver finds kernels by `symbols`, so it never sees their code."""
        if self.as_library:
            return self._link_library(files, folder)
        flags = [*self.toolchain.flags(self.build), *(["-gdwarf-4"] if self.with_lines else [])]
        all_errors = ["-ferror-limit=0"] if self.toolchain.name == "clang" else []
        limits = self.toolchain.limits_to_optimise(folder) if self.is_hasty else BUILD_LIMITS
        return self.toolchain.compile(
            [*flags, *all_errors, *files, *with_driver(self.toolchain, symbols, folder)], folder, limits
        )

    def _link_library(self, files: Sequence[str], folder: Path) -> Finished:
        """A small build then takes half the time: clang starts once, and `ld` reads no C library."""
        program = driver_program(self.toolchain)
        if isinstance(program, Finished):
            return program
        (folder / PROGRAM).symlink_to(program)
        compiled = self.toolchain.compile([*self.toolchain.flags(self.build), "-fPIC", "-c", *files], folder)
        if compiled.code != 0:
            return compiled
        objects = [Path(file).with_suffix(".o") for file in files]
        link: list[str | Path] = ["ld", "-shared", "-Bsymbolic", *objects, "-o", _LIBRARY]
        return self.toolchain.sandbox.run(link, BUILD_LIMITS, folder, cwd=folder)

    def run(self, jobs: Sequence[tuple[str, Kernel]], folder: Path) -> list[tuple[KernelRun, bytes]]:
        """Run the kernels linked in `folder`, each given with its symbol. Each comes back with its stderr."""
        results: list[tuple[KernelRun, bytes]] = []
        while remaining := jobs[len(results) :]:
            finished = self._execute(remaining, folder)
            reports = io.BytesIO(finished.stdout.partition(_STARTED)[2])
            for _, kernel in remaining:
                result = self._read_report(reports, kernel)
                if result is None:
                    # The driver itself went down with this kernel. The rest get a new one.
                    results.append((failed_run(kernel, _driver_failure(finished)), finished.stderr))
                    break
                results.append(result)
        return results

    def _execute(self, jobs: Sequence[tuple[str, Kernel]], folder: Path) -> Finished:
        data = b"".join(self._encode(symbol, kernel) for symbol, kernel in jobs)
        write_anew(folder / "jobs", data)
        limits = Limits(
            seconds=self.start_seconds + self.seconds * sum(kernel.rows for _, kernel in jobs),
            memory_bytes=2 * MEMORY_BYTES + 2 * len(data),
            output_bytes=len(data) + (len(jobs) + 8) * _KEPT_STDERR,
        )
        symbolize = f"symbolize={int(self.with_lines)}"
        options = {"ASAN_OPTIONS": f"{_ASAN_OPTIONS}:{symbolize}", "UBSAN_OPTIONS": symbolize}
        paths = [folder / self.toolchain.platform.program(PROGRAM), *[folder / _LIBRARY] * self.as_library]
        return self.toolchain.sandbox.run(paths, limits, folder, cwd=folder, env=options | _CLEARED)

    def _encode(self, symbol: str, kernel: Kernel) -> bytes:
        sizes = _sizes(kernel)
        settings = (self.isolate_rows, round(self.seconds * 1000), MEMORY_BYTES)
        header = _JOB.pack(symbol.encode(), kernel.rows, len(sizes), sum(sizes), *settings)
        columns = [np.ascontiguousarray(array).view(np.uint8) for array in kernel.inputs if array.size]
        rows = np.concatenate(columns, axis=1).tobytes() if columns else b""
        return header + struct.pack(f"={len(sizes)}q", *sizes) + rows

    def _read_report(self, reports: io.BytesIO, kernel: Kernel) -> tuple[KernelRun, bytes] | None:
        header = reports.read(_REPORT.size)
        if len(header) < _REPORT.size:
            return None
        outcome, code, rows_done, stderr_bytes = _REPORT.unpack(header)
        stderr = reports.read(stderr_bytes)
        expected_bytes = rows_done * sum(_sizes(kernel))
        rows = reports.read(expected_bytes)
        if len(rows) < expected_bytes:
            return None
        failure = self._failure(_Outcome(outcome), code, stderr, min(rows_done, kernel.rows - 1))
        return KernelRun(_decode(kernel, rows), failure, is_quick=self.build == "quick"), stderr

    def _failure(self, outcome: _Outcome, code: int, stderr: bytes, row: int) -> Failure | None:
        if outcome is _Outcome.FINISHED:
            return None
        if outcome is _Outcome.ENDED:
            return exit_failure(code, stderr, row)
        failures = {
            _Outcome.MISSING: Failure("build", None, "the C defines no function kernel that others can call"),
            _Outcome.HUNG: Failure("hang", row, f"the kernel did not finish within {self.seconds:g} s"),
            _Outcome.ATE_MEMORY: Failure("memory", row, _ATE_MEMORY),
            _Outcome.PRINTED: Failure("stdout", row, PRINTED),
        }
        return failures[outcome]


def with_driver(
    toolchain: Toolchain, symbols: Sequence[str], folder: Path, *, has_threads: bool = False
) -> list[str]:
    """The last arguments of a link in `folder`. It `has_threads` if it brings its own `uir_parallel_for`."""
    # A wrapper may show the C compiler only this folder.
    write_anew(folder / "driver.o", driver_object(toolchain).read_bytes())
    arguments = ["driver.o", "-o", toolchain.platform.program(PROGRAM), *toolchain.platform.linking]
    if not toolchain.platform.is_windows:
        return [*arguments, "-rdynamic", "-ldl"]
    # Weak symbols cannot be relied on here.
    lines = ["#include <stdint.h>", PARALLEL_FOR] * (not has_threads)
    lines += [f"void {symbol}(void);" for symbol in symbols]
    lines.append("const struct { const char *symbol; void (*kernel)(void); } uirfuzz_kernels[] = {")
    lines += [*(f'{{"{symbol}", {symbol}}},' for symbol in symbols), "{0, 0}};"]
    write_anew(folder / "table.c", "\n".join([*lines, ""]).encode())
    return ["table.c", *arguments]


def can_link_libraries() -> bool:
    return sys.platform == "linux" and shutil.which("ld") is not None


def write_anew(path: Path, content: bytes) -> None:
    """A command that ran in the folder may have left a link under this name, which must not be followed."""
    if os.path.lexists(path):
        path.rename(path.with_name(secrets.token_hex(8)))
    with path.open("xb") as file:
        file.write(content)


def _driver_failure(finished: Finished) -> Failure:
    if finished.exceeded:
        return limit_failure(finished, None)
    return exit_failure(finished.code, finished.stderr, None)


def _sizes(kernel: Kernel) -> list[int]:
    return [array.shape[1] * array.itemsize for array in kernel.inputs]


def _decode(kernel: Kernel, rows: bytes) -> list[Array]:
    sizes = _sizes(kernel)
    table = np.frombuffer(rows.ljust(kernel.rows * sum(sizes), b"\0"), np.uint8)
    table = table.reshape(kernel.rows, sum(sizes))
    columns = np.split(table, np.cumsum(sizes), axis=1)
    pairs = zip(kernel.inputs, columns, strict=False)
    return [column.flatten().view(output_dtype(array)).reshape(array.shape) for array, column in pairs]
