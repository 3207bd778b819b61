"""Several programs as one file on separate slots, so that one start of a compiler serves them all."""

import operator
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fuzz.checks.case import Case, Expected
from fuzz.checks.command import Result
from fuzz.checks.failure import Failure
from fuzz.checks.harness import Harness
from fuzz.checks.outcome import Failed, NotJudged
from fuzz.source import Source
from oracle.features import may_use_for
from oracle.graph import Graph, slot_of
from oracle.interpreter.arrays import to_literals
from oracle.program import Statement

_MEMBER = re.compile(r"p(\d+)_")
# A compiler may switch to loops for a whole file that has a longer vector.
_LONGEST_PACKED = 255


class _Load(NamedTuple):
    """How much a pack holds, or may."""

    programs: int
    statements: int
    loops: int = sys.maxsize


_MOST_VERDICTS, _MOST_KERNELS = 28, 16
# A correct compiler may well be quadratic, so where a call costs only a fork, less is packed.
_MOST_STATEMENTS = {False: 1800, True: 400}
# The time that clang takes to optimise grows much faster than the number of loops in one function.
_MOST_OPTIMISED_LOOPS = 20


def graph_of(case: Case) -> Graph:
    assert case.graph is not None
    return case.graph


def verdict_packs(cases: Sequence[Case], most_packed: int, is_warm: bool = False) -> list[list[Case]]:
    """Packs of passing programs, each with at most one failing assert at its end. Then the lone ones."""

    def is_packable(case: Case, verdict: str) -> bool:
        return case.judgement.verdict == verdict and not (case.goes_alone or case.is_respelled)

    passing = [case for case in cases if is_packable(case, "pass")]
    packs = _filled(
        passing, _Load(min(most_packed, _MOST_VERDICTS), _MOST_STATEMENTS[is_warm]), lambda case: False
    )
    failing = [case for case in cases if is_packable(case, "assert_fail") and not case.is_set_apart]
    for group in packs:
        if len(group) > 1 and failing:
            group.append(failing.pop())
    return _and_the_rest(packs, sorted(cases, key=lambda case: case.judgement.diagnostic is not None))


def kernel_packs(
    cases: Sequence[Case], most_packed: int, is_optimised: bool, is_warm: bool
) -> list[list[Case]]:
    """Packs of programs that agree on whether their C may have a `for`. Then those that go alone."""
    valid = [case for case in cases if case.graph and not case.goes_alone]
    packable = [case for case in valid if all(node.size <= _LONGEST_PACKED for node in graph_of(case).nodes)]
    most = _Load(
        min(most_packed, _MOST_KERNELS),
        _MOST_STATEMENTS[is_warm],
        _MOST_OPTIMISED_LOOPS if is_optimised else sys.maxsize,
    )
    return _and_the_rest(_filled(packable, most, lambda case: may_use_for(graph_of(case))), cases)


def _and_the_rest(packs: list[list[Case]], cases: Sequence[Case]) -> list[list[Case]]:
    packed = {case for group in packs for case in group}
    return packs + [[case] for case in cases if case not in packed]


def _filled(cases: Sequence[Case], most: _Load, sort_of: Callable[[Case], bool]) -> list[list[Case]]:
    """Each case goes into the first pack of its own sort that has room for it."""
    by_sort: defaultdict[tuple[bool, bool], list[tuple[list[Case], _Load]]] = defaultdict(list)
    for case in cases:
        own = _Load(1, len(graph_of(case).program), _loops_in(graph_of(case)))
        packs = by_sort[case.is_set_apart, sort_of(case)]
        for at, (group, load) in enumerate(packs):
            together = _Load(*map(operator.add, load, own))
            if all(map(operator.le, together, most)):
                packs[at] = ([*group, case], together)
                break
        else:
            packs.append(([case], own))
    return [group for sort in sorted(by_sort) for group, _ in by_sort[sort]]


def _loops_in(graph: Graph) -> int:
    """About as many as a compiler will write."""
    stored = [node.args[1] for node in graph.nodes if node.op == "store"]
    computed = sum(bool(value.shape) and value.op not in ("load", "stack") for value in stored)
    return computed + sum(node.op in ("range", "reduce", "stage") for node in graph.nodes)


def as_one_case(harness: Harness, group: Sequence[Case]) -> Case:
    return group[0] if len(group) == 1 else harness.case(pack(group))


def pack(group: Sequence[Case]) -> Source:
    return pack_graphs([graph_of(case) for case in group])


def pack_graphs(graphs: Sequence[Graph]) -> Source:
    """The kernel's arguments are those of the first program, then those of the second, and so on."""
    statements: list[Statement] = []
    first_slot = 0
    for number, graph in enumerate(graphs):
        slots = {buffer.attrs.slot: first_slot + at for at, buffer in enumerate(graph.buffers)}
        first_slot += len(slots)
        for statement in graph.program:
            operands = tuple(packed_name(number, x) if isinstance(x, str) else x for x in statement.operands)
            attrs = statement.attrs
            if statement.op == "buffer":
                attrs = attrs._replace(slot=slots[attrs.slot])
            statements.append(Statement(packed_name(number, statement.name), statement.op, operands, attrs))
    return Source(graphs[0].dialect.format(tuple(statements)).encode())


def packed_name(number: int, name: str) -> str:
    return f"p{number}_{name}"


def member_of(name: str | None, members: int) -> int | None:
    """Which program of a pack a name came from."""
    match = _MEMBER.match(name or "")
    return int(match[1]) if match and match[1] in map(str, range(members)) else None


def pack_expected(group: Sequence[Case], *, own_data_only: bool) -> Expected:
    """Row r of the pack holds row r of each program, which starts over if it has fewer."""
    members = [case.expected for case in group if case.expected is not None]
    rows = 1 if own_data_only else max(member.rows for member in members)
    picks = [np.arange(rows) % member.rows for member in members]
    inputs = [array[pick] for member, pick in zip(members, picks, strict=True) for array in member.inputs]
    outputs = [array[pick] for member, pick in zip(members, picks, strict=True) for array in member.outputs]
    return Expected(inputs, outputs, rows)


def owner_of_buffer(group: Sequence[Case], position: int | None) -> int | None:
    """The member of a pack that has this one of the kernel's arguments."""
    owners = [at for at, case in enumerate(group) for _ in graph_of(case).buffers]
    return None if position is None else owners[position]


def blame_pack(
    group: list[Case], failures: Sequence[Failure], blamed: int | None = None, row: int = 0
) -> list[Result]:
    """The results of a group whose file failed. `blamed` is the member at fault if that is known."""
    sources = tuple(_on_row(case, row) for case in group)
    if len(group) == 1:
        return [Result(group, Failed(tuple(failures), sources[0]))]
    if blamed is None:
        return [Result(group, Failed(tuple(failures), None, sources))]
    return [
        Result([group[blamed]], Failed(tuple(failures), sources[blamed], sources)),
        Result(group[:blamed] + group[blamed + 1 :], NotJudged("failed_pack")),
    ]


def _on_row(case: Case, row: int) -> Source:
    """The program with one of its inputs as its buffers' data, so that the file alone shows the failure."""
    if row == 0 or case.expected is None or row % case.expected.rows == 0:
        return case.source
    graph, row = graph_of(case), row % case.expected.rows
    pairs = zip(graph.buffers, case.expected.inputs, strict=True)
    contents = {slot_of(buffer): to_literals(rows[row]) for buffer, rows in pairs}
    program = tuple(
        s._replace(attrs=s.attrs._replace(data=contents[s.attrs.slot], url=None, sha256=None))
        if s.op == "buffer" and s.attrs.slot is not None
        else s
        for s in graph.program
    )
    return Source(graph.dialect.format(program).encode())
