"""Forked processes that apply a function to requests, and can be killed at any moment."""

import multiprocessing.connection
import os
import pickle
import signal
import sys
import time
import traceback
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Generic, NoReturn, TypeVar

from fuzz.errors import SetupError
from fuzz.process.estate import Estate
from fuzz.process.scratch import move_into, own_estate
from fuzz.process.text import describe_exit

Request = TypeVar("Request")
Result = TypeVar("Result")
AnyWorker = TypeVar("AnyWorker", bound="Worker[Any, Any]")

# Inside a worker, the line to its owner.
_owner: Connection | None = None
_workers: "weakref.WeakSet[Worker[Any, Any]]" = weakref.WeakSet()


class WorkerLost(Exception):
    """A worker died, or was killed because it overran its time."""

    def __init__(self, message: str, overran: bool = False) -> None:
        super().__init__(message)
        self.overran = overran


class WorkerTraceback(Exception):
    """Where in the worker an exception came from. It is the cause of the one raised in the owner."""


class Worker(Generic[Request, Result]):
    """Applies `function` to one request at a time, in a process that is forked on the first `submit`."""

    def __init__(self, function: Callable[[Request], Result]) -> None:
        self._function = function
        self._process: _Process | None = None
        self._busy = False
        self._outcome: tuple[str, Any] | None = None
        self._events: list[Any] = []
        _workers.add(self)

    def __enter__(self) -> "Worker[Request, Result]":
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()

    @property
    def busy(self) -> bool:
        """Whether a request was submitted whose result has not been taken."""
        return self._busy

    @property
    def done(self) -> bool:
        """Whether `result` would return or raise at once."""
        self._receive()
        return self._outcome is not None

    def submit(self, request: Request) -> None:
        if self._busy:
            raise RuntimeError("the worker is busy: take its result first")
        message = pickle.dumps(request)
        self._receive()
        if self._process is None:
            self._process = _Process(self._function)
        self._busy = True
        # If the worker has just died, `result` says so.
        with suppress(OSError):
            self._process.line.send_bytes(message)

    def result(self, timeout: float | None = None) -> Result:
        """The answer to the last request. A worker that has none within `timeout` seconds is killed."""
        if not self._busy:
            raise RuntimeError("the worker has no request: submit one first")
        deadline = None if timeout is None else time.monotonic() + timeout
        while not self.done:
            left = None if deadline is None else deadline - time.monotonic()
            if left is not None and left <= 0:
                self.kill()
                raise WorkerLost(f"the worker did not finish within {timeout:g} s", overran=True)
            multiprocessing.connection.wait(_lines([self]), left)
        assert self._outcome is not None
        kind, value = self._outcome
        self._busy, self._outcome = False, None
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
        try:
            self._receive()
        finally:
            process, self._process = self._process, None
            self._busy, self._outcome = False, None
            if process is not None:
                process.end()

    def _receive(self) -> None:
        # The bound keeps a worker that never stops sending from holding up its owner.
        for _ in range(10_000):
            if self._process is None or not self._process.line.poll():
                return
            try:
                message = self._process.line.recv_bytes()
            except (EOFError, OSError):
                process, self._process = self._process, None
                code = process.end()
                if self._busy and self._outcome is None:
                    self._outcome = ("lost", code)
                return
            except KeyboardInterrupt:
                # Half a message may have been read, so the line is of no more use.
                process, self._process = self._process, None
                self._outcome = ("lost", process.end()) if self._busy else None
                raise
            kind, value = pickle.loads(message)
            if kind == "event":
                self._events.append(value)
            else:
                self._outcome = (kind, value)

    def _disown(self) -> None:
        """In a forked copy of the owner: the process is not ours, so start afresh."""
        if self._process is not None:
            self._process.disown()
        self._process, self._busy, self._outcome, self._events = None, False, None, []


def wait(workers: Iterable[AnyWorker], timeout: float | None = None) -> list[AnyWorker]:
    """The workers that have events or are `done`, as soon as there is one.

    The list is empty after `timeout` seconds, or at once if no worker is busy.
    """
    watched = list(workers)
    deadline = None if timeout is None else time.monotonic() + timeout
    while True:
        ready = [worker for worker in watched if worker.done or worker._events]
        left = None if deadline is None else deadline - time.monotonic()
        if ready or not any(worker.busy for worker in watched) or (left is not None and left <= 0):
            return ready
        multiprocessing.connection.wait(_lines(watched), left)


def notify(event: object) -> None:
    """Send an event to this worker's owner at once. Outside a worker, do nothing."""
    if _owner is not None:
        _owner.send(("event", event))


def _lines(workers: Iterable[Worker[Any, Any]]) -> list[Connection]:
    return [worker._process.line for worker in workers if worker._process is not None]


class _Process:
    """One life of a worker. It ends when told to, when dropped, or at exit."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        estate = own_estate().for_worker()
        self.line, far_end = multiprocessing.Pipe()
        owner_pid = os.getpid()
        _flush_streams()
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            pid = os.fork()
            if pid == 0:
                self.line.close()
                _live_as_worker(function, far_end, estate, owner_pid)
            self._finalizer = weakref.finalize(self, _bury, pid, self.line, estate, owner_pid)
        except OSError as error:
            raise SetupError(f"cannot start a worker ({error.strerror}): try a lower --jobs") from None
        finally:
            far_end.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)

    def end(self) -> int:
        return self._finalizer() or 0

    def disown(self) -> None:
        self._finalizer.detach()
        self.line.close()


def _bury(pid: int, line: Connection, estate: Estate, owner_pid: int) -> int:
    if os.getpid() != owner_pid:
        return 0
    estate.clear(pid)
    line.close()
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def _live_as_worker(
    function: Callable[[Any], Any], line: Connection, estate: Estate, owner_pid: int
) -> NoReturn:
    global _owner
    try:
        os.setsid()
        # A handler rather than SIG_IGN, which the worker's commands would inherit.
        signal.signal(signal.SIGINT, lambda *_: None)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
        for worker in list(_workers):
            worker._disown()
        if _owner is not None:
            _owner.close()
        _owner = line
        move_into(estate)
        # An owner that died before the line above was cleared away without this worker.
        while os.getppid() == owner_pid:
            answer = _answer(function, line.recv_bytes())
            _flush_streams()
            line.send_bytes(answer)
    finally:
        os._exit(1)


def _answer(function: Callable[[Any], Any], request: bytes) -> bytes:
    try:
        return pickle.dumps(("result", function(pickle.loads(request))))
    except BaseException as error:
        where = "\n" + traceback.format_exc()
        try:
            message = pickle.dumps(("error", (error, where)))
            pickle.loads(message)
        except Exception:
            message = pickle.dumps(("error", (RuntimeError(f"{type(error).__name__}: {error}"), where)))
        return message


def _flush_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()
