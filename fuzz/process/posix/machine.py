"""Clearing up after an owner, locks, and the limits that this machine sets."""

import atexit
import fcntl
import os
import resource
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from fuzz.process.posix.tree import Tree

CAN_FORK = True

# The janitor waits for the end of a pipe that only the owner holds. It is a shell until then, as that is
# far cheaper to start and to keep than Python.
_JANITOR_WAITS = 'read line; exec "$@"'
_JANITOR_CLEARS = """
import shutil, sys
sys.path.insert(0, sys.argv[1])
from fuzz.process.posix.tree import Tree
Tree(sys.argv[2], []).kill()
shutil.rmtree(sys.argv[3], ignore_errors=True)
"""
_UNLOCKS_AND_REMOVES = '[ -L "$1" ] || chmod -R u+rwx "$1"; rm -rf "$1"'


def start_janitor(mark: str, folder: Path) -> None:
    """What carries `mark` then ends with this process, and `folder` goes even after kill -9."""
    clears = [sys.executable, "-c", _JANITOR_CLEARS, str(Path(__file__).parents[3]), mark, str(folder)]
    waits, quiet = ["/bin/sh", "-c", _JANITOR_WAITS, "janitor", *clears], subprocess.DEVNULL
    janitor = subprocess.Popen(
        waits, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, cwd="/", start_new_session=True
    )
    atexit.register(_end_processes, mark, janitor)


def _end_processes(mark: str, janitor: subprocess.Popen[bytes]) -> None:
    Tree(mark, []).kill()
    with janitor:
        janitor.kill()


def remove_stubborn(folder: Path) -> None:
    """One that a command has locked, or nested too deeply for Python."""
    subprocess.run(["/bin/sh", "-c", _UNLOCKS_AND_REMOVES, "sh", folder], capture_output=True)


def lock(file: BinaryIO) -> None:
    """Waits for a lock that lasts until the file is closed, if the file system has locks."""
    with suppress(OSError):
        fcntl.flock(file, fcntl.LOCK_EX)


def obstacle_to_building(folder: Path, least_bytes: int) -> str | None:
    """What keeps a program from being built and run in a scratch folder, with the cure."""
    if 0 <= (most := resource.getrlimit(resource.RLIMIT_FSIZE)[0]) < least_bytes:
        return f"`ulimit -f` limits files to {most:,} bytes, too few to build C: raise it"
    if os.statvfs(folder).f_flag & getattr(os, "ST_NOEXEC", 0):
        return f"{folder.parent} is mounted noexec: set TMPDIR to a folder that is not"
    return None


def has_address_limit() -> bool:
    return resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY
