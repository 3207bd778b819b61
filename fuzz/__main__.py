"""The `fuzz` command."""

import gc
import sys
from typing import NoReturn

from fuzz.tuning import tune_interpreter


def main() -> None:
    tune_interpreter()
    arguments = sys.argv[1:]
    # These two act as compilers and are started thousands of times, so they go without click.
    if arguments[:1] == ["oracle"]:
        from fuzz.compilers.builtin import main as act_as_oracle

        _leave_at_once(act_as_oracle(arguments[1:]))
    if arguments[:2] == ["mutants", "run"] and arguments[2:3] not in ([], ["--help"], ["-h"]):
        from fuzz.mutants.run import main as act_as_mutant

        _leave_at_once(act_as_mutant(arguments[2:]))
    from fuzz.cli import main as run_command

    sys.exit(run_command())


def _leave_at_once(code: int) -> NoReturn:
    # The last search for garbage, through every module, costs as much as a small program does.
    gc.freeze()
    sys.exit(code)


if __name__ == "__main__":
    main()
