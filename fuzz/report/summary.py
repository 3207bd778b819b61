"""What a campaign says when it starts and when it ends."""

import shlex
from typing import Any

from corpus import Damaged
from fuzz.campaign.settings import Settings
from fuzz.checks.coverage import GROUPS
from fuzz.compilers.doctor import Profile
from fuzz.report.finding import plural, safe
from fuzz.report.status import clock

_MOST_NAMED = 12
# Counts that are worth a line if they are not zero.
_REMARKS = {
    "left_out_as_disputed": (
        "program",
        "left out, since a correct compiler could answer either way (see --disputed)",
    ),
    "steered_away": ("program", "kept from the compiler, to avoid meeting a known time-out or limit again"),
    "unconfirmed": ("suspected failure", "did not repeat alone, and went unreported"),
    "excused_timeouts": ("time-out", "put down to a busy machine"),
    "miscompiled": ("failure", "put down to the C compiler's optimiser, and not to the C"),
    "unexamined": ("suspected failure", "still being confirmed when the time was up: run for longer"),
    "too_large": ("program", "past the oracle's limits"),
    "retried_tasks": ("task", "run again after a worker died"),
}


def profile_lines(profile: Profile) -> list[str]:
    return [*(f"doctor: {safe(line)}" for line in profile.slips), *untested_lines(profile.untested)]


def untested_lines(untested: list[str]) -> list[str]:
    return [f"not tested: {safe(line)}" for line in untested]


def opening(settings: Settings, profile: Profile, jobs: int) -> list[str]:
    target = settings.target
    compiler = safe(target.compiler.command) if target.compiler else "the built-in compiler and the oracles"
    toolchain = f", {target.toolchain.name} {target.toolchain.version}" if target.toolchain else ""
    head = f"testing {compiler}: {target.dialect_name} dialect, week {target.week}"
    return [f"{head}, seed {settings.seed}, {plural(jobs, 'job')}{toolchain}", *profile_lines(profile)]


def damage_lines(damaged: list[Damaged]) -> list[str]:
    return [safe(f"skipped {entry.path}, which is damaged: {entry.reason}") for entry in damaged]


def _coverage_lines(coverage: dict[str, Any]) -> list[str]:
    lines = [
        "coverage: "
        + ", ".join(f"{row['reached']}/{row['of']} {GROUPS[name]}" for name, row in coverage.items())
    ]
    for name, row in coverage.items():
        if row["never"]:
            more = f" and {len(row['never']) - _MOST_NAMED} more" if len(row["never"]) > _MOST_NAMED else ""
            lines.append(f"  {GROUPS[name]} never reached: {', '.join(row['never'][:_MOST_NAMED])}{more}")
    return lines


def _z3_lines(z3: dict[str, Any]) -> list[str]:
    if not z3.get("queries"):
        return []
    lines = [f"Z3: {z3['queries']:,} queries, {z3.get('unknown', 0):,} unknown, {z3.get('seconds', 0):.1f} s"]
    if z3.get("safe_views"):
        shares = (z3.get(name, 0) / z3["safe_views"] for name in ("safe_by_standard", "safe_by_refined"))
        lines.append(
            "  of the safe views, the intervals prove {:.1%}, and refined ones {:.1%}".format(*shares)
        )
    return lines


def closing(figures: dict[str, Any]) -> list[str]:
    counts = figures["counts"]
    ending = "interrupted after" if figures["interrupted"] else "in"
    work = f"{plural(figures['programs'], 'program')} and {plural(figures['kernels'], 'kernel')}"
    # Programs are counted as their unit ends, and an early finding can stop the first one.
    is_uncounted = not figures["programs"] and any(row["found_after_programs"] for row in figures["findings"])
    work = "part of the first batch of programs" if is_uncounted else work
    lines = ["", f"{work} {ending} {clock(figures['seconds'])}, seed {figures['seed']}"]
    coverage = [] if is_uncounted else _coverage_lines(figures["coverage"])
    # A family is not meant to reach the whole language.
    lines += (coverage[:1] if figures.get("family") else coverage) + _z3_lines(figures["z3"])
    if counts.get("meant_valid"):
        lines.append(
            f"{counts.get('discarded', 0):,} of {counts['meant_valid']:,} meant to be valid were not"
        )
    lines += [
        f"{plural(counts[name], noun)} {remark}"
        for name, (noun, remark) in _REMARKS.items()
        if name in counts
    ]
    if figures["lost_units"]:
        lines.append(
            f"these units could not be run: {', '.join(map(str, figures['lost_units'][:_MOST_NAMED]))}"
        )
    lines += [
        f"error in uirfuzz itself; please report it with the seed:\n{error}" for error in figures["errors"]
    ]
    if figures["fixed"]:
        lines.append(f"fixed since they were saved: {', '.join(figures['fixed'])}")
    for key, noun in (("findings", "finding"), ("disagreements", "disagreement among our own checks")):
        if figures[key] or key == "findings":
            lines.append(plural(len(figures[key]), noun) + (":" if figures[key] else ""))
        lines += [
            f"  {row['path']}   {row['blame']}, {plural(row['sightings'], 'sighting')}"
            for row in figures[key]
        ]
    if figures["interrupted"]:
        lines.append(f"go on with: fuzz campaign --resume --corpus {shlex.quote(figures['corpus'])}")
    return lines + untested_lines(figures["untested"])
