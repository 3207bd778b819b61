"""What went wrong with one file."""

import re
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field

from fuzz.process import Finished, printable
from oracle.commands import Command

# What was looked at. "strict" is the second build, "text" the rules on the C's text, "batch" many files in
# one call, and "oracles" our own statements of meaning against each other.
Check = typing.Literal["run", "batch", "render", "strict", "text", "simplify", "oracles"]
COMMAND_OF: dict[str, Command] = {
    **dict.fromkeys(("run", "batch", "oracles"), "run"),
    **dict.fromkeys(("render", "strict", "text"), "render"),
    "simplify": "simplify",
}

_STDERR_SHOWN = 1200
_PYTHON_FRAME = re.compile(r'File "[^"]*?([^"/\\]+)", line (\d+)')
_SOURCE_PLACE = re.compile(r'\w+\.(?:rs|ml|go|java|kt|scala|hs|js|ts|c|cc|cpp)"?(?::|, line )\d+')
_LIMIT_KINDS = {"time": "timeout", "memory": "out-of-memory", "output": "flood", "processes": "fork-bomb"}
LIMIT_KINDS = tuple(_LIMIT_KINDS.values())


@dataclass(frozen=True)
class Failure:
    check: Check
    kind: str
    detail: str  # Coarse enough to hold still while the program shrinks.
    summary: str
    expected: str = ""
    actual: str = ""
    rule: str = ""
    # Failures with one cause are one bug, whatever their programs. Empty if only the programs can tell.
    cause: str = ""
    is_hidden: bool = False
    notes: tuple[str, ...] = ()
    stderr: str = ""
    evidence: Mapping[str, bytes] = field(default_factory=dict, repr=False)

    @property
    def signature(self) -> str:
        return f"{self.check}/{self.kind}/{self.detail}"


def shown_stderr(finished: Finished) -> str:
    """The end of it, which is where a traceback says what happened."""
    tail = finished.stderr.strip()[-_STDERR_SHOWN:]
    return ("..." if len(tail) < len(finished.stderr.strip()) else "") + printable(tail, 4 * _STDERR_SHOWN)


def without_particulars(message: str) -> str:
    """A message less the names, numbers and quotations that differ from one program to the next."""
    return re.sub(r"""\S*/\S+|%\w+|'[^']*'|"[^"]*"|‘[^’]*’|\w*\d\w*""", "_", message).strip()[:80]  # noqa: RUF001


def abnormal_end(check: Check, finished: Finished, expected: str) -> Failure:
    """The compiler ran into a limit, or died."""
    command = COMMAND_OF[check]
    summary, stderr = f"the compiler {finished.describe()}", shown_stderr(finished)
    if finished.exceeded is not None:
        kind = _LIMIT_KINDS[finished.exceeded]
        rule = "the grader gives a compiler 10 seconds, and a shared node is computed only once"
        rule = rule if kind == "timeout" else "a compiler keeps to modest memory, output and processes"
        return Failure(
            check, kind, command, summary, expected, finished.describe(), rule, kind, stderr=stderr
        )
    site = _crash_site(stderr) or finished.describe()
    rule = "a compiler answers every file, valid or not, and never crashes"
    cause = f"crash {site}" if stderr else ""
    return Failure(check, "crash", site, summary, expected, finished.describe(), rule, cause, stderr=stderr)


def _crash_site(stderr: str) -> str:
    lines = stderr.splitlines()
    frames = _PYTHON_FRAME.findall(stderr)
    if frames:
        error = lines[-1].partition(":")[0][:60]
        # Where the stack runs out is chance.
        return error if error == "RecursionError" else f"{error} at {':'.join(frames[-1])}"
    telling = (line for line in lines if re.search("error|exception|panic|fatal|fault", line, re.IGNORECASE))
    place = _SOURCE_PLACE.search(stderr)
    return without_particulars(next(telling, lines[-1] if lines else "")) + (
        f" at {place[0]}" if place else ""
    )
