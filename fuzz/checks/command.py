"""What every command of a compiler has in common. The commands themselves are in `commands/`."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar, NamedTuple

from fuzz.checks.case import Case
from fuzz.checks.disturbance import did_not_start, is_machine_busy, was_disturbed
from fuzz.checks.failure import KINDS, Failure
from fuzz.checks.fairness import later_week, unfair
from fuzz.checks.harness import Harness, Mode, Target
from fuzz.checks.headers import Headers, read_headers
from fuzz.checks.outcome import Failed, NotJudged, Outcome, Passed, failures_in, why_refused
from fuzz.source import TRIVIAL, Source
from oracle import commands
from oracle.dialect import Dialect
from oracle.dialects import get_dialect
from oracle.disputes import is_still_run
from oracle.features import feature_weeks, week_of
from oracle.limits import Refused

_SMALL_PACK = 4


class Result(NamedTuple):
    """The outcome of some cases that shared a file. If it is `Failed`, one of them at least is to blame."""

    cases: Sequence[Case]
    outcome: Outcome


class Command(ABC):
    """One thing that a compiler can be asked to do, with the checks of its answer.

    Campaigns, `check`, `replay`, `shrink`, `grade` and pytest all go through `check`, in different modes.
    """

    name: ClassVar[str]  # On the compiler's command line, in --only, and in a finding's record.
    answer: ClassVar[commands.Command]  # Which of the language's answers it is held to.
    checks: ClassVar[tuple[str, ...]]  # The names that its failures carry. The first is its own.
    needs: ClassVar[frozenset[str]] = frozenset()  # The features without which it has nothing to do.
    builds_kernels: ClassVar[bool] = False
    # The comment that makes a file a test of this command: as we write it, and as the grader finds it.
    header: ClassVar[bytes] = b""
    header_pattern: ClassVar[re.Pattern[bytes]] = re.compile(rb"(?!)")
    # For the doctor: what the command prints, how that starts, and a word that it is sure to hold.
    product: ClassVar[str] = ""
    start_of_output: ClassVar[re.Pattern[bytes]] = re.compile(b"")
    sign_of_output: ClassVar[bytes] = b""

    def first_week(self, dialect: Dialect) -> int:
        """Past the dialect's last week if it lacks the command."""
        return week_of(
            self.needs, dialect if self.needs <= feature_weeks(dialect).keys() else get_dialect("bracket")
        )

    def trivial(self, dialect: Dialect) -> Source:
        """A file that any compiler which has the command gets right."""
        return TRIVIAL

    def headers_of(self, target: Target, case: Case) -> Headers | None:
        """None unless the case is the user's own test of this command."""
        is_own = target.demands.obeys_headers and self.header_pattern.search(case.source.data)
        return read_headers(case.source.data) if is_own else None

    def with_header(self, source: Source) -> Source:
        """As the course's grader takes a test of this command. No header can go before a byte-order mark."""
        is_needed = not self.header_pattern.search(source.data) and source.data[:1].isascii()
        return source._replace(data=self.header_for(source.data) + source.data) if is_needed else source

    def header_for(self, data: bytes) -> bytes:
        return self.header

    def without_header(self, data: bytes) -> bytes:
        return data.removeprefix(self.header)

    def applies_to(self, case: Case) -> bool:
        """Whether a file is worth putting to this command even without its header."""
        return True

    def has_no_answer(self, case: Case) -> NotJudged | None:
        """Why the language defines no right answer to this command for the case, if it defines none."""
        return None

    def cheapest_checks(self, model: Failure) -> tuple[str, ...]:
        """Those that can show the failure, which may be another command's."""
        return (model.check if model.check in self.checks else self.name,)

    def checks_to_confirm(self, seen: Failure) -> tuple[str, ...]:
        """The checks that decide whether a failure from the search is real."""
        return (seen.check,)

    @abstractmethod
    def _check(self, harness: Harness, cases: Sequence[Case], mode: Mode) -> Iterator[Result]:
        """At most one result for each of the cases, all of which are fair, as soon as it is known."""

    def why_not(self, target: Target, case: Case) -> NotJudged | None:
        """Why the case may not be put to this command of the target, if it may not."""
        if target.demands.official_form and not case.has_verdict_only:
            return NotJudged("official")
        if self.first_week(target.dialect) > target.week:
            return later_week(self.first_week(target.dialect))
        try:
            why_unfair = unfair(target.demands, target.week, case, self.name, self.answer)
            return why_unfair or self.has_no_answer(case)
        except Refused as error:
            return why_refused(error)

    def check(self, harness: Harness, cases: Sequence[Case], mode: Mode) -> Iterator[Result]:
        """Each case is in exactly one result. Results come as they are known, in any order.

        The members of a pack that fails are tried again in smaller packs, so that one bug hides no other.
        """
        spoilt: list[Result] = []
        for result in self._check_fairly(harness, cases, mode):
            if _is_spoilt_pack(result):
                spoilt.append(result)
            else:
                yield result
        if not spoilt:
            return
        smaller = replace(mode, most_packed=_SMALL_PACK if mode.most_packed > _SMALL_PACK else 1)
        others, innocent = [], {case for result in spoilt for case in result.cases}
        for result in self.check(harness, [case for each in spoilt for case in each.cases], smaller):
            if isinstance(result.outcome, Failed):
                innocent.difference_update(result.cases)
                yield result
            else:
                others.append(result)
        # A pack whose members all pass has failed for their company.
        together = [r for r in spoilt if isinstance(r.outcome, Failed) and innocent.issuperset(r.cases)]
        yield from together
        innocent.difference_update(*(result.cases for result in together))
        for some, outcome in others:
            if rest := [case for case in some if case in innocent]:
                yield Result(rest, outcome)

    def _check_fairly(
        self, harness: Harness, cases: Sequence[Case], mode: Mode, *, is_retry: bool = False
    ) -> Iterator[Result]:
        waiting: dict[Case, None] = {}
        harness.judge.prepare([case for case in cases if case.judge is harness.judge])
        for case in cases:
            with harness.timing("disputes"):
                why_not = self.why_not(harness.target, case)
            if why_not is None:
                waiting[case] = None
            elif self._is_run_all_the_same(case, why_not):
                yield self._for_a_crash(harness, case, mode) or Result([case], why_not)
            else:
                yield Result([case], why_not)
        started, trivial = time.time(), self.trivial(harness.dialect)
        for result in self._check(harness, list(waiting), mode) if waiting else ():
            for case in result.cases:
                del waiting[case]
            failures = failures_in(result.outcome)
            said = "\n".join(text for each in failures for text in (each.summary, *each.notes, each.stderr))
            if failures and (denial := harness.target.compiler.sandbox.denial(said)):
                yield Result(result.cases, NotJudged("denied", denial))
                continue
            is_disturbed = failures and was_disturbed(harness, self.name, trivial, failures[0], started)
            if not is_retry and (is_disturbed or any(map(did_not_start, failures))):
                yield from self._check_fairly(harness, result.cases, mode, is_retry=True)
            elif is_disturbed:
                yield Result(result.cases, NotJudged("changed"))
            elif mode.as_grader and any(each.is_timeout for each in failures) and is_machine_busy(harness):
                yield Result(result.cases, NotJudged("excused_timeouts"))
            else:
                yield result
        if waiting:
            yield Result(list(waiting), NotJudged("unfinished"))

    def may_run(self, target: Target, case: Case) -> bool:
        why_not = self.why_not(target, case)
        return why_not is None or self._is_run_all_the_same(case, why_not)

    def _is_run_all_the_same(self, case: Case, why_not: NotJudged) -> bool:
        """On some disputed points any answer will do, but there has to be one."""
        return why_not.reason == "left_out_as_disputed" and is_still_run(case.disputed_rows(self.answer))

    def _for_a_crash(self, harness: Harness, case: Case, mode: Mode) -> Result | None:
        lenient = harness.with_target(harness.target.demanding(includes_disputed=True))
        outcome = self.outcome(lenient, case, mode)
        return Result([case], outcome) if any(each.is_no_answer for each in failures_in(outcome)) else None

    def outcomes(self, harness: Harness, cases: Sequence[Case], mode: Mode) -> list[Outcome]:
        """In the order of the cases."""
        found = {case: outcome for some, outcome in self.check(harness, cases, mode) for case in some}
        return [found[case] for case in cases]

    def outcome(self, harness: Harness, case: Case, mode: Mode) -> Outcome:
        return self.outcomes(harness, [case], mode)[0]


def _is_spoilt_pack(result: Result) -> bool:
    """Whether its members have no outcome of their own yet, and one is cheap to get."""
    if isinstance(result.outcome, NotJudged):
        return result.outcome.reason == "failed_pack"
    failures = failures_in(result.outcome)
    return len(result.cases) > 1 and bool(failures) and not any(KINDS[f.kind].is_limit for f in failures)


def alone(case: Case, failure: Failure | None) -> Outcome:
    """The outcome of a case whose answer, from a file of its own, has been compared."""
    return Passed() if failure is None else Failed((failure,), case.source)
