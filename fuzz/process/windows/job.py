"""A job object holds a process and all that it starts. Windows ends them when its last handle is closed."""

import ctypes
import subprocess
import time
from collections.abc import Mapping
from ctypes import c_size_t, c_uint32, c_uint64, c_void_p
from functools import cache
from typing import Any

from fuzz.process.census import wait_while

_PROCESS_LIST, _EXTENDED_LIMITS = 3, 9
_LIMITS_PROCESSES, _LIMITS_MEMORY, _NO_CRASH_DIALOG, _KILLS_ON_CLOSE = 0x8, 0x200, 0x400, 0x2000
_CREATE_SUSPENDED, _NO_ERROR_DIALOGS = 0x4, 0x8003
# A virus scanner may hold a program that has just been built.
_IN_USE, _PAUSES = 32, (0.02, 0.2, 1.0)
_MOST_LISTED = 8192
# The status that a process which we end leaves behind: that of Ctrl-C.
_KILLED = 0xC000013A
_STATUS_SEVERITIES = (0x8, 0xC)


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION."""

    _fields_ = (
        ("times", c_uint64 * 2),
        ("flags", c_uint32),
        ("working_set", c_size_t * 2),
        ("processes", c_uint32),
        ("affinity", c_size_t),
        ("classes", c_uint32 * 2),
        ("io_counters", c_uint64 * 6),
        ("process_memory", c_size_t),
        ("job_memory", c_size_t),
        ("peaks", c_size_t * 2),
    )


class _ProcessList(ctypes.Structure):
    """JOBOBJECT_BASIC_PROCESS_ID_LIST."""

    _fields_ = (("assigned", c_uint32), ("listed", c_uint32), ("pids", c_size_t * _MOST_LISTED))


@cache
def kernel32() -> ctypes.WinDLL:
    library = ctypes.WinDLL("kernel32", use_last_error=True)
    library.CreateJobObjectW.restype = c_void_p
    # Children inherit this. One that crashes, or lacks a DLL, would otherwise wait behind a dialog.
    library.SetErrorMode(_NO_ERROR_DIALOGS)
    return library


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


def _start_suspended(line: str, options: Mapping[str, Any]) -> subprocess.Popen[bytes]:
    """So that it cannot start another process before it is in the job."""
    flags, pauses = _CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP, [*_PAUSES]
    while True:
        try:
            return subprocess.Popen(line, stdin=subprocess.DEVNULL, creationflags=flags, **options)
        except OSError as error:
            if error.winerror != _IN_USE or not pauses:
                raise
        time.sleep(pauses.pop(0))


class Job:
    """A process in a job of its own. Ctrl-C does not reach it: its owner decides when it stops."""

    def __init__(self, line: str, options: Mapping[str, Any], most: tuple[int, int] | None = None) -> None:
        """`options` are Popen's. Windows grants it no more committed bytes and processes than `most`."""
        self._handle = c_void_p(_checked(kernel32().CreateJobObjectW(None, None)))
        limits = _Limits(flags=_KILLS_ON_CLOSE | _NO_CRASH_DIALOG)
        if most:
            limits.flags |= _LIMITS_MEMORY | _LIMITS_PROCESSES
            limits.job_memory, limits.processes = most
        try:
            settings = (_EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits))
            _checked(kernel32().SetInformationJobObject(self._handle, *settings))
            self.process = _start_suspended(line, options)
            self._admit()
        except BaseException:
            kernel32().CloseHandle(self._handle)
            raise

    def _admit(self) -> None:
        process = c_void_p(int(self.process._handle))  # type: ignore[attr-defined]
        try:
            _checked(kernel32().AssignProcessToJobObject(self._handle, process))
        except BaseException:
            self.process.kill()
            raise
        # Popen has closed the handle of the first thread, which ResumeThread would need.
        ctypes.windll.ntdll.NtResumeProcess(process)

    def members(self) -> set[int]:
        found = _ProcessList()
        query = (_PROCESS_LIST, ctypes.byref(found), ctypes.sizeof(found), None)
        kernel32().QueryInformationJobObject(self._handle, *query)
        return set(found.pids[: found.listed])

    def end(self) -> int:
        """Kills whatever is left. The exit code is negative for a crash, as it is for a signal elsewhere."""
        try:
            kernel32().TerminateJobObject(self._handle, c_uint32(_KILLED))
            code = self.process.wait()
            # Until they have gone, they keep their files from being removed.
            wait_while(self.members)
        finally:
            kernel32().CloseHandle(self._handle)
        return ctypes.c_int32(code).value if code >> 28 in _STATUS_SEVERITIES else code
