"""Where tasks run. A pool hides whether that is in local workers or on a cluster."""

import os
import time
import traceback
import typing
from collections.abc import Iterator, Sequence
from contextlib import closing
from importlib import import_module
from typing import Any, NamedTuple, Protocol, TypeVar

from fuzz.errors import InternalError, SetupError
from fuzz.process import Worker, WorkerLost, notify, require_scratch_space, wait
from fuzz.workers.task import Task, WorkerContext

T = TypeVar("T")

# A task that sends nothing for this long has hung, since every command in it has a limit of its own.
PATIENCE_SECONDS = 900.0


class Message(NamedTuple):
    """News of a task. An "event" carries what it emitted, and "done" its result.

    The other kinds end the task too, with a reason: its worker was "lost", or it raised an "error".
    """

    task: Task[Any]
    kind: typing.Literal["event", "done", "lost", "error"]
    content: Any


class Pool(Protocol):
    """Runs tasks side by side."""

    @property
    def size(self) -> int:
        """How many tasks keep it busy. It takes one or two more if asked."""

    @property
    def tasks(self) -> list[Task[Any]]:
        """Those that were submitted and have not ended."""

    def submit(self, task: Task[Any]) -> None: ...

    def poll(self, seconds: float) -> list[Message]:
        """What tasks have sent, as soon as there is something. Raises a task's SetupError."""

    def cancel(self, task: Task[Any]) -> None: ...

    def close(self) -> None: ...


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _TaskRunner:
    """The function of a pool's worker. Unpickling it there imports `preloaded`, before any task has come."""

    def __init__(self, preloaded: Sequence[str]) -> None:
        self.preloaded = preloaded

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._context = WorkerContext(notify)
        for module in state["preloaded"]:
            import_module(module)

    def __call__(self, task: Task[Any]) -> Any:
        return self._context.run(task)


class LocalPool:
    """Workers on this machine.

    If modules are named to `preload`, the workers start at once and import them. So does one more, for a task
    that is not to wait for the others.
    """

    def __init__(self, size: int | None = None, preload: Sequence[str] = ()) -> None:
        self.size = size or all_cores()
        self._idle: list[Worker[Task[Any], Any]] = []
        self._busy: dict[Worker[Task[Any], Any], Task[Any]] = {}
        self._last_heard: dict[Worker[Task[Any], Any], float] = {}
        for _ in range(self.size + 1 if preload else 0):
            self._idle.append(Worker(_TaskRunner(preload)))
            self._idle[-1].start()

    @property
    def tasks(self) -> list[Task[Any]]:
        return list(self._busy.values())

    def submit(self, task: Task[Any]) -> None:
        worker = self._idle.pop() if self._idle else Worker(_TaskRunner(()))
        self._busy[worker], self._last_heard[worker] = task, time.monotonic()
        worker.submit(task)

    def poll(self, seconds: float) -> list[Message]:
        messages = []
        for worker in wait(self._busy, seconds):
            # Asked first, so that every event is out before the result.
            is_done, task = worker.is_done, self._busy[worker]
            self._last_heard[worker] = time.monotonic()
            messages += [Message(task, "event", event) for event in worker.events()]
            if is_done:
                messages.append(self._finish(worker))
        for worker, task in list(self._busy.items()):
            if time.monotonic() - self._last_heard[worker] > PATIENCE_SECONDS:
                self.cancel(task)
                messages.append(Message(task, "lost", f"the worker was silent for {PATIENCE_SECONDS:g} s"))
        return messages

    def _finish(self, worker: Worker[Task[Any], Any]) -> Message:
        task = self._busy.pop(worker)
        del self._last_heard[worker]
        self._idle += [worker] if worker.is_running else []
        try:
            return Message(task, "done", worker.result())
        except WorkerLost as error:
            # On a full disk a new worker dies at once, and so would every other.
            require_scratch_space()
            return Message(task, "lost", str(error))
        except SetupError:
            raise
        except Exception as error:
            return Message(task, "error", "".join(traceback.format_exception(error.__cause__ or error)))

    def cancel(self, task: Task[Any]) -> None:
        for worker in [worker for worker, running in self._busy.items() if running is task]:
            worker.kill()
            del self._busy[worker], self._last_heard[worker]

    def close(self) -> None:
        for worker in (*self._idle, *self._busy):
            worker.kill()


def run_all(pool: Pool, tasks: Sequence[Task[T]]) -> Iterator[T]:
    """The results of tasks whose events do not matter, in order."""
    results: dict[int, T] = {}
    positions = {id(task): at for at, task in enumerate(tasks)}
    submitted = 0
    for wanted in range(len(tasks)):
        while wanted not in results:
            while submitted < len(tasks) and submitted - wanted - len(results) < pool.size:
                pool.submit(tasks[submitted])
                submitted += 1
            for task, kind, content in pool.poll(1.0):
                if kind in ("lost", "error"):
                    raise InternalError(content)
                if kind == "done":
                    results[positions[id(task)]] = content
        yield results.pop(wanted)


def run_locally(tasks: Sequence[Task[T]], jobs: int | None) -> Iterator[T]:
    """As `run_all`.

    Tasks that could not run side by side run in this process, which saves starting a worker.
    """
    if min(len(tasks), jobs or all_cores()) > 1:
        with closing(LocalPool(jobs)) as pool:
            yield from run_all(pool, tasks)
    else:
        with WorkerContext() as context:
            yield from map(context.run, tasks)
