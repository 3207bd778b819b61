"""Commands and workers, each in a session of its own. That keeps Ctrl-C from them: their owner stops them."""

import multiprocessing.connection
import os
import selectors
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from subprocess import DEVNULL, PIPE

import psutil

from fuzz.process.grants import Grants
from fuzz.process.launch import Launch
from fuzz.process.posix import landlock, seatbelt
from fuzz.process.posix.tree import Tree, mark_descriptors

CONFINER = seatbelt if sys.platform == "darwin" else landlock

_CHUNK_BYTES = 1 << 16
# Where the system cannot signal a child's exit on a descriptor, we ask this often.
_EXIT_POLL_SECONDS = 0.002


class Child(ExitStack):
    """One command, whose stdout and stderr are streams 0 and 1. Its owner holds it to its limits."""

    def __init__(self, launch: Launch, grants: Grants | None, memory_bytes: int, processes: int) -> None:
        super().__init__()
        with ExitStack() as stack:
            marks, older = stack.enter_context(mark_descriptors(launch.mark, launch.folder)), psutil.pids()

            def popen(words: Sequence[str]) -> subprocess.Popen[bytes]:
                return _popen(launch._replace(words=words), marks, PIPE, PIPE)

            started = CONFINER.start(popen, launch.words, grants) if grants else popen(launch.words)
            self._process = stack.enter_context(started)
            self.push(stack.pop_all())
        self._tree = Tree(launch.mark, [started.pid], older)
        self._selector = self.enter_context(selectors.PollSelector())
        for stream, pipe in enumerate((started.stdout, started.stderr)):
            assert pipe is not None
            self._selector.register(pipe, selectors.EVENT_READ, stream)
        self._signals_exit = False
        with suppress(AttributeError, OSError):
            self.callback(os.close, exit_signal := os.pidfd_open(started.pid))
            self._selector.register(exit_signal, selectors.EVENT_READ)
            self._signals_exit = True

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    @property
    def has_open_output(self) -> bool:
        return any(key.data is not None for key in self._selector.get_map().values())

    def members(self) -> set[int]:
        return self._tree.members()

    def read(self, seconds: float) -> list[tuple[int, bytes]]:
        """Some output, by stream. With none to be had it waits that long at most, or until the exit."""
        chunks = []
        for key, _ in self._selector.select(
            seconds if self._signals_exit else min(seconds, _EXIT_POLL_SECONDS)
        ):
            if key.data is not None and (chunk := os.read(key.fd, _CHUNK_BYTES)):
                chunks.append((key.data, chunk))
            else:
                self._selector.unregister(key.fileobj)
        return chunks

    def end(self) -> int:
        """Kills whatever is left. The exit code is negative for a signal."""
        # Freezing the group first halts a fork bomb, yet keeps the parents by which the rest are found.
        with suppress(OSError):
            os.killpg(self._process.pid, signal.SIGSTOP)
        try:
            self._tree.kill()
        finally:
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        return self._process.returncode


class WorkerProcess:
    """A process whose last argument is for `line_to_owner`. `line` is our end."""

    def __init__(self, launch: Launch) -> None:
        self.line, far_end = multiprocessing.Pipe()
        with far_end:
            words = [*launch.words, str(far_end.fileno())]
            self._process = _popen(launch._replace(words=words), [far_end.fileno()], DEVNULL, None)
        self._tree = Tree(launch.mark, [self._process.pid])

    def end(self) -> int:
        self._tree.kill()
        self.line.close()
        return self._process.wait()


def line_to_owner(argument: str) -> Connection:
    return Connection(int(argument))


def wait_for_lines(workers: Sequence[WorkerProcess], seconds: float | None) -> None:
    multiprocessing.connection.wait([worker.line for worker in workers], seconds)


def has_news(worker: WorkerProcess) -> bool:
    return worker.line.poll()


def _popen(launch: Launch, kept: Sequence[int], stdout: int, stderr: int | None) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        launch.words,
        bufsize=0,
        stdin=DEVNULL,
        stdout=stdout,
        stderr=stderr,
        cwd=launch.cwd,
        env=launch.environment,
        pass_fds=kept,
        start_new_session=True,
    )
