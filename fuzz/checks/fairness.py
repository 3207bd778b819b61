"""The one rule of fairness: whether a compiler may be held to the judge's answer for a case.

`Command.check` applies it before any compiler is called, so no caller can go round it.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from fuzz.checks.case import Case
from fuzz.checks.headers import LIMIT_LINE
from fuzz.checks.outcome import NotJudged
from oracle.commands import Command
from oracle.dialects import get_dialect
from oracle.disputes import ROWS
from oracle.features import features_up_to
from oracle.ops import DEFAULT_WEEK
from oracle.verdict import judge


@dataclass(frozen=True)
class Demands:
    """What the user asked to have tested, and what the doctor found that the compiler has."""

    asked: tuple[str, ...]  # Commands.
    skipped: frozenset[str] = frozenset()  # Features that the user left out.
    includes_disputed: bool = False
    unwritten: frozenset[str] = frozenset()  # Commands that the compiler plainly refuses.
    broken: frozenset[str] = frozenset()  # Commands that fail on a trivial file, which is a finding already.
    # Commands that no C compiler serves, and why.
    unbuildable: Mapping[str, str] = field(default_factory=dict)
    refused: Mapping[str, frozenset[str]] = field(default_factory=dict)  # The features that each lacks.
    # It is tested in week 1, whose budgets and bans no compiler of a later week can keep.
    accepts_later_weeks: bool = False
    # The user's own tests are held to their headers and to all the grader's limits. A generated or handed-in
    # program is not, since nothing says that a correct compiler can keep them on it.
    obeys_headers: bool = False
    is_judged: bool = False  # The right answers are another command's, so our own ops and weeks mean nothing.
    official_form: str | None = None  # What it accepts that only the official course's grammar has.

    @property
    def commands(self) -> tuple[str, ...]:
        """Those that can be tested."""
        return tuple(
            name for name in self.asked if name not in {*self.unwritten, *self.broken, *self.unbuildable}
        )

    def lacking(self, command: str) -> frozenset[str]:
        """The commands share a front end, so none is asked for a feature that `run` refuses."""
        return self.refused.get("run", frozenset()) | self.refused.get(command, frozenset())


def unfair(demands: Demands, week: int, case: Case, command: str, answer: Command) -> NotJudged | None:
    """Why `case` may not be put to that command of a compiler that is tested up to `week`. None if it may."""
    if command not in demands.asked:
        return NotJudged("not_asked", f"it needs {command}, which is not being tested")
    if command in demands.unwritten:
        return NotJudged("unwritten", f"it needs {command}, which is not written yet")
    if command in demands.broken:
        return NotJudged("broken", f"it needs {command}, which fails even on a trivial file")
    if command in demands.unbuildable:
        return NotJudged("no_c_compiler", demands.unbuildable[command])
    # An invalid program is refused in any week, and by any grader.
    if case.graph is not None and not demands.obeys_headers and (line := LIMIT_LINE.search(case.source.data)):
        return NotJudged("unsupported", f"its header `# {line[1].decode()}:` changes what the grader demands")
    if case.graph is not None and week < case.dialect.last_week and case.week > week:
        return later_week(case.week)
    for reason, barred in (("not_asked", demands.skipped), ("unwritten", demands.lacking(command))):
        # A later week's feature is not barred: refusing it is what a test of week 1's bans asks for.
        if barred and (used := barred & features_up_to(case.dialect, week) & case.features):
            return NotJudged(reason, f"it needs {', '.join(sorted(used))}")
    if demands.accepts_later_weeks and rests_on_week_1_rules(case):
        return NotJudged("week_1_rules")
    if not demands.includes_disputed and (rows := case.disputed_rows(answer)):
        return NotJudged("left_out_as_disputed", f"{rests_on(rows)}; see --disputed")
    return None


def rests_on(rows: Iterable[str]) -> str:
    return f"it rests on {', '.join(ROWS[row].name if row in ROWS else row for row in rows)}"


def later_week(week: int) -> NotJudged:
    return NotJudged("later_week", f"it needs week {week}")


def other_dialect(name: str) -> NotJudged:
    return NotJudged("other_dialect", f"it is in the {name} dialect, which the compiler does not speak")


def rests_on_week_1_rules(case: Case) -> bool:
    """Whether the answer would be another without the budgets and bans that only week 1 has."""
    if not case.dialect.is_week_1_mode or case.judgement.diagnostic is None:
        return False
    later = judge(case.source.data, get_dialect(case.dialect.name, DEFAULT_WEEK), case.folder)
    return (later.verdict, later.well_formed) != (case.judgement.verdict, case.judgement.well_formed)
