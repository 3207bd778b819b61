"""A campaign in numbers: the same for the status line, the status file and `--json`."""

import os
from typing import Any

from fuzz.campaign.bugs import Bug
from fuzz.campaign.coordinator import Campaign
from fuzz.checks.coverage import summarise
from fuzz.checks.oracles import DISAGREEMENT
from fuzz.compilers.doctor import Profile
from fuzz.process.system import HAS_POSIX

if HAS_POSIX:
    import psutil

_MICROSECONDS = "microseconds_"
_Z3 = "z3_"


def _worker_megabytes() -> int:
    """The resident memory of the largest of our own processes."""
    own = psutil.Process(os.getpid())
    largest = 0
    for process in (own, *own.children()):
        try:
            largest = max(largest, process.memory_info().rss)
        except psutil.Error:
            continue
    return largest >> 20


def status_figures(campaign: Campaign) -> dict[str, Any]:
    counts, budget, seconds = campaign.state.counts, campaign.state.budget, campaign.seconds
    shares = [seconds / budget.seconds] if budget.seconds else []
    shares += [counts["programs"] / budget.programs] if budget.programs else []
    progress = min(1.0, max(shares, default=0.0))
    coverage = summarise(campaign.state.coverage, campaign.settings.recipe)
    latest = max((bug.seconds for bug in campaign.bugs), default=None)
    return {
        "seconds": round(seconds, 2),
        "progress": round(progress, 4),
        "seconds_left": round(seconds / progress - seconds, 1) if progress else None,
        "programs": counts["programs"],
        "kernels": counts["kernels"],
        "programs_per_second": round(counts["programs"] / seconds, 1),
        "kernels_per_second": round(counts["kernels"] / seconds, 1),
        "coverage": {group: [row["reached"], row["of"]] for group, row in coverage.items()},
        "sightings": sum(bug.sightings for bug in campaign.bugs),
        "distinct_findings": len(campaign.bugs),
        "seconds_since_new_finding": None if latest is None else round(seconds - latest, 1),
        "worker_megabytes": _worker_megabytes(),
    }


def is_our_bug(campaign: Campaign, bug: Bug) -> bool:
    return bug.finding.failure.kind == DISAGREEMENT or not campaign.settings.is_outside


def exit_code(campaign: Campaign) -> int:
    if campaign.is_interrupted:
        return 130
    if campaign.state.counts["internal_errors"] or any(is_our_bug(campaign, bug) for bug in campaign.bugs):
        return 3
    if campaign.state.lost_units and not campaign.state.counts["programs"]:
        return 3
    return 1 if campaign.bugs else 0


def _finding_figures(campaign: Campaign, bug: Bug) -> dict[str, Any]:
    finding = bug.finding
    return {
        "id": bug.id,
        "kind": finding.failure.kind,
        "path": str(campaign.corpus.get(bug.id).path),
        "statements": finding.statements,
        "blame": finding.blame,
        "summary": finding.failure.summary,
        "sightings": bug.sightings,
        "shrunk": finding.is_minimal,
        "found_after_seconds": round(bug.seconds, 2),
        "found_after_programs": bug.programs,
        "shrink_seconds": round(bug.shrink_seconds, 2),
        "shrink_calls": bug.shrink_calls,
    }


def final_figures(campaign: Campaign, profile: Profile) -> dict[str, Any]:
    state, settings = campaign.state, campaign.settings
    counts = {name: count for name, count in sorted(state.counts.items()) if count}

    def prefixed(prefix: str) -> dict[str, float]:
        return {name.removeprefix(prefix): count for name, count in counts.items() if name.startswith(prefix)}

    theirs = [bug for bug in campaign.bugs if bug.finding.failure.kind != DISAGREEMENT]
    return {
        "programs": state.counts["programs"],
        "kernels": state.counts["kernels"],
        "seconds": round(campaign.seconds, 2),
        "findings": [_finding_figures(campaign, bug) for bug in theirs],
        "disagreements": [_finding_figures(campaign, bug) for bug in campaign.bugs if bug not in theirs],
        "corpus": str(campaign.corpus.path),
        "seed": settings.seed,
        "dialect": settings.target.dialect_name,
        "week": settings.target.week,
        "family": settings.recipe.family,
        "interrupted": campaign.is_interrupted,
        "slips": profile.slips,
        "untested": profile.untested,
        "fixed": [replayed.entry.record.id for replayed in campaign.replayed if replayed.state == "fixed"],
        "lost_units": state.lost_units,
        "errors": campaign.errors,
        "coverage": summarise(state.coverage, settings.recipe),
        "counts": {
            name: count for name, count in counts.items() if not name.startswith((_Z3, _MICROSECONDS))
        },
        "z3": {name: round(count, 3) for name, count in prefixed(_Z3).items()},
        "stage_seconds": {name: round(count / 1e6, 2) for name, count in prefixed(_MICROSECONDS).items()},
    }
