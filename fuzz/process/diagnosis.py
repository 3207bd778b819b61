"""Why a command could not start, and what to do about it."""

import errno
import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress

from fuzz.text import printable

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
    """Whether the command names a shell script that never hands on all of its arguments."""
    for path in filter(os.path.isfile, (os.path.join(cwd or "", word) for word in argv)):
        with suppress(OSError), open(path, "rb") as file:
            text = file.read(_LONGEST_WRAPPER)
            if path.endswith(".sh") or _SHELL_LINE.match(text):
                return not re.search(rb"\$\{?[@*]", _COMMENT_OR_FUNCTION.sub(b"", text))
    return False


def _cause(program: str, cwd: str | os.PathLike[str] | None, error: OSError) -> str:
    if cwd is not None and not os.path.isdir(cwd):
        return f"the folder {os.fspath(cwd)!r} does not exist; check its path"
    if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ENOEXEC):
        return f"{error.strerror}; check that it runs from a terminal"
    local = os.path.join(cwd or "", program)
    path = local if os.sep in program else shutil.which(program)
    if path is None:
        is_here = os.path.isfile(local)
        cure = f"write ./{program} for the file here" if is_here else "install it or give its path"
        return f"no such command on PATH; {cure}"
    if not os.path.exists(path):
        return "no such file; check the path, or build it first"
    if not os.path.isfile(path):
        return "it is a folder; name the program inside it" if os.path.isdir(path) else "it is no plain file"
    if not os.access(path, os.X_OK):
        return f"it is not executable; run chmod +x {program}"
    return _fault_of_first_line(path, error)


def _fault_of_first_line(path: str, error: OSError) -> str:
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
