"""What runs on Dask's workers and scheduler, and where they may listen.

A task runs in a process of its own, as it would locally, since a Dask thread can be neither killed nor
trusted with Z3.
"""

import hashlib
import pickle
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import distributed
from distributed.comm import parse_address, parse_host_port

from fuzz.errors import SetupError
from fuzz.workers.pool import LocalPool
from fuzz.workers.task import Task, WorkerContext

# An idle process keeps its caches for the next task, but must not outlive its campaign for long.
_IDLE_SECONDS = 15.0


class Exposed(SetupError):
    """A part of the cluster is open to strangers. Results are unpickled, so they could run code here."""


def require_tls_or_loopback(who: str, address: str) -> None:
    """Dask's TLS always demands a certificate of both sides, so the scheme is enough."""
    scheme, location = parse_address(address)
    is_safe = scheme == "tls"
    if scheme == "tcp":
        with suppress(OSError, ValueError):
            found = socket.getaddrinfo(parse_host_port(location, 0)[0], None)
            is_safe = all(ip_address(host).is_loopback for *_, (host, *_) in found)
    if not is_safe:
        raise Exposed(
            f"{who} at {address!r} is neither tls:// nor tcp:// on loopback, and whoever reaches it can "
            "run code on this machine: start the cluster with TLS, as in docs/clusters.md"
        )


def listen_addresses(dask_scheduler: Any) -> list[str]:
    """The address that a scheduler announces hides a wildcard, and every listener but the first."""
    return [listener.listen_address for listener in dask_scheduler.listeners]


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


def run_on_worker(topic: str, task: bytes) -> bytes | None:
    """Events go out as they come, and again with the result, which may overtake them."""
    worker = distributed.get_worker()
    require_tls_or_loopback("a worker", worker.listen_address)
    key, pool = worker.get_current_task(), _start(task)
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
