"""What runs on a Dask worker.

A task runs in a forked process, as it would locally, since a Dask thread can be neither killed nor trusted
with Z3.
"""

import hashlib
import pickle
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import distributed

from fuzz.campaign.pool import LocalPool
from fuzz.campaign.settings import Settings
from fuzz.campaign.tasks import Emit
from fuzz.checks.bench import Bench
from fuzz.checks.examine import TRIVIAL
from fuzz.errors import SetupError
from fuzz.native import self_test, strict_available

# A forked process keeps Z3's cache for the next task, but must not outlive its campaign for long.
_IDLE_SECONDS = 15.0


def _source_digest() -> str:
    """Two checkouts can differ under one version number."""
    root, digest = Path(__file__).parents[2], hashlib.sha256()
    for package in ("fuzz", "oracle", "shrinker"):
        for path in sorted((root / package).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


SOURCE_DIGEST = _source_digest()
# On a worker: the pools of one process each that wait for a task, with their pickled settings.
_idle: dict[LocalPool, tuple[bytes, threading.Timer]] = {}
_lock = threading.Lock()


def _retire(pool: LocalPool) -> None:
    with _lock:
        if _idle.pop(pool, None) is not None:
            pool.close()


def _start(settings: bytes, task: bytes) -> LocalPool:
    # One fork at a time, or a process would inherit another's end of a pipe.
    with _lock:
        pool = next((pool for pool, (own, _) in _idle.items() if own == settings), None)
        if pool is None:
            pool = LocalPool(pickle.loads(settings), 1)
        else:
            _idle.pop(pool)[1].cancel()
        pool.submit(pickle.loads(task))
        return pool


def run_on_worker(topic: str, key: str, settings: bytes, task: bytes) -> bytes | None:
    """Events go out as they come, and again with the result, which may overtake them."""
    worker, pool = distributed.get_worker(), _start(settings, task)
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
                _idle[pool] = (settings, timer)
            timer.start()


def trivial_reply(bench: Bench) -> str | None:
    if bench.target.compiler is None:
        return None
    (reply,) = bench.verdicts([TRIVIAL])
    return f"{reply.finished.describe()} ({reply.verdict or 'no verdict'})"


@dataclass(frozen=True)
class Examine:
    """Raises SetupError unless the worker would answer as the coordinator's machine does."""

    digest: str
    reply: str | None

    def run(self, bench: Bench, settings: Settings, emit: Emit) -> None:
        if self.digest != SOURCE_DIGEST:
            raise SetupError("its uirfuzz has other source than this one: install the same, and restart it")
        if (reply := trivial_reply(bench)) != self.reply:
            raise SetupError(f"on a trivial file its compiler {reply}, and here it {self.reply}")
        if (toolchain := settings.target.toolchain) is not None:
            self_test(toolchain)
            if settings.target.has_strict_build and not strict_available(toolchain):
                raise SetupError(f"AddressSanitizer does not work there: {toolchain.sanitizer_cure}")
