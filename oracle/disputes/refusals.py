"""A refusal is disputed only if the disputed rules, all relaxed together, let the program through."""

from collections.abc import Sequence

from oracle.check import read
from oracle.diagnostics import Diagnostic, Invalid
from oracle.dialect import Dialect
from oracle.disputes.case import Case, Row
from oracle.graph import Graph
from oracle.limits import Refused
from oracle.rules import RULES


def excusing_rows(case: Case, rows: Sequence[Row]) -> tuple[str, ...]:
    """Empty if the program breaks a firm rule too."""
    tried: list[Row] = []
    try:
        excusing = _excusing(case, rows, tried)
    except (Invalid, Refused):  # The row cannot be decided, and doubt must never turn into blame.
        excusing = tried
    return tuple(row.id for row in rows if row in excusing)


def _excusing(case: Case, rows: Sequence[Row], used: list[Row]) -> list[Row]:
    """Relaxes one row after another. `used` holds those relaxed so far, and the one on trial."""
    dialect, outcome = case.dialect, _first_outcome(case)
    while isinstance(outcome, Diagnostic):
        for row in rows:
            if row.excuse is None or outcome.rule not in row.excuse.rules or row in used:
                continue
            used.append(row)
            relaxed = row.excuse.relax(dialect)
            if relaxed is not dialect and (following := _outcome(case, relaxed)) != outcome:
                break
            used.pop()
        else:
            # Over budget is another answer than a refusal.
            return used if RULES[outcome.rule].stage == "budget" else []
        dialect, outcome = relaxed, following
    if case.lacks_out(outcome):
        return []
    confirmations = (row.excuse.is_firm for row in used if row.excuse and row.excuse.is_firm)
    return [] if any(is_firm(case, outcome) for is_firm in confirmations) else used


def _first_outcome(case: Case) -> Diagnostic | Graph:
    diagnostic = case.judgement.diagnostic
    assert diagnostic is not None
    # These can come from the rules for test files, and hide why the other commands refuse the program.
    may_hide = diagnostic.rule == "bad-encoding" or RULES[diagnostic.rule].stage == "budget"
    return _outcome(case, case.dialect) if may_hide and case.command != "run" else diagnostic


def _outcome(case: Case, dialect: Dialect) -> Diagnostic | Graph:
    try:
        if case.command == "run":
            dialect.admit_test(case.data)
        graph = read(case.data, dialect, case.folder)
        if case.command == "run":
            dialect.finish_test(dialect.decode(case.data), graph)
    except Invalid as error:
        # Over budget is not a refusal, and the cost is counted only once all rules have passed.
        return graph if error.diagnostic.rule == "too-costly" else error.diagnostic
    return graph
