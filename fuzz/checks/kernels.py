"""Builds and runs a compiler's C, and compares what it leaves with the expected bits."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from corpus import KERNEL_FILE
from fuzz import native
from fuzz.checks.case import Expected
from fuzz.checks.failure import KINDS, Failure, without_particulars
from fuzz.checks.harness import Target
from fuzz.checks.headers import Headers
from fuzz.compilers.compiler import GRADER_SECONDS
from fuzz.native import Kernel, KernelRun
from oracle.graph import Graph, Node, slot_of
from oracle.interpreter.arrays import Array, bits_of, to_literals

_STATIC_DATA = re.compile(r"^(?:\s*static\b|\w)[^(){};]*[;=]", re.MULTILINE)
# The commands of the compilers whose kernels this process has seen to keep state in static arrays.
_keeping_state: set[str | None] = set()
# And of those that it has seen to hang. A hasty search then waits only this long for each further kernel.
_hanging: set[str | None] = set()
_ROW_SECONDS, _SECONDS_AFTER_A_HANG = 2.0, 0.15


class Trial(NamedTuple):
    """The C that a compiler printed, with its inputs, and what it should make of them."""

    kernel: Kernel
    buffers: Sequence[Node]
    outputs: Sequence[Array]
    headers: Headers | None = None  # Of the user's own test.
    overlooked: frozenset[Node] = frozenset()  # Buffers that the grader does not compare.

    @classmethod
    def of(
        cls, printed: bytes, graphs: Sequence[Graph], expected: Expected, headers: Headers | None
    ) -> "Trial":
        kernel = Kernel(printed.decode(errors="replace"), expected.inputs, expected.rows)
        buffers = [buffer for graph in graphs for buffer in graph.buffers]
        from_files = frozenset(buffer for buffer in buffers if buffer.attrs.url)
        written = (
            node.args[0] for graph in graphs if from_files for node in graph.nodes if node.op == "after"
        )
        return cls(kernel, buffers, expected.outputs, headers, from_files.difference(written))


class Miss(NamedTuple):
    """The first thing that went wrong with a kernel."""

    failure: Failure
    row: int  # The input on which it did.
    buffer: int | None = None  # The position of the wrong one among the kernel's arguments.


class Tried(NamedTuple):
    """What came of one trial."""

    miss: Miss | None
    is_quick: bool = False  # Whether its C was built unoptimised.


def signature_failure(trial: Trial) -> Failure | None:
    problem = native.signature_problem(trial.kernel.text, [buffer.dtype for buffer in trial.buffers])
    if problem is None:
        return None
    rule = "the C defines void kernel(...) with one pointer for each buffer, used or not, in slot order"
    return Failure("render", "broken-contract", "signature", problem, rule=rule, cause="signature")


def run_as_grader(target: Target, trial: Trial, *flags: str) -> Miss | None:
    """The kernel by itself, on its first input. `flags` go after the grader's own."""
    assert target.toolchain is not None
    toolchain, kernel = replace(target.toolchain, overrides=flags), trial.kernel.first_row()
    seconds = (trial.headers and trial.headers.seconds) or GRADER_SECONDS
    run = native.run_as_grader(toolchain, kernel, seconds, is_patient=trial.headers is None)
    return first_miss("render", trial._replace(kernel=kernel), run)


def run_together(
    target: Target, trials: Sequence[Trial], *, strict: bool, quick: bool = False
) -> list[Tried]:
    """The kernels from one build, each on all its inputs."""
    toolchain, command = target.toolchain, target.compiler.command
    assert toolchain is not None

    def tried(some: Sequence[Trial], isolate_rows: bool) -> list[Tried]:
        kernels = [trial.kernel for trial in some]
        seconds = _SECONDS_AFTER_A_HANG if toolchain.is_hasty and command in _hanging else _ROW_SECONDS
        runs = native.run_batch(
            toolchain, kernels, strict=strict, quick=quick, isolate_rows=isolate_rows, seconds=seconds
        )
        if any(run.failure and run.failure.kind == "hang" for run in runs):
            _hanging.add(command)
        check, pairs = "strict" if strict else "render", zip(some, runs, strict=True)
        return [Tried(first_miss(check, trial, run), run.is_quick) for trial, run in pairs]

    found = tried(trials, command in _keeping_state)
    # A static array keeps its contents from one input to the next, but the grader makes only one call.
    late = {at: each for at, each in enumerate(found) if each.miss and each.miss.row}
    doubted = {at: each for at, each in late.items() if _STATIC_DATA.search(trials[at].kernel.source)}
    if not doubted or command in _keeping_state:
        return found
    again = dict(zip(doubted, tried([trials[at] for at in doubted], isolate_rows=True), strict=True))
    if any(again[at].miss != each.miss for at, each in doubted.items()):
        _keeping_state.add(command)
    return [again.get(at, each) for at, each in enumerate(found)]


def diagnosed(target: Target, failure: Failure, trial: Trial) -> Failure:
    """A trap or a crash, with the sanitizer's message and the line of C."""
    assert target.toolchain is not None
    if failure.kind not in ("undefined-behaviour", "kernel-crash"):
        return failure
    report = native.sanitizer_message(target.toolchain, trial.kernel, strict=failure.check == "strict")
    if report is None:
        # A crash that no sanitizer explains is told from others by how the kernel ended.
        is_crash = failure.kind == "kernel-crash"
        return replace(failure, cause=without_particulars(failure.summary)) if is_crash else failure
    place = (f"{KERNEL_FILE} line {report.line_number}: {report.line_text.strip()[:160]}",)
    summary, cause = f"undefined behaviour: {report.message}", f"sanitizer {report.check}"
    return replace(failure, summary=summary, notes=place if report.line_number else (), cause=cause)


def first_miss(check: str, trial: Trial, run: KernelRun) -> Miss | None:
    good_rows = trial.kernel.rows if run.failure is None else run.failure.row or 0
    if good_rows and trial.headers and trial.headers.at_least:
        return _below_bound(check, trial, run, *trial.headers.at_least)
    places = []
    for at, (wanted, got) in enumerate(zip(trial.outputs, run.outputs, strict=True)):
        differs = bits_of(wanted[:good_rows]) != bits_of(got[:good_rows])
        if differs.any():
            row, element = divmod(int(differs.argmax()), differs.shape[1])
            places.append((trial.buffers[at] in trial.overlooked, row, at, element))
    if places:
        _, row, at, element = min(places)
        return Miss(_wrong_output(check, trial, run, row, at, element), row, at)
    return None if run.failure is None else Miss(_bad_ending(check, run.failure), good_rows)


def _below_bound(check: str, trial: Trial, run: KernelRun, slot: float, least: float) -> Miss | None:
    firsts = {slot_of(buffer): rows[0, :1] for buffer, rows in zip(trial.buffers, run.outputs, strict=True)}
    first = next((item for own, item in firsts.items() if own == slot and item.size), None)
    if first is not None and first[0] >= least:
        return None
    actual = "no such element" if first is None else _spelled(first)
    summary = f"slot {slot:.0f}, element 0: the header asks for {least:g} or more, your kernel left {actual}"
    return Miss(Failure(check, "missed-target", "render check", summary, cause="render check"), 0)


def _bad_ending(check: str, ending: native.Failure) -> Failure:
    kind = next(name for name, row in KINDS.items() if ending.kind in row.kernel_endings)
    headline, *rest = ending.message.splitlines() or [""]
    is_build = ending.kind == "build"
    # A linker names a C++ function with its parameters, which a shrink has to be free to drop.
    said = re.sub(r"\([^()]*\)(?=')", "", headline.partition("error:")[2] or headline)
    detail = without_particulars(said.partition("; did you mean")[0]) if is_build else ""
    return Failure(
        check,
        kind,
        detail,
        f"the {'CUDA' if check in ('render-cuda', 'gpu') else 'C'} does not build: {headline}"
        if is_build
        else headline,
        rule="the C touches no memory outside its buffers and arrays" if ending.kind == "sanitizer" else "",
        # A trap or a crash gets its cause from `diagnosed`.
        cause="" if ending.kind in ("trap", "sanitizer", "crash") else f"{kind} {detail}",
        is_hidden=check == "strict",
        notes=tuple(rest[:4]),
    )


def _wrong_output(check: str, trial: Trial, run: KernelRun, row: int, at: int, element: int) -> Failure:
    expected = _spelled(trial.outputs[at][row, element : element + 1])
    actual = _spelled(run.outputs[at][row, element : element + 1])
    place = slot_of(trial.buffers[at]), element
    summary = f"slot {place[0]}, element {element}: expected {expected}, your kernel left {actual}"
    failure = Failure(check, "wrong-output", "", summary, expected=expected, actual=actual, place=place)
    if check != "strict":
        return replace(failure, is_hidden=trial.buffers[at] in trial.overlooked)
    notes = ("seen in the strict build, which fills uninitialised variables with a pattern",)
    return replace(failure, kind="uninitialised-memory", is_hidden=True, notes=notes)


def _spelled(item: Array) -> str:
    (value,) = to_literals(item)
    if value.dtype == "bool" and value.bits > 1:
        return f"the byte {value.bits}"
    return f"{value} ({value.bits:08x})" if value.dtype == "f32" and str(value) != "nan" else str(value)
