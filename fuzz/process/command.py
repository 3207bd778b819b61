"""Run one command within limits, and leave nothing of it behind."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Literal

from fuzz.errors import SetupError
from fuzz.process.diagnosis import why_it_cannot_start
from fuzz.process.scope import own_scope
from fuzz.process.tree import MARK_VARIABLE, Tree, resident_bytes

Exceeded = Literal["time", "memory", "output", "processes"]

_MIB = 1 << 20
_CHUNK_BYTES = 1 << 16
# Memory and processes are counted this often: a program touches about 100 MB in that time.
_CENSUS_SECONDS = 0.05
# Where the system cannot signal a child's exit on a descriptor, we ask this often.
_EXIT_POLL_SECONDS = 0.002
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
    """How a command ended. `code` is negative for a signal, such as the one that ends it at a limit."""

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
    """A phrase for an exit code, which is negative for a signal."""
    if code >= 0:
        return f"exited with code {code}"
    try:
        return f"was killed by {signal.Signals(-code).name}"
    except ValueError:
        return f"was killed by signal {-code}"


def run(
    argv: Sequence[str | os.PathLike[str]],
    limits: Limits,
    *,
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
) -> Finished:
    """Run `argv` with no shell and no input. `env` is laid over the inherited environment."""
    mark = own_scope().new_mark()
    child = _start(argv, cwd, {**os.environ, **(env or {}), MARK_VARIABLE: mark})
    tree = Tree(mark, [child.pid], just_started=True)
    with child, _Output(child, limits.output_bytes) as output:
        try:
            exceeded, seconds = _watch(child, tree, output, limits)
        finally:
            _end(child, tree)
        output.drain()
    if exceeded is None and output.overflowed:
        exceeded = "output"
    return Finished(child.returncode, bytes(output.stdout), bytes(output.stderr), seconds, exceeded, limits)


def _start(
    argv: Sequence[str | os.PathLike[str]], cwd: str | os.PathLike[str] | None, env: Mapping[str, str]
) -> subprocess.Popen[bytes]:
    if not argv or not os.fspath(argv[0]):
        raise SetupError("the command is empty: name a program to run")
    try:
        return subprocess.Popen(
            argv,
            bufsize=0,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=cwd,
            env=env,
            start_new_session=True,
        )
    except OSError as error:
        raise SetupError(why_it_cannot_start(os.fspath(argv[0]), cwd, error)) from None


class _Output(ExitStack):
    """Collects a child's two pipes up to a cap."""

    def __init__(self, child: subprocess.Popen[bytes], cap: int) -> None:
        super().__init__()
        self.stdout, self.stderr = bytearray(), bytearray()
        self.overflowed = False
        self._room = cap
        self._selector = self.enter_context(selectors.PollSelector())
        for pipe, collected in ((child.stdout, self.stdout), (child.stderr, self.stderr)):
            assert pipe is not None
            self._selector.register(pipe, selectors.EVENT_READ, collected)
        try:
            exit_signal = os.pidfd_open(child.pid)
        except (AttributeError, OSError):
            self._longest_wait = _EXIT_POLL_SECONDS
        else:
            self._longest_wait = _CENSUS_SECONDS
            self.callback(os.close, exit_signal)
            self._selector.register(exit_signal, selectors.EVENT_READ)

    @property
    def is_open(self) -> bool:
        return any(key.data is not None for key in self._selector.get_map().values())

    def read(self, timeout: float) -> bool:
        """Wait for output or the child's exit, and tell whether anything happened."""
        ready = self._selector.select(min(timeout, self._longest_wait))
        for key, _ in ready:
            chunk = b"" if key.data is None else os.read(key.fd, _CHUNK_BYTES)
            if not chunk:
                self._selector.unregister(key.fileobj)
                continue
            key.data.extend(chunk[: self._room])
            self.overflowed |= len(chunk) > self._room
            self._room = max(0, self._room - len(chunk))
        return bool(ready)

    def drain(self) -> None:
        """Take what is already in the pipes, without waiting for whoever may still hold them."""
        while not self.overflowed and self.read(0):
            pass


def _watch(
    child: subprocess.Popen[bytes], tree: Tree, output: _Output, limits: Limits
) -> tuple[Exceeded | None, float]:
    """The limit that the command ran into, if any, and its seconds, less any that it spent suspended."""
    seconds, next_census, last_look = 0.0, _CENSUS_SECONDS, time.monotonic()
    while child.poll() is None or (limits.waits_for_output and output.is_open):
        if output.overflowed:
            return "output", seconds
        if seconds >= limits.seconds:
            return "time", seconds
        if seconds >= next_census:
            members = tree.members()
            if len(members) > limits.processes:
                return "processes", seconds
            if resident_bytes(members) > limits.memory_bytes:
                return "memory", seconds
            next_census = seconds + _CENSUS_SECONDS
        output.read(min(limits.seconds - seconds, _CENSUS_SECONDS))
        step = (now := time.monotonic()) - last_look
        seconds, last_look = seconds + (step if step < _SUSPENDED_SECONDS else _CENSUS_SECONDS), now
    return None, seconds


def _end(child: subprocess.Popen[bytes], tree: Tree) -> None:
    # Freezing the group first halts a fork bomb at once, yet keeps the parents by which the rest are found.
    with suppress(OSError):
        os.killpg(child.pid, signal.SIGSTOP)
    try:
        tree.kill()
    finally:
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()
