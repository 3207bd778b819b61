"""The commands that a compiler is tested on. A new one is a module here and an entry in `COMMANDS`."""

from fuzz.checks.command import Command
from fuzz.checks.commands.cuda import RenderCuda
from fuzz.checks.commands.render import Render
from fuzz.checks.commands.run import Run
from fuzz.checks.commands.simplify import Simplify
from fuzz.checks.cross_check import CROSS_CHECK

RUN, RENDER, SIMPLIFY, RENDER_CUDA = Run(), Render(), Simplify(), RenderCuda()
# In the order in which a file, or a student, faces them.
COMMANDS: dict[str, Command] = {command.name: command for command in (RUN, RENDER, SIMPLIFY, RENDER_CUDA)}


def owner_of(check: str) -> Command:
    """The command that makes this check. Raises KeyError if none does."""
    return {name: command for command in (*COMMANDS.values(), CROSS_CHECK) for name in command.checks}[check]


def named_by_header(data: bytes) -> Command:
    """The command that the course's grader would put this file to. A CUDA header wins over any other."""
    return next(
        (command for command in (RENDER_CUDA, *COMMANDS.values()) if command.header_pattern.search(data)), RUN
    )


def without_header(data: bytes) -> bytes:
    """Less a header that we added."""
    for command in COMMANDS.values():
        data = command.without_header(data)
    return data
