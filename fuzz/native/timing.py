"""Times a kernel as the grader does for a `# speed` test: optimised, with real threads and no sanitizer."""

import math
import re
from typing import NamedTuple

import numpy as np

from fuzz.native.failures import MEMORY_BYTES, PRINTED, build_failure, exit_failure, limit_failure
from fuzz.native.kernel import C_TYPES, Failure, Kernel, KernelRun, failed_run, output_dtype
from fuzz.native.platforms import OWN_C
from fuzz.native.toolchain import Toolchain
from fuzz.process import Limits, scratch_dir

_FLAGS = ("-std=c11", "-O2", "-ffp-contract=off", "-Werror=implicit-function-declaration")
_RUNS = 3
_LIMITS = Limits(120, MEMORY_BYTES)


class Timed(NamedTuple):
    """A run on row 0, and the least time that the call of `kernel` took."""

    run: KernelRun
    seconds: float = math.inf


def _call_header(kernel: Kernel) -> str:
    types = ", ".join(f"{C_TYPES[array.dtype.name]} *" for array in kernel.inputs) or "void"
    arguments = ", ".join(f"buffers[{at}]" for at in range(len(kernel.inputs)))
    sizes = "".join(f"{array.nbytes}, " for array in kernel.inputs)
    call = f"static void call(void **buffers) {{ kernel({arguments}); }}"
    return f"#define SIZES {sizes}\nvoid kernel({types});\n{call}\n"


def run_timed(toolchain: Toolchain, kernel: Kernel) -> Timed:
    kernel, times, platform = kernel.first_row(), [], toolchain.platform
    with scratch_dir() as folder:
        (folder / "kernel.c").write_bytes(kernel.source.encode())
        (folder / "timed.c").write_bytes((OWN_C / "timed.c").read_bytes())
        (folder / "call.h").write_text(_call_header(kernel))
        (folder / "inputs.bin").write_bytes(b"".join(array.tobytes() for array in kernel.inputs))
        link = ["-o", platform.program("run"), *platform.linking, *platform.threads]
        built = toolchain.compile([*_FLAGS, "kernel.c", "timed.c", *link], folder)
        if built.code != 0:
            return Timed(failed_run(kernel, build_failure(built)))
        for _ in range(_RUNS):
            ran = toolchain.sandbox.run([folder / platform.program("run")], _LIMITS, folder, cwd=folder)
            if ran.exceeded or ran.code != 0 or not ran.stdout:
                ending = limit_failure(ran, 0) if ran.exceeded else exit_failure(ran.code, ran.stderr, 0)
                return Timed(failed_run(kernel, ending))
            if not re.fullmatch(rb"\d+\.\d+\r?\n", ran.stdout):
                return Timed(failed_run(kernel, Failure("stdout", 0, PRINTED)))
            times.append(float(ran.stdout))
        with (folder / "outputs.bin").open("rb") as file:
            outputs = [np.fromfile(file, output_dtype(array), array.size)[None] for array in kernel.inputs]
    return Timed(KernelRun(outputs), min(times))
