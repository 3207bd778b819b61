"""The answer that a correct compiler gives for a file."""

import typing
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from oracle import limits
from oracle.check import read
from oracle.diagnostics import Diagnostic, Invalid
from oracle.dialect import Dialect
from oracle.graph import Graph
from oracle.rules import RULES

Verdict = typing.Literal["pass", "assert_fail", "invalid", "overbudget"]


class Judgement(NamedTuple):
    verdict: Verdict
    failed: str | None  # The first assert that does not hold.
    diagnostic: Diagnostic | None  # Why the file is invalid or over budget.
    graph: Graph | None  # There if the program passes the language's static rules, whatever the verdict.

    @property
    def well_formed(self) -> bool:
        return self.graph is not None

    @property
    def rule(self) -> str | None:
        return self.diagnostic.rule if self.diagnostic else None


def judge(
    source: bytes | str, dialect: Dialect, folder: Path | None = None, step_limit: int = limits.STEPS.most
) -> Judgement:
    """`folder` is where data files are. Raises Refused if the oracle has no answer."""
    data = source.encode() if isinstance(source, str) else source
    graph = None
    try:
        dialect.admit_test(data)
    except Invalid as error:
        with suppress(Invalid, limits.Refused):
            graph = read(data, dialect, folder)
        return _broken(error, graph)
    try:
        graph = read(data, dialect, folder)
        dialect.finish_test(dialect.decode(data), graph)
        failed = _run_asserts(graph, step_limit)
    except Invalid as error:
        return _broken(error, graph)
    return Judgement("pass" if failed is None else "assert_fail", failed, None, graph)


def _broken(error: Invalid, graph: Graph | None) -> Judgement:
    is_budget = RULES[error.diagnostic.rule].stage == "budget"
    return Judgement("overbudget" if is_budget else "invalid", None, error.diagnostic, graph)


def _run_asserts(graph: Graph, step_limit: int) -> str | None:
    if not graph.asserts:
        return None
    # NumPy takes longer to load than most programs take to check.
    from oracle.interpreter.run import first_failing_assert

    return first_failing_assert(graph, step_limit)
