"""One check on files by themselves, with nothing packed and no inputs but their own."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from corpus import HARNESS_FILE, KERNEL_FILE
from fuzz.checks.bench import Bench
from fuzz.checks.c_text import text_failures
from fuzz.checks.case import Case
from fuzz.checks.failure import Check, Failure, without_particulars
from fuzz.checks.kernels import Trial, expect, run_trial_as_grader, run_trials, signature_failure
from fuzz.checks.oracles import cross_validate
from fuzz.checks.simplified import has_out, lacks_out, simplify_failure
from fuzz.checks.verdicts import acceptance_failure, verdict_failure
from fuzz.compilers.compiler import GRADER_SECONDS
from fuzz.native import harness_source, sanitizer_message
from fuzz.process import Finished
from fuzz.source import Source
from oracle.limits import Refused

Failures = list[Failure]
TRIVIAL = Source(b"%t = assert 1 1\n")


def _listed(failure: Failure | None) -> Failures:
    return [] if failure is None else [failure]


def _verdicts(bench: Bench, cases: Sequence[Case], _: bool) -> list[Failures]:
    if bench.target.compiler is None:
        return [[] for _ in cases]
    replies = bench.each(lambda case: bench.verdicts([case.source])[0], cases)
    return [_listed(verdict_failure(*pair)) for pair in zip(cases, replies, strict=True)]


def _simplified(bench: Bench, cases: Sequence[Case], _: bool) -> list[Failures]:
    asked = [case for case in cases if has_out(case) or case.graph is None or lacks_out(case)]
    outputs = dict(zip(asked, bench.each(lambda case: bench.translate("simplify", case), asked), strict=True))
    return [
        _listed(simplify_failure(bench, case, outputs[case])) if case in outputs else [] for case in cases
    ]


def _rendered(bench: Bench, cases: Sequence[Case]) -> list[Trial | Failure | None]:
    """For each case its C, or why there is none. None where nothing more can be demanded."""
    expectations = {case: expect(case) for case in cases}
    # A program whose outputs fault has no defined result.
    asked = [case for case in cases if expectations[case] or case.graph is None]
    outputs = dict(zip(asked, bench.each(lambda case: bench.translate("render", case), asked), strict=True))

    def outcome(case: Case, finished: Finished) -> Trial | Failure | None:
        failure, expected = acceptance_failure("render", case, finished), expectations[case]
        if failure is not None or case.graph is None or expected is None:
            return failure
        return Trial(finished.stdout.decode(errors="surrogateescape"), case.graph.buffers, expected)

    return [outcome(case, outputs[case]) if case in outputs else None for case in cases]


def _with_evidence(failure: Failure, trial: Trial) -> Failure:
    code = trial.code.encode(errors="surrogateescape")
    return replace(failure, evidence={KERNEL_FILE: code, HARNESS_FILE: harness_source(trial.kernel).encode()})


def _with_diagnosis(bench: Bench, failure: Failure, trial: Trial) -> Failure:
    assert bench.target.toolchain is not None
    if failure.kind not in ("undefined-behaviour", "kernel-crash"):
        return failure
    report = sanitizer_message(bench.target.toolchain, trial.kernel, strict=failure.check == "strict")
    if report is None:
        # A crash that no sanitizer explains is told from others by how the kernel ended.
        is_crash = failure.kind == "kernel-crash"
        return replace(failure, cause=without_particulars(failure.summary)) if is_crash else failure
    place = (f"{KERNEL_FILE} line {report.line_number}: {report.line_text.strip()[:160]}",)
    summary, cause = f"undefined behaviour: {report.message}", f"sanitizer {report.check}"
    return replace(failure, summary=summary, notes=place if report.line_number else (), cause=cause)


def _kernels(bench: Bench, cases: Sequence[Case], is_final: bool, *, strict: bool = False) -> list[Failures]:
    outcomes = _rendered(bench, cases)
    found = [[outcome] if isinstance(outcome, Failure) and not strict else [] for outcome in outcomes]
    trials = {at: outcome for at, outcome in enumerate(outcomes) if isinstance(outcome, Trial)}
    for at, trial in list(trials.items()):
        misdeclared = signature_failure(trial)
        if misdeclared is not None:
            found[at] = [] if strict else [_with_evidence(misdeclared, trial)]
            del trials[at]
    if is_final and not strict:
        misses = [run_trial_as_grader(bench, trial) for trial in trials.values()]
    else:
        misses = run_trials(bench, list(trials.values()), strict=strict, quick=bench.screens_quickly)
    for (at, trial), miss in zip(trials.items(), misses, strict=True):
        # The strict build is far slower and larger than the grader's, whose limits are the ones that count.
        if miss is not None and not (
            strict and miss.failure.kind in ("kernel-timeout", "kernel-out-of-memory")
        ):
            found[at] = [
                _with_evidence(
                    _with_diagnosis(bench, miss.failure, trial) if is_final else miss.failure, trial
                )
            ]
    return found


def _texts(bench: Bench, cases: Sequence[Case], is_final: bool) -> list[Failures]:
    def failures(case: Case, trial: Trial | Failure | None) -> Failures:
        if not isinstance(trial, Trial) or case.graph is None:
            return []
        found = list(text_failures(trial.code, case.graph, bench.target.week))
        # A kernel that prints or eats memory is reported for that, not again for the call that does it.
        if is_final and any(failure.is_hidden for failure in found) and run_trials(bench, [trial])[0]:
            found = [failure for failure in found if not failure.is_hidden]
        return [_with_evidence(failure, trial) for failure in found]

    return [failures(*pair) for pair in zip(cases, _rendered(bench, cases), strict=True)]


_CHECKS: dict[str, Callable[[Bench, Sequence[Case], bool], list[Failures]]] = {
    "run": _verdicts,
    "render": _kernels,
    "strict": lambda bench, cases, is_final: _kernels(bench, cases, is_final, strict=True),
    "text": _texts,
    "simplify": _simplified,
    "oracles": lambda bench, cases, _: [cross_validate(bench, case, seed=0)[1] for case in cases],
}


def screen(bench: Bench, check: Check, cases: Sequence[Case]) -> list[Failures]:
    """The quick way, for a search: kernels are built together. A case past the oracle's limits has none."""
    try:
        return _CHECKS[check](bench, cases, False)
    except Refused:
        return [[]] if len(cases) == 1 else [screen(bench, check, [case])[0] for case in cases]


def examine(bench: Bench, check: Check, case: Case) -> Failures:
    """The grader's way where it has one, with its time limit and with all that there is to tell."""
    with suppress(Refused):
        with bench.allowing(max(GRADER_SECONDS, bench.target.search_seconds)):
            (failures,) = _CHECKS[check](bench, [case], True)
        if any(failure.kind == "timeout" for failure in failures) and _is_machine_busy(bench):
            return []
        return failures
    return []


def _is_machine_busy(bench: Bench) -> bool:
    """Whether even a trivial file now takes so long that a time-out says nothing about the compiler."""
    started = time.monotonic()
    (reply,) = bench.verdicts([TRIVIAL])
    took = time.monotonic() - started
    is_slow = reply.verdict is not None and took > max(1.0, 5 * bench.target.start_seconds)
    bench.counts["excused_timeouts"] += is_slow
    return is_slow
