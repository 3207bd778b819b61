"""From a failure of the search to a finding: one file, in a fresh process, the grader's way."""

from collections.abc import Sequence
from dataclasses import dataclass

from fuzz.checks.case import Case
from fuzz.checks.commands import owner_of
from fuzz.checks.cross_check import DISAGREEMENT
from fuzz.checks.failure import KINDS, Failure
from fuzz.checks.harness import Emit, Harness, HarnessTask
from fuzz.checks.outcome import Failed, NotJudged, Passed
from fuzz.checks.packs import as_one_case
from fuzz.findings.finding import Finding, UnconfirmedFailure, describe
from fuzz.findings.leaks import fewest_earlier
from fuzz.findings.repeating import with_judges_word
from fuzz.process import full_disk, require_scratch_space
from fuzz.source import Source
from shrinker.outputs import cut_to_cell

# A cut that leaves more than this share of a program saves less than a failed try of it costs.
_WORTH_CUTTING = 0.7


@dataclass(frozen=True)
class Confirm(HarnessTask[Finding | NotJudged]):
    """The task of confirming one failure. With `stress`, being slow on a whole pack counts too."""

    seen: UnconfirmedFailure
    stress: bool = False

    def work(self, harness: Harness, emit: Emit) -> Finding | NotJudged:
        if self.seen.is_unoptimised:
            # It shows without the optimiser, which is worth waiting for only once the program is shrunk.
            harness.target = harness.target.in_haste()
        return confirm(harness, self.seen, stress=self.stress)


def confirm(harness: Harness, seen: UnconfirmedFailure, *, stress: bool = False) -> Finding | NotJudged:
    """Tries the part that went wrong, the program alone, its pack, and then the earlier files of its call."""
    if seen.failure.kind == DISAGREEMENT and seen.source is not None:
        return describe(harness.target, harness.case(seen.source), seen.failure)
    result: Finding | NotJudged | None = None
    if seen.source is not None:
        case = harness.case(seen.source)
        result = _on_wrong_cell(harness, seen, case) or _alone(harness, seen, case)
    if result is None and seen.pack:
        result = _within_pack(harness, seen, stress)
    if result is None and seen.source is not None and seen.earlier:
        result = _after_earlier_files(harness, seen.earlier, seen.source)
    require_scratch_space()
    if isinstance(result, Finding) and "No space left on device" in str(result.failure):
        raise full_disk()
    if result is None and KINDS[seen.failure.kind].counts_if_seen_once:
        case = _as_one_file(harness, seen.pack) if seen.source is None else harness.case(seen.source)
        return describe(harness.target, case, seen.failure).seen_only_once()
    return result or NotJudged("unconfirmed", f"{seen.failure.summary}; but it passed when run again alone")


def _on_wrong_cell(harness: Harness, seen: UnconfirmedFailure, case: Case) -> Finding | None:
    """A kernel has many outputs. Without the right ones it is far quicker to optimise and to shrink."""
    if seen.failure.place is None or case.graph is None:
        return None
    part = cut_to_cell(case.source.data, harness.dialect, case.folder, *seen.failure.place)
    if not 0 < len(part) < _WORTH_CUTTING * len(case.graph.program):
        return None
    source = Source(harness.dialect.format(part).encode(), case.source.files).without_unnamed_files()
    found = _alone(harness, seen, harness.case(source))
    return found if isinstance(found, Finding) and found.blame == "firm" else None


def _alone(harness: Harness, seen: UnconfirmedFailure, case: Case) -> Finding | NotJudged | None:
    """None if it passes."""
    command = owner_of(seen.failure.check)
    # What went wrong in an unoptimised build is not the optimiser's doing.
    is_in_quick_build = seen.is_unoptimised and seen.failure.check == "render"
    checks = command.checks_to_confirm(seen.failure)
    mode = harness.target.final(checks=checks, doubts_optimiser=not is_in_quick_build)
    outcome = command.outcome(harness, case, mode)
    if not isinstance(outcome, Failed):
        return None if isinstance(outcome, Passed) else outcome
    likest = min(outcome.failures, key=lambda failure: failure.signature != seen.failure.signature)
    return with_judges_word(harness, describe(harness.target, case, likest))


def _within_pack(harness: Harness, seen: UnconfirmedFailure, stress: bool) -> Finding | NotJudged | None:
    """First on the bet that one member is at fault, and that its C need not be optimised to show it."""
    for is_hasty in (True, False):
        members = _smallest_failing(harness, seen.failure, seen.pack, is_hasty)
        result = _alone(harness, seen, _as_one_file(harness, members))
        if isinstance(result, Finding):
            # No rule says that a compiler is quick on a file that is many tests long.
            kind = KINDS[result.failure.kind]
            is_from_bulk = len(members) > 1 and kind.is_slow and kind.compiler_limit is not None
            return None if is_from_bulk and not stress else result
    return result


def _as_one_file(harness: Harness, members: Sequence[Source]) -> Case:
    return as_one_case(harness, [harness.case(member) for member in members])


def _smallest_failing(
    harness: Harness, seen: Failure, members: Sequence[Source], is_hasty: bool
) -> Sequence[Source]:
    """Halve a pack while one half still fails. In haste, that is the second if it is not the first."""
    # Each member was fair, and whatever is found here is held to the rule again.
    lenient = harness.with_target(harness.target.demanding(includes_disputed=True))
    command = owner_of(seen.check)
    mode = harness.target.search(checks=(seen.check,), is_optimised=not is_hasty, is_warm=True)

    def fails(half: Sequence[Source]) -> bool:
        return isinstance(command.outcome(lenient, _as_one_file(lenient, half), mode), Failed)

    while len(members) > 1:
        first, second = members[: len(members) // 2], members[len(members) // 2 :]
        if fails(first):
            members = first
        elif is_hasty or fails(second):
            members = second
        else:
            break
    return members


def _after_earlier_files(harness: Harness, earlier: Sequence[Source], source: Source) -> Finding | None:
    failure = fewest_earlier(harness, earlier, source)
    return None if failure is None else describe(harness.target, harness.case(source), failure)
