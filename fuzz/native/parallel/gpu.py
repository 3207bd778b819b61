"""Builds CUDA texts with nvcc and the grader's flags, and runs them on the GPU."""

import ctypes
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from fuzz.errors import SetupError
from fuzz.native.driver import PROGRAM, write_anew
from fuzz.native.kernel import Kernel
from fuzz.native.parallel import units
from fuzz.native.parallel.hooked import run_built
from fuzz.native.parallel.reports import WatchedRun
from fuzz.native.prebuilt import driver_object
from fuzz.native.toolchain import BUILD_LIMITS, Toolchain
from fuzz.process import Finished

_FLAGS = ("-O2", "-fmad=false", "-prec-div=true", "-diag-suppress", "177")
_LIMITS = replace(BUILD_LIMITS, seconds=300)
# Each kernel has a process of its own, so that an error spoils no other, and its first call starts CUDA.
_SECONDS = 60


class Gpu(NamedTuple):
    """nvcc, and the architecture that it builds for."""

    nvcc: str
    architecture: str = "native"


def find_gpu() -> Gpu:
    if sys.platform == "win32":
        raise SetupError("--gpu needs Linux or WSL: leave it out, and the CUDA is checked on the CPU")
    nvcc = shutil.which("nvcc")
    missing = ["nvcc is not on the PATH"] * (nvcc is None) + ["there is no NVIDIA GPU"] * (not _gpu_count())
    if nvcc is None or missing:
        raise SetupError(f"{' and '.join(missing)}: leave out --gpu, and the CUDA is checked on the CPU")
    return Gpu(nvcc)


def _gpu_count() -> int:
    count = ctypes.c_int(0)
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    return 0 if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) else count.value


def run_on_gpu(toolchain: Toolchain, gpu: Gpu, kernels: Sequence[Kernel]) -> list[WatchedRun]:
    def build(numbers: Sequence[int], is_alone: bool, folder: Path) -> Finished:
        texts = {number: units.Text(kernels[number]) for number in numbers}
        files = units.files_of(texts, is_alone=is_alone)
        files["gpu.cuh"] = Path(__file__).with_name("gpu.cuh").read_text()
        files["unit.cu"] = units.unit(texts, "gpu.cuh", (), is_alone=is_alone)
        for name, text in files.items():
            (folder / name).write_bytes(text.encode())
        write_anew(folder / "driver.o", driver_object(toolchain).read_bytes())
        link = ["driver.o", "-o", PROGRAM, "-Xlinker", "--export-dynamic", "-ldl"]
        arguments = [*_FLAGS, f"-arch={gpu.architecture}", "unit.cu", *link]
        return replace(toolchain, command=(gpu.nvcc,)).compile(arguments, folder, _LIMITS)

    return run_built(toolchain, kernels, build, _SECONDS)
