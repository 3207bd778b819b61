"""Run one command within limits, and leave nothing of it behind."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from fuzz.errors import SetupError
from fuzz.process.backends import system
from fuzz.process.census import resident_bytes
from fuzz.process.diagnosis import why_it_cannot_start
from fuzz.process.grants import Grants
from fuzz.process.launch import Launch
from fuzz.process.scope import own_scope

Exceeded = Literal["time", "memory", "output", "processes"]

_MIB = 1 << 20
# Memory and processes are counted this often: a program touches about 100 MB in that time.
_CENSUS_SECONDS = 0.05
# If one look at a command comes this long after the last, we were suspended, and so presumably was it.
_SUSPENDED_SECONDS = 1.0


@dataclass(frozen=True)
class Limits:
    """Caps on a whole process tree. Memory is resident memory; output is stdout and stderr together."""

    seconds: float = 10
    memory_bytes: int = 2048 * _MIB
    output_bytes: int = 16 * _MIB
    processes: int = 128
    # The course's grader reads until the output is closed, even by a process that outlives the command.
    waits_for_output: bool = False


@dataclass(frozen=True)
class Finished:
    """How a command ended. `code` is negative if it crashed or was killed, as it is at a limit."""

    code: int
    stdout: bytes
    stderr: bytes
    seconds: float
    exceeded: Exceeded | None = None
    limits: Limits = field(default=Limits(), repr=False)

    def describe(self) -> str:
        """A phrase that follows the command's name, such as "exited with code 3"."""
        phrases = {
            None: describe_exit(self.code),
            "time": f"did not finish within {self.limits.seconds:g} s"
            + ", since a process that it left behind kept its output open" * (self.code >= 0),
            "memory": f"used more than {self.limits.memory_bytes // _MIB:,} MiB of memory",
            "output": f"printed more than {self.limits.output_bytes:,} bytes",
            "processes": f"started more than {self.limits.processes} processes",
        }
        return phrases[self.exceeded]


def describe_exit(code: int) -> str:
    return f"exited with code {code}" if code >= 0 else system.describe_death(code)


def run(
    argv: Sequence[str | os.PathLike[str]],
    limits: Limits,
    *,
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    inherited: Mapping[str, str] = os.environ,
    grants: Grants | None = None,
) -> Finished:
    """Run `argv` with no shell and no input, confined to `grants` if any. `env` is laid over `inherited`."""
    scope, words = own_scope(), [os.fspath(word) for word in argv]
    if not words or not words[0]:
        raise SetupError("the command is empty: name a program to run")
    launch = Launch(words, {**inherited, **(env or {})}, scope.new_mark(), scope.folder, cwd)
    try:
        child = system.Child(launch, grants, limits.memory_bytes, limits.processes)
    except OSError as error:
        raise SetupError(why_it_cannot_start(words[0], cwd, error)) from None
    with child:
        output = _Output(child, limits.output_bytes)
        try:
            exceeded, seconds = _watch(child, output, limits)
        finally:
            code = child.end()
        # What is in the pipes is taken, without waiting for whoever may still hold them.
        while not output.overflowed and output.read(0):
            pass
    stdout, stderr = map(bytes, output.streams)
    return Finished(
        code, stdout, stderr, seconds, exceeded or ("output" if output.overflowed else None), limits
    )


class _Output:
    """A child's stdout and stderr, up to a cap."""

    def __init__(self, child: system.Child, cap: int) -> None:
        self.streams = (bytearray(), bytearray())
        self.overflowed = False
        self._child, self._room = child, cap

    def read(self, seconds: float) -> bool:
        """Whether there was any."""
        chunks = self._child.read(seconds)
        for stream, chunk in chunks:
            self.streams[stream].extend(chunk[: self._room])
            self.overflowed |= len(chunk) > self._room
            self._room = max(0, self._room - len(chunk))
        return bool(chunks)


def _watch(child: system.Child, output: _Output, limits: Limits) -> tuple[Exceeded | None, float]:
    """The limit that the command ran into, if any, and its seconds, less any that it spent suspended."""
    seconds, next_census, last_look = 0.0, _CENSUS_SECONDS, time.monotonic()
    while child.is_running or (limits.waits_for_output and child.has_open_output):
        if output.overflowed:
            return "output", seconds
        if seconds >= limits.seconds:
            return "time", seconds
        if seconds >= next_census:
            members = child.members()
            if len(members) > limits.processes:
                return "processes", seconds
            if resident_bytes(members) > limits.memory_bytes:
                return "memory", seconds
            next_census = seconds + _CENSUS_SECONDS
        output.read(min(limits.seconds - seconds, _CENSUS_SECONDS))
        step = (now := time.monotonic()) - last_look
        seconds, last_look = seconds + (step if step < _SUSPENDED_SECONDS else _CENSUS_SECONDS), now
    return None, seconds
