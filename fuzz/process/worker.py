"""Python processes that apply a function to requests, and can be killed at any moment.

A worker is spawned afresh and gets only what can be pickled. A fork would copy the locks of the owner's
threads in whatever state they were in, and Windows has none.
"""

import os
import pickle
import signal
import sys
import time
import traceback
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Generic, TypeVar

from fuzz.errors import SetupError
from fuzz.process.backends import system
from fuzz.process.command import describe_exit
from fuzz.process.launch import Launch
from fuzz.process.scope import ProcessScope, enter_scope, new_folder, own_scope, remove_folder
from fuzz.tuning import tune_interpreter

Request = TypeVar("Request")
Result = TypeVar("Result")
AnyWorker = TypeVar("AnyWorker", bound="Worker[Any, Any]")

# The owner's search path is set before any import, so that no file in the working folder is taken for a
# module.
_BOOT = "import sys; sys.path[:] = sys.argv[1:-1]; from fuzz.process.worker import serve; serve(sys.argv[-1])"
# Inside a worker, the line to its owner.
_owner: Any = None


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
            _wait_for_news([self], left)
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
            try:
                if self._process is None or not system.has_news(self._process.child):
                    return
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
        _wait_for_news(watched, timeout)
    return [worker for worker in watched if worker.is_done or worker._events]


def notify(event: object) -> None:
    """Send an event to this worker's owner at once."""
    assert _owner is not None
    _owner.send(("event", event))


def _wait_for_news(workers: Iterable[Worker[Any, Any]], seconds: float | None) -> None:
    system.wait_for_lines([worker._process.child for worker in workers if worker._process], seconds)


class _Process:
    """One life of a worker. It ends when `end` is called, when this object is dropped, or at exit."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        owners = own_scope()
        scope = owners._replace(folder=new_folder(owners.folder, "worker-"), mark=owners.new_mark())
        launch = Launch([sys.executable, "-c", _BOOT, *sys.path], os.environ, scope.mark, scope.folder)
        try:
            self.child = system.WorkerProcess(launch)
        except OSError as error:
            raise SetupError(f"cannot start a worker ({error.strerror}): try a lower --jobs") from None
        self.line = self.child.line
        self.end = weakref.finalize(self, _bury, self.child, scope)
        with suppress(OSError):
            self.line.send(scope)
            self.line.send(function)


def _bury(child: system.WorkerProcess, scope: ProcessScope) -> int:
    code = child.end()
    remove_folder(scope.folder)
    return code


def serve(line: str) -> None:
    """A worker's whole life. It ends when the owner's end of the line closes."""
    global _owner
    tune_interpreter()
    # A signal meant for the owner must not leave a traceback from here. SIG_IGN would pass to the commands.
    signal.signal(signal.SIGINT, lambda *_: None)
    _owner = system.line_to_owner(line)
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
