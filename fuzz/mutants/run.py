"""`fuzz mutants run NAME ARGS...`: a mutant as a command that keeps its dialect's contract."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack

from fuzz.compilers import builtin
from fuzz.compilers.translations import TRANSLATIONS
from fuzz.errors import SetupError
from fuzz.mutants.planting import applied, select
from oracle.dialect import Dialect

USAGE = """\
usage: fuzz mutants run NAME[+NAME...] ARGS...

The built-in compiler with the named bugs planted in it. `fuzz mutants list` gives the names.
ARGS are those of `fuzz oracle`. Unless they say otherwise, the dialect is the first mutant's,
and the week is the latest of the mutants' weeks.
"""

_MISUSE = 2


def main(argv: Sequence[str]) -> int:
    """Gives the exit code."""
    if not argv:
        sys.stderr.write(USAGE)
        return _MISUSE
    if argv[0] in ("--help", "-h"):
        sys.stdout.write(USAGE)
        return 0
    names, *given = argv
    try:
        mutants = select(names)
    except SetupError as error:
        print(f"error: {error}", file=sys.stderr)
        return _MISUSE
    # Of two settings, the built-in compiler takes the later.
    arguments = [f"--dialect={mutants[0].dialect}", f"--week={max(each.week for each in mutants)}", *given]
    with ExitStack() as patches:

        def adapt(dialect: Dialect) -> Dialect:
            return patches.enter_context(applied(names, dialect, _command(arguments)))

        return builtin.main(arguments, adapt=adapt)


def _command(arguments: Sequence[str]) -> str:
    words = builtin.parse_options(arguments).words
    return words[0] if words and words[0] in TRANSLATIONS else "run"


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
