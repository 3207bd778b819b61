"""What runs on a Dask worker.

A task runs in a process of its own, as it would locally, since a Dask thread can be neither killed nor
trusted with Z3.
"""

import hashlib
import pickle
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import distributed

from fuzz.errors import SetupError
from fuzz.workers.pool import LocalPool
from fuzz.workers.task import Task, WorkerContext

# An idle process keeps its caches for the next task, but must not outlive its campaign for long.
_IDLE_SECONDS = 15.0


def _source_digest() -> str:
    """Two checkouts can differ under one version number."""
    root, digest = Path(__file__).parents[2], hashlib.sha256()
    for package in ("fuzz", "oracle", "shrinker"):
        for path in sorted((root / package).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


SOURCE_DIGEST = _source_digest()
# On a Dask worker: the pools of one process each that wait for a task.
_idle: dict[LocalPool, threading.Timer] = {}
_lock = threading.Lock()


def _retire(pool: LocalPool) -> None:
    with _lock:
        if _idle.pop(pool, None) is not None:
            pool.close()


def _start(task: bytes) -> LocalPool:
    with _lock:
        pool, timer = _idle.popitem() if _idle else (LocalPool(1), None)
    if timer is not None:
        timer.cancel()
    pool.submit(pickle.loads(task))
    return pool


def run_on_worker(topic: str, key: str, task: bytes) -> bytes | None:
    """Events go out as they come, and again with the result, which may overtake them."""
    worker, pool = distributed.get_worker(), _start(task)
    events: list[Any] = []
    try:
        # Dask cancels the tasks of a client that has gone, even by kill -9, but leaves their threads running.
        while getattr(worker.state.tasks.get(key), "state", None) == "executing":
            for _, kind, content in pool.poll(0.2):
                if kind != "event":
                    return pickle.dumps((events, kind, content))
                worker.log_event(topic, (key, len(events), pickle.dumps(content)))
                events.append(content)
        return None
    finally:
        if pool.tasks:
            pool.close()
        else:
            timer = threading.Timer(_IDLE_SECONDS, _retire, [pool])
            timer.daemon = True
            with _lock:
                _idle[pool] = timer
            timer.start()


@dataclass(frozen=True)
class Entrance:
    """The first task of each Dask worker.

    It raises SetupError unless the worker has our source and passes `test`.
    """

    digest: str
    test: Task[Any]

    def run(self, context: WorkerContext) -> None:
        if self.digest != SOURCE_DIGEST:
            raise SetupError("its uirfuzz has other source than this one: install the same, and restart it")
        self.test.run(context)
