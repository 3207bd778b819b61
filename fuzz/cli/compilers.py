"""`fuzz doctor`, `fuzz oracle` and `fuzz mutants`."""

import json
import os
import sys
from typing import Any

import click

from fuzz.cli import options, project
from fuzz.cli.project import ProjectCommand
from fuzz.cli.terminal import echo
from fuzz.errors import FINDINGS, SetupError
from fuzz.text import safe
from oracle.dialects import DIALECT_NAMES
from oracle.ops import LAST_WEEK

_PASS_ON = {"ignore_unknown_options": True, "allow_interspersed_args": False}
_of_dialect = click.option("--dialect", type=click.Choice(DIALECT_NAMES), help="Default: both.")
_of_week = click.option(
    "--week", type=click.IntRange(1, LAST_WEEK), metavar="N", help="Up to this. Default: all."
)


@click.command(cls=ProjectCommand, epilog="Example: fuzz doctor --compiler ./mlc")
@options.several(options.compiler, options.dialect, options.week, options.only, options.skip_ops)
@options.several(
    options.budgets, options.judge, options.seeds, options.cc, options.gpu, options.sandbox, options.as_json
)
@click.option("--save", is_flag=True, help=f"Write the compiler, dialect and week to {project.FILE}.")
def doctor(as_json: bool, save: bool, **asked: Any) -> int:
    """Check a compiler's set-up, and say what it can do so far."""
    from fuzz.cli.seeds import prepare_with_seeds
    from fuzz.doctor.setup import Options
    from fuzz.report.summary import NO_COMPILER, language_line, untested_lines

    profile = prepare_with_seeds(Options(**asked))
    target, toolchain, commands = profile.target, profile.target.toolchain, profile.target.demands.commands
    problems = profile.slips + [f"{each.failure.check}: {each.failure.summary}" for each in profile.sightings]
    if as_json:
        facts = {
            "dialect": target.dialect_name,
            "week": target.week,
            "commands": commands,
            "judge": asked["judge"],
        }
        echo(json.dumps({**facts, "problems": problems, "untested": profile.untested}))
    else:
        answers = ", ".join(commands) or "nothing"
        lines = [f"{language_line(target)}; it answers {answers}"]
        lines += filter(None, [None if asked["compiler"] else NO_COMPILER, profile.confinement])
        if toolchain is not None:
            lines.append(f"{toolchain} builds kernels and traps a planted overflow")
        lines += [f"doctor: {safe(problem)}" for problem in problems] + untested_lines(profile.untested)
        echo("\n".join(lines if problems else [*lines, "ready for a campaign"]))
    if save and (asked["compiler"] is None or os.path.lexists(project.FILE)):
        why = (
            f"{project.FILE} exists, so edit it" if asked["compiler"] else "name the compiler with --compiler"
        )
        raise SetupError(f"nothing was saved: {why}")
    if asked["compiler"] and not os.path.lexists(project.FILE) and (save or _offer_to_save(as_json, asked)):
        named = {key: asked[key] for key in ("compiler", "build", "judge", "seeds")}
        project.write(
            *((named, None) if target.judge else (named | {"dialect": target.dialect_name}, target.week))
        )
        echo(f"wrote {project.FILE}, so `fuzz campaign` needs no flags in this folder", err=as_json)
    return FINDINGS if problems else 0


def _offer_to_save(as_json: bool, asked: dict[str, Any]) -> bool:
    if as_json or asked["confine"]:
        return False
    if sys.stdin.isatty() and sys.stdout.isatty():
        return click.confirm(f"Keep these settings in {project.FILE}?", default=True)
    echo(f"to keep these settings in {project.FILE}, run this again with --save", err=True)
    return False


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
@options.several(_of_dialect, _of_week, options.as_json)
def list_mutants(dialect: str | None, week: int | None, as_json: bool) -> None:
    """Name each mutant, with its dialect, week, stage and bug."""
    from fuzz.mutants.score import choose
    from fuzz.report import text
    from fuzz.report.mutants import mutant_row

    chosen = choose((), dialect, week)
    rows = [(each.name, each.dialect, f"week {each.week}", each.stage, each.summary) for each in chosen]
    echo(text.as_json([*map(mutant_row, chosen)]) if as_json else "\n".join(text.columns(rows)))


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
@click.option("--seconds", type=options.Duration(), default=60, metavar="N", help="For each. Default: 60.")
@click.option("--seed", type=int, default=1, metavar="N", help="Of the first campaign. Default: 1.")
@click.option(
    "--shrink/--no-shrink", default=True, help="Without shrinking, stop at the first confirmed finding."
)
@options.several(_of_dialect, _of_week, options.jobs, options.cc, options.as_json)
def score(
    names: tuple[str, ...],
    seeds: int,
    dialect: str | None,
    week: int | None,
    seed: int,
    as_json: bool,
    **how: Any,
) -> int:
    """Run a campaign against each mutant as an outside compiler, and say how soon it is caught."""
    from fuzz.mutants.score import choose, hunt
    from fuzz.report import text
    from fuzz.report.mutants import hunt_line, score_lines, score_of

    hunts = []
    for mutant in choose(names, dialect, week):
        for each_seed in range(seed, seed + seeds):
            hunts.append(hunt(mutant, each_seed, **how))
            echo(hunt_line(hunts[-1]), err=as_json)
    total = score_of(hunts)
    echo(text.as_json(total) if as_json else "\n".join(score_lines(total)))
    return FINDINGS if total.survivors else 0
