"""Runs the user's build command, so that what is tested is what they last saved."""

from fuzz.errors import SetupError
from fuzz.process import Limits, Sandbox, scratch_dir, system
from fuzz.text import printable

_LIMITS = Limits(seconds=1800, memory_bytes=16 << 30, processes=1024)
_LINES_SHOWN = 20


def build(command: str | None, sandbox: Sandbox) -> None:
    """`command` is a line for the shell. Raises SetupError, with the end of its output, if it fails."""
    if command is None:
        return
    with scratch_dir() as folder:
        finished = sandbox.run(system.shell(command), _LIMITS, folder)
    if finished.code or finished.exceeded:
        said = [printable(line, 300) for line in (finished.stdout + finished.stderr).splitlines()]
        raise SetupError(
            "\n  ".join([f"the build, `{command}`, {finished.describe()}", *said[-_LINES_SHOWN:]])
        )
