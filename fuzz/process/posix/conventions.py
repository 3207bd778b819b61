"""How commands are spelled and found here, and what their endings mean."""

import errno
import os
import shlex
import shutil
import signal
from pathlib import Path

from fuzz.text import printable

# Of a whole command line, with room to spare.
LONGEST_COMMAND = 100_000
# What a shell exits with if it cannot start a command.
CANNOT_START = (127, 126)
split, quote = shlex.split, shlex.quote
# The exit codes of a program that runs into the C compiler's trap.
TRAPS = (-signal.SIGILL, -signal.SIGTRAP)


def shell(line: str) -> list[str]:
    """The words that run a line as the user's terminal would."""
    return ["/bin/sh", "-c", line]


def is_program(path: str | os.PathLike[str]) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def find_program(word: str, cwd: str | os.PathLike[str] | None) -> str | None:
    """The file that a command's first word stands for. None for a bare name that is not on the PATH."""
    return os.path.join(cwd or "", word) if os.path.dirname(word) else shutil.which(word)


def why_file_cannot_start(word: str, path: str, error: OSError) -> str:
    """With the cure."""
    if not os.access(path, os.X_OK):
        return f"it is not executable; run chmod +x {word}"
    try:
        with open(path, "rb") as file:
            line = file.readline(256)
    except OSError:
        return f"it is not readable; run chmod +r {path}"
    if not line.startswith(b"#!"):
        if error.errno == errno.ENOEXEC:
            return "it has no #! line and is no program for this machine; add a #! line or rebuild it"
        return f"{error.strerror}; rebuild it on this machine, on a disk that allows programs to run"
    if line.endswith(b"\r\n"):
        return "its #! line has a Windows line ending; save the file with LF line endings"
    return f"the interpreter in its #! line ({printable(line.strip(), 80)}) cannot run; correct that line"


def describe_death(code: int) -> str:
    """A phrase for a negative exit code."""
    try:
        return f"was killed by {signal.Signals(-code).name}"
    except ValueError:
        return f"was killed by signal {-code}"


def is_closed_pipe(error: OSError) -> bool:
    return isinstance(error, BrokenPipeError)


def clean_variables(home: Path) -> dict[str, str]:
    """What a clean environment needs besides the PATH, for a command whose own folder is `home`."""
    return {"HOME": str(home), "TMPDIR": str(home), "PYTHONUSERBASE": str(Path.home() / ".local")}
