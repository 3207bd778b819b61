"""Choosing the programs that a compiler may be asked for, grouping them, and reporting on a group."""

import operator
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fuzz.campaign.mix import builds_quickly
from fuzz.campaign.survey import Subject, Work
from fuzz.campaign.suspects import Suspect
from fuzz.checks.c_text import allows_for
from fuzz.checks.failure import LIMIT_KINDS, Failure
from fuzz.checks.kernels import with_data
from fuzz.source import Source
from oracle.commands import Command
from oracle.graph import Graph

PACK_SIZE = 16
_VERDICT_PACK_SIZE = 28
# A correct compiler may well be quadratic.
_MOST_STATEMENTS = 1800
# The time that clang takes to optimise grows much faster than the number of loops in one function.
_MOST_LOOPS = 20
# A compiler may switch mode for a whole file.
ALONE_SAMPLE = 16
_LONGEST_PACKED = 255
# One unit in so many also asks for what the contract says of files that the generator does not make.
RARE_CASES_SAMPLE = 16


class StageOver(Exception):
    """The rest of this stage of the unit is skipped."""


def graph_of(subject: Subject) -> Graph:
    assert subject.case.graph is not None
    return subject.case.graph


def report(
    work: Work, failure: Failure | None, members: Sequence[Subject], blamed: int | None = None, row: int = 0
) -> None:
    """`blamed` is the member at fault, if that is known, and `row` the input on which it failed."""
    if failure is None:
        return
    blamed = 0 if len(members) == 1 else blamed
    sources = tuple(_on_row(member, row) for member in members)
    suspects = members if blamed is None else [members[blamed]]
    for member in suspects:
        member.is_suspected = True
    triggers = frozenset().union(*(member.triggers for member in suspects))
    work.count("failed_packs", len(members) > 1 and failure.kind != "broken-contract")
    work.report(
        Suspect(
            failure,
            None if blamed is None else sources[blamed],
            triggers,
            sources if len(sources) > 1 else (),
            is_unoptimised=builds_quickly(work.index, work.settings),
        )
    )
    if failure.kind in LIMIT_KINDS:
        # More calls would mostly cost time.
        raise StageOver


def _on_row(subject: Subject, row: int) -> Source:
    if subject.expected is None or row % subject.expected.rows == 0:
        return subject.case.source
    return with_data(graph_of(subject), subject.expected.inputs, row % subject.expected.rows)


def firm(work: Work, subjects: Sequence[Subject], command: Command) -> list[Subject]:
    """Those whose answer may be demanded of this compiler."""
    bench = work.bench
    kept = [subject for subject in subjects if bench.may_demand(subject.case)]
    if not work.settings.tries_disputed:
        with work.timing("disputes"):
            kept = [subject for subject in kept if not bench.disputed(subject.case, command)]
    work.count("left_out_as_disputed", len(subjects) - len(kept))
    return kept


def groups(
    work: Work, subjects: Sequence[Subject], packs: bool, *, is_for_c: bool = False
) -> Iterator[list[Subject]]:
    """Packs of alike programs first, and then those that go alone."""
    packable: list[Subject] = []
    alone: list[Subject] = []
    for at, subject in enumerate(subjects):
        is_plain = (
            packs and not subject.must_go_alone and (at + work.index) % ALONE_SAMPLE != ALONE_SAMPLE - 1
        )
        is_long = is_for_c and any(node.size > _LONGEST_PACKED for node in graph_of(subject).nodes)
        (packable if is_plain and not is_long else alone).append(subject)
    kinds: defaultdict[tuple[bool, bool], list[Subject]] = defaultdict(list)
    for subject in packable:
        kinds[subject.is_set_apart, is_for_c and allows_for(graph_of(subject))].append(subject)
    is_optimised = is_for_c and not builds_quickly(work.index, work.settings)
    size = PACK_SIZE if is_for_c else _VERDICT_PACK_SIZE
    most = _Load(size, _MOST_STATEMENTS, _MOST_LOOPS if is_optimised else sys.maxsize)
    for kind in sorted(kinds):
        for group in _filled(kinds[kind], most):
            work.count("packs", len(group) > 1)
            yield group
    yield from ([subject] for subject in alone)


class _Load(NamedTuple):
    programs: int
    statements: int
    loops: int


def _filled(subjects: list[Subject], most: _Load) -> list[list[Subject]]:
    """Each goes into the first pack that has room for it."""
    packs: list[list[Subject]] = []
    loads: list[_Load] = []
    for subject in subjects:
        own = _Load(1, len(graph_of(subject).program), _loops_in(graph_of(subject)))
        for at, load in enumerate(loads):
            together = _Load(*map(operator.add, load, own))
            if all(map(operator.le, together, most)):
                packs[at].append(subject)
                loads[at] = together
                break
        else:
            packs.append([subject])
            loads.append(own)
    return packs


def _loops_in(graph: Graph) -> int:
    """About as many as a compiler will write."""
    stored = [node.args[1] for node in graph.nodes if node.op == "store"]
    computed = sum(bool(value.shape) and value.op not in ("load", "stack") for value in stored)
    return computed + sum(node.op in ("range", "reduce", "stage") for node in graph.nodes)
