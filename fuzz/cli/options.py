"""The flags that commands share."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

from corpus.places import DEFAULT_CORPUS
from oracle.dialects import DIALECT_NAMES, week_problem
from oracle.ops import DEFAULT_WEEK, LAST_WEEK

Command = TypeVar("Command", bound=Callable[..., Any])


def _names(_: click.Context, __: click.Parameter, value: str | None) -> tuple[str, ...]:
    return tuple((value or "").replace(",", " ").split())


def _commands(context: click.Context, parameter: click.Parameter, value: str | None) -> tuple[str, ...]:
    """Empty for all of them, so that a command need not load the checks before it has started its workers."""
    names = _names(context, parameter, value)
    if names:
        from fuzz.checks.commands import COMMANDS

        if not set(names) <= set(COMMANDS):
            raise click.BadParameter(f"{value!r} is not a command: choose from {', '.join(COMMANDS)}")
    return names


class Duration(click.FloatRange):
    """A positive number. NaN lies outside no range, so it needs a test of its own."""

    def __init__(self) -> None:
        super().__init__(min=0, min_open=True, max=1e9)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return self.fail(f"{value} is not a number", param, ctx) if math.isnan(number) else number


def _week(_: click.Context, __: click.Parameter, value: int | None) -> int | None:
    if value is not None and (problem := week_problem(None, value)):
        raise click.BadParameter(problem)
    return value


def _complete_a_path(_: click.Context, __: click.Parameter, start: str) -> list[CompletionItem]:
    return [CompletionItem(start, type="file")]


_compiler = click.option(
    "--compiler",
    metavar="CMD",
    shell_complete=_complete_a_path,
    help="A path or a command line. Default: the built-in one, except for saved findings.",
)
_build = click.option("--build", metavar="CMD", help="A shell command to run first, such as make.")
dialect = click.option("--dialect", type=click.Choice(DIALECT_NAMES), help="Default: detected, else classic.")
week = click.option(
    "--week",
    type=int,
    callback=_week,
    metavar="N",
    help=f"1-{DEFAULT_WEEK}, and to {LAST_WEEK} in bracket. Default: detected, else {DEFAULT_WEEK}.",
)
corpus = click.option(
    "--corpus",
    type=click.Path(path_type=Path),
    default=DEFAULT_CORPUS,
    metavar="DIR",
    help="Where findings are kept. Default: findings.",
)
jobs = click.option("--jobs", type=click.IntRange(min=1), metavar="N", help="Default: all cores.")
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster: tls://HOST:8786, or tcp:// on loopback."
)
seed = click.option("--seed", type=int, metavar="N", help="Default: a random one, which is printed.")
cc = click.option("--cc", metavar="CMD", help="The C compiler. Default: clang, else gcc, else zig cc.")
gpu = click.option("--gpu", is_flag=True, help="Also build CUDA with nvcc, and run it on the GPU.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON only on stdout.")
only = click.option(
    "--only",
    callback=_commands,
    metavar="CMD,CMD",
    help="Test only these of run, render, simplify and render-cuda.",
)
skip_ops = click.option(
    "--skip-ops", callback=_names, metavar="OP,OP", help="Leave these ops out of all programs."
)
disputed = click.option(
    "--disputed", is_flag=True, help="Also try programs on which the course's text and its reference differ."
)
budgets = click.option(
    "--budgets", is_flag=True, help="In bracket week 1, demand its budgets and bans even of a later compiler."
)
stress = click.option("--stress", is_flag=True, help="Add programs far larger and deeper than the course's.")
family = click.option(
    "--family", type=click.Choice(["lanes", "streams"]), help="Only kernels of this family, and nothing else."
)
wrap = click.option("--wrap", metavar="CMD", help="Run compilers and kernels inside this command.")
_REAL_PATH = click.Path(exists=True, resolve_path=True)
allow = click.option("--allow", multiple=True, type=_REAL_PATH, metavar="DIR", help="Grant reading this too.")
env = click.option("--env", multiple=True, metavar="NAME[=VALUE]", help="Give confined code this variable.")
confine = click.option("--confine", is_flag=True, help="Keep the compiler to this folder, and offline.")
reference = click.option(
    "--reference", metavar="CMD", help="A second compiler to confirm each finding against."
)


judge = click.option(
    "--judge", metavar="CMD", help="A compiler that gives the right verdicts, in place of ours."
)
seeds = click.option("--seeds", metavar="DIR", help="Your own tests, to be mutated and spliced.")


def junit(command: Callable[..., int]) -> Callable[..., int]:
    """Adds --junit, and hands the command a `suite` for its outcomes, which is written however it ends."""

    @functools.wraps(command)
    def recorded(junit: Path | None, **arguments: Any) -> int:
        from fuzz.report.junit import recording

        with recording(junit, command.__name__) as suite:
            return command(suite=suite, **arguments)

    description = "Also write the results to this file as JUnit XML."
    option = click.option("--junit", type=click.Path(path_type=Path), metavar="FILE", help=description)
    return option(recorded)


def several(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


compiler = several(_compiler, _build)
sandbox = several(wrap, confine, allow, env)
