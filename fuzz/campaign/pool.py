"""Where tasks run. A pool hides whether that is in forked workers or on a cluster."""

import errno
import os
import time
import traceback
import typing
from typing import Any, NamedTuple, Protocol

from fuzz.campaign.settings import Settings
from fuzz.campaign.tasks import Done, Runner, Task, full_disk, require_scratch_space
from fuzz.errors import InternalError, SetupError
from fuzz.process import Worker, WorkerLost, notify, wait

# A task that sends nothing for this long has hung, since every command in it has a limit of its own.
_PATIENCE_SECONDS = 900.0


class Message(NamedTuple):
    """An "event" carries what the task emitted and "done" a Done. The others end it too, with a reason."""

    task: Task
    kind: typing.Literal["event", "done", "lost", "error"]
    content: Any


class Pool(Protocol):
    @property
    def size(self) -> int:
        """How many tasks keep it busy. It takes one or two more if asked."""

    @property
    def tasks(self) -> list[Task]:
        """Those that were submitted and have not ended."""

    def submit(self, task: Task) -> None: ...

    def poll(self, seconds: float) -> list[Message]:
        """What tasks have sent, as soon as there is something. Raises a task's SetupError."""

    def cancel(self, task: Task) -> None: ...

    def close(self) -> None: ...


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalPool:
    def __init__(self, settings: Settings, size: int, patience: float = _PATIENCE_SECONDS) -> None:
        self.size = size
        self._patience = patience
        self._runner = Runner(settings)
        self._idle: list[Worker[Task, Done]] = []
        self._busy: dict[Worker[Task, Done], Task] = {}
        self._last_heard: dict[Worker[Task, Done], float] = {}

    @property
    def tasks(self) -> list[Task]:
        return list(self._busy.values())

    def submit(self, task: Task) -> None:
        worker = self._idle.pop() if self._idle else Worker(lambda task: self._runner.run(task, notify))
        self._busy[worker], self._last_heard[worker] = task, time.monotonic()
        try:
            worker.submit(task)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise full_disk() from None
            raise

    def poll(self, seconds: float) -> list[Message]:
        messages = []
        for worker in wait(self._busy, seconds):
            # Asked first, so that every event is out before the result.
            is_done, task = worker.done, self._busy[worker]
            self._last_heard[worker] = time.monotonic()
            messages += [Message(task, "event", event) for event in worker.events()]
            if is_done:
                messages.append(self._finish(worker))
        for worker, task in list(self._busy.items()):
            if time.monotonic() - self._last_heard[worker] > self._patience:
                self.cancel(task)
                messages.append(Message(task, "lost", f"the worker was silent for {self._patience:g} s"))
        return messages

    def _finish(self, worker: Worker[Task, Done]) -> Message:
        task = self._busy.pop(worker)
        self._idle.append(worker)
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

    def cancel(self, task: Task) -> None:
        for worker in [worker for worker, running in self._busy.items() if running is task]:
            worker.kill()
            worker.events()
            del self._busy[worker]
            self._idle.append(worker)

    def close(self) -> None:
        for worker in (*self._idle, *self._busy):
            worker.kill()


def run_all(pool: Pool, tasks: list[Task]) -> typing.Iterator[Any]:
    """The results of tasks whose events do not matter, in order."""
    results: dict[int, Any] = {}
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
                    results[positions[id(task)]] = content.result
        yield results.pop(wanted)
