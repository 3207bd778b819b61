"""Takes a run-time fault out of a program whose failure does not need it."""

from collections.abc import Iterator
from contextlib import suppress

from fuzz.checks.commands import RUN
from fuzz.checks.harness import Harness
from fuzz.checks.outcome import failures_in
from fuzz.findings.finding import Finding, describe
from oracle.diagnostics import Invalid
from oracle.graph import Graph
from oracle.limits import Refused
from oracle.literals import literal
from oracle.program import Operand, Program, reached_by
from oracle.rules import RULES
from shrinker.asserts import with_asserts_holding


def without_fault(harness: Harness, finding: Finding) -> Finding | None:
    """The same program, made to run to its end with every assert holding, if the compiler fails that too."""
    case = harness.case(finding.source)
    graph, fault = case.graph, case.judgement.diagnostic
    if finding.command is not RUN or not (graph and fault) or RULES[fault.rule].stage != "run":
        return None
    for program in _mended(graph, fault.line):
        with suppress(Invalid, Refused):
            text = harness.dialect.format(with_asserts_holding(program, harness.dialect)).encode()
            mended = harness.case(finding.source._replace(data=text))
            outcome = RUN.outcome(harness, mended, harness.target.final())
            for failure in failures_in(outcome) if mended.judgement.verdict == "pass" else ():
                return describe(harness.target, mended, failure)
    return None


def _mended(graph: Graph, line: int) -> Iterator[Program]:
    """With the faulting statement's users reading one of its operands in its place, or a constant."""
    for faulty in (statement for statement in graph.program if statement.line == line):
        node = graph.names[faulty.name]
        alike = [arg.literal or arg.name for arg in node.args if arg.type == node.type]
        stand_ins: list[Operand] = [*reversed(alike), *[literal(node.dtype, 7)] * (not node.shape)]
        for stand_in in stand_ins:
            program = [
                each._replace(operands=tuple(stand_in if o == faulty.name else o for o in each.operands))
                for each in graph.program
                if each is not faulty
            ]
            yield reached_by([each.name for each in program if each.op in ("assert", "after")], program)
