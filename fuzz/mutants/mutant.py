"""How a mutant is declared, and the table of all declarations.

The table is read from the text of `bugs/`, because importing those modules loads NumPy, the renderer and
the simplifier. That would slow `fuzz mutants run`, which campaigns start thousands of times.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from fuzz.compilers.translations import TRANSLATIONS
from fuzz.mutants.site import Site

Bug = Callable[[Site], None]

_DECLARATION = re.compile(r'\("(\w+)", (\d+), "(\w+)"(.*)\)\ndef (\w+).*\n    """(.+)"""')


class Mutant(NamedTuple):
    """One bug to plant in the built-in compiler. A campaign for `dialect` and `week` should find it."""

    name: str
    dialect: str
    week: int
    stage: str
    summary: str
    module: str  # In `fuzz.mutants.bugs`.
    coincidence: bool  # Needs a shared constant, a sign, an edge value, an alias or one size.
    large: bool  # Needs a large program: a time-out, a size limit or a budget.
    hidden: bool  # Only a strict build, or the hooks on accesses, are sure to see it.

    @property
    def commands(self) -> tuple[str, ...]:
        """The commands that the bug is planted in: the one that its package is named after, or else all."""
        package, every = self.module.partition(".")[0].replace("_", "-"), ("run", *TRANSLATIONS)
        return (package,) if package in every else every


def mutant(
    dialect: str,
    week: int,
    stage: str,
    *,
    coincidence: bool = False,
    large: bool = False,
    hidden: bool = False,
) -> Callable[[Bug], Bug]:
    """Declares a mutant with the function's name, whose summary is the function's one-line docstring.

    Write it on one line, with literal arguments: `MUTANTS` is read from the text.
    """
    return lambda bug: bug


def _read_declarations() -> Iterator[Mutant]:
    for path in sorted(Path(__file__).parent.glob("bugs/*/*.py"), key=str):
        module = f"{path.parent.name}.{path.stem}"
        for text in path.read_text("utf-8").split("\n@mutant")[1:]:
            match = _DECLARATION.match(text)
            assert match, f"a @mutant in {path} lacks literal arguments on one line, or a one-line docstring"
            dialect, week, stage, options, function, summary = match.groups()
            flags = ("coincidence=True" in options, "large=True" in options, "hidden=True" in options)
            yield Mutant(function.replace("_", "-"), dialect, int(week), stage, summary, module, *flags)


MUTANTS: dict[str, Mutant] = {declared.name: declared for declared in _read_declarations()}
