"""What is fixed for the whole of a campaign."""

from dataclasses import dataclass

from fuzz.checks.harness import Target
from fuzz.doctor.setup import Options
from fuzz.errors import SetupError
from fuzz.generate.samples import Recipe


@dataclass(frozen=True)
class Settings:
    """What is tested, and the language and seed that its programs are drawn from."""

    target: Target
    recipe: Recipe
    seed: int = 0
    stress: bool = False

    @property
    def commands(self) -> tuple[str, ...]:
        return self.target.demands.commands

    @property
    def is_self_test(self) -> bool:
        """Calls of the built-in compiler cost next to nothing, so the time goes on our own checks."""
        return self.target.compiler.is_built_in


def settings_for(target: Target, options: Options) -> Settings:
    demands = target.demands
    if options.family and demands.commands == ("simplify",):
        raise SetupError(f"--family {options.family} tests run and render, and here there is only simplify")
    skipped = demands.skipped | demands.lacking("run")
    try:
        recipe = Recipe(target.dialect_name, target.week, skipped, demands.includes_disputed, options.family)
    except ValueError as error:
        raise SetupError(str(error)) from None
    return Settings(target, recipe, options.seed, options.stress)
