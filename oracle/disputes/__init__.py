"""Which disputed points an answer rests on: those where the course's text and its reference may differ."""

from collections.abc import Iterable
from pathlib import Path

from oracle.commands import Command
from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.disputes.case import SIZE_BUDGETS, Case, IsUnsafe, Row
from oracle.disputes.official import official_points
from oracle.disputes.refusals import excusing_rows
from oracle.disputes.table import ROWS, TABLES
from oracle.limits import Refused
from oracle.verdict import Judgement

__all__ = ["ROWS", "Command", "IsUnsafe", "disputed_rows", "is_still_run", "official_points"]


def disputed_rows(
    data: bytes,
    judgement: Judgement,
    dialect: Dialect,
    command: Command,
    *,
    folder: Path | None = None,
    is_unsafe: IsUnsafe | None = None,
) -> tuple[str, ...]:
    """The ids of the rows on whose other side `command` could answer differently. Empty means firm.

    `is_unsafe(graph, node)` says whether some input really takes that shrink out of range, in a graph built
    without the bounds rules. A row that cannot be decided within the oracle's limits is named.
    """
    case = Case(data, judgement, dialect, command, folder, is_unsafe)
    rows = TABLES[dialect.name]
    if command == "run" and judgement.rule in SIZE_BUDGETS:
        return tuple(row.id for row in rows if row.is_about_text and _applies(row, case))
    if case.is_refused_unrun:
        return excusing_rows(case, rows)
    if case.lacks_out(case.graph):
        return ()
    return tuple(row.id for row in rows if _applies(row, case))


def is_still_run(rows: Iterable[str]) -> bool:
    """Whether a program that rests on these rows is put to a compiler, to be judged for a crash or a hang."""
    return all(ROWS[row].is_still_run for row in rows)


def _applies(row: Row, case: Case) -> bool:
    if row.test is None or (row.op and row.op not in case.ops):
        return False
    try:
        return row.test(case)
    except (Invalid, Refused):  # The row cannot be decided, and doubt must never turn into blame.
        return True
