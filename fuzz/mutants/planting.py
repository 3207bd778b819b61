"""From the names of mutants to a compiler with their bugs in force."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module

from fuzz.errors import SetupError
from fuzz.mutants.mutant import MUTANTS, Mutant
from fuzz.mutants.site import Site
from oracle.dialect import Dialect


def select(names: str | Iterable[str]) -> list[Mutant]:
    """Each named mutant once. A string may join several names with `+`. Raises SetupError."""
    wanted = dict.fromkeys(names.split("+") if isinstance(names, str) else names)
    for name in wanted:
        if name not in MUTANTS:
            raise SetupError(f"no mutant is named {name!r}: {_advice(name)}")
    return [MUTANTS[name] for name in wanted]


def _advice(name: str) -> str:
    from difflib import get_close_matches

    containing = [known for known in MUTANTS if name and name in known]
    near = list(dict.fromkeys([*containing, *get_close_matches(name, MUTANTS)]))[:3]
    listing = "see `fuzz mutants list`"
    return f"try {', '.join(near)}, or {listing}" if near else listing


@contextmanager
def applied(names: str | Iterable[str], dialect: Dialect, command: str | None = None) -> Iterator[Dialect]:
    """The adapted dialect, with the patches in force: all of them, or those that `command` meets.

    Patches reach the whole process, so ask the oracle for the right answer outside the block.
    """
    with ExitStack() as undo:
        site = Site(dialect, undo)
        for mutant in select(names):
            if command is None or command in mutant.commands:
                module = import_module(f"fuzz.mutants.bugs.{mutant.module}")
                getattr(module, mutant.name.replace("-", "_"))(site)
        yield site.dialect
