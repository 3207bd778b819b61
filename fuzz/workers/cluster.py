"""A pool on a Dask cluster. Each task is pinned to a worker that has been examined."""

import gc
import logging
import pickle
import queue
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from typing import Any

import distributed

from fuzz.errors import SetupError
from fuzz.text import printable
from fuzz.workers import cluster_worker
from fuzz.workers.cluster_worker import SOURCE_DIGEST, Entrance, Exposed, require_tls_or_loopback
from fuzz.workers.pool import Message
from fuzz.workers.task import Task

_CONNECT_SECONDS = 5.0
_START_SECONDS = 30.0  # For the first workers to join and be examined.
_ROLL_CALL_SECONDS = 1.0
_CLOSE_SECONDS = 1.0
_SILENT_SCHEDULER_SECONDS = 30.0

_OnEnd = Callable[[str, Any], list[Message]]  # Takes a worker's address, and its future that has ended.


@dataclass
class _Job:
    """A task that has been sent to the worker at `address`."""

    task: Task[Any]
    address: str
    future: Any
    events_seen: int = 0


class ClusterPool:
    """Workers may come and go. Each must first run `entrance_test`, which raises SetupError if it is unfit.

    `say` is told of each worker that is left out, and of each that leaves.
    """

    def __init__(
        self, address: str, most: int | None, entrance_test: Task[Any], say: Callable[[str], None]
    ) -> None:
        self._address, self._most, self._say = address, most, say
        self._entrance = Entrance(SOURCE_DIGEST, entrance_test)
        self._present: dict[str, int] = {}  # Threads, by address.
        self._fit: set[str] = set()
        self._examining: dict[str, Any] = {}
        self._waiting: deque[Task[Any]] = deque()
        self._jobs: dict[str, _Job] = {}
        # Dask's threads leave here what is to be done, which `poll` then does.
        self._inbox: queue.SimpleQueue[Callable[[], list[Message]]] = queue.SimpleQueue()
        self._called_at = self._answered_at = time.monotonic()
        self._client = _connect(address)
        self._topic = f"uirfuzz-{self._client.id}"
        try:
            self._check_listeners()
            self._client.subscribe_topic(
                self._topic, lambda entry: self._inbox.put(partial(self._on_event, *entry[1]))
            )
            self._await_workers()
        except BaseException:
            self.close()
            raise

    @property
    def size(self) -> int:
        threads = sum(self._present[address] for address in self._fit)
        return max(1, min(threads, self._most or threads))

    @property
    def tasks(self) -> list[Task[Any]]:
        return [*self._waiting, *(job.task for job in self._jobs.values())]

    def submit(self, task: Task[Any]) -> None:
        self._waiting.append(task)
        self._assign()

    def poll(self, seconds: float) -> list[Message]:
        is_due = time.monotonic() - self._called_at > _ROLL_CALL_SECONDS
        messages = self._call_roll() if is_due else []
        with suppress(queue.Empty):
            messages += self._inbox.get(timeout=seconds)()
            for _ in range(self._inbox.qsize()):
                messages += self._inbox.get_nowait()()
        self._assign()
        return messages

    def cancel(self, task: Task[Any]) -> None:
        self._waiting = deque(other for other in self._waiting if other is not task)
        for key in [key for key, job in self._jobs.items() if job.task is task]:
            self._jobs.pop(key).future.release()

    def close(self) -> None:
        with suppress(OSError, distributed.TimeoutError):
            self._client.close(timeout=_CLOSE_SECONDS)

    def _check_listeners(self) -> None:
        try:
            addresses = self._client.run_on_scheduler(
                cluster_worker.listen_addresses, callback_timeout=_START_SECONDS
            )
        except Exception as error:
            raise SetupError(
                f"the scheduler cannot say where it listens ({error!r}): restart it with this uirfuzz"
            ) from None
        for address in addresses:
            require_tls_or_loopback("the scheduler's listener", address)

    def _await_workers(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        self._call_roll()
        while (self._examining or not self._present) and time.monotonic() < deadline:
            self.poll(0.1)
        for address in self._examining:
            self._say(f"worker {address} has not answered yet")
        if not self._fit:
            cure = "mend those named above" if self._present else "start one, as in docs/clusters.md"
            raise SetupError(f"the scheduler at {self._address} has no worker that can be used: {cure}")

    def _call_roll(self) -> list[Message]:
        self._called_at = time.monotonic()
        try:
            present = self._client.nthreads(callback_timeout=_ROLL_CALL_SECONDS)
        except (OSError, AttributeError, RuntimeError, distributed.TimeoutError):
            is_silent = self._called_at - self._answered_at > _SILENT_SCHEDULER_SECONDS
            if is_silent or self._client.status != "running":
                raise self._scheduler_lost() from None
            return []
        before, self._present, self._answered_at = self._present, present, self._called_at
        for address in present.keys() - before.keys():
            require_tls_or_loopback("a worker", address)
            # Only the standard library is named here, since the worker may have no uirfuzz.
            self._examining[address] = self._call(address, self._on_version, metadata.version, "uirfuzz")
        for address in before.keys() - present.keys():
            self._examining.pop(address, None)
            if address in self._fit:
                self._fit.remove(address)
                self._say(f"worker {address} has left" + ("" if self._fit else "; waiting for another"))
        orphans = [job.task for job in self._jobs.values() if job.address not in present]
        for task in orphans:
            self.cancel(task)
        return [Message(task, "lost", "the worker left the cluster") for task in orphans]

    def _scheduler_lost(self) -> SetupError:
        return SetupError(f"lost the scheduler at {self._address}: start it again, then go on with --resume")

    def _call(self, address: str, on_end: _OnEnd, *call: Any) -> Any:
        if self._client.status != "running":
            raise self._scheduler_lost()
        future = self._client.submit(*call, workers=[address], pure=False)
        future.add_done_callback(lambda done: self._inbox.put(partial(on_end, address, done)))
        return future

    def _send(self, address: str, on_end: _OnEnd, task: Task[Any]) -> Any:
        return self._call(address, on_end, cluster_worker.run_on_worker, self._topic, pickle.dumps(task))

    def _assign(self) -> None:
        load = Counter(job.address for job in self._jobs.values())
        for address in sorted(self._fit):
            for _ in range(min(len(self._waiting), self._present[address] - load[address])):
                task = self._waiting.popleft()
                future = self._send(address, self._on_end, task)
                self._jobs[future.key] = _Job(task, address, future)

    def _on_version(self, address: str, future: Any) -> list[Message]:
        if self._examining.pop(address, None) is None:
            return []
        ours, theirs = metadata.version("uirfuzz"), "no"
        with suppress(Exception):
            theirs = f"version {future.result(_CONNECT_SECONDS)} of"
        if theirs == f"version {ours} of":
            self._examining[address] = self._send(address, self._on_examined, self._entrance)
        else:
            self._leave_out(address, f"it has {theirs} uirfuzz: install version {ours} there")
        return []

    def _on_examined(self, address: str, future: Any) -> list[Message]:
        if self._examining.pop(address, None) is None:
            return []
        try:
            _, kind, content = pickle.loads(future.result(_CONNECT_SECONDS))
        except Exposed:
            raise
        except Exception as error:
            kind, content = "error", str(error) or type(error).__name__
        if kind == "done":
            self._fit.add(address)
        else:
            self._leave_out(address, content.strip().splitlines()[-1])
        return []

    def _leave_out(self, address: str, reason: str) -> None:
        self._say(f"worker {address} is left out: {printable(reason.encode(errors='replace'), 300)}")

    def _on_event(self, key: str, number: int, event: bytes) -> list[Message]:
        job = self._jobs.get(key)
        if job is None or number != job.events_seen:
            return []
        job.events_seen += 1
        return [Message(job.task, "event", pickle.loads(event))]

    def _on_end(self, address: str, future: Any) -> list[Message]:
        job = self._jobs.pop(future.key, None)
        if job is None:
            return []
        try:
            events, kind, content = pickle.loads(future.result(_ROLL_CALL_SECONDS * 2))
        except SetupError as error:
            raise SetupError(f"on worker {address}, {error}") from None
        except Exception as error:
            if self._client.status != "running":
                raise self._scheduler_lost() from None
            return [Message(job.task, "lost", f"{type(error).__name__}: {error}")]
        finally:
            future.release()
        late = [Message(job.task, "event", event) for event in events[job.events_seen :]]
        return [*late, Message(job.task, kind, content)]


def _connect(address: str) -> Any:
    require_tls_or_loopback("the scheduler", address)
    # Dask logs tracebacks for what is reported here in one line.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except Exception as error:
        # Dask tries again until its time is up, and keeps what went wrong as the cause of a cause.
        cause = str([error, *distributed.core.collect_causes(error)][-1]) or str(error)
    gc.collect()  # Closes the client that failed. At exit, that would hang and then print a traceback.
    if "ssl_context" in cause:
        cause = "no CA or no certificate is set"
    cure = "give the address that `dask scheduler` prints"
    if address.startswith("tls://"):
        cure += ", and set its CA, a certificate from that CA and the key, as in docs/clusters.md"
    raise SetupError(f"cannot reach a scheduler at {address!r} ({cause}): {cure}")
