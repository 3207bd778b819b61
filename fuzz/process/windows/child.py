"""Commands and workers, each in a job object."""

import _winapi
import msvcrt
import multiprocessing.connection
import os
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import PipeConnection

from fuzz.process.grants import Grants
from fuzz.process.launch import Launch
from fuzz.process.windows.conventions import command_line
from fuzz.process.windows.job import Job

CONFINER = None

# Windows cannot wait for a plain pipe. So a pipe holds all that a command prints between two looks.
_PIPE_BYTES = 1 << 20
_LOOK_SECONDS = 0.01
# The owner's census says which limit was passed. The job's own limits only stop what outruns it, and
# committed memory is often several times the resident.
_BACKSTOP = 4
# One wait takes fewer than 64 handles. The owner looks at any others when it is over.
_MOST_WAITED_FOR = 60


class Child(ExitStack):
    """One command, whose stdout and stderr are streams 0 and 1."""

    def __init__(self, launch: Launch, grants: Grants | None, memory_bytes: int, processes: int) -> None:
        assert grants is None
        super().__init__()
        self._pipes: dict[int, int] = {}
        line, variables = command_line(launch)
        options = {"cwd": launch.cwd, "env": variables}
        with ExitStack() as ours, ExitStack() as theirs:
            ends = {}
            for stream, name in enumerate(("stdout", "stderr")):
                self._pipes[stream], writing = _winapi.CreatePipe(None, _PIPE_BYTES)
                ours.callback(_winapi.CloseHandle, self._pipes[stream])
                ends[name] = msvcrt.open_osfhandle(writing, 0)
                theirs.callback(os.close, ends[name])
            self._job = Job(line, options | ends, (_BACKSTOP * memory_bytes, _BACKSTOP * processes))
            self.push(ours.pop_all())

    @property
    def is_running(self) -> bool:
        return self._job.process.poll() is None

    @property
    def has_open_output(self) -> bool:
        return bool(self._pipes)

    def members(self) -> set[int]:
        return self._job.members()

    def read(self, seconds: float) -> list[tuple[int, bytes]]:
        chunks = []
        for stream, pipe in list(self._pipes.items()):
            try:
                if waiting := _winapi.PeekNamedPipe(pipe)[0]:
                    chunks.append((stream, _winapi.ReadFile(pipe, int(waiting))[0]))
            except BrokenPipeError:
                del self._pipes[stream]
        if not chunks and self.is_running:
            with suppress(subprocess.TimeoutExpired):
                self._job.process.wait(min(seconds, _LOOK_SECONDS))
        elif not chunks and self._pipes:
            time.sleep(min(seconds, _LOOK_SECONDS))
        return chunks

    def end(self) -> int:
        return self._job.end()


class WorkerProcess:
    """A process whose last argument is for `line_to_owner`. `line` is our end."""

    def __init__(self, launch: Launch) -> None:
        self.line, far_end = multiprocessing.Pipe()
        with far_end:
            os.set_handle_inheritable(far_end.fileno(), True)
            handing = subprocess.STARTUPINFO(lpAttributeList={"handle_list": [far_end.fileno()]})
            line, variables = command_line(launch._replace(words=[*launch.words, str(far_end.fileno())]))
            self._job = Job(line, {"stdout": subprocess.DEVNULL, "env": variables, "startupinfo": handing})

    def end(self) -> int:
        code = self._job.end()
        self.line.close()
        return code


def line_to_owner(argument: str) -> PipeConnection:
    return PipeConnection(int(argument))


def wait_for_lines(workers: Sequence[WorkerProcess], seconds: float | None) -> None:
    # Ctrl-C ends the wait with this even if its handler raises nothing.
    with suppress(InterruptedError):
        multiprocessing.connection.wait([worker.line for worker in workers[:_MOST_WAITED_FOR]], seconds)


def has_news(worker: WorkerProcess) -> bool:
    with suppress(InterruptedError):
        return worker.line.poll()
    return False
