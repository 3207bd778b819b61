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
from fuzz.checks.verdicts import verdict_failure
from fuzz.source import Source

# What the grader sees is firm, whichever build met it first; what it does not see may be a hidden bug.
_CHECKS_TO_TRY: dict[Check, tuple[Check, ...]] = {
    "render": ("render", "strict"),
    "strict": ("render", "strict"),
}
_KINDS_FROM_BULK = ("timeout", "out-of-memory")


@dataclass(frozen=True)
class Confirm:
    suspect: Suspect

    def run(self, bench: Bench, settings: Settings, emit: Emit) -> Finding | None:
        suspect, seen = self.suspect, self.suspect.failure
        if seen.check == "oracles" and suspect.source is not None:
            return describe(bench, bench.case(suspect.source), seen)
        finding = None
        if suspect.source is not None:
            with bench.screening(quickly=suspect.is_unoptimised and seen.check == "render"):
                finding = self._alone(bench, settings, bench.case(suspect.source))
        if finding is None and suspect.pack:
            finding = self._within_pack(bench, settings)
        if finding is None and suspect.source is not None and suspect.earlier:
            finding = _after_earlier_files(bench, suspect.earlier, bench.case(suspect.source))
        require_scratch_space()
        if finding is not None and "No space left on device" in str(finding.failure):
            raise full_disk()
        return finding

    def _within_pack(self, bench: Bench, settings: Settings) -> Finding | None:
        """First on the bet that one member is at fault, and that its C need not be optimised to show it."""
        seen = self.suspect.failure
        for is_hasty in (True, False):
            with bench.allowing(settings.target.search_seconds), bench.screening(quickly=is_hasty):
                members = _smallest_failing(bench, seen, self.suspect.pack, is_hasty)
            finding = self._alone(bench, settings, _packed(bench, members))
            if finding is not None:
                # No rule says that a compiler is quick on a file that is many tests long.
                is_from_bulk = len(members) > 1 and finding.failure.kind in _KINDS_FROM_BULK
                return None if is_from_bulk and not settings.stress else finding
        return None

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


def _smallest_failing(
    bench: Bench, seen: Failure, members: Sequence[Source], is_hasty: bool
) -> Sequence[Source]:
    """Halve a pack while one half still fails. In haste, that is the second if it is not the first."""

    def fails(half: Sequence[Source]) -> bool:
        return bool(screen(bench, seen.check, [_packed(bench, half)])[0])

    while len(members) > 1:
        first, second = members[: len(members) // 2], members[len(members) // 2 :]
        if fails(first):
            members = first
        elif is_hasty or fails(second):
            members = second
        else:
            break
    return members


def _after_earlier_files(bench: Bench, earlier: Sequence[Source], case: Case) -> Finding | None:
    # Only a wrong answer counts: a long call may simply have run out of time.
    with_all = bench.verdicts([*earlier, case.source])[-1]
    if with_all.finished.exceeded or verdict_failure(case, with_all) is None:
        return None
    failure = batch_failure(bench, fewest_earlier(bench, earlier, case), case)
    return None if failure is None else describe(bench, case, failure)
