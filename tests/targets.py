"""Targets and settings for tests that go round the doctor."""

from fuzz.campaign.settings import Settings
from fuzz.checks.commands import COMMANDS
from fuzz.checks.fairness import Demands
from fuzz.checks.harness import Target
from fuzz.compilers.compiler import ProcessCompiler
from fuzz.generate.samples import Recipe


def target_of(dialect="classic", week=1, commands=tuple(COMMANDS), compiler=None, **more):
    if compiler is not None:
        more |= {"compiler": ProcessCompiler.named(str(compiler)), "takes_many_files": dialect == "bracket"}
    return Target(dialect, week, Demands(commands), **more)


def settings_of(dialect="classic", week=1, commands=tuple(COMMANDS), compiler=None, **more):
    return Settings(target_of(dialect, week, commands, compiler, **more), Recipe(dialect, week), seed=1)
