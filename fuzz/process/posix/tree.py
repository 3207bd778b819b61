"""Find and kill everything that a process started.

A process belongs to a tree if its parent does, if it is in a leader's session, or if it carries the tree's
mark. The mark is what survives `setsid` and double forks. Marks are paths, so the mark of an owner covers
those of all its workers and commands.
"""

import os
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from fuzz.process.census import GONE, is_running, wait_while
from fuzz.process.launch import MARK_VARIABLE

# Every command pays for these look-ups, and /proc answers several times faster than psutil.
HAS_PROC = sys.platform == "linux"


class Tree:
    """`older` are processes that ran just before the leaders were started, and so need no look."""

    def __init__(self, mark: str, leaders: Iterable[int], older: Iterable[int] = ()) -> None:
        self._mark = mark
        self._members = set(leaders)
        self._sessions = set(self._members)
        self._strangers = {os.getpid(), *older}

    def members(self) -> set[int]:
        present = set(psutil.pids())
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
        wait_while(lambda: any(map(is_running, stopped)))

    def _belongs(self, pid: int) -> bool:
        try:
            is_related = os.getsid(pid) in self._sessions or _parent(pid) in self._members
            return is_related or _carries(pid, self._mark)
        except GONE:
            return False


@contextmanager
def mark_descriptors(mark: str, folder: Path) -> Iterator[list[int]]:
    """macOS hides the environment of its own programs, /bin/sh among them. They show an open file."""
    if HAS_PROC:
        yield []
        return
    path = folder / _file_name(mark)
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT)
    try:
        yield [descriptor]
    finally:
        os.close(descriptor)
        path.unlink(missing_ok=True)


def _file_name(mark: str) -> str:
    return f"mark-{mark.replace('/', '-')}"


def _carries(pid: int, mark: str) -> bool:
    if HAS_PROC:
        return f"{MARK_VARIABLE}={mark}".encode() in _environment(pid)
    process = psutil.Process(pid)
    if variables := process.environ():
        return variables.get(MARK_VARIABLE, "").startswith(mark)
    return any(Path(file.path).name.startswith(_file_name(mark)) for file in process.open_files())


def _send(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, number)


def _parent(pid: int) -> int:
    return int(_status_fields(pid)[1]) if HAS_PROC else psutil.Process(pid).ppid()


def _environment(pid: int) -> bytes:
    if environment := _read_proc(pid, "environ"):
        return environment
    wait_while(lambda: _is_in_exec(pid))
    return _read_proc(pid, "environ")


def _is_in_exec(pid: int) -> bool:
    """Its environment then reads as empty. It has memory, but its code has no address yet."""
    fields = _status_fields(pid)
    return int(fields[20]) > 0 and int(fields[23]) == 0


def _status_fields(pid: int) -> list[bytes]:
    """The fields of /proc/PID/stat that follow the command's name."""
    fields = _read_proc(pid, "stat").rpartition(b")")[2].split()
    if not fields:
        raise ProcessLookupError(pid)
    return fields


def _read_proc(pid: int, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        return file.read()
