"""A unit's kernels: rendered in packs, and built together."""

from collections.abc import Sequence
from typing import NamedTuple

from fuzz.campaign.mix import builds_quickly, is_opening
from fuzz.campaign.observe.common import ALONE_SAMPLE, RARE_CASES_SAMPLE, firm, graph_of, groups, report
from fuzz.campaign.survey import Subject, Work
from fuzz.checks.c_text import allows_for, text_failures
from fuzz.checks.examine import TRIVIAL
from fuzz.checks.kernels import Expected, Miss, Trial, expect, run_trials, signature_failure
from fuzz.checks.oracles import as_failures, disagreement
from fuzz.checks.packs import pack, pack_expected
from fuzz.checks.verdicts import acceptance_failure
from fuzz.compilers.compiler import translate_in_process
from fuzz.generate.choices import seeded
from fuzz.prover import confirm_omissions
from oracle.features import features_of
from oracle.rules import RULES

_REFUSAL_SAMPLE = 20
_LEAST_REFUSALS = 3
_REFUSAL_WEIGHTS = {"ordering": 8, "bounds": 8, "types": 2}
# One unit in so many has a strict build too.
STRICT_SAMPLE = 16
_OPENING_STRICT_SAMPLE = 4
LEAN_SAMPLE = 48


class _Rendered(NamedTuple):
    trial: Trial
    members: list[Subject]


def check_kernels(work: Work, subjects: Sequence[Subject], packs: bool) -> None:
    settings = work.settings
    kernels = [subject for subject in subjects if subject.expected and subject.intent != "broken"]
    kernels = [
        s for s in kernels if not (settings.unrendered and features_of(graph_of(s)) & settings.unrendered)
    ]
    if work.index % RARE_CASES_SAMPLE == 1:
        kernels += _without_buffers(work)
    rendered: list[_Rendered] = []
    try:
        fair = firm(work, kernels, "render")
        for group in groups(work, fair, packs and settings.is_outside, is_for_c=True):
            with work.timing("compiler"):
                rendered += _render(work, group)
    finally:
        _run_kernels(work, rendered)


def check_refusals(work: Work, subjects: Sequence[Subject], _: bool) -> None:
    """`render` on a few invalid programs, each for another rule."""
    invalid = [subject for subject in subjects if subject.case.graph is None]
    by_rule = {subject.case.judgement.rule or "": subject for subject in invalid}
    # No C comes of a text that does not parse, but it is easy to print some without the later checks.
    weights = {rule: _REFUSAL_WEIGHTS.get(RULES[rule].stage, 1) for rule in by_rule}
    choices = seeded(f"{work.settings.seed}/{work.index}")
    chosen: list[Subject] = []
    while weights and len(chosen) < max(_LEAST_REFUSALS, len(invalid) // _REFUSAL_SAMPLE):
        rule = choices.weighted(weights)
        chosen.append(by_rule[rule])
        del weights[rule]
    for subject in firm(work, chosen, "render"):
        with work.timing("compiler"):
            finished = work.bench.translate("render", subject.case)
        report(work, acceptance_failure("render", subject.case, finished), [subject])


def _without_buffers(work: Work) -> list[Subject]:
    case = work.bench.case(TRIVIAL)
    return [Subject(case, "valid", expect(case), must_go_alone=True, is_derived=True)]


def _expected(subject: Subject) -> Expected:
    assert subject.expected is not None
    return subject.expected


def _render(work: Work, group: list[Subject]) -> list[_Rendered]:
    graphs, first = [graph_of(member) for member in group], group[0].case
    finished = work.bench.translate("render", first if len(group) == 1 else work.bench.case(pack(graphs)))
    code = finished.stdout.decode(errors="surrogateescape")
    buffers = [buffer for graph in graphs for buffer in graph.buffers]
    trial = Trial(code, buffers, pack_expected([_expected(member) for member in group]))
    failure = acceptance_failure("render", first, finished)
    if failure is None and work.settings.is_outside:
        failure = signature_failure(trial)
    if failure is not None:
        report(work, failure, group)
        return []
    if work.settings.is_outside or work.bench.counts["compiler_texts"] % ALONE_SAMPLE == 0:
        # A pack may have a `for` if any of its programs may, and has no size that could be demanded.
        loosest = max(graphs, key=allows_for)
        for failure in text_failures(code, loosest, work.settings.target.week if len(group) == 1 else 1):
            report(work, failure, group)
    work.count("compiler_texts")
    return [_Rendered(trial, group)]


def _run_kernels(work: Work, rendered: list[_Rendered]) -> None:
    is_quick = builds_quickly(work.index, work.settings)
    lean = [] if work.settings.is_outside else [_lean(work, each) for each in rendered[::LEAN_SAMPLE]]
    with work.timing("building and running C"):
        misses = run_trials(work.bench, [each.trial for each in rendered + lean], quick=is_quick)
    for each, miss in zip(rendered, misses, strict=False):
        if miss is None or miss.failure.kind != "build-error":
            distinct = sum(not member.is_derived for member in each.members)
            work.count("kernels", distinct)
            work.count("quick_kernels", distinct * is_quick)
        _report_miss(work, each, miss)
    for each, miss, ordinary in zip(lean, misses[len(rendered) :], misses[::LEAN_SAMPLE], strict=False):
        if miss is not None and ordinary is None:
            report(
                work, disagreement("lean", f"with --lean, {miss.failure.summary}"), each.members, row=miss.row
            )
    sample = _OPENING_STRICT_SAMPLE if is_opening(work.index, work.settings) else STRICT_SAMPLE
    if work.settings.target.has_strict_build and work.index % sample == 2:
        sound = [each for each, miss in zip(rendered, misses, strict=False) if miss is None]
        with work.timing("strict build"):
            hidden = run_trials(work.bench, [each.trial for each in sound], strict=True)
        for each, miss in zip(sound, hidden, strict=True):
            work.count("strict_kernels", len(each.members))
            _report_miss(work, each, miss)


def _lean(work: Work, rendered: _Rendered) -> _Rendered:
    (subject,) = rendered.members
    work.count("lean_kernels")
    for failure in as_failures(confirm_omissions(graph_of(subject), work.bench.prover)):
        work.suspect(failure, subject)
    code = translate_in_process("render", subject.case, lean=True).stdout.decode()
    return rendered._replace(trial=rendered.trial._replace(code=code))


def _report_miss(work: Work, rendered: _Rendered, miss: Miss | None) -> None:
    if miss is not None:
        owners = [at for at, member in enumerate(rendered.members) for _ in graph_of(member).buffers]
        report(
            work,
            miss.failure,
            rendered.members,
            None if miss.buffer is None else owners[miss.buffer],
            miss.row,
        )
