"""What a campaign says when it starts and when it ends."""

import os
from pathlib import Path

from corpus import Damaged
from fuzz.campaign import not_judged
from fuzz.campaign.coverage import GROUPS
from fuzz.campaign.settings import Settings
from fuzz.checks.harness import Target
from fuzz.doctor.profile import Profile
from fuzz.process import join_command
from fuzz.report.figures import CompilerLines, Coverage, Figures
from fuzz.report.text import outcome_lines
from fuzz.text import clock, plural, safe, some_of

OUR_BUG = "error in uirfuzz itself; please report it with the seed"
NO_COMPILER = "no compiler was named, so this tests the built-in one; see --compiler"
_MOST_NAMED = 12
_LOOP_CLASSES = {
    "proven": "accepted and shown safe",
    "unconfirmed": "accepted and undecided",
    "racy": "refused and racy",
    "unprovable": "refused but safe",
    "undecided": "refused and undecided",
}


def profile_lines(profile: Profile) -> list[str]:
    slips = [f"doctor: {safe(line)}" for line in profile.slips]
    return [*filter(None, [profile.confinement]), *slips, *untested_lines(profile.untested)]


def untested_lines(untested: list[str]) -> list[str]:
    return [f"not tested: {safe(line)}" for line in untested]


def language_line(target: Target) -> str:
    if target.judge is None:
        return f"{target.dialect_name} dialect, week {target.week}"
    known = target.language and target.language.ops
    return safe(f"judged by {target.judge.compiler.command}") + (
        f", {plural(len(known), 'op')} known" if known else ""
    )


def opening(settings: Settings, profile: Profile, jobs: int) -> list[str]:
    target = settings.target
    compiler = safe(target.compiler.command or "the built-in compiler and the oracles")
    toolchain = f", {target.toolchain}" if target.toolchain else ""
    head = f"testing {compiler}: {language_line(target)}"
    return [f"{head}, seed {settings.seed}, {plural(jobs, 'job')}{toolchain}", *profile_lines(profile)]


def damage_lines(damaged: list[Damaged]) -> list[str]:
    return [safe(f"skipped {entry.path}, which is damaged: {entry.reason}") for entry in damaged]


def _coverage_lines(coverage: dict[str, Coverage]) -> list[str]:
    shares = ", ".join(f"{group.reached:,}/{group.of:,} {GROUPS[name]}" for name, group in coverage.items())
    gaps = {
        GROUPS[name]: some_of(group.never, _MOST_NAMED) for name, group in coverage.items() if group.never
    }
    return [f"coverage: {shares}", *(f"  {group} never reached: {items}" for group, items in gaps.items())]


def _judge_lines(figures: Figures) -> list[str]:
    judge, tried = figures.judge, max(1, figures.programs)
    if judge is None:
        return []
    ops, shares = figures.coverage["op"], (judge.accepted / tried, judge.matched / tried)
    lines = ["the judge accepted {:.0%} of them, and {:.0%} passed their assert".format(*shares)]
    lines.append(
        f"coverage: {ops.reached}/{ops.of} ops"
        + f"; never accepted: {some_of(ops.never, _MOST_NAMED)}" * bool(ops.never)
    )
    if judge.faults:
        lines.append(
            "the judge itself failed, which says nothing of your compiler and may be worth reporting:"
        )
    return lines + [
        safe(f"  {each.path}   {each.detail}, on {plural(each.files, 'file')}") for each in judge.faults
    ]


def _compiler_lines(lines: CompilerLines | None) -> list[str]:
    if lines is None:
        return []
    # Rounded down, so that 100% means all.
    head = (
        f"your compiler: {lines.reached:,} of {lines.of:,} lines reached ({100 * lines.reached // lines.of}%)"
    )
    idle = [f"{each.name} ({each.file}:{each.line})" for each in lines.never_entered]
    return [head, *[safe(f"  functions never entered: {some_of(idle, _MOST_NAMED)}")] * bool(idle)]


def _z3_lines(z3: dict[str, float]) -> list[str]:
    if not z3.get("queries"):
        return []
    lines = [f"Z3: {z3['queries']:,} queries, {z3.get('unknown', 0):,} unknown, {z3.get('seconds', 0):.1f} s"]
    if loops := {name: z3[f"loops_{name}"] for name in _LOOP_CLASSES if z3.get(f"loops_{name}")}:
        lines.append(
            "  parallel loops: " + ", ".join(f"{n:,} {_LOOP_CLASSES[name]}" for name, n in loops.items())
        )
    return lines


def closing(figures: Figures) -> list[str]:
    counts, ending = figures.counts, "interrupted after" if figures.interrupted else "in"
    work = f"{plural(figures.programs, 'program')} and {plural(figures.kernels, 'kernel')}"
    lines = ["", f"{work} {ending} {clock(figures.seconds)}, seed {figures.seed}"]
    # A family is not meant to reach the whole language.
    lines += _judge_lines(figures) or _coverage_lines(figures.coverage)[: 1 if figures.family else None]
    lines += _compiler_lines(figures.compiler_lines) + _z3_lines(figures.z3)
    if discarded := counts.get("discarded"):
        lines.append(f"{discarded:,} of {counts['meant_valid']:,} programs meant to be valid were not")
    lines += outcome_lines("checks", figures.outcomes)
    if "saved_not_judged" in counts:
        lines.append(safe(f"  those that failed once are in {Path(figures.corpus, not_judged.FOLDER)}"))
    if races := figures.language_races:
        blame = "a hole in the digit rule, and no compiler's fault"
        lines += [
            f"{plural(races.programs, 'valid program')} raced: {blame}",
            safe(f"  {races.path}: {races.race}"),
        ]
    if "retried_tasks" in counts:
        lines.append(f"{plural(counts['retried_tasks'], 'task')} run again after a worker died")
    if figures.lost_units:
        lines.append(f"these units could not be run: {some_of([*map(str, figures.lost_units)], _MOST_NAMED)}")
    lines += [f"{OUR_BUG}:\n{error}" for error in figures.errors]
    if figures.changed_files:
        lines.append(f"the compiler changed during this run: {figures.changed_files}")
    if figures.slowest_call:
        lines.append(str(figures.slowest_call))
    if figures.fixed:
        lines.append(f"fixed since they were saved: {some_of(figures.fixed, _MOST_NAMED)}")
    return [*lines, *untested_lines(figures.untested), *_conclusion(figures)]


def _conclusion(figures: Figures) -> list[str]:
    lines = []
    groups = {"finding": figures.findings, "disagreement among our own checks": figures.disagreements}
    for noun, rows in groups.items():
        lines += [f"{plural(len(rows), noun)}:"] * bool(rows)
        for row in rows:
            gone = "" if os.path.exists(row.path) else " (removed since)"
            lines.append(safe(f"  {row.path}{gone}   {row.blame}, {plural(row.sightings, 'sighting')}"))
            lines += [f"    grouped with it: {some_of(row.look_alikes, _MOST_NAMED)}"] * bool(row.look_alikes)
            lines += [f"    may be the same bug as {row.resembles}"] * bool(row.resembles)
    if figures.shortfall:
        lines.append(figures.shortfall)
    elif not figures.findings:
        lines.append(f"0 findings, but this run is thin: {figures.thin}" if figures.thin else "0 findings")
    if figures.resumable:
        lines.append(f"go on with: fuzz campaign --resume --corpus {join_command(figures.corpus)}")
    return lines
