"""How soon a campaign catches each mutant, run as an outside compiler."""

import shlex
import statistics
import sys
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from corpus import Corpus
from fuzz.campaign.bugs import Bug
from fuzz.campaign.coordinator import Campaign
from fuzz.campaign.launch import open_pool, run_campaign
from fuzz.campaign.settings import Budget, Options, prepare
from fuzz.campaign.state import State
from fuzz.checks.oracles import DISAGREEMENT
from fuzz.errors import SetupError
from fuzz.mutants import MUTANTS, Mutant
from fuzz.process import scratch_dir


class Hunt(NamedTuple):
    """`seconds` runs from before the doctor's first call until the first finding is confirmed and saved."""

    name: str
    seed: int
    is_caught: bool
    seconds: float
    programs: int
    kind: str | None = None
    statements: int | None = None
    shrink_seconds: float | None = None
    shrink_calls: int | None = None


class _Lookout:
    def __init__(self, stops_at_once: bool) -> None:
        self.stops_at_once = stops_at_once
        self.has_stopped = False

    def tick(self, campaign: Campaign) -> None:
        pass

    def found(self, campaign: Campaign, bug: Bug) -> None:
        if self.stops_at_once and bug.finding.failure.kind != DISAGREEMENT:
            self.has_stopped = campaign.is_interrupted = True

    def settled(self, campaign: Campaign, bug: Bug) -> None:
        bug.seconds = bug.seconds or campaign.seconds


def mutant_command(name: str) -> str:
    return shlex.join([sys.executable, "-m", "fuzz", "mutants", "run", name])


def choose(names: Sequence[str], dialect: str | None, week: int | None) -> list[Mutant]:
    for name in sorted(set(names) - MUTANTS.keys()):
        raise SetupError(f"there is no mutant {name!r}: see `fuzz mutants list`")
    chosen = [MUTANTS[name] for name in names] or list(MUTANTS.values())
    return [
        mutant
        for mutant in chosen
        if dialect in (None, mutant.dialect) and mutant.week <= (week or mutant.week)
    ]


def hunt(
    mutant: Mutant,
    seed: int,
    seconds: float = 60,
    shrink: bool = True,
    jobs: int | None = None,
    cc: str | None = None,
    corpus: Corpus | None = None,
) -> Hunt:
    """A campaign that knows only the command and the week. The finding is kept if a `corpus` is given."""
    started = time.monotonic()
    options = Options(mutant_command(mutant.name), week=mutant.week, seed=seed, cc=cc)
    settings, profile = prepare(options)
    lookout, state = _Lookout(stops_at_once=not shrink), State(options, Budget(seconds, findings=1))
    with scratch_dir() as folder:
        corpus = corpus or Corpus(folder)
        corpus.ensure_writable()
        campaign, _ = run_campaign(
            settings, profile, state, corpus, open_pool(settings, jobs), lookout, started
        )
    if campaign.is_interrupted and not lookout.has_stopped:
        raise KeyboardInterrupt
    bug = next((bug for bug in campaign.bugs if bug.finding.failure.kind != DISAGREEMENT), None)
    if bug is None or bug.seconds > seconds:
        return Hunt(mutant.name, seed, False, round(campaign.seconds, 2), state.counts["programs"])
    caught = Hunt(mutant.name, seed, True, round(bug.seconds, 2), bug.programs, bug.finding.failure.kind)
    if not shrink:
        return caught
    seconds, calls = round(bug.shrink_seconds, 2), bug.shrink_calls
    return caught._replace(statements=bug.finding.statements, shrink_seconds=seconds, shrink_calls=calls)


def score_line(each: Hunt) -> str:
    outcome = f"{each.kind} after" if each.is_caught else "SURVIVED"
    size = "" if each.statements is None else f", shrunk to {each.statements} in {each.shrink_seconds:.1f} s"
    effort = f"{each.seconds:.1f} s and {each.programs:,} programs"
    return f"{each.name:44} seed {each.seed}: {outcome} {effort}{size}"


def totals(hunts: Sequence[Hunt]) -> dict[str, Any]:
    """A survivor counts in the medians with all the time and programs that it outlasted."""
    sizes = [each.statements for each in hunts if each.statements is not None]
    return {
        "campaigns": len(hunts),
        "caught": sum(each.is_caught for each in hunts),
        "survivors": sorted({each.name for each in hunts if not each.is_caught}),
        "median_seconds": statistics.median([each.seconds for each in hunts] or [0]),
        "most_seconds": max((each.seconds for each in hunts), default=0),
        "median_programs": statistics.median([each.programs for each in hunts] or [0]),
        "median_statements": statistics.median(sizes) if sizes else None,
        "most_statements": max(sizes, default=None),
    }


def totals_lines(summary: dict[str, Any]) -> list[str]:
    share = summary["caught"] / max(1, summary["campaigns"])
    lines = [
        f"caught in {summary['caught']} of {summary['campaigns']} campaigns ({share:.0%})",
        f"first finding: median {summary['median_seconds']:.1f} s and {summary['median_programs']:,.0f} "
        f"programs, at most {summary['most_seconds']:.1f} s",
    ]
    if summary["median_statements"] is not None:
        lines.append(
            f"shrunk: median {summary['median_statements']:g} statements, most {summary['most_statements']}"
        )
    return lines + [f"survivors: {', '.join(summary['survivors'])}"] * bool(summary["survivors"])
