"""`render`: from the compiler's C to the bits that it leaves in the buffers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from corpus import HARNESS_FILE, KERNEL_FILE
from fuzz.checks.answers import acceptance_failure
from fuzz.checks.c_text import text_failures
from fuzz.checks.case import Case
from fuzz.checks.command import Command, Result
from fuzz.checks.failure import KINDS, Failure
from fuzz.checks.harness import Harness, Mode
from fuzz.checks.headers import SPEED, Headers
from fuzz.checks.kernels import Miss, Trial, Tried, diagnosed, run_as_grader, run_together, signature_failure
from fuzz.checks.optimiser import is_miscompiled
from fuzz.checks.outcome import NotJudged, Passed
from fuzz.checks.packs import (
    as_one_case,
    blame_pack,
    graph_of,
    kernel_packs,
    owner_of_buffer,
    pack_expected,
)
from fuzz.checks.timed import timed_c
from fuzz.checks.watching import watch_threads
from fuzz.native import harness_source
from fuzz.native.toolchain import UNOPTIMISED
from fuzz.process import Finished
from fuzz.source import Source
from oracle.dialect import Dialect
from oracle.dialects import get_dialect
from oracle.features import may_use_for

_COPY = """%b = buffer 2 dtype=i32 slot=0 data=[5 6]
%w = shrink %b 1 shape=[]
%x = load %w
%o = buffer 1 dtype=i32 slot=1
%v = shrink %o 0 shape=[]
%s = store %v %x
%n = after %o %s
"""
_MOST_MISDECLARED_BUILDS = 2


@dataclass
class _Rendered:
    """A group of programs whose C has the right signature, and what is wrong with its text."""

    group: list[Case]
    trial: Trial
    text_failures: list[Failure]


class Render(Command):
    """An invalid program is refused. For any other, the C has the right signature and passes these checks:

    "render"   built with the grader's flags, it leaves every bit of every buffer right
    "text"     it keeps the rules on loops, size, recursion and calls
    "threads"  no two calls of a body that it gives to `uir_parallel_for` race
    "strict"   built with AddressSanitizer and with unset variables filled, it is still right
    """

    name = answer = "render"
    checks = ("render", "text", "threads", "strict")
    needs = frozenset({"buffer"})
    builds_kernels = True
    header = b"# render\n"
    header_pattern = re.compile(rb"^#[ \t]*(?:render(?:[ \t\r]*$| check:)|speed:)", re.MULTILINE)
    product = "C"
    start_of_output = re.compile(
        rb"\s*(#|//|/\*|(static|void|typedef|extern|inline|const|enum|struct|union|unsigned|signed"
        rb"|u?int\w*|size_t|long|short|char|float|double|bool|_\w+)\b)"
    )
    sign_of_output = b"kernel"

    def trivial(self, dialect: Dialect) -> Source:
        return Source(dialect.format(get_dialect("classic").parse(_COPY)).encode())

    def applies_to(self, case: Case) -> bool:
        return case.graph is None or (bool(case.graph.buffers) and case.expected is not None)

    def has_no_answer(self, case: Case) -> NotJudged | None:
        has_answer = case.graph is None or SPEED.search(case.source.data) or case.expected is not None
        return None if has_answer else NotJudged("no_result")

    def cheapest_checks(self, model: Failure) -> tuple[str, ...]:
        """No C is built for a failure that comes before any build."""
        is_in_c = KINDS[model.kind].shows_in_a_build or model.kind == "broken-contract"
        return (model.check,) if is_in_c and model.check in self.checks else ("text",)

    def checks_to_confirm(self, seen: Failure) -> tuple[str, ...]:
        """What the grader sees is firm, whichever build met it first. What it does not see may be hidden."""
        if seen.check == "text":
            return ("text", "render") if seen.is_hidden else ("text",)
        return ("render", "threads", "strict")

    def _check(self, harness: Harness, cases: Sequence[Case], mode: Mode) -> Iterator[Result]:
        target = harness.target
        possible = dict.fromkeys(("render", "threads"), target.toolchain is not None)
        possible |= {"text": True, "strict": target.has_strict_build}
        checks = [name for name in mode.checks or self.checks if possible[name]]
        if not checks:
            yield Result(cases, NotJudged("no_sanitizer", "it needs AddressSanitizer"))
            return
        groups = [[case] for case in cases]
        if mode.packs:
            groups = kernel_packs(
                cases, mode.most_packed, mode.is_optimised, harness.is_warm([self.name], mode)
            )
        outputs = mode.map(lambda group: self._call(harness, group, mode), groups)
        waiting, mode = list[_Rendered](), replace(mode, checks=tuple(checks))
        for group, finished in zip(groups, outputs, strict=True):
            headers = self.headers_of(target, group[0])
            if headers and headers.speed is not None and finished.code == 0 and group[0].graph:
                yield Result(group, timed_c(target, group[0], finished.stdout, headers.speed))
                continue
            rendered = _read(harness, group, finished, headers, mode)
            if isinstance(rendered, _Rendered):
                waiting.append(rendered)
            else:
                yield from blame_pack(group, [rendered]) if rendered else [Result(group, Passed())]
            if mode.stops_at_limit and finished.exceeded:
                break
            if len(waiting) == mode.most_built:
                yield from _built_and_run(harness, waiting, mode)
                waiting = []
        yield from _built_and_run(harness, waiting, mode)

    def _call(self, harness: Harness, group: list[Case], mode: Mode) -> Finished:
        headers = self.headers_of(harness.target, group[0])
        mode = replace(mode, seconds=headers.seconds) if headers and headers.seconds else mode
        return harness.translate(self.name, as_one_case(harness, group), mode)


def _read(
    harness: Harness, group: list[Case], finished: Finished, headers: Headers | None, mode: Mode
) -> _Rendered | Failure | None:
    """The C that is to be built, or why there is none. None if an invalid program was rightly refused."""
    failure = acceptance_failure("render", group[0], finished)
    if failure is not None or group[0].graph is None:
        return failure
    graphs, target = [graph_of(case) for case in group], harness.target
    trial = Trial.of(finished.stdout, graphs, pack_expected(group, own_data_only=mode.as_grader), headers)
    with harness.timing("reading C"):
        misdeclared = signature_failure(trial)
        # A pack may have a `for` if any of its programs may, and has no size that could be demanded.
        loosest, week = max(graphs, key=may_use_for), target.week if len(group) == 1 else 1
        on_text = (
            [*text_failures(trial.kernel, loosest, week, headers)] if "text" in (mode.checks or ()) else []
        )
    if misdeclared is None:
        return _Rendered(group, trial, on_text)
    misdeclared = replace(misdeclared, is_hidden=len(group) == 1 and _may_work(harness, trial, mode))
    return _with_evidence(min([misdeclared, *on_text], key=lambda failure: failure.is_hidden), trial, mode)


def _may_work(harness: Harness, trial: Trial, mode: Mode) -> bool:
    """The grader never reads the signature, and its call may well work.

    Such a mistake is in most kernels, and each try is a build, so a search tries only its first few.
    """
    if harness.target.toolchain is None:
        return False
    harness.counts["misdeclared"] += 1
    if mode.packs and harness.counts["misdeclared"] > _MOST_MISDECLARED_BUILDS:
        return True
    flags = () if mode.as_grader else UNOPTIMISED
    with harness.timing("building and running C"):
        return run_as_grader(harness.target, trial, *flags) is None


def _built_and_run(harness: Harness, waiting: list[_Rendered], mode: Mode) -> Iterator[Result]:
    """Only a kernel that is right in the grader's build goes on to the others."""
    for check in [name for name in mode.checks or () if name != "text"]:
        built, waiting = waiting, []
        misses = _races(harness, built, mode) if check == "threads" else _build(harness, built, check, mode)
        for rendered, miss in zip(built, misses, strict=True):
            if miss is None:
                waiting.append(rendered)
            else:
                yield from _results(harness, rendered, miss, mode)
    for rendered in waiting:
        yield from _results(harness, rendered, None, mode)


def _build(harness: Harness, rendered: list[_Rendered], check: str, mode: Mode) -> list[Miss | None]:
    trials, is_strict = [each.trial for each in rendered], check == "strict"
    with harness.timing("strict build" if is_strict else "building and running C"):
        if mode.as_grader and not is_strict:
            tried = [Tried(run_as_grader(harness.target, trial)) for trial in trials]
        else:
            tried = run_together(harness.target, trials, strict=is_strict, quick=not mode.is_optimised)
    for each, (miss, is_quick) in zip(rendered, tried, strict=True):
        has_run = miss is None or miss.failure.kind != "build-error"
        # The members of a pack that failed are counted when they are run again.
        is_settled = miss is None or len(each.group) == 1
        kernels = sum(not case.is_derived for case in each.group) if has_run and is_settled else 0
        harness.counts["strict_kernels" if is_strict else "kernels"] += kernels
        harness.counts["quick_kernels"] += kernels * is_quick
    return [each.miss for each in tried]


def _races(harness: Harness, rendered: list[_Rendered], mode: Mode) -> list[Miss | None]:
    def is_watched(each: _Rendered) -> bool:
        # The hooks run all iterations on one thread, where each thread's own variable would seem shared.
        words = {*each.trial.kernel.text.code}
        is_plain = "uir_parallel_for" in words and words.isdisjoint(
            ("_Thread_local", "__thread", "thread_local")
        )
        return is_plain and not any(case.may_race for case in each.group)

    watched = {at: each.trial for at, each in enumerate(rendered) if is_watched(each)}
    with harness.timing("watching threads"):
        misses = watch_threads(harness.target, [*watched.values()], with_lines=mode.as_grader)
    by_position = dict(zip(watched, misses, strict=True))
    return [by_position.get(at) for at in range(len(rendered))]


def _results(harness: Harness, rendered: _Rendered, miss: Miss | None, mode: Mode) -> list[Result]:
    group, trial, failures = rendered.group, rendered.trial, rendered.text_failures
    excuse = _excuse(harness, trial, miss.failure, mode) if miss else None
    blamed, row = None, 0
    if miss is not None and excuse is None:
        # A kernel that prints or eats memory is reported for that, and not again for the call that does it.
        firm_on_text = [failure for failure in failures if not failure.is_hidden]
        failures = [diagnosed(harness.target, miss.failure, trial) if mode.as_grader else miss.failure]
        failures += firm_on_text
        blamed, row = owner_of_buffer(group, miss.buffer), miss.row
    if not failures:
        return [Result(group, excuse or Passed())]
    failures = [_with_evidence(failure, trial, mode) for failure in failures]
    return blame_pack(group, failures, blamed, row)


def _excuse(harness: Harness, trial: Trial, failure: Failure, mode: Mode) -> NotJudged | None:
    """Why a kernel that went wrong says nothing about the compiler under test, if it does not."""
    kind = KINDS[failure.kind]
    if failure.check == "strict":
        # That build is far slower and larger than the grader's, whose limits are the ones that count.
        return NotJudged("no_sanitizer", f"in the strict build, {failure.summary}") if kind.is_limit else None
    is_doubtful = mode.as_grader and mode.doubts_optimiser and kind.may_be_optimisers
    if is_doubtful and is_miscompiled(harness.target, trial):
        detail = (
            f"{failure.summary}; but the C is right unoptimised, so {harness.target.toolchain} is at fault"
        )
        return NotJudged("miscompiled", f"{detail}; a grader with that C compiler would fail this input")
    return None


def _with_evidence(failure: Failure, trial: Trial, mode: Mode) -> Failure:
    """A pack's C is left out: it is large, and the failure will be confirmed on one program."""
    if mode.packs:
        return failure
    code = trial.kernel.source.encode()
    return replace(failure, evidence={KERNEL_FILE: code, HARNESS_FILE: harness_source(trial.kernel).encode()})
