"""What the commands about mutants print. Each field of a struct is a key of their `--json`."""

import statistics
from collections.abc import Sequence

from msgspec import Struct, convert

from fuzz.mutants import Mutant
from fuzz.mutants.best import Best
from fuzz.mutants.score import Hunt
from fuzz.text import plural, safe, some_of


class MutantRow(Struct):
    """One line of `fuzz mutants list`."""

    name: str
    dialect: str
    week: int
    stage: str
    summary: str
    coincidence: bool
    large: bool


def mutant_row(each: Mutant) -> MutantRow:
    return convert(each._asdict(), MutantRow)


class Score(Struct, kw_only=True):
    """Campaigns against mutants. A survivor counts with all the time and programs that it outlasted."""

    campaigns: int
    caught: int
    survivors: list[str]
    median_seconds: float
    most_seconds: float
    median_programs: float
    median_statements: float | None
    most_statements: int | None
    hunts: Sequence[Hunt]


def score_of(hunts: Sequence[Hunt]) -> Score:
    sizes = [each.statements for each in hunts if each.statements is not None]
    return Score(
        campaigns=len(hunts),
        caught=sum(each.is_caught for each in hunts),
        survivors=sorted({each.name for each in hunts if not each.is_caught}),
        median_seconds=statistics.median(each.seconds for each in hunts),
        most_seconds=max(each.seconds for each in hunts),
        median_programs=statistics.median(each.programs for each in hunts),
        median_statements=statistics.median(sizes) if sizes else None,
        most_statements=max(sizes, default=None),
        hunts=hunts,
    )


def hunt_line(each: Hunt) -> str:
    outcome = f"{each.kind} after" if each.is_caught else "SURVIVED"
    size = "" if each.statements is None else f", shrunk to {each.statements} in {each.shrink_seconds:.1f} s"
    effort = f"{each.seconds:.1f} s and {each.programs:,} programs"
    return f"{each.name:44} seed {each.seed}: {outcome} {effort}{size}"


def score_lines(score: Score) -> list[str]:
    lines = [
        f"caught in {score.caught} of {score.campaigns} campaigns ({100 * score.caught // score.campaigns}%)",
        f"first finding: median {score.median_seconds:.1f} s and {score.median_programs:,.0f} programs, "
        f"at most {score.most_seconds:.1f} s",
    ]
    if score.median_statements is not None:
        lines.append(f"shrunk: median {score.median_statements:g} statements, most {score.most_statements}")
    return lines + [f"survivors: {', '.join(score.survivors)}"] * bool(score.survivors)


def best_lines(best: Best) -> list[str]:
    lines = []
    for test, statements, _, breaks, adds in best.chosen:
        gains = some_of([*adds], 3)
        lines.append(
            safe(
                f"{test.name}: {plural(statements, 'statement')}"
                f"{''.join(f', breaks {x}' for x in breaks)}; adds {gains}"
            )
        )
    mutants = len(best.caught) + len(best.missed)
    return lines + [f"between them they catch {len(best.caught)} of {plural(mutants, 'mutant')}"] * bool(
        mutants
    )
