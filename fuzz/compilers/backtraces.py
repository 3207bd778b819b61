"""Turning a runtime's backtraces on, and reading the user's own frames from one."""

import re
from collections.abc import Mapping
from typing import NamedTuple

# Each finds a file and a line. Only Python prints the innermost frame last.
_PYTHON = re.compile(r'^\s*File "(?P<file>[^"<]+)", line (?P<line>\d{1,9})', re.MULTILINE)
_OTHERS = re.compile(
    r"""(?:Raised|Called|Re-raised)(?![^"\n]*\bStdlib)[^"\n]*"([^"\n]+\.ml[ly]?)"
        (?:\ \(inlined\))?,\ lines?\ (\d{1,9})
    | (?:Assert|Match)_failure\("([^"\n]+)",\ (\d{1,9}) | File\ "([^"\n]+\.ml[ly]?)",\ line\ (\d{1,9})
    | \bat\ (?:.*',\ )?([^\s']+\.rs):(\d{1,9})
    | ^\t(\S+\.go):(\d{1,9})
    | ^\s+at\ (?!(?:java|jdk|sun|kotlin|scala)\.)\S+\((\w+\.(?:java|kt|scala)):(\d{1,9})\)
    | \bat\ .*?([^\s()]+\.(?:[cm]?[jt]s|hs)):(\d{1,9}):\d""",
    re.MULTILINE | re.VERBOSE,
)
_LIBRARY = re.compile(
    r"[/\\](?:site-packages|dist-packages|[Ll]ib[/\\]python[\d.]+|(?<=\\)Lib|Python\d+\\lib|rustc|\.cargo|\.rustup|node_modules)[/\\]"
    r"|/(?:go[-\d.]*|libexec)/src/[a-z]+/|/pkg/mod/|^library/|^node:|^(?:stdlib|std_exit|camlinternal\w+)\.ml"
)
_TELLING = re.compile("error|exception|panic|fatal|fault", re.IGNORECASE)


class Frame(NamedTuple):
    """`file` is as the runtime spelled it, which may be relative to the root of a build, or a bare name."""

    file: str
    line: int


def switches(inherited: Mapping[str, str]) -> dict[str, str]:
    """The variables that make OCaml and Rust print backtraces. The user's own settings stay in force."""
    ocaml = ",".join(filter(None, ["b", inherited.get("OCAMLRUNPARAM") or inherited.get("CAMLRUNPARAM")]))
    return {"OCAMLRUNPARAM": ocaml, "RUST_BACKTRACE": inherited.get("RUST_BACKTRACE", "1")}


def own_frames(stderr: str) -> list[Frame]:
    """Innermost first, less those of libraries."""
    last_traceback = stderr.rpartition("Traceback (most recent call last)")[2]
    found = [] if "Fatal error: exception" in stderr else _PYTHON.findall(last_traceback)[::-1]
    found = found or [[*filter(None, groups)] for groups in _OTHERS.findall(stderr)]
    frames = (Frame(file.removeprefix("./"), int(line)) for file, line in found)
    return [frame for frame in dict.fromkeys(frames) if not _LIBRARY.search(frame.file)]


def exception_line(stderr: str) -> str:
    """The line that says what went wrong."""
    lines = [line for line in stderr.splitlines() if line.strip()] or [""]
    if "Traceback (most recent call last)" in stderr:
        return lines[-1]
    return next(filter(_TELLING.search, lines), lines[-1])
