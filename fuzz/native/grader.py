"""Build and run one kernel the way that the course's grader does."""

import re
import textwrap
from dataclasses import replace

import numpy as np

from fuzz.native.failures import MEMORY_BYTES, PRINTED, build_failure, exit_failure, limit_failure
from fuzz.native.kernel import C_TYPES, Array, Failure, Kernel, KernelRun, failed_run, output_dtype
from fuzz.native.toolchain import Toolchain
from fuzz.process import Finished, Limits, scratch_dir

_STDERR_BYTES = 16 << 20
_VALUES_PER_LINE = 8

_HARNESS = """\
/* Calls kernel once and prints each buffer on a line, as the bits of its elements in hexadecimal.
 * clang -std=c11 -O2 -ffp-contract=off -fsanitize=undefined -fsanitize-trap=undefined \\
 *     -Werror=implicit-function-declaration kernel.c harness.c -o run -lm */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

void kernel({parameters});
{parallel_for}
{buffers}
static void print_buffer(const char *name, const void *buffer, int length, int element_size) {{
    const unsigned char *bytes = buffer;
    printf("%s:", name);
    for (int i = 0; i < length; i++) {{
        uint32_t bits = bytes[i];
        if (element_size == 4) memcpy(&bits, bytes + 4 * i, 4);
        printf(" %0*x", 2 * element_size, (unsigned)bits);
    }}
    printf("\\n");
}}

int main(void) {{
{fills}    kernel({arguments});
{prints}    printf("done\\n");
    return 0;
}}
"""
PARALLEL_FOR = """
/* As the grader's is on one CPU. */
void uir_parallel_for(int32_t n, void (*body)(int32_t, void *), void *context) {
    for (int32_t i = 0; i < n; i++) body(i, context);
}
"""


def harness_source(kernel: Kernel) -> str:
    """A stand-alone driver that calls the kernel on row 0."""
    buffers = {f"b{index}": array[0] for index, array in enumerate(kernel.inputs)}
    floats = [name for name, values in buffers.items() if values.dtype == np.float32 and values.size]
    prints = (
        f'    print_buffer("{name}", {name}, {values.size}, {values.itemsize});\n'
        for name, values in buffers.items()
    )
    return _HARNESS.format(
        parameters=", ".join(f"{C_TYPES[row.dtype.name]} *{name}" for name, row in buffers.items()) or "void",
        parallel_for=PARALLEL_FOR * ("uir_parallel_for" in kernel.source),
        buffers="".join(_declaration(name, values) for name, values in buffers.items()),
        fills="".join(f"    memcpy({name}, {name}_bits, sizeof {name});\n" for name in floats),
        arguments=", ".join(buffers),
        prints="".join(prints),
    )


def run_as_grader(
    toolchain: Toolchain, kernel: Kernel, seconds: float = 10, *, is_patient: bool = True
) -> KernelRun:
    """Run row 0 only. If it `is_patient`, C that the optimiser overruns on is built without it."""
    kernel, program = kernel.first_row(), toolchain.platform.program("run")
    printed_bytes = sum(9 * array.size + 16 for array in kernel.inputs)
    limits = Limits(seconds, MEMORY_BYTES, printed_bytes + _STDERR_BYTES)
    with scratch_dir() as folder:
        sources = {"kernel.c": kernel.source, "harness.c": harness_source(kernel)}
        for name, source in sources.items():
            (folder / name).write_bytes(source.encode())
        files = [*sources, "-o", program, *toolchain.platform.linking]
        build_limits = toolchain.limits_to_optimise(folder)
        if not toolchain.is_hasty:
            build_limits = replace(build_limits, seconds=max(build_limits.seconds, seconds))
        built = toolchain.compile([*toolchain.flags(), *files], folder, build_limits)
        if built.exceeded and is_patient:
            built = toolchain.compile([*toolchain.flags("quick"), *files], folder)
        if built.code != 0:
            return failed_run(kernel, build_failure(built))
        finished = toolchain.sandbox.run([folder / program], limits, folder, cwd=folder)
    if failure := _failure(finished):
        return failed_run(kernel, failure)
    outputs = _parse(finished.stdout, kernel)
    return failed_run(kernel, Failure("stdout", 0, PRINTED)) if outputs is None else KernelRun(outputs)


def _declaration(name: str, values: Array) -> str:
    array = f"static {C_TYPES[values.dtype.name]} {name}[{max(values.size, 1)}]"
    if not values.size:
        return f"{array};\n"
    if values.dtype != np.float32:
        return f"{array} = {_initialiser([str(value).lower() for value in values.tolist()])};\n"
    shown = " ".join(str(value) for value in values[:_VALUES_PER_LINE])
    more = " ..." if values.size > _VALUES_PER_LINE else ""
    bits = _initialiser([f"0x{value:08x}" for value in values.copy().view(np.uint32).tolist()])
    return f"{array}; /* {shown}{more} */\nstatic const uint32_t {name}_bits[] = {bits};\n"


def _initialiser(items: list[str]) -> str:
    if len(items) <= _VALUES_PER_LINE:
        return "{" + ", ".join(items) + "}"
    starts = range(0, len(items), _VALUES_PER_LINE)
    lines = ",\n".join(", ".join(items[start : start + _VALUES_PER_LINE]) for start in starts)
    return "{\n" + textwrap.indent(lines, "    ") + "\n}"


def _failure(finished: Finished) -> Failure | None:
    if finished.exceeded == "output" and len(finished.stdout) < len(finished.stderr):
        return Failure("hang", 0, "the kernel kept writing to stderr and did not finish")
    if finished.exceeded:
        return limit_failure(finished, 0)
    return None if finished.code == 0 and finished.stdout else exit_failure(finished.code, finished.stderr, 0)


def _parse(stdout: bytes, kernel: Kernel) -> list[Array] | None:
    """The printed buffers, or None if anything else was printed."""
    lines = re.split(rb"\r?\n", stdout)
    if lines[len(kernel.inputs) :] != [b"done", b""]:
        return None
    outputs = []
    for index, (line, array) in enumerate(zip(lines, kernel.inputs, strict=False)):
        name, _, digits = line.partition(b":")
        well_formed = re.fullmatch(rb"(?: [0-9a-f]{%d}){%d}" % (2 * array.itemsize, array.size), digits)
        if name != b"b%d" % index or not well_formed:
            return None
        bits = np.array([int(word, 16) for word in digits.split()], f"u{array.itemsize}")
        outputs.append(bits.view(output_dtype(array)).reshape(array.shape))
    return outputs
