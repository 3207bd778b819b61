"""What running processes hold, and waiting for them to go."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

# On macOS psutil raises SystemError for a process that is just exiting.
GONE = (OSError, SystemError, psutil.Error)
# The longest wait for a process to finish an exec, or to die once it is killed.
_SETTLE_SECONDS = 1.0
_PAUSE_SECONDS = 0.0005


def resident_bytes(pids: Iterable[int]) -> int:
    total = 0
    for pid in pids:
        with suppress(*GONE):
            total += psutil.Process(pid).memory_info().rss
    return total


def is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except GONE:
        return False


def wait_while(is_unsettled: Callable[[], object]) -> None:
    """For at most a second."""
    deadline = time.monotonic() + _SETTLE_SECONDS
    while is_unsettled() and time.monotonic() < deadline:
        time.sleep(_PAUSE_SECONDS)
