"""A compiler's C against the interpreter, bit for bit."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fuzz.checks.bench import Bench
from fuzz.checks.case import Case
from fuzz.checks.failure import Check, Failure, without_particulars
from fuzz.native import Kernel, KernelRun, Toolchain, run_as_grader, run_batch, signature_problem
from fuzz.source import Source
from oracle import limits
from oracle.diagnostics import Invalid
from oracle.graph import Graph, Node, slot_of
from oracle.interpreter.arrays import Array, bits_of, initial_buffers, to_literals
from oracle.interpreter.machine import Observer
from oracle.interpreter.run import run_outputs

# What the other inputs of a kernel may cost. A loaded trip count can be two billion.
_STEPS_FOR_EXTRA_ROWS = 1_500
_RUN_KINDS = {
    "build": ("build-error", "the C builds with the grader's flags, as a translation unit of its own"),
    "trap": ("undefined-behaviour", "the C has no undefined behaviour on any input that does not fault"),
    "sanitizer": ("undefined-behaviour", "the C touches no memory outside its buffers and arrays"),
    "crash": ("kernel-crash", "the kernel returns normally"),
    "hang": ("kernel-timeout", "the kernel returns within 10 seconds"),
    "memory": ("kernel-out-of-memory", "the kernel keeps to modest memory"),
    "stdout": ("broken-contract", "the kernel prints nothing"),
}


class Expected(NamedTuple):
    """For each buffer in slot order, one row for each input that runs without a fault. Row 0 is its own."""

    inputs: list[Array]
    outputs: list[Array]
    rows: int


class Trial(NamedTuple):
    """The C that a compiler printed for a program, and what it should do."""

    code: str
    buffers: Sequence[Node]
    expected: Expected

    @property
    def kernel(self) -> Kernel:
        return Kernel(self.code, self.expected.inputs, self.expected.rows)


class Miss(NamedTuple):
    failure: Failure
    row: int
    buffer: int | None = None  # Its position among the kernel's arguments.


def expect(
    case: Case, inputs: list[Array] | None = None, observer: Observer | None = None
) -> Expected | None:
    """None if the program has no defined outputs on its own data."""
    if case.flat is None:
        return None
    limits.KERNEL_BUFFERS.enforce(len(case.flat.graph.buffers))
    inputs = initial_buffers(case.flat.graph) if inputs is None else inputs
    has_more_rows = any(len(rows) > 1 for rows in inputs)
    try:
        step_limit = _STEPS_FOR_EXTRA_ROWS if has_more_rows else limits.STEPS.most
        outputs = run_outputs(case.flat, inputs, step_limit=step_limit, observer=observer)
    except Invalid:
        return None
    usable = outputs.usable
    if not usable[0]:
        if 0 not in outputs.faults and not has_more_rows:
            limits.STEPS.enforce(step_limit + 1)
        return None if 0 in outputs.faults else expect(case, None, observer)
    return Expected(
        [rows[usable] for rows in inputs], [rows[usable] for rows in outputs.buffers], int(usable.sum())
    )


def with_data(graph: Graph, inputs: Sequence[Array], row: int) -> Source:
    """The program with one of its inputs as its buffers' data."""
    contents = {
        slot_of(buffer): to_literals(rows[row]) for buffer, rows in zip(graph.buffers, inputs, strict=True)
    }
    program = tuple(
        s._replace(attrs=s.attrs._replace(data=contents[s.attrs.slot], url=None, sha256=None))
        if s.op == "buffer" and s.attrs.slot is not None
        else s
        for s in graph.program
    )
    return Source(graph.dialect.format(program).encode())


def signature_failure(trial: Trial) -> Failure | None:
    problem = signature_problem(trial.code, [buffer.dtype for buffer in trial.buffers])
    if problem is None:
        return None
    rule = "the C defines void kernel(...) with one pointer for each buffer, used or not, in slot order"
    return Failure("render", "broken-contract", "signature", problem, rule=rule, cause="signature")


def run_trials(
    bench: Bench, trials: Sequence[Trial], *, strict: bool = False, quick: bool = False
) -> list[Miss | None]:
    """Build the kernels together, and give the first thing that goes wrong with each."""
    toolchain = bench.target.toolchain
    assert toolchain is not None

    def misses(some: Sequence[Trial]) -> list[Miss | None]:
        kernels = [trial.kernel for trial in some]
        runs = run_batch(toolchain, kernels, strict=strict, quick=quick, isolate_rows=bench.isolates_rows)
        return [first_miss("strict" if strict else "render", *pair) for pair in zip(some, runs, strict=True)]

    found = misses(trials)
    # A static array keeps its contents from one row to the next, but the grader makes only one call.
    doubted = {
        at: miss for at, miss in enumerate(found) if miss and miss.row and _has_static_data(trials[at].code)
    }
    if doubted and not bench.isolates_rows:
        bench.isolates_rows = True
        again = dict(zip(doubted, misses([trials[at] for at in doubted]), strict=True))
        bench.isolates_rows = again != doubted
        found = [again.get(at, miss) for at, miss in enumerate(found)]
    return found


def _has_static_data(code: str) -> bool:
    return re.search(r"^(?:\s*static\b|\w)[^(){};]*[;=]", code, re.MULTILINE) is not None


def run_trial_as_grader(bench: Bench, trial: Trial) -> Miss | None:
    assert bench.target.toolchain is not None and trial.expected.rows == 1
    miss = _as_grader(bench.target.toolchain, trial)
    may_be_miscompiled = miss and miss.failure.kind in ("wrong-output", "undefined-behaviour")
    if may_be_miscompiled and not bench.screens_quickly and _is_miscompiled(bench.target.toolchain, trial):
        bench.counts["miscompiled"] += 1
        return None
    return miss


def _as_grader(toolchain: Toolchain, trial: Trial, *overrides: str) -> Miss | None:
    return first_miss("render", trial, run_as_grader(replace(toolchain, overrides=overrides), trial.kernel))


def _is_miscompiled(toolchain: Toolchain, trial: Trial) -> bool:
    """Whether the C is right and the optimiser is wrong, as clang 14 is on `0.0f < x ? -0.0f : x`.

    That is so if the C is right unoptimised, and stays wrong without the liberties that C gives an optimiser
    and the sanitizer does not see: type punning, unset variables, and which zero `fmaxf` gives. The
    check of object sizes works only when optimising, so it is left out of both builds.
    """
    tamed = (
        "-fno-strict-aliasing",
        "-ftrivial-auto-var-init=pattern",
        "-fno-builtin",
        "-fno-sanitize=object-size",
    )
    is_right_unoptimised = _as_grader(toolchain, trial, *tamed, "-O0") is None
    return is_right_unoptimised and _as_grader(toolchain, trial, *tamed) is not None


def first_miss(check: Check, trial: Trial, run: KernelRun) -> Miss | None:
    good_rows = trial.expected.rows if run.failure is None else run.failure.row or 0
    first: tuple[int, int, int] | None = None
    for at, (wanted, got) in enumerate(zip(trial.expected.outputs, run.outputs, strict=True)):
        differs = bits_of(wanted[:good_rows]) != bits_of(got[:good_rows])
        if differs.any():
            row, element = np.argwhere(differs)[0].tolist()
            first = min(first or (row, at, element), (row, at, element))
    if first is not None:
        return Miss(_wrong_output(check, trial, run, *first), first[0], first[1])
    if run.failure is None:
        return None
    kind, rule = _RUN_KINDS[run.failure.kind]
    headline, *rest = run.failure.message.splitlines() or [""]
    detail = without_particulars(headline.partition("error:")[2] or headline) if kind == "build-error" else ""
    is_telling = run.failure.kind in ("build", "stdout", "memory", "hang")
    summary = f"the C does not build: {headline}" if kind == "build-error" else headline
    cause = f"{kind} {detail}" if is_telling else ""
    failure = Failure(check, kind, detail, summary, "", "", rule, cause, check == "strict", tuple(rest[:4]))
    return Miss(failure, good_rows)


def _wrong_output(check: Check, trial: Trial, run: KernelRun, row: int, at: int, element: int) -> Failure:
    expected = _spelled(trial.expected.outputs[at][row, element : element + 1])
    actual = _spelled(run.outputs[at][row, element : element + 1])
    place = f"slot {slot_of(trial.buffers[at])}, element {element}"
    summary = f"{place}: expected {expected}, your kernel left {actual}"
    if check == "strict":
        rule = "an alloc starts as zeros, and the C reads no variable before it is set"
        notes = ("seen in the strict build, which fills uninitialised variables with a pattern",)
        return Failure(check, "uninitialised-memory", "", summary, expected, actual, rule, "", True, notes)
    return Failure(check, "wrong-output", "", summary, expected, actual)


def _spelled(item: Array) -> str:
    (value,) = to_literals(item)
    if value.dtype == "bool" and value.bits > 1:
        return f"the byte {value.bits}"
    return f"{value} ({value.bits:08x})" if value.dtype == "f32" and str(value) != "nan" else str(value)
