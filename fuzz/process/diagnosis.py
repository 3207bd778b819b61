"""Why a command could not start, and what to do about it."""

import errno
import os
import re
from collections.abc import Sequence
from contextlib import suppress

from fuzz.process.backends import system

_ABSENT = OSError(errno.ENOENT, "not found")
# A carriage return, raw or escaped, at the end of a name that `env` or a shell complains of.
_NAME_WITH_RETURN = re.compile(r"""(?:\\r|\r)['":\u2019]""")
_SHELL_LINE = re.compile(rb"#!.*\b(?:ba|da|k|z)?sh\b")
# In a comment "$@" is nothing, and in a function it is that function's own arguments.
_COMMENT_OR_FUNCTION = re.compile(rb"^\s*#.*|\(\) *\{.*\}", re.MULTILINE)
_LONGEST_WRAPPER = 1 << 16


def why_it_cannot_start(program: str, cwd: str | os.PathLike[str] | None, error: OSError = _ABSENT) -> str:
    return f"cannot start {program!r}: {_cause(program, cwd, error)}"


def tells_of_carriage_return(stderr: bytes) -> bool:
    return _NAME_WITH_RETURN.search(stderr.decode(errors="replace")) is not None


def is_script_without_arguments(argv: Sequence[str], cwd: str | None) -> bool:
    """Whether the command names a shell script or batch file that never hands on all of its arguments."""
    paths = (system.find_program(os.path.join(os.curdir, word), cwd) or "" for word in argv)
    for path in filter(os.path.isfile, paths):
        with suppress(OSError), open(path, "rb") as file:
            text = file.read(_LONGEST_WRAPPER)
            if path.lower().endswith((".bat", ".cmd")):
                return b"%*" not in text
            if path.endswith(".sh") or _SHELL_LINE.match(text):
                return not re.search(rb"\$\{?[@*]", _COMMENT_OR_FUNCTION.sub(b"", text))
    return False


def _cause(program: str, cwd: str | os.PathLike[str] | None, error: OSError) -> str:
    if cwd is not None and not os.path.isdir(cwd):
        return f"the folder {os.fspath(cwd)!r} does not exist; check its path"
    if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ENOEXEC):
        return f"{error.strerror}; check that it runs from a terminal"
    if (path := system.find_program(program, cwd)) is None:
        is_here = os.path.isfile(system.find_program(f"./{program}", cwd) or "")
        cure = f"write ./{program} for the file here" if is_here else "install it or give its path"
        return f"no such command on PATH; {cure}"
    if not os.path.exists(path):
        return "no such file; check the path, or build it first"
    if not os.path.isfile(path):
        return "it is a folder; name the program inside it" if os.path.isdir(path) else "it is no plain file"
    return system.why_file_cannot_start(program, path, error)
