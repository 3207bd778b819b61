"""`fuzz doctor`, `fuzz oracle` and `fuzz mutants`."""

import json
import sys
from typing import Any

import click

from fuzz.cli import options

_PASS_ON = {"ignore_unknown_options": True, "allow_interspersed_args": False}


@click.command(epilog="Example: fuzz doctor --compiler ./mlc")
@options.several(options.compiler, options.dialect, options.week, options.only, options.skip_ops)
@options.several(options.cc, options.wrap, options.as_json)
def doctor(as_json: bool, **asked: Any) -> int:
    """Check a compiler's set-up, and say what it can do so far."""
    from fuzz.campaign.settings import Options, prepare
    from fuzz.report.finding import safe
    from fuzz.report.summary import untested_lines

    settings, profile = prepare(Options(**asked))
    target, toolchain = settings.target, settings.target.toolchain
    problems = [*profile.slips, *(f"{failure.check}: {failure.summary}" for _, failure in profile.sightings)]
    if as_json:
        facts = {"dialect": target.dialect_name, "week": target.week, "commands": settings.commands}
        click.echo(json.dumps({**facts, "problems": problems, "untested": profile.untested}))
    else:
        answers = ", ".join(settings.commands) or "nothing"
        lines = [f"{target.dialect_name} dialect, week {target.week}; it answers {answers}"]
        if toolchain is not None:
            lines.append(f"{toolchain.name} {toolchain.version} builds kernels and traps a planted overflow")
        lines += [f"doctor: {safe(problem)}" for problem in problems] + untested_lines(profile.untested)
        click.echo("\n".join(lines if problems else [*lines, "ready for a campaign"]))
    return int(bool(problems))


@click.command(context_settings=_PASS_ON, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def oracle(arguments: tuple[str, ...]) -> int:
    """The built-in compiler, with the course's command contract."""
    from fuzz.compilers.builtin import main

    return main(arguments)


@click.group(epilog="Example: fuzz mutants list")
def mutants() -> None:
    """Compilers with one planted bug each, and how fast they are caught."""


@mutants.command("list", epilog="Example: fuzz mutants list --dialect classic --week 2")
@options.several(options.dialect, options.week, options.as_json)
def list_mutants(dialect: str | None, week: int | None, as_json: bool) -> None:
    """Name each mutant, with its dialect, week, stage and bug."""
    from fuzz.mutants import MUTANTS

    chosen = [m for m in MUTANTS.values() if dialect in (None, m.dialect) and m.week <= (week or m.week)]
    if as_json:
        keys = ("name", "dialect", "week", "stage", "summary", "coincidence", "large")
        click.echo(json.dumps([{key: getattr(mutant, key) for key in keys} for mutant in chosen]))
        return
    width = max((len(mutant.name) for mutant in chosen), default=0)
    for mutant in chosen:
        click.echo(
            f"{mutant.name:{width}}  {mutant.dialect}  week {mutant.week}  {mutant.stage:9}  {mutant.summary}"
        )


@mutants.command(
    "run", context_settings=_PASS_ON, epilog='Example: fuzz campaign --compiler "fuzz mutants run NAME"'
)
@click.argument("name")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def run_mutant(name: str, arguments: tuple[str, ...]) -> int:
    """Act as the compiler NAME, which takes the arguments of `fuzz oracle`. NAME+NAME has both bugs."""
    from fuzz.mutants.run import main

    return main([name, *arguments])


@mutants.command(epilog="Example: fuzz mutants score --week 2 --seeds 1")
@click.argument("names", nargs=-1)
@click.option(
    "--seeds", type=click.IntRange(min=1), default=3, metavar="N", help="Campaigns for each. Default: 3."
)
@click.option(
    "--seconds", type=click.FloatRange(min=1), default=60, metavar="N", help="For each. Default: 60."
)
@click.option(
    "--shrink/--no-shrink", default=True, help="Without shrinking, stop at the first confirmed finding."
)
@options.several(options.dialect, options.week, options.seed, options.jobs, options.cc, options.as_json)
def score(
    names: tuple[str, ...],
    seeds: int,
    dialect: str | None,
    week: int | None,
    seed: int | None,
    as_json: bool,
    **how: Any,
) -> int:
    """Run a campaign against each mutant as an outside compiler, and say how soon it is caught."""
    from fuzz.mutants.score import choose, hunt, score_line, totals, totals_lines

    hunts = []
    for mutant in choose(names, dialect, week):
        for each_seed in range(1 if seed is None else seed, (1 if seed is None else seed) + seeds):
            hunts.append(hunt(mutant, each_seed, **how))
            print(score_line(hunts[-1]), file=sys.stderr if as_json else sys.stdout, flush=True)
    summary = totals(hunts)
    click.echo(
        json.dumps({**summary, "hunts": [h._asdict() for h in hunts]})
        if as_json
        else "\n".join(totals_lines(summary))
    )
    return int(not all(each.is_caught for each in hunts))
