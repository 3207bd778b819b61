"""Python processes that apply a function to requests, and can be killed at any moment.

A worker is spawned afresh and gets only what can be pickled. A fork would copy the locks of the owner's
threads in whatever state they were in, and Windows has none.
"""

import multiprocessing.connection
import os
import pickle
import signal
import subprocess
import sys
import time
import traceback
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Generic, TypeVar

from fuzz.errors import SetupError
from fuzz.process.command import describe_exit
from fuzz.process.scope import ProcessScope, enter_scope, new_folder, own_scope, remove_folder
from fuzz.process.tree import MARK_VARIABLE, Tree
from fuzz.tuning import tune_interpreter

Request = TypeVar("Request")
Result = TypeVar("Result")
AnyWorker = TypeVar("AnyWorker", bound="Worker[Any, Any]")

# The owner's search path is set before any import, so that no file in the working folder is taken for a
# module.
_BOOT = (
    "import sys; sys.path[:] = sys.argv[2:]; from fuzz.process.worker import serve; serve(int(sys.argv[1]))"
)
# Inside a worker, the line to its owner.
_owner: Connection | None = None


class WorkerLost(Exception):
    """A worker died, or was killed because it overran its time."""


class WorkerTraceback(Exception):
    """Where in the worker an exception came from. It is the cause of the one raised in the owner."""


class Worker(Generic[Request, Result]):
    """Applies `function` to one request at a time, in a process that is replaced whenever it is lost."""

    def __init__(self, function: Callable[[Request], Result]) -> None:
        self._function = function
        self._process: _Process | None = None
        self._is_busy = False
        self._outcome: tuple[str, Any] | None = None
        self._events: list[Any] = []

    @property
    def is_running(self) -> bool:
        self._receive()
        return self._process is not None

    @property
    def is_done(self) -> bool:
        """Whether `result` would return or raise at once."""
        self._receive()
        return self._outcome is not None

    def start(self) -> None:
        """`submit` does this if need be. Calling it early lets the worker load while its owner is busy."""
        if not self.is_running:
            self._process = _Process(self._function)

    def submit(self, request: Request) -> None:
        assert not self._is_busy
        message = pickle.dumps(request)
        self.start()
        assert self._process is not None
        self._is_busy = True
        # If the worker has just died, `result` says so.
        with suppress(OSError):
            self._process.line.send_bytes(message)

    def result(self, timeout: float | None = None) -> Result:
        """The answer to the last request. A worker that has none within `timeout` seconds is killed."""
        assert self._is_busy
        deadline = None if timeout is None else time.monotonic() + timeout
        while not self.is_done:
            left = None if deadline is None else deadline - time.monotonic()
            if left is not None and left <= 0:
                self.kill()
                raise WorkerLost(f"the worker did not finish within {timeout:g} s")
            multiprocessing.connection.wait(_lines([self]), left)
        assert self._outcome is not None
        kind, value = self._outcome
        self._is_busy, self._outcome = False, None
        if kind == "lost":
            raise WorkerLost(f"the worker {describe_exit(value)}")
        if kind == "error":
            error, where = value
            raise error from WorkerTraceback(where)
        answer: Result = value
        return answer

    def call(self, request: Request, timeout: float | None = None) -> Result:
        self.submit(request)
        return self.result(timeout)

    def events(self) -> list[Any]:
        """Take the events sent so far, oldest first. They outlast the process that sent them."""
        self._receive()
        events, self._events = self._events, []
        return events

    def kill(self) -> None:
        """End the process with its children and scratch files, and forget the request in hand."""
        self._end_process()
        self._is_busy, self._outcome = False, None

    def _end_process(self) -> int:
        process, self._process = self._process, None
        return (process and process.end()) or 0

    def _receive(self) -> None:
        # The bound keeps a worker that never stops sending from holding up its owner.
        for _ in range(10_000):
            if self._process is None or not self._process.line.poll():
                return
            try:
                kind, value = self._process.line.recv()
            except (EOFError, OSError, KeyboardInterrupt) as error:
                # After an interrupt half a message may have been read, so the line is of no more use.
                code = self._end_process()
                if self._is_busy and self._outcome is None:
                    self._outcome = ("lost", code)
                if isinstance(error, KeyboardInterrupt):
                    raise
                return
            if kind == "event":
                self._events.append(value)
            else:
                self._outcome = (kind, value)


def wait(workers: Iterable[AnyWorker], timeout: float) -> list[AnyWorker]:
    """The busy workers that have events or are done, as soon as there is one or the time is up."""
    watched = list(workers)
    if watched and not any(worker.is_done or worker._events for worker in watched):
        multiprocessing.connection.wait(_lines(watched), timeout)
    return [worker for worker in watched if worker.is_done or worker._events]


def notify(event: object) -> None:
    """Send an event to this worker's owner at once."""
    assert _owner is not None
    _owner.send(("event", event))


def _lines(workers: Iterable[Worker[Any, Any]]) -> list[Connection]:
    return [worker._process.line for worker in workers if worker._process is not None]


class _Process:
    """One life of a worker. It ends when `end` is called, when this object is dropped, or at exit."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        owners = own_scope()
        scope = owners._replace(folder=new_folder(owners.folder, "worker-"), mark=owners.new_mark())
        self.line, far_end = multiprocessing.Pipe()
        try:
            with far_end:
                child = subprocess.Popen(
                    [sys.executable, "-c", _BOOT, str(far_end.fileno()), *sys.path],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    pass_fds=[far_end.fileno()],
                    env={**os.environ, MARK_VARIABLE: scope.mark},
                    # A session of its own keeps Ctrl-C from the worker: its owner decides when it stops.
                    start_new_session=True,
                )
        except OSError as error:
            raise SetupError(f"cannot start a worker ({error.strerror}): try a lower --jobs") from None
        self.end = weakref.finalize(self, _bury, child, scope, self.line)
        with suppress(OSError):
            self.line.send(scope)
            self.line.send(function)


def _bury(child: subprocess.Popen[bytes], scope: ProcessScope, line: Connection) -> int:
    Tree(scope.mark, [child.pid]).kill()
    remove_folder(scope.folder)
    line.close()
    return child.wait()


def serve(descriptor: int) -> None:
    """A worker's whole life. It ends when the owner's end of the line closes."""
    global _owner
    tune_interpreter()
    # A signal meant for the owner must not leave a traceback from here. SIG_IGN would pass to the commands.
    signal.signal(signal.SIGINT, lambda *_: None)
    _owner = Connection(descriptor)
    with suppress(EOFError, ConnectionError):
        enter_scope(_owner.recv())
        function = _owner.recv()
        while True:
            _owner.send_bytes(_answer(function, _owner.recv_bytes()))


def _answer(function: Callable[[Any], Any], request: bytes) -> bytes:
    try:
        return pickle.dumps(("result", function(pickle.loads(request))))
    except Exception as error:
        where = "\n" + traceback.format_exc()
        try:
            message = pickle.dumps(("error", (error, where)))
            pickle.loads(message)
        except Exception:
            message = pickle.dumps(("error", (RuntimeError(f"{type(error).__name__}: {error}"), where)))
        return message
