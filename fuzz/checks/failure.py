"""What went wrong with one file, and the table of the kinds of thing that can."""

import re
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import NamedTuple

from fuzz.compilers.backtraces import exception_line, own_frames
from fuzz.process import Finished
from fuzz.text import printable
from oracle.ops import OPS


class Kind(NamedTuple):
    """How the search, the shrinker and the reports treat one kind of failure."""

    rule: str = ""  # What a failure of this kind breaks, unless it names a rule of its own.
    # How a compiler's process (`Finished.exceeded`) or a kernel (`native.Failure.kind`) shows it.
    compiler_limit: str | None = None
    kernel_endings: tuple[str, ...] = ()
    is_limit: bool = False  # Meeting it costs so much that the search steers away from a known one.
    is_slow: bool = False  # Each failing run takes a whole time limit, so it is repeated as little as can be.
    is_symptom: bool = False  # It says how a bug showed itself, and the same bug can show in other ways too.
    shows_in_a_build: bool = False  # Seeing it takes a build of the C.
    may_be_optimisers: bool = False  # A bug in the C compiler can cause it too.
    counts_if_seen_once: bool = False  # Nothing but the compiler can cause it, so it need not repeat.
    may_be_outage: bool = False  # A compiler that is missing or half built fails in this way.
    lies_in_a_statement: bool = True  # False if no one value or store can be blamed for it.
    can_shrink: bool = True  # False if it is measured against a figure that holds for one program only.


_MODEST = "a compiler keeps to modest memory, output and processes"
_IN_C = Kind(shows_in_a_build=True)
_IN_THE_WHOLE = _IN_C._replace(lies_in_a_statement=False)
KINDS: dict[str, Kind] = {
    "wrong-verdict": Kind(),
    "wrong-output": _IN_C._replace(may_be_optimisers=True),
    "wrong-simplify": Kind(
        "simplify keeps every bit of %out, on every input on which the original does not fault"
    ),
    "bad-simplify": Kind(
        "simplify prints a valid program whose %out has the same dtype and shape", is_symptom=True
    ),
    "undefined-behaviour": _IN_C._replace(
        rule="the C has no undefined behaviour on any input that does not fault",
        kernel_endings=("trap", "sanitizer"),
        is_symptom=True,
        may_be_optimisers=True,
    ),
    "uninitialised-memory": _IN_C._replace(
        rule="an alloc starts as zeros, and the C reads no variable before it is set"
    ),
    "race": _IN_THE_WHOLE,
    "cuda-misuse": _IN_THE_WHOLE,
    "copy-budget": _IN_THE_WHOLE._replace(
        rule="each device gets its shard of a sharded buffer, and only written shards are copied back"
    ),
    "build-error": _IN_C._replace(
        rule="the C builds with the grader's flags, as a translation unit of its own",
        kernel_endings=("build",),
        is_symptom=True,
    ),
    "broken-contract": Kind("the kernel prints nothing", kernel_endings=("stdout",), may_be_outage=True),
    "missed-target": Kind("a test's header may ask for more than the right bits", can_shrink=False),
    "missing-op": Kind(),
    "state-leak": Kind("each file of a call is judged by itself: no state leaks from one to the next"),
    "crash": Kind(
        "a compiler answers every file, valid or not, and never crashes",
        is_symptom=True,
        counts_if_seen_once=True,
        may_be_outage=True,
    ),
    "timeout": Kind(
        "the grader gives a compiler 10 seconds, and a shared node is computed only once",
        compiler_limit="time",
        is_limit=True,
        is_slow=True,
        is_symptom=True,
    ),
    "out-of-memory": Kind(_MODEST, compiler_limit="memory", is_limit=True, is_slow=True),
    "flood": Kind(_MODEST, compiler_limit="output", is_limit=True),
    "fork-bomb": Kind(_MODEST, compiler_limit="processes", is_limit=True),
    "kernel-crash": _IN_C._replace(
        rule="the kernel returns normally", kernel_endings=("crash",), is_symptom=True
    ),
    "kernel-timeout": _IN_C._replace(
        rule="the kernel returns within 10 seconds",
        kernel_endings=("hang",),
        is_limit=True,
        is_slow=True,
        is_symptom=True,
    ),
    "kernel-out-of-memory": _IN_C._replace(
        rule="the kernel keeps to modest memory", kernel_endings=("memory",), is_limit=True
    ),
    "disagreement": Kind(
        "the checker, the interpreter, Z3 and the built-in C agree; this is a bug in uirfuzz"
    ),
}

_STDERR_SHOWN = 1200


@dataclass(frozen=True)
class Failure:
    """One way in which a compiler's answer was wrong."""

    check: str  # What was looked at: one of the `checks` of a command.
    kind: str  # A key of KINDS.
    detail: str  # Coarse enough to hold still while the program shrinks.
    summary: str
    expected: str = ""
    actual: str = ""
    rule: str = ""  # Empty if the kind's own rule says it.
    # Failures with one cause are one bug, whatever their programs. Empty if only the programs can tell.
    cause: str = ""
    is_hidden: bool = False  # Whether the course's grader would miss it.
    notes: tuple[str, ...] = ()
    stderr: str = ""
    evidence: Mapping[str, bytes] = field(default_factory=dict, repr=False)  # Files to save beside it.
    # For a wrong verdict: whether the compiler took an invalid program, or refused a valid one.
    wrongly: typing.Literal["accepted", "refused"] | None = None
    place: tuple[int, int] | None = None  # For a wrong output: its slot and element.

    @property
    def is_timeout(self) -> bool:
        return KINDS[self.kind].compiler_limit == "time"

    @property
    def is_no_answer(self) -> bool:
        return self.kind == "crash" or KINDS[self.kind].compiler_limit is not None

    @property
    def refusal(self) -> str:
        return refusal_in(self.stderr)

    @property
    def symptom(self) -> str:
        """Its signature, unless the compiler says why it refuses: that is the same for every command."""
        return f"refusal: {self.refusal}" if self.wrongly == "refused" and self.refusal else self.signature

    @property
    def signature(self) -> str:
        """What shrinking holds fixed. A finding's id is a hash of this and of its program."""
        return f"{self.check}/{self.kind}/{self.detail}"


def refusal_in(stderr: str) -> str:
    """What the compiler said, less all that differs from one program to the next."""
    particular = r"(?i)\S*case\.uir\S*|\bline \d+|\b(?:i32|f32|bool)\b|\[[^]]*\]|\([^)]*\)|-(?=\d)"
    words = re.sub(particular, "", stderr).split()
    return without_particulars(" ".join("_" if word.strip(":,") in OPS else word for word in words))


def shown_stderr(finished: Finished) -> str:
    """Its start and its end, since runtimes differ in which of them says what happened."""
    said = finished.stderr.strip()
    if len(said) > 2 * _STDERR_SHOWN:
        said = said[:_STDERR_SHOWN] + b"\n...\n" + said[-_STDERR_SHOWN:]
    return printable(said, 9 * _STDERR_SHOWN)


def without_particulars(message: str) -> str:
    """A message less the names, numbers and quotations that differ from one program to the next."""
    return re.sub(r"""\S*/\S+|%\w+|'[^']*'|"[^"]*"|‘[^’]*’|\w*\d\w*""", "_", message).strip()[:80]  # noqa: RUF001


def abnormal_end(check: str, finished: Finished, expected: str) -> Failure:
    """The compiler ran into a limit, or died."""
    ending, stderr = finished.describe(), shown_stderr(finished)
    if finished.exceeded is not None:
        kind = cause = next(name for name, row in KINDS.items() if row.compiler_limit == finished.exceeded)
        detail = check
    else:
        kind, detail = "crash", _crash_site(stderr) or ending
        cause = f"crash {detail}" if stderr else ""
    summary = f"the compiler {ending}"
    return Failure(check, kind, detail, summary, expected=expected, actual=ending, cause=cause, stderr=stderr)


def _crash_site(stderr: str) -> str:
    said, frames = exception_line(stderr), own_frames(stderr)
    error = said.partition(":")[0][:60] if "Traceback (most" in stderr else without_particulars(said)
    # Where the stack runs out is chance.
    if not frames or re.search("RecursionError|stack.?overflow", said, re.IGNORECASE):
        return error
    return f"{error} at {PurePath(frames[0].file).name}:{frames[0].line}"
