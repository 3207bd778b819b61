"""Clearing up after an owner, locks, and the limits that this machine sets."""

import atexit
import ctypes
import msvcrt
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from fuzz.process.windows.job import kernel32

CAN_FORK = False

_EXCLUSIVE = 2
# It waits for the end of a pipe that only the owner holds. The jobs' processes may then take a moment to go.
_JANITOR = """
import os, shutil, sys, time
sys.stdin.buffer.read()
for _ in range(50):
    shutil.rmtree(sys.argv[1], ignore_errors=True)
    if not os.path.exists(sys.argv[1]):
        break
    time.sleep(0.1)
"""


def start_janitor(mark: str, folder: Path) -> None:
    """The jobs end their processes by themselves, so only the folder needs one."""
    words, quiet = [sys.executable, "-IS", "-c", _JANITOR, str(folder)], subprocess.DEVNULL
    # With a hidden console of its own, it outlasts the closing of the user's.
    flags = subprocess.CREATE_NO_WINDOW
    janitor = subprocess.Popen(
        words, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, cwd=folder.parent, creationflags=flags
    )
    atexit.register(_dismiss, janitor)


def _dismiss(janitor: subprocess.Popen[bytes]) -> None:
    """It has the patience for a file that a virus scanner still holds."""
    with suppress(subprocess.TimeoutExpired):
        janitor.communicate(timeout=1)


def remove_stubborn(folder: Path) -> None:
    """One that holds read-only files. `rd` does not follow a junction."""
    subprocess.run(f'rd /s /q "{folder.name}"', shell=True, cwd=folder.parent, capture_output=True)


def lock(file: BinaryIO) -> None:
    handle, from_the_start = ctypes.c_void_p(msvcrt.get_osfhandle(file.fileno())), (ctypes.c_uint64 * 4)()
    kernel32().LockFileEx(handle, _EXCLUSIVE, 0, 1, 0, from_the_start)


def obstacle_to_building(folder: Path, least_bytes: int) -> str | None:
    return None


def has_address_limit() -> bool:
    return False
