"""The CPU time of one CUDA kernel: under our hooks, and in an emulator with real threads."""

import itertools
import math
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from benchmarks.measure import at_most, measured
from fuzz.checks.commands import RENDER_CUDA
from fuzz.checks.cross_check import on_many_inputs
from fuzz.checks.harness import Harness
from fuzz.checks.kernels import Trial
from fuzz.checks.packs import graph_of
from fuzz.checks.watching import watch_cuda
from fuzz.choices import seeded
from fuzz.compilers.translations import TRANSLATIONS
from fuzz.doctor.setup import Options, prepare
from fuzz.generate.samples import Recipe, draw_sample
from fuzz.native.kernel import C_TYPES

_HEADER = Path(__file__).with_name("emulator.h")
_FLAGS = ("-std=c++14", "-O1", "-ffp-contract=off", "-w", "-x", "c++", "-include", str(_HEADER))


def _trials(harness: Harness, seed: int) -> Iterator[Trial]:
    recipe = Recipe("bracket", 10)
    for turn in itertools.count():
        case = harness.case(draw_sample(seeded(f"{seed}/{turn}"), recipe, "parallel-kernel").source)
        if case.form == (None, None) and RENDER_CUDA.applies_to(case):
            expected, code = on_many_inputs(case, turn)[0], TRANSLATIONS["render-cuda"](graph_of(case), False)
            assert expected is not None
            yield Trial.of(code.encode(), [graph_of(case)], expected, None)


def _main_of(trial: Trial) -> str:
    """It runs the kernel on the file's own data, and prints the buffers."""
    types = [f"{C_TYPES[rows.dtype.name]} *" for rows in trial.kernel.inputs]
    lines = [f"void kernel({', '.join(types)});"]
    for at, rows in enumerate(trial.kernel.inputs):
        lines.append(
            f"alignas(32) static unsigned char b{at}[] = {{{','.join(map(str, rows[0].tobytes()))}}};"
        )
    arguments = ", ".join(f"({pointer})b{at}" for at, pointer in enumerate(types))
    printing = "".join(f"fwrite(b{at}, 1, sizeof b{at}, stdout);" for at in range(len(types)))
    return "\n".join([*lines, f"int main() {{ kernel({arguments}); {printing} }}\n"])


def _emulate(trial: Trial, compiler: str, folder: Path) -> None:
    (folder / "kernel.cu").write_text(trial.kernel.source)
    (folder / "main.cu").write_text(_main_of(trial))
    subprocess.run(
        [compiler, *_FLAGS, "kernel.cu", "main.cu", "-lpthread", "-o", "run"], cwd=folder, check=True
    )
    printed = subprocess.run(["./run"], cwd=folder, capture_output=True, check=True, timeout=30).stdout
    for rows in trial.outputs:
        left, printed = np.frombuffer(printed[: rows[0].nbytes], rows.dtype), printed[rows[0].nbytes :]
        np.testing.assert_array_equal(left, rows[0])


@click.command(help=__doc__)
@click.option("--kernels", default=240, show_default=True)
@click.option("--batch", default=80, show_default=True, help="About as many as a unit of a campaign has.")
@click.option("--seed", default=1, show_default=True)
def main(kernels: int, batch: int, seed: int) -> None:
    target = prepare(Options(week=10, seed=seed)).target
    with Harness(target) as harness:
        trials = [*itertools.islice(_trials(harness, seed), kernels)]
    # The driver and the hooks are built once for a whole campaign.
    watch_cuda(target, trials[:1], [math.inf])
    with measured() as ours:
        for start in range(0, kernels, batch):
            some = trials[start : start + batch]
            assert not any(watch_cuda(target, some, [math.inf] * len(some)))
    with tempfile.TemporaryDirectory() as folder, measured() as theirs:
        for trial in trials:
            _emulate(trial, shutil.which("clang++") or "g++", Path(folder))
    print(f"under the hooks, on up to four inputs: {1000 * ours.cpu / kernels:.1f} CPU ms a kernel")
    print(f"in the emulator, on one input: {1000 * theirs.cpu / kernels:.1f} CPU ms a kernel")
    at_most("the hooks over the emulator", ours.cpu / theirs.cpu, 0.1)


if __name__ == "__main__":
    main()
