"""The command line and its exit codes."""

import sys
import threading
from pathlib import Path

from .errors import Fault, Invalid
from .parse import read_program

USAGE = "usage: compile {run,render,simplify} FILE"


def execute(command, path):
    program = read_program(path)
    if command == "run":
        from .interp import first_failure

        failed = first_failure(program)
        if failed is not None:
            print(f"assert failed: {failed}", file=sys.stderr)
            return 1
    elif command == "render":
        from .pipeline import render

        sys.stdout.write(render(program))
    else:
        from .printer import simplified_text

        sys.stdout.write(simplified_text(program))
    return 0


def main(argv):
    if len(argv) != 2 or argv[0] not in ("run", "render", "simplify"):
        print(USAGE, file=sys.stderr)
        return 64
    status = [70]

    def work():
        try:
            status[0] = execute(argv[0], Path(argv[1]))
        except (Invalid, Fault) as error:
            print(f"invalid: {error}", file=sys.stderr)
            status[0] = 2

    # The analyses recurse along operand chains, which can be as long as the file.
    sys.setrecursionlimit(200_000)
    threading.stack_size(512 << 20)
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    return status[0]
