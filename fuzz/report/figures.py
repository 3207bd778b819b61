"""A campaign in numbers. Each field here is a key of `status.jsonl` or of `--json`."""

import os
from contextlib import suppress

import psutil
from msgspec import Struct

from fuzz.campaign.coordinator import Campaign
from fuzz.campaign.coverage import LISTED, missed
from fuzz.campaign.evidence import shortfall, thinness
from fuzz.campaign.mix import list_length
from fuzz.campaign.not_judged import JudgeFaults
from fuzz.checks.cross_check import DISAGREEMENT
from fuzz.checks.disturbance import changed_files
from fuzz.checks.outcome import Counts
from fuzz.doctor.profile import Profile
from fuzz.findings.grouping import Bug
from fuzz.process.census import GONE
from fuzz.report.explained import Explained, explained
from fuzz.report.slowest import SlowestCall

STATUS_FORMAT = 1
_MICROSECONDS = "microseconds_"
_Z3 = "z3_"


class Status(Struct, kw_only=True):
    """A campaign that is under way: one line of `status.jsonl`."""

    campaign: str
    seconds: float
    progress: float
    seconds_left: float | None
    programs: int
    kernels: int
    programs_per_second: float
    kernels_per_second: float
    outcomes: Counts
    coverage: dict[str, tuple[int, int]]
    sightings: int
    distinct_findings: int
    seconds_since_new_finding: float | None
    worker_megabytes: int


class FindingFigures(Explained, kw_only=True):
    """One bug in a campaign's `--json`."""

    id: str
    kind: str
    path: str
    look_alikes: list[str]
    statements: int
    blame: str
    summary: str
    sightings: int
    shrunk: bool
    flaky: bool
    found_after_seconds: float
    found_after_programs: int
    shrink_seconds: float
    shrink_calls: int
    explain_seconds: float
    resembles: str | None


class Coverage(Struct):
    """One group of things that programs can reach."""

    reached: int
    of: int
    never: list[str]


class IdleFunction(Struct):
    """A function of the compiler that no call entered. `line` is that of its first statement."""

    file: str
    line: int
    name: str
    lines: int


class CompilerLines(Struct):
    """The statements of a Python compiler's files, and how many of them the search ran."""

    reached: int
    of: int
    never_entered: list[IdleFunction]


class JudgeFigures(Struct):
    """What the command of `--judge` made of the programs, and where it failed."""

    command: str
    accepted: int
    matched: int
    questions: int
    faults: list[JudgeFaults]


class LanguageRaces(Struct):
    """The valid programs that were seen to race, which is the language's fault, and the shortest of them."""

    programs: int
    path: str
    race: str


class Figures(Struct, kw_only=True):
    """A campaign that is over: its `--json`."""

    programs: int
    kernels: int
    seconds: float
    outcomes: Counts
    shortfall: str | None
    thin: str | None
    findings: list[FindingFigures]
    disagreements: list[FindingFigures]
    language_races: LanguageRaces | None
    corpus: str
    seed: int
    dialect: str
    week: int
    c_compiler: str | None
    changed_files: str
    family: str | None
    interrupted: bool
    resumable: bool
    slips: list[str]
    untested: list[str]
    fixed: list[str]
    slowest_call: SlowestCall | None
    lost_units: list[int]
    errors: list[str]
    coverage: dict[str, Coverage]
    compiler_lines: CompilerLines | None
    judge: JudgeFigures | None
    counts: dict[str, int]
    z3: dict[str, float]
    stage_seconds: dict[str, float]


def _worker_megabytes() -> int:
    """The resident memory of the largest of our own processes."""
    own = psutil.Process(os.getpid())
    largest = 0
    for process in (own, *own.children()):
        with suppress(*GONE):
            largest = max(largest, process.memory_info().rss)
    return largest >> 20


def _coverage(campaign: Campaign) -> dict[str, Coverage]:
    seen, settings = campaign.totals.coverage, campaign.settings
    if settings.language is not None:
        ops = sorted(settings.language.ops)
        never = [op for op in ops if not seen[f"op:{op}"]]
        return {"op": Coverage(len(ops) - len(never), len(ops), never)}
    groups = missed(seen, settings.recipe)
    coverage = {name: Coverage(items - len(never), items, never) for name, (items, never) in groups.items()}
    if length := list_length(settings):
        coverage[LISTED] = Coverage(min(seen[LISTED], length), length, [])
    return coverage


def _compiler_lines(campaign: Campaign) -> CompilerLines | None:
    """None unless every call of the search was seen into, and all of them ran the same source."""
    reach, compiler = campaign.totals.reach, campaign.settings.target.compiler
    reached, total = reach.statements
    # A script with no function is only the launcher of an installed package, which is not seen into.
    if not (any(probe.function for probe in reach.probes) and reach.is_whole) or changed_files(compiler):
        return None
    idle = [
        IdleFunction(os.path.relpath(x.file), x.line, x.function, x.statements) for x in reach.never_entered()
    ]
    return CompilerLines(reached, total, idle)


def _judge_figures(campaign: Campaign) -> JudgeFigures | None:
    judge, counts = campaign.settings.target.judge, campaign.totals.counts
    if judge is None:
        return None
    matched, faults = counts["judged_pass"], [*campaign.triage.not_judged.judge_faults.values()]
    accepted = matched + counts["judged_assert_fail"]
    return JudgeFigures(str(judge.compiler.command), accepted, matched, counts["judge_questions"], faults)


def _language_races(campaign: Campaign) -> LanguageRaces | None:
    path, count = campaign.triage.not_judged.language_race, campaign.totals.counts["language_races"]
    with suppress(OSError):
        why = path.with_name("why.txt").read_text(encoding="utf-8", errors="replace").strip()
        return LanguageRaces(count, str(path), why) if count else None
    return None


def status_of(campaign: Campaign) -> Status:
    counts, budget, seconds = campaign.totals.counts, campaign.state.budget, campaign.seconds
    shares = [seconds / budget.seconds] if budget.seconds else []
    shares += [counts["programs"] / budget.programs] if budget.programs else []
    progress = min(1.0, max(shares, default=0.0))
    latest = max((bug.seconds for bug in campaign.bugs), default=None)
    return Status(
        campaign=campaign.state.name,
        seconds=round(seconds, 2),
        progress=round(progress, 4),
        seconds_left=round(seconds / progress - seconds, 1) if progress else None,
        programs=counts["programs"],
        kernels=counts["kernels"],
        programs_per_second=round(counts["programs"] / seconds, 1),
        kernels_per_second=round(counts["kernels"] / seconds, 1),
        outcomes=campaign.totals.tally.counts(),
        coverage={name: (group.reached, group.of) for name, group in _coverage(campaign).items()},
        sightings=sum(bug.sightings for bug in campaign.bugs),
        distinct_findings=len(campaign.bugs),
        seconds_since_new_finding=None if latest is None else round(seconds - latest, 1),
        worker_megabytes=_worker_megabytes(),
    )


def _finding_figures(campaign: Campaign, bug: Bug) -> FindingFigures:
    finding = bug.finding
    return FindingFigures(
        id=bug.id,
        kind=finding.failure.kind,
        path=str(campaign.triage.saved.entries[bug.id].path),
        look_alikes=bug.look_alikes,
        statements=finding.statements,
        blame=finding.blame,
        summary=finding.failure.summary,
        sightings=bug.sightings,
        shrunk=finding.is_minimal,
        flaky=finding.repeats_failed < finding.repeats,
        found_after_seconds=round(bug.seconds, 2),
        found_after_programs=bug.programs,
        shrink_seconds=round(bug.shrink_seconds, 2),
        shrink_calls=bug.shrink_calls,
        explain_seconds=round(bug.explain_seconds, 2),
        resembles=bug.resembled,
        **explained(campaign.triage.saved.entries[bug.id].record),
    )


def figures_of(campaign: Campaign, profile: Profile) -> Figures:
    settings, totals = campaign.settings, campaign.totals.counts
    counts, toolchain = dict(sorted(totals.items())), settings.target.toolchain

    def prefixed(prefix: str) -> dict[str, float]:
        return {name.removeprefix(prefix): count for name, count in counts.items() if name.startswith(prefix)}

    slow = campaign.slowest
    theirs = [bug for bug in campaign.bugs if bug.finding.failure.kind != DISAGREEMENT]
    return Figures(
        programs=totals["programs"],
        kernels=totals["kernels"],
        seconds=round(campaign.seconds, 2),
        outcomes=campaign.totals.tally.counts(),
        shortfall=shortfall(campaign),
        thin=thinness(campaign),
        findings=[_finding_figures(campaign, bug) for bug in theirs],
        disagreements=[_finding_figures(campaign, bug) for bug in campaign.bugs if bug not in theirs],
        language_races=_language_races(campaign),
        corpus=str(campaign.corpus.path),
        seed=settings.seed,
        dialect=settings.target.dialect_name,
        week=settings.target.week,
        c_compiler=None if toolchain is None else str(toolchain),
        changed_files=changed_files(settings.target.compiler),
        family=settings.recipe.family,
        interrupted=campaign.is_interrupted,
        resumable=not campaign.state.is_over,
        slips=profile.slips,
        untested=profile.untested,
        fixed=[replayed.entry.record.id for replayed in campaign.replayed if replayed.state == "fixed"],
        slowest_call=slow and SlowestCall(round(slow.seconds, 2), slow.command, str(campaign.slowest_path)),
        lost_units=campaign.state.lost_units,
        errors=campaign.errors,
        coverage=_coverage(campaign),
        compiler_lines=_compiler_lines(campaign),
        judge=_judge_figures(campaign),
        counts={name: count for name, count in counts.items() if not name.startswith((_Z3, _MICROSECONDS))},
        z3={name: round(count, 3) for name, count in prefixed(_Z3).items()},
        stage_seconds={name: round(count / 1e6, 2) for name, count in prefixed(_MICROSECONDS).items()},
    )
