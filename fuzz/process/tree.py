"""Find, measure and kill everything that a process started.

A process belongs to a tree if its parent does, if it is in a leader's session, or if its
environment carries the tree's mark. The mark is what survives `setsid` and double forks. Marks are
paths, so the mark of an owner covers those of all its workers and commands.
"""

import os
import signal
import sys
import time
from collections.abc import Iterable
from contextlib import suppress

from fuzz.process.system import HAS_POSIX

if HAS_POSIX:
    import psutil

MARK_VARIABLE = "UIRFUZZ_OWNER"

# The longest wait for a process to finish an exec, or to die of SIGKILL.
_SETTLE_SECONDS = 1.0
_PAUSE_SECONDS = 0.0005
# Process ids cannot go all the way round in this time.
_YOUNG_SECONDS = 1.0


class Tree:
    def __init__(self, mark: str, leaders: Iterable[int], *, just_started: bool = False) -> None:
        """`just_started` promises that the leaders are new, which spares a look at older processes."""
        self._mark = f"{MARK_VARIABLE}={mark}".encode()
        self._members = set(leaders)
        self._sessions = set(self._members)
        self._strangers = {os.getpid()}
        self._first_pid = min(self._members) if just_started else 0
        self._born = time.monotonic()

    def members(self) -> set[int]:
        present = self._candidates()
        self._members &= present
        self._strangers &= present
        for pid in sorted(present - self._members - self._strangers):
            (self._members if self._belongs(pid) else self._strangers).add(pid)
        return set(self._members)

    def kill(self) -> None:
        """Stop the members until no new one appears, so that none forks away, then kill them all."""
        stopped: set[int] = set()
        try:
            # A process that forks and exits during one look leaves a child that only the next one sees.
            self.members()
            while fresh := self.members() - stopped:
                stopped |= fresh
                _send(fresh, signal.SIGSTOP)
        finally:
            _send(stopped, signal.SIGKILL)
        deadline = time.monotonic() + _SETTLE_SECONDS
        while any(map(is_running, stopped)) and time.monotonic() < deadline:
            time.sleep(_PAUSE_SECONDS)

    def _candidates(self) -> set[int]:
        pids = psutil.pids()
        young = time.monotonic() - self._born < _YOUNG_SECONDS
        if young and self._first_pid and (newest := _newest_pid()) >= self._first_pid:
            return {pid for pid in pids if self._first_pid <= pid <= newest}
        return set(pids)

    def _belongs(self, pid: int) -> bool:
        try:
            if os.getsid(pid) in self._sessions or _parent(pid) in self._members:
                return True
            return self._mark in _environment(pid)
        except (OSError, psutil.Error):
            return False


def resident_bytes(pids: Iterable[int]) -> int:
    total = 0
    for pid in pids:
        with suppress(psutil.Error):
            total += psutil.Process(pid).memory_info().rss
    return total


def is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _send(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, number)


# Every command pays for the look-ups below, and on Linux /proc answers several times faster than psutil.


def _newest_pid() -> int:
    """The id that the system gave out last, or 0 if it does not say."""
    try:
        with open("/proc/loadavg", "rb", buffering=0) as file:
            return int(file.read().split()[-1])
    except OSError:
        return 0


def _parent(pid: int) -> int:
    if sys.platform != "linux":
        return psutil.Process(pid).ppid()
    return int(_status_fields(pid)[1])


def _environment(pid: int) -> bytes:
    if sys.platform != "linux":
        return os.fsencode(f"{MARK_VARIABLE}={psutil.Process(pid).environ().get(MARK_VARIABLE)}")
    deadline = time.monotonic() + _SETTLE_SECONDS
    while not (environment := _read_proc(pid, "environ")):
        # The environment also reads as empty in the middle of an exec, while the code has no address yet.
        fields = _status_fields(pid)
        has_memory, has_code = int(fields[20]) > 0, int(fields[23]) > 0
        if not has_memory or has_code or time.monotonic() > deadline:
            return _read_proc(pid, "environ")
        time.sleep(_PAUSE_SECONDS)
    return environment


def _status_fields(pid: int) -> list[bytes]:
    """The fields of /proc/PID/stat that follow the command's name."""
    fields = _read_proc(pid, "stat").rpartition(b")")[2].split()
    if not fields:
        raise ProcessLookupError(pid)
    return fields


def _read_proc(pid: int, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        return file.read()
