"""The compiler's half of a unit: put the programs to it, as cheaply as its contract allows."""

import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fuzz.campaign.survey import Subject, Work
from fuzz.campaign.suspects import Suspect
from fuzz.checks.c_text import allows_for, text_failures
from fuzz.checks.failure import Failure
from fuzz.checks.kernels import Expected, Miss, Trial, run_trials, signature_failure, with_data
from fuzz.checks.oracles import as_failures, disagreement
from fuzz.checks.packs import member_of, pack, pack_expected, packed_name
from fuzz.checks.simplified import simplify_failure
from fuzz.checks.verdicts import acceptance_failure, verdict_failure
from fuzz.compilers.compiler import translate_in_process
from fuzz.prover import confirm_omissions
from fuzz.source import Source
from oracle.disputes import Command
from oracle.features import features_of
from oracle.graph import Graph
from oracle.limits import Refused

PACK_SIZE = 12
# The time that clang takes grows much faster than the number of loops in one function.
_MOST_LOOPS = 20
# A compiler may switch mode for a whole file.
_ALONE_SAMPLE = 12
_LONGEST_PACKED = 255
_REFUSAL_SAMPLE = 8
# One unit in so many has a strict build too.
STRICT_SAMPLE = 5
LEAN_SAMPLE = 24
# After a failure of these kinds, more calls would mostly cost time.
_SLOW_KINDS = ("timeout", "out-of-memory", "flood", "fork-bomb")


class StageOver(Exception):
    """The rest of this stage of the unit is skipped."""


def _graph(subject: Subject) -> Graph:
    assert subject.case.graph is not None
    return subject.case.graph


def _report(
    work: Work, failure: Failure | None, members: Sequence[Subject], blamed: int | None = None, row: int = 0
) -> None:
    """`blamed` is the member at fault, if that is known, and `row` the input on which it failed."""
    if failure is None:
        return
    blamed = 0 if len(members) == 1 else blamed
    sources = tuple(_on_row(member, row) for member in members)
    suspects = members if blamed is None else [members[blamed]]
    triggers = frozenset().union(*(member.triggers for member in suspects))
    work.count("failed_packs", len(members) > 1 and failure.kind != "broken-contract")
    work.report(
        Suspect(
            failure,
            None if blamed is None else sources[blamed],
            triggers,
            sources if len(sources) > 1 else (),
        )
    )
    if failure.kind in _SLOW_KINDS:
        raise StageOver


def _on_row(subject: Subject, row: int) -> Source:
    if subject.expected is None or row % subject.expected.rows == 0:
        return subject.case.source
    return with_data(_graph(subject), subject.expected.inputs, row % subject.expected.rows)


def _firm(work: Work, subjects: Sequence[Subject], command: Command) -> list[Subject]:
    """Those whose answer may be demanded of this compiler."""
    bench = work.bench
    kept = [subject for subject in subjects if bench.may_demand(subject.case)]
    if not work.settings.tries_disputed:
        with work.timing("disputes"):
            kept = [subject for subject in kept if not bench.disputed(subject.case, command)]
    work.count("left_out_as_disputed", len(subjects) - len(kept))
    return kept


def _groups(
    work: Work, subjects: Sequence[Subject], packs: bool, *, is_for_c: bool = False
) -> Iterator[list[Subject]]:
    """Packs of alike programs first, and then those that go alone."""
    packable: list[Subject] = []
    alone: list[Subject] = []
    for at, subject in enumerate(subjects):
        is_plain = packs and not subject.must_go_alone and at % _ALONE_SAMPLE != _ALONE_SAMPLE - 1
        is_long = is_for_c and any(node.size > _LONGEST_PACKED for node in _graph(subject).nodes)
        (packable if is_plain and not is_long else alone).append(subject)
    kinds = [
        [subject for subject in packable if allows_for(_graph(subject)) == loops] for loops in (False, True)
    ]
    for alike in kinds if is_for_c else [packable]:
        for group in _filled(alike, _MOST_LOOPS if is_for_c else sys.maxsize):
            work.count("packs", len(group) > 1)
            yield group
    yield from ([subject] for subject in alone)


def _filled(subjects: list[Subject], most_loops: int) -> list[list[Subject]]:
    """Each goes into the first pack that has room for it."""
    groups: list[list[Subject]] = []
    loops: list[int] = []
    for subject in subjects:
        own = _loops_in(_graph(subject))
        fitting = (
            at for at, group in enumerate(groups) if len(group) < PACK_SIZE and loops[at] + own <= most_loops
        )
        at = next(fitting, len(groups))
        if at == len(groups):
            groups.append([])
            loops.append(0)
        groups[at].append(subject)
        loops[at] += own
    return groups


def _loops_in(graph: Graph) -> int:
    """About as many as a compiler will write."""
    stored = [node.args[1] for node in graph.nodes if node.op == "store"]
    computed = sum(bool(value.shape) and value.op not in ("load", "stack") for value in stored)
    return computed + sum(node.op in ("range", "reduce", "stage") for node in graph.nodes)


def check_verdicts(work: Work, subjects: Sequence[Subject], packs: bool) -> None:
    tests = _firm(
        work, [subject for subject in subjects if subject.intent not in ("kernel", "simplify")], "run"
    )
    if work.settings.target.takes_many_files:
        _check_in_one_call(work, tests)
        return
    packs = packs and not work.bench.dialect.has_test_files
    passing = [subject for subject in tests if subject.case.judgement.verdict == "pass"]
    failing = [subject for subject in tests if subject.case.judgement.verdict == "assert_fail"]
    # A pack is printed afresh, which would undo an unusual spelling.
    alone = [[subject] for subject in passing if subject.is_respelled]
    for group in [
        *_groups(work, [subject for subject in passing if not subject.is_respelled], packs),
        *alone,
    ]:
        if len(group) > 1 and failing and not failing[-1].must_go_alone:
            group.append(failing.pop())
        _check_verdict(work, group)
    for subject in failing + [subject for subject in tests if subject.case.judgement.diagnostic is not None]:
        _check_verdict(work, [subject])


def _check_verdict(work: Work, group: list[Subject]) -> None:
    bench, last = work.bench, group[-1].case
    if len(group) == 1:
        _report(work, verdict_failure(last, bench.verdicts([last.source])[0]), group)
        return
    whole = bench.case(pack([_graph(member) for member in group]))
    failed = last.judgement.failed and packed_name(len(group) - 1, last.judgement.failed)
    # Judging the pack again would only repeat what is known of its members.
    whole.judgement = last.judgement._replace(failed=failed)
    (reply,) = bench.verdicts([whole.source])
    named = len(group) - 1 if reply.verdict == "pass" else member_of(reply.failed)
    blamed = named if named is not None and named < len(group) else None
    if blamed is not None and reply.failed is not None:
        reply = reply._replace(failed=reply.failed.removeprefix(packed_name(blamed, "")))
    _report(
        work, verdict_failure(whole if blamed is None else group[blamed].case, reply), group, blamed=blamed
    )


def _check_in_one_call(work: Work, tests: list[Subject]) -> None:
    # A crash takes the rest of the call with it, so that is asked again, but not for ever.
    for _ in range(4):
        replies = work.bench.verdicts([subject.case.source for subject in tests]) if tests else []
        for at, (subject, reply) in enumerate(zip(tests, replies, strict=True)):
            failure = verdict_failure(subject.case, reply)
            if failure is not None:
                earlier = tuple(other.case.source for other in tests[:at])
                work.report(Suspect(failure, subject.case.source, subject.triggers, earlier=earlier))
            if reply.verdict is None:
                tests = [] if reply.finished.exceeded else tests[at + 1 :]
                break
        else:
            return


class _Rendered(NamedTuple):
    trial: Trial
    members: list[Subject]


def check_kernels(work: Work, subjects: Sequence[Subject], packs: bool) -> None:
    settings = work.settings
    kernels = [subject for subject in subjects if subject.expected and subject.intent != "broken"]
    kernels = [
        s for s in kernels if not (settings.unrendered and features_of(_graph(s)) & settings.unrendered)
    ]
    rendered: list[_Rendered] = []
    try:
        for group in _groups(
            work, _firm(work, kernels, "render"), packs and settings.is_outside, is_for_c=True
        ):
            with work.timing("compiler"):
                rendered += _render(work, group)
    finally:
        _run_kernels(work, rendered)
    if settings.is_outside:
        invalid = [subject for subject in subjects if subject.case.graph is None]
        for subject in _firm(work, invalid[::_REFUSAL_SAMPLE], "render"):
            finished = work.bench.translate("render", subject.case)
            _report(work, acceptance_failure("render", subject.case, finished), [subject])


def _expected(subject: Subject) -> Expected:
    assert subject.expected is not None
    return subject.expected


def _render(work: Work, group: list[Subject]) -> list[_Rendered]:
    graphs, first = [_graph(member) for member in group], group[0].case
    finished = work.bench.translate("render", first if len(group) == 1 else work.bench.case(pack(graphs)))
    code = finished.stdout.decode(errors="surrogateescape")
    buffers = [buffer for graph in graphs for buffer in graph.buffers]
    trial = Trial(code, buffers, pack_expected([_expected(member) for member in group]))
    failure = acceptance_failure("render", first, finished)
    if failure is None and work.settings.is_outside:
        failure = signature_failure(trial)
    if failure is not None:
        _report(work, failure, group)
        return []
    if work.settings.is_outside or work.bench.counts["compiler_texts"] % _ALONE_SAMPLE == 0:
        # A pack may have a `for` if any of its programs may, and has no size that could be demanded.
        loosest = max(graphs, key=allows_for)
        for failure in text_failures(code, loosest, work.settings.target.week if len(group) == 1 else 1):
            _report(work, failure, group)
    work.count("compiler_texts")
    return [_Rendered(trial, group)]


def _run_kernels(work: Work, rendered: list[_Rendered]) -> None:
    lean = [] if work.settings.is_outside else [_lean(work, each) for each in rendered[::LEAN_SAMPLE]]
    with work.timing("building and running C"):
        misses = run_trials(work.bench, [each.trial for each in rendered + lean])
    for each, miss in zip(rendered, misses, strict=False):
        if miss is None or miss.failure.kind != "build-error":
            work.count("kernels", sum(not member.is_variant for member in each.members))
        _report_miss(work, each, miss)
    for each, miss, ordinary in zip(lean, misses[len(rendered) :], misses[::LEAN_SAMPLE], strict=False):
        if miss is not None and ordinary is None:
            _report(
                work, disagreement("lean", f"with --lean, {miss.failure.summary}"), each.members, row=miss.row
            )
    if work.settings.target.has_strict_build and work.index % STRICT_SAMPLE == 0:
        sound = [each for each, miss in zip(rendered, misses, strict=False) if miss is None]
        with work.timing("strict build"):
            hidden = run_trials(work.bench, [each.trial for each in sound], strict=True)
        for each, miss in zip(sound, hidden, strict=True):
            work.count("strict_kernels", len(each.members))
            _report_miss(work, each, miss)


def _lean(work: Work, rendered: _Rendered) -> _Rendered:
    (subject,) = rendered.members
    work.count("lean_kernels")
    for failure in as_failures(confirm_omissions(_graph(subject), work.bench.prover)):
        work.suspect(failure, subject)
    code = translate_in_process("render", subject.case, lean=True).stdout.decode()
    return rendered._replace(trial=rendered.trial._replace(code=code))


def _report_miss(work: Work, rendered: _Rendered, miss: Miss | None) -> None:
    if miss is not None:
        owners = [at for at, member in enumerate(rendered.members) for _ in _graph(member).buffers]
        _report(
            work,
            miss.failure,
            rendered.members,
            None if miss.buffer is None else owners[miss.buffer],
            miss.row,
        )


def check_simplify(work: Work, subjects: Sequence[Subject], _: bool) -> None:
    functions = [subject for subject in subjects if subject.intent == "simplify" and subject.case.graph]
    for subject in _firm(work, functions, "simplify"):
        try:
            finished = work.bench.translate("simplify", subject.case)
            _report(work, simplify_failure(work.bench, subject.case, finished), [subject])
        except Refused:
            work.count("too_large")
