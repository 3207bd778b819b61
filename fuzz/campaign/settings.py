"""From what the user asked for to what every worker needs to know."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from fuzz.checks.bench import Target
from fuzz.checks.examine import TRIVIAL
from fuzz.compilers.compiler import GRADER_SECONDS, Compiler, split_command
from fuzz.compilers.doctor import Profile, diagnose
from fuzz.errors import SetupError
from fuzz.generate.samples import Recipe
from fuzz.native import Toolchain, find_toolchain, self_test, strict_available
from fuzz.process import Worker
from oracle.commands import COMMANDS
from oracle.ops import LAST_WEEK


@dataclass(frozen=True)
class Options:
    """As the command line gives them. None means that probing decides."""

    compiler: str | None = None
    dialect: str | None = None
    week: int | None = None
    seed: int = 0
    only: tuple[str, ...] = COMMANDS
    skip_ops: tuple[str, ...] = ()
    disputed: bool = False
    stress: bool = False
    cc: str | None = None
    wrap: str | None = None
    reference: str | None = None
    family: str | None = None


class Budget(NamedTuple):
    seconds: float | None = None
    programs: int | None = None
    findings: int | None = None


@dataclass(frozen=True)
class Settings:
    target: Target
    recipe: Recipe
    seed: int = 0
    commands: tuple[str, ...] = COMMANDS
    unrendered: frozenset[str] = frozenset()  # Features to keep away from `render`.
    stress: bool = False
    reference: Compiler | None = None

    @property
    def is_outside(self) -> bool:
        return self.target.compiler is not None

    def barred_from(self, command: str) -> frozenset[str]:
        """The features that this compiler is not asked for."""
        return self.recipe.skipped | (self.unrendered if command == "render" else frozenset())

    @property
    def tries_disputed(self) -> bool:
        return self.recipe.disputed or not self.is_outside


def checked_toolchain(cc: str | None, wrap: tuple[str, ...]) -> tuple[Toolchain, bool]:
    """The C compiler, proven to trap, and whether it has a strict build."""
    toolchain = find_toolchain(cc, wrap)
    self_test(toolchain)
    return toolchain, strict_available(toolchain)


def prepare(options: Options) -> tuple[Settings, Profile]:
    """Examine the compiler and the C compiler. Raises SetupError if testing cannot start."""
    wrap = split_command(options.wrap, "--wrap") if options.wrap else ()
    with Worker[None, tuple[Toolchain, bool]](
        lambda _: checked_toolchain(options.cc, wrap)
    ) as toolchain_check:
        wants_c = "render" in options.only and options.week != 1
        if wants_c:
            toolchain_check.submit(None)
        profile = _profile(options, wrap)
        if "render" in profile.commands:
            toolchain, has_strict_build = toolchain_check.result()
            profile.target = replace(profile.target, toolchain=toolchain, has_strict_build=has_strict_build)
            profile.untested += _blind_spots(toolchain, has_strict_build)
    target = profile.target
    if not profile.commands and not profile.sightings:
        reasons = "; ".join(profile.untested) or f"week {target.week} has no render"
        raise SetupError(f"--only {','.join(options.only)} leaves nothing to test: {reasons}")
    skipped = frozenset({*profile.refused, *options.skip_ops})
    try:
        disputed = options.disputed or options.compiler is None
        recipe = Recipe(target.dialect_name, target.week, skipped, disputed, options.family)
    except ValueError as error:
        raise SetupError(str(error)) from None
    if options.family and profile.commands == ["simplify"]:
        raise SetupError(f"--family {options.family} tests run and render, and here there is only simplify")
    reference = Compiler.named(options.reference, wrap) if options.reference else None
    if reference is not None:
        # Fails now if it cannot start, and not at the first finding.
        reference.call(recipe.dialect.contract.verdict_command, [TRIVIAL], GRADER_SECONDS)
    commands, unrendered = tuple(profile.commands), frozenset(profile.unrendered)
    return Settings(target, recipe, options.seed, commands, unrendered, options.stress, reference), profile


def _profile(options: Options, wrap: tuple[str, ...]) -> Profile:
    if options.compiler is not None:
        compiler = Compiler.named(options.compiler, wrap)
        return diagnose(compiler, options.dialect, options.week, options.only, options.skip_ops)
    target = Target(options.dialect or "classic", options.week or LAST_WEEK)
    return Profile(target, [command for command in options.only if command != "render" or target.week > 1])


def _blind_spots(toolchain: Toolchain, has_strict_build: bool) -> list[str]:
    spots = [f"some undefined behaviour: {caveat}" for caveat in toolchain.caveats]
    if not has_strict_build:
        spots.append(
            f"hidden memory errors, since AddressSanitizer does not work here; {toolchain.sanitizer_cure}"
        )
    return spots
