"""Whether a failure is the set-up's doing: a busy machine, or a compiler that is being edited or rebuilt."""

import time

from fuzz.checks.failure import KINDS, Failure
from fuzz.checks.harness import Harness
from fuzz.compilers.compiler import BUILD_SECONDS, Compiler, ProcessCompiler
from fuzz.compilers.files import changed, naming_a_few
from fuzz.compilers.replies import read_exit
from fuzz.errors import SetupError
from fuzz.process import describe_exit, system
from fuzz.source import TRIVIAL, Source
from fuzz.text import printable, safe

PATIENCE_SECONDS = 60.0
_PAUSE_SECONDS = 0.25
# A compiler that crashes now and then does not fail so many calls in a row.
_TRIES = 5
# File systems keep time more coarsely than the clock does.
_CLOCK_SLACK_SECONDS = 0.05


def is_machine_busy(harness: Harness) -> bool:
    """Whether even a trivial file now takes so long that a time-out says nothing about the compiler."""
    (reply,) = harness.verdicts([harness.case(TRIVIAL)], harness.target.final())
    return reply.verdict is not None and _is_slow(harness, reply.finished.seconds)


def _is_slow(harness: Harness, seconds: float) -> bool:
    return seconds > max(1.0, 5 * harness.target.start_seconds)


def changed_files(compiler: Compiler, since: float = 0) -> str:
    """Names those that have changed since the doctor saw them, and since that time. Empty if none has."""
    paths = changed(compiler.stamps, since) if isinstance(compiler, ProcessCompiler) else []
    return safe(naming_a_few(paths))


def was_disturbed(harness: Harness, command: str, trivial: Source, failure: Failure, since: float) -> bool:
    """Whether the compiler changed or was out of order while it failed. If so, this waits until it works.

    Raises SetupError if it never does.
    """
    compiler, kind = harness.target.compiler, KINDS[failure.kind]
    if not isinstance(compiler, ProcessCompiler) or command not in compiler.working:
        return False
    has_changed = bool(changed_files(compiler, since - _CLOCK_SLACK_SECONDS))
    # A build tool may be building the edited compiler, which takes longer than a call may.
    may_be_building = failure.is_timeout and bool(changed_files(compiler))
    if not (
        has_changed or may_be_building or (kind.may_be_outage and failure.signature not in harness.genuine)
    ):
        return False
    started = time.monotonic()
    while complaint := out_of_order(harness, command, trivial):
        has_changed = True
        if time.monotonic() - started > PATIENCE_SECONDS:
            raise SetupError(complaint)
        time.sleep(_PAUSE_SECONDS)
    if has_changed or (may_be_building and _is_slow(harness, time.monotonic() - started)):
        return True
    harness.genuine.add(failure.signature)
    return False


def did_not_start(failure: Failure) -> bool:
    """A wrapper may have looked for the compiler in the one moment in which a build had removed it."""
    return failure.actual in map(describe_exit, system.CANNOT_START)


def out_of_order(harness: Harness, command: str, trivial: Source) -> str | None:
    """What to tell the user if the command now fails on a trivial file."""
    seconds = BUILD_SECONDS if changed_files(harness.target.compiler) else harness.target.seconds
    case, mode = harness.case(trivial), harness.target.final(seconds=seconds)
    for _ in range(_TRIES):
        if command == "run":
            (reply,) = harness.verdicts([case], mode)
        else:
            reply = read_exit(harness.translate(command, case, mode))
        if reply.verdict == "pass" or reply.finished.exceeded:
            return None
    files = changed_files(harness.target.compiler)
    said = [printable(line, 200) for line in reply.finished.stderr.strip().splitlines()[-1:]]
    story = ": ".join([f"on a trivial file it {reply.finished.describe()}", *said])
    return f"the compiler has changed{f' ({files})' * bool(files)}, and no longer works: {story}"
