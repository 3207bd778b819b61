"""Kernels checked per CPU-second: the grader's way, clang alone, and our campaigns."""

import itertools
import os
import shlex
import statistics
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import click

from benchmarks.measure import FUZZ, Cost, at_least, at_most, campaign, measured
from fuzz.campaign.mix import intents_of, is_opening
from fuzz.campaign.settings import Settings, settings_for
from fuzz.campaign.state import State
from fuzz.campaign.stored import Budget
from fuzz.checks.harness import Harness
from fuzz.doctor.setup import Options, prepare
from fuzz.generate.batches import draw_batch
from fuzz.generate.samples import Sample
from fuzz.native import Kernel, Toolchain, harness_source, packing
from fuzz.source import Source
from oracle.limits import Refused
from oracle.render import render
from shrinker import count_statements

WEEK = 4
ORACLE = (*FUZZ, "oracle", "--week", str(WEEK))
_FLOOR_BATCH = 128


class Program(NamedTuple):
    source: Source
    kernel: Kernel
    statements: int


class Result(NamedTuple):
    kernels: int
    cost: Cost
    figures: dict[str, Any] | None = None

    @property
    def rate(self) -> float:
        return self.kernels / self.cost.cpu


def _samples(settings: Settings, count: int) -> Iterator[Sample]:
    for index in itertools.count():
        if count <= 0:
            return
        samples = draw_batch(str(settings.seed), settings.recipe, intents_of(index, settings)[:count], index)
        yield from samples
        count -= len(samples)


def programs_with_kernels(settings: Settings, count: int) -> list[Program]:
    """Those of a campaign's first `count` programs whose C it builds."""
    programs = []
    with Harness(settings.target) as harness:
        for sample in _samples(settings, count):
            case = harness.case(sample.source)
            try:
                expected = None if sample.intent == "broken" else case.expected
            except Refused:
                continue
            if expected is not None and expected.inputs and case.graph is not None:
                kernel = Kernel(render(case.graph), expected.inputs, expected.rows)
                programs.append(
                    Program(case.source, kernel, count_statements(case.source.data, case.dialect))
                )
    return programs


def _spread(programs: list[Program], count: int) -> list[Program]:
    count = min(count, len(programs))
    return [programs[at * len(programs) // count] for at in range(count)]


def _run(folder: Path, *command: str) -> bytes:
    """Plainly, so that the cost of our own limits does not flatter the ratios."""
    return subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout


def graders_way(programs: Sequence[Program], toolchain: Toolchain, folder: Path) -> Result:
    with measured() as cost:
        for program in programs:
            path = program.source.write(folder)
            (folder / "kernel.c").write_bytes(_run(folder, *ORACLE, "render", str(path)))
            (folder / "harness.c").write_text(harness_source(program.kernel))
            _run(folder, *toolchain.command, *toolchain.flags(), "kernel.c", "harness.c", "-o", "run", "-lm")
            _run(folder, "./run")
    return Result(len(programs), cost)


def floor(programs: Sequence[Program], toolchain: Toolchain, folder: Path) -> Result:
    """Compiling only: nothing is linked or run."""
    sources = {number: program.kernel.text for number, program in enumerate(programs)}
    for number, program in enumerate(programs):
        (folder / packing.file_name(number)).write_text(program.kernel.source)
    units: list[str] = []
    for start in range(0, len(sources), _FLOOR_BATCH):
        units += packing.translation_units(dict(list(sources.items())[start : start + _FLOOR_BATCH]))
    with measured() as cost:
        for unit in units:
            (folder / "unit.c").write_text(unit)
            _run(folder, *toolchain.command, *toolchain.flags(), "-c", "unit.c")
    return Result(len(programs), cost)


def our_campaign(options: Options, programs: int, jobs: int) -> Result:
    """From the end of its opening, which is a small part of two hours."""
    settings = settings_for(prepare(options).target, options)
    opening = next(index for index in itertools.count() if not is_opening(index, settings))
    # The hour is never reached. It makes this a campaign against the clock, as the default one is.
    state = State(options, Budget(3600, programs), first_unfinished=opening)
    with tempfile.TemporaryDirectory() as corpus:
        state.save(Path(corpus), is_running=False)
        with measured() as cost:
            figures = campaign(Path(corpus), "--resume", "--jobs", jobs)
    return Result(figures["kernels"], cost, figures)


def _shown(name: str, result: Result) -> Result:
    cost = result.cost
    print(
        f"{name:24}{result.kernels:8}{result.rate:11.1f}{1000 / result.rate:11.1f}"
        f"{cost.cpu:8.1f}{cost.machine_cpu:9.1f}{cost.wall:8.1f}",
        flush=True,
    )
    return result


def _show_stages(name: str, result: Result) -> None:
    assert result.figures is not None
    stages, z3 = result.figures["stage_seconds"], result.figures["z3"]
    print(f"\n{name}: wall time in the workers")
    for stage, seconds in sorted(stages.items(), key=lambda item: -item[1]):
        share = seconds / sum(stages.values())
        print(f"  {stage:26}{1000 * seconds / result.kernels:7.1f} ms a kernel{share:6.0%}")
    print(f"  of which Z3: {z3.get('seconds', 0):.1f} s for {z3.get('queries', 0):,} queries")


@click.command(help=__doc__)
@click.option("--programs", default=4000, show_default=True, help="For each built-in campaign.")
@click.option("--outside-programs", default=1900, show_default=True, help="For each outside campaign.")
@click.option("--grader-kernels", default=60, show_default=True)
@click.option("--floor-kernels", type=int, help="Default: all, since a few kernels cost many times the rest.")
@click.option("--seed", default=1, show_default=True)
def main(
    programs: int, outside_programs: int, grader_kernels: int, floor_kernels: int | None, seed: int
) -> None:
    # Users' compilers and campaigns start from cached bytecode.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    options = Options(week=WEEK, seed=seed)
    settings = settings_for(prepare(options).target, options)
    toolchain = settings.target.toolchain
    assert toolchain is not None
    drawn = programs_with_kernels(settings, programs)
    distinct = len({program.source.data for program in drawn})
    print(f"classic week {WEEK}, seed {seed}, {toolchain.name} {toolchain.version}")
    print(f"{len(drawn):,} of {programs:,} programs have a kernel, and {distinct:,} of those are distinct")
    at_least("mean statements", statistics.mean(program.statements for program in drawn), 25)
    print(f"\n{'':24} kernels  per CPU-s  ms/kernel   CPU s  machine  wall s")
    with tempfile.TemporaryDirectory() as name:
        grader = _shown(
            "the grader's way", graders_way(_spread(drawn, grader_kernels), toolchain, Path(name))
        )
        lowest = _shown(
            "the floor", floor(_spread(drawn, floor_kernels or len(drawn)), toolchain, Path(name))
        )
    one = _shown("built-in", our_campaign(options, programs, 1))
    two = _shown("built-in, two workers", our_campaign(options, programs, 2))
    options = replace(options, compiler=shlex.join(ORACLE))
    outside = _shown("outside", our_campaign(options, outside_programs, 2))
    options = replace(options, only=("render",))
    renders = _shown("outside, --only render", our_campaign(options, outside_programs, 2))
    print()
    at_least("built-in over the grader's way", one.rate / grader.rate, 10)
    at_most("built-in cost over the floor's", lowest.rate / one.rate, 3)
    at_least("outside over the grader's way", outside.rate / grader.rate, 3)
    at_least("outside with --only render over the grader's way", renders.rate / grader.rate, 3)
    at_least("two workers over one", (two.kernels / two.cost.wall) / (one.kernels / one.cost.wall), 1.8)
    _show_stages("built-in", one)
    _show_stages("outside", outside)


if __name__ == "__main__":
    main()
