"""Runs tasks in other processes, here or on a Dask cluster. It knows nothing of fuzzing."""

from collections.abc import Callable
from typing import Any

from fuzz.errors import SetupError
from fuzz.workers.pool import LocalPool, Message, Pool, all_cores, run_all, run_locally
from fuzz.workers.task import Task, WorkerContext

__all__ = [
    "LocalPool",
    "Message",
    "Pool",
    "Task",
    "WorkerContext",
    "all_cores",
    "open_cluster",
    "run_all",
    "run_locally",
]


def open_cluster(
    address: str, jobs: int | None, entrance_test: Task[Any], say: Callable[[str], None]
) -> Pool:
    try:
        from fuzz.workers.cluster import ClusterPool
    except ImportError:
        raise SetupError("--scheduler needs Dask: install it with pip install 'uirfuzz[cluster]'") from None
    return ClusterPool(address, jobs, entrance_test, say)
