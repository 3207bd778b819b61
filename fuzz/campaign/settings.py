"""What is fixed for the whole of a campaign."""

from dataclasses import dataclass
from functools import cached_property

from fuzz.checks.harness import Target
from fuzz.compilers.compiler import ProcessCompiler
from fuzz.compilers.warm import has_cheap_calls
from fuzz.doctor.setup import Options
from fuzz.errors import SetupError
from fuzz.generate.samples import Recipe
from fuzz.source import Source
from fuzz.surface.language import Language


@dataclass(frozen=True)
class Settings:
    """What is tested, and the language and seed that its programs are drawn from."""

    target: Target
    recipe: Recipe
    seed: int = 0
    stress: bool = False
    seeds: tuple[Source, ...] = ()  # The user's own tests, to be mutated.

    @property
    def commands(self) -> tuple[str, ...]:
        return self.target.demands.commands

    @property
    def language(self) -> Language | None:
        return self.target.language

    @property
    def speaks_ours(self) -> bool:
        """Whether our generator has nearly all the ops of the user's own tests."""
        ops = self.language.examples.keys() if self.language else set[str]()
        return 5 * len(ops - self.recipe.features) <= len(ops)

    @cached_property
    def has_cheap_calls(self) -> bool:
        compiler = self.target.compiler
        return isinstance(compiler, ProcessCompiler) and has_cheap_calls(compiler)

    @property
    def is_self_test(self) -> bool:
        """Calls of the built-in compiler cost next to nothing, so the time goes on our own checks."""
        return self.target.compiler.is_built_in


def settings_for(
    target: Target, options: Options, seeds: tuple[Source, ...] = (), lacking: frozenset[str] = frozenset()
) -> Settings:
    """`lacking` has the features that an outside judge does not know."""
    demands = target.demands
    if options.family and demands.commands == ("simplify",):
        raise SetupError(f"--family {options.family} tests run and render, and here there is only simplify")
    skipped = demands.skipped | demands.lacking("run") | lacking
    try:
        recipe = Recipe(target.dialect_name, target.week, skipped, demands.includes_disputed, options.family)
    except ValueError as error:
        raise SetupError(str(error)) from None
    return Settings(target, recipe, options.seed, options.stress, seeds)
