"""What a campaign has shown: whether finding nothing is an all-clear, and a weighty one."""

from fuzz.campaign.coordinator import Campaign
from fuzz.checks.cross_check import is_our_bug
from fuzz.checks.outcome import REASONS
from fuzz.errors import FINDINGS, INTERRUPTED, NO_EVIDENCE, OUR_BUG
from fuzz.text import plural

# Most planted bugs are met well within so many checks, and a run with fewer would have missed some.
_FEW_CHECKS = 1000


def shortfall(campaign: Campaign) -> str | None:
    """Why the campaign is no all-clear, even if nothing failed."""
    tally, target = campaign.totals.tally, campaign.settings.target
    # Work that the end of the run cut short was not tried, so it says nothing against the rest.
    tried = {name: count for name, count in tally.reasons.items() if name != "unfinished"}
    commonest = max(tried, key=tried.__getitem__, default=None)
    if campaign.stopped_by:
        return f"it could not go on: {campaign.stopped_by}"
    if not (tally.passed or tally.failed):
        if campaign.is_interrupted:
            return "nothing was tested before the interruption"
        if campaign.seconds_left > 0 and commonest is not None:
            return f"nothing was tested: for most programs, {REASONS[commonest].sentence}"
        start = f"; the compiler takes {target.start_seconds:.1f} s to start" * (target.start_seconds >= 0.5)
        return f"nothing was tested: the time was up before a program was judged{start}; run for longer"
    if campaign.has_lost_programs:
        return f"workers died, so {plural(tally.reasons['lost'], 'program')} of --programs went untested"
    undecided = tally.undecided - tally.reasons["unfinished"]
    return "more could not be judged than passed" if undecided > tally.passed and not tally.failed else None


def thinness(campaign: Campaign) -> str | None:
    """Why finding nothing says little, if some passed and none failed."""
    counts = campaign.totals.counts
    if campaign.bugs or not counts["passed"]:
        return None
    idle = [name for name in campaign.settings.commands if not counts[f"passed_{name}"]]
    # A family has no programs for `simplify`, and the summary says so elsewhere.
    idle = [name for name in idle if not (campaign.settings.recipe.family and name == "simplify")]
    reasons = [f"only {plural(counts['passed'], 'check')} passed"] * (counts["passed"] < _FEW_CHECKS)
    reasons += [f"it never reached {' or '.join(idle)}"] * bool(idle)
    return ", and ".join(reasons) or None


def exit_code(campaign: Campaign) -> int:
    target = campaign.settings.target
    if campaign.is_interrupted:
        return INTERRUPTED
    failures = [bug.finding.failure for bug in campaign.bugs]
    if campaign.state.counts["internal_errors"] or any(is_our_bug(target, each) for each in failures):
        return OUR_BUG
    if campaign.bugs:
        return FINDINGS
    return NO_EVIDENCE if shortfall(campaign) else 0
