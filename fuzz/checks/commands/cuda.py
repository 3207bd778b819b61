"""`render-cuda`: from the compiler's CUDA to its bits, its races, and its use of the devices."""

import math
import re
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from corpus import CUDA_FILE
from fuzz.checks.answers import acceptance_failure
from fuzz.checks.case import Case
from fuzz.checks.command import Command, Result
from fuzz.checks.failure import KINDS, Failure
from fuzz.checks.fairness import rests_on
from fuzz.checks.harness import Harness, Mode
from fuzz.checks.headers import SPEED, Headers
from fuzz.checks.kernels import Miss, Trial
from fuzz.checks.outcome import NotJudged, Passed
from fuzz.checks.packs import (
    as_one_case,
    blame_pack,
    graph_of,
    kernel_packs,
    owner_of_buffer,
    pack_expected,
)
from fuzz.checks.timed import timed_cuda
from fuzz.checks.watching import on_gpu, watch_cuda
from fuzz.compilers.translations import TRANSLATIONS
from fuzz.native.parallel import HOOKED_SECONDS
from fuzz.process import Finished
from fuzz.source import Source
from oracle.check import check
from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.dialects import get_dialect
from oracle.flatten import flatten
from oracle.kernel_form import copied_bytes, form_of, kernel_of, reads_between_phases
from oracle.limits import Refused

_COPY = b"""%x = buffer 2 [5 6] dtype=i32 slot=0
%o = buffer 2 dtype=i32 slot=1
%g = range 1 axis=global
%t = range 2 axis=local
%b = mul %g 2
%i = add %b %t
%from = shrink %x %i []
%to = shrink %o %i []
%v = load %from
%s = store %to %v
%phase = end %s %t
%kernel = end %phase %g
%n = after %o %kernel
"""
_AS_THE_SCHEME = (
    "a phase writes what is loaded outside the phases, for which the course's scheme has no barrier"
)
_OUR_HEADER = re.compile(rb"# cuda(?:: invalid| copy: \d+)?\n")


class _Rendered(NamedTuple):
    """A group of programs, and the CUDA that the compiler printed for them."""

    group: list[Case]
    trial: Trial
    budget: float  # The bytes that it may copy.


class RenderCuda(Command):
    """A program that is invalid or not in kernel form is refused. For any other, the CUDA passes:

    "render-cuda"  run on the CPU with a hook on every access, it is right, and would be on any GPU
    "gpu"          built by nvcc, it is right on this machine's GPU
    """

    name, answer = "render-cuda", "render"
    checks = ("render-cuda", "gpu")
    needs = frozenset({"buffer", "global", "local"})
    builds_kernels = True
    header_pattern = re.compile(rb"^#[ \t]*cuda(?:[ \t\r]*$|: invalid| copy:| speed:)", re.MULTILINE)
    product = "CUDA"
    start_of_output = re.compile(rb"\s*(#|//|/\*|\w)")
    sign_of_output = b"kernel"

    def trivial(self, dialect: Dialect) -> Source:
        return Source(_COPY)

    def header_for(self, data: bytes) -> bytes:
        dialect = get_dialect("bracket")
        try:
            program = dialect.parse(dialect.decode(data))
            bare = (each._replace(attrs=each.attrs._replace(url=None, sha256=None)) for each in program)
            flat = flatten(check(tuple(bare), dialect))
            breach, row = form_of(flat)
            copied = 0 if breach or row else copied_bytes(flat)
            if breach is None or row:
                return b"# cuda copy: %d\n" % copied if copied else b"# cuda\n"
        except (Invalid, Refused):
            pass
        return b"# cuda: invalid\n"

    def without_header(self, data: bytes) -> bytes:
        return data[found.end() :] if (found := _OUR_HEADER.match(data)) else data

    def applies_to(self, case: Case) -> bool:
        return "global" in case.features and self.has_no_answer(case) is None

    def has_no_answer(self, case: Case) -> NotJudged | None:
        if case.graph is None:
            return None
        if case.form is None or not (case.form.breach or SPEED.search(case.source.data) or case.expected):
            return NotJudged("no_result")
        return NotJudged("language_race") if case.may_race and not case.form.breach else None

    def checks_to_confirm(self, seen: Failure) -> tuple[str, ...]:
        return self.checks[: 1 + (seen.check == "gpu")]

    def _check(self, harness: Harness, cases: Sequence[Case], mode: Mode) -> Iterator[Result]:
        target = harness.target
        packable = [case for case in cases if mode.packs and case.form == (None, None)]
        groups = kernel_packs(packable, mode.most_packed, is_optimised=False, is_warm=False)
        groups += [[case] for case in cases if case not in packable]

        def call(group: list[Case]) -> Finished:
            return harness.translate(self.name, as_one_case(harness, group), mode)

        waiting = []
        for group, finished in zip(groups, mode.map(call, groups), strict=True):
            headers = self.headers_of(target, group[0])
            results = _without_a_build(harness, group, finished, headers)
            if results is not None:
                yield from results
            else:
                waiting.append(_rendered(group, finished, headers, mode))
            if mode.stops_at_limit and finished.exceeded:
                break
        yield from _built(harness, waiting, mode)


def _without_a_build(
    harness: Harness, group: list[Case], finished: Finished, headers: Headers | None
) -> list[Result] | None:
    """The results of a group that needs no run under the hooks. None for any other."""
    case, target = group[0], harness.target
    breach, row = case.form or (None, None)
    failure = acceptance_failure("render-cuda", case, finished, breach)
    if failure is not None and failure.wrongly and row is not None:
        # What it prints for such a program has to be right all the same.
        if failure.wrongly == "accepted" and case.expected and not case.may_race:
            return None
        return [Result(group, NotJudged("left_out_as_disputed", rests_on([row])))]
    if failure is not None:
        return blame_pack(group, [failure])
    if case.graph is None or breach is not None:
        return [Result(group, Passed())]
    if headers is not None and headers.speed is not None:
        return [Result(group, timed_cuda(target, case, finished.stdout))]
    return None


def _rendered(group: list[Case], finished: Finished, headers: Headers | None, mode: Mode) -> _Rendered:
    expected = pack_expected(group, own_data_only=mode.as_grader)
    trial = Trial.of(finished.stdout, [graph_of(case) for case in group], expected, headers)
    # Where either answer is right, the scheme does not say which buffers the kernels need.
    is_settled = all(case.form == (None, None) for case in group)
    scheme = sum(copied_bytes(case.flat) for case in group if case.flat) if is_settled else math.inf
    return _Rendered(
        group, trial, scheme if not headers or headers.most_copied is None else headers.most_copied
    )


def _built(harness: Harness, waiting: list[_Rendered], mode: Mode) -> Iterator[Result]:
    """Only a kernel that is right under the hooks goes on to the GPU."""
    target, checks = harness.target, mode.checks or RenderCuda.checks
    if "render-cuda" in checks:
        with harness.timing("building and running CUDA"):
            trials, budgets = [each.trial for each in waiting], [each.budget for each in waiting]
            misses = watch_cuda(target, trials, budgets, with_lines=mode.as_grader)
        waiting = yield from _settled(harness, waiting, misses, mode, "kernels")
    if "gpu" in checks and target.gpu is not None:
        with harness.timing("the GPU"):
            misses = on_gpu(target, [each.trial for each in waiting])
        waiting = yield from _settled(harness, waiting, misses, mode, "gpu_kernels")
    unasked = (
        NotJudged("not_asked", "it needs --gpu") if "render-cuda" not in checks and not target.gpu else None
    )
    yield from (Result(each.group, unasked or Passed()) for each in waiting)


def _settled(
    harness: Harness, built: list[_Rendered], misses: list[Miss | None], mode: Mode, count: str
) -> Generator[Result, None, list[_Rendered]]:
    """Yields the results of those that failed, and returns the others."""
    for (group, trial, _), miss in zip(built, misses, strict=True):
        # The members of a pack that failed are counted when they are run again.
        if miss is None or (len(group) == 1 and miss.failure.kind != "build-error"):
            harness.counts[count] += sum(not case.is_derived for case in group)
        if miss is None:
            continue
        failure = miss.failure
        if failure.detail == "race" and len(group) == 1 and _races_by_the_scheme(group[0]):
            failure = replace(failure, notes=(*failure.notes, _AS_THE_SCHEME))
        if KINDS[failure.kind].is_limit and _is_too_long(harness, group, trial):
            yield Result(group, NotJudged("too_large", "under the hooks even the built-in CUDA is too slow"))
            continue
        is_unasked = failure.kind == "copy-budget" and trial.headers and trial.headers.most_copied is None
        evidence = {} if mode.packs else {CUDA_FILE: trial.kernel.source.encode()}
        failure = replace(failure, evidence=evidence, is_hidden=failure.is_hidden or bool(is_unasked))
        yield from blame_pack(group, [failure], owner_of_buffer(group, miss.buffer), miss.row)
    return [each for each, miss in zip(built, misses, strict=True) if miss is None]


def _races_by_the_scheme(case: Case) -> bool:
    homes = case.flat.homes if case.flat else {}
    return reads_between_phases({node: home for node, home in homes.items() if kernel_of(home)})


def _is_too_long(harness: Harness, group: list[Case], trial: Trial) -> bool:
    """The hooks are slower than the grader's emulator, so a time-out counts only if ours takes far less."""
    case = as_one_case(harness, group)
    if case.form is None or case.form.breach:
        return True
    ours = replace(trial.kernel, source=TRANSLATIONS["render-cuda"](graph_of(case), False))
    started = time.monotonic()
    watch_cuda(harness.target, [trial._replace(kernel=ours)], [math.inf])
    return time.monotonic() - started > HOOKED_SECONDS / 2
