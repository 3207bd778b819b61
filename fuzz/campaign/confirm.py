"""From a suspect to a finding: one file, in a fresh process, the grader's way."""

from collections.abc import Sequence
from dataclasses import dataclass

from fuzz.campaign.findings import Finding, describe
from fuzz.campaign.settings import Settings
from fuzz.campaign.suspects import Suspect
from fuzz.campaign.tasks import Emit, full_disk, require_scratch_space
from fuzz.checks.batches import batch_failure, fewest_earlier
from fuzz.checks.bench import Bench
from fuzz.checks.case import Case
from fuzz.checks.examine import examine, screen
from fuzz.checks.failure import COMMAND_OF, Check, Failure
from fuzz.checks.packs import pack
from fuzz.source import Source

# What the grader sees is firm, whichever build met it first; what it does not see may be a hidden bug.
_CHECKS_TO_TRY: dict[Check, tuple[Check, ...]] = {
    "render": ("render", "strict"),
    "strict": ("render", "strict"),
}


@dataclass(frozen=True)
class Confirm:
    suspect: Suspect

    def run(self, bench: Bench, settings: Settings, emit: Emit) -> Finding | None:
        suspect, seen = self.suspect, self.suspect.failure
        if seen.check == "oracles" and suspect.source is not None:
            return describe(bench, bench.case(suspect.source), seen)
        finding = None
        if suspect.source is not None:
            finding = self._alone(bench, settings, bench.case(suspect.source))
        if finding is None and suspect.pack:
            with bench.allowing(settings.target.search_seconds):
                smallest = _smallest_failing(bench, seen, suspect.pack)
            finding = self._alone(bench, settings, smallest)
        if finding is None and suspect.source is not None and suspect.earlier:
            finding = _after_earlier_files(bench, suspect.earlier, bench.case(suspect.source))
        require_scratch_space()
        if finding is not None and "No space left on device" in str(finding.failure):
            raise full_disk()
        return finding

    def _alone(self, bench: Bench, settings: Settings, case: Case) -> Finding | None:
        seen = self.suspect.failure
        if not is_fair(bench, settings, case, seen.check):
            return None
        for check in _CHECKS_TO_TRY.get(seen.check, (seen.check,)):
            if check != "strict" or settings.target.has_strict_build:
                failures = sorted(examine(bench, check, case), key=lambda f: f.signature != seen.signature)
                if failures:
                    return describe(bench, case, failures[0])
        return None


def is_fair(bench: Bench, settings: Settings, case: Case, check: Check) -> bool:
    """Whether this campaign may hold the compiler to the oracle's answer."""
    return bench.may_demand(case) and (settings.tries_disputed or not bench.disputed(case, COMMAND_OF[check]))


def _packed(bench: Bench, members: Sequence[Source]) -> Case:
    cases = [bench.case(member) for member in members]
    return cases[0] if len(cases) == 1 else bench.case(pack([case.graph for case in cases if case.graph]))


def _smallest_failing(bench: Bench, seen: Failure, members: Sequence[Source]) -> Case:
    """Halve a pack while one half still fails."""
    while len(members) > 1:
        halves = (members[: len(members) // 2], members[len(members) // 2 :])
        failing = next(
            (half for half in halves if screen(bench, seen.check, [_packed(bench, half)])[0]), None
        )
        if failing is None:
            break
        members = failing
    return _packed(bench, members)


def _after_earlier_files(bench: Bench, earlier: Sequence[Source], case: Case) -> Finding | None:
    # Only a wrong answer counts: a long call may simply have run out of time.
    with_all = bench.verdicts([*earlier, case.source])[-1]
    if with_all.finished.exceeded or batch_failure(bench, earlier, case) is None:
        return None
    failure = batch_failure(bench, fewest_earlier(bench, earlier, case), case)
    return None if failure is None else describe(bench, case, failure)
