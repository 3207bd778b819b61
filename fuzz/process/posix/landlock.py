"""Confinement on Linux. It binds a thread and its children, so a throwaway thread starts the command."""

import ctypes
import os
import platform
import socket
import struct
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from subprocess import Popen

from fuzz.errors import SetupError
from fuzz.process.grants import Grants, Starter
from fuzz.process.posix import seccomp

NAME = "Landlock"

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_SET_DUMPABLE, _SET_SECCOMP, _SET_NO_NEW_PRIVS = 4, 22, 38
# The versions of Landlock that first guard these. Before the first, any file can be emptied.
_TRUNCATION, _SIGNALS, _NAMED_SOCKETS = 3, 6, 9
_EXECUTE, _WRITE, _READ, _LIST, _TRUNCATE, _CONNECT = 1, 2, 4, 8, 1 << 14, 1 << 16
_MAKE_DEVICES = 1 << 6 | 1 << 11
_OF_FILES = _EXECUTE | _WRITE | _READ | _TRUNCATE
_SCOPES = 0b11  # Signals and abstract sockets.
# Root keeps only CAP_DAC_OVERRIDE and CAP_FOWNER, to work in a folder that a student's account owns.
_ROOT_CAPABILITIES, _CAPABILITIES_VERSION = 0b1010, 0x20080522


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: object) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    if (result := getattr(_libc(), function)(*words)) < 0:
        raise SetupError(f"the kernel refuses {NAME} or seccomp ({os.strerror(ctypes.get_errno())})")
    return int(result)


@cache
def version() -> int:
    return _call("syscall", _CREATE_RULESET, 0, 0, 1)


def start(popen: Starter, argv: Sequence[str], grants: Grants) -> Popen[bytes]:
    if version() < _TRUNCATION or platform.machine() not in seccomp.ARCHITECTURES:
        raise SetupError("it needs Linux 6.2 or later, on x86-64 or arm64")

    def confined() -> Popen[bytes]:
        _restrict_thread(grants)
        return popen(argv)

    with ThreadPoolExecutor(1) as throwaway:
        return throwaway.submit(confined).result()


def _restrict_thread(grants: Grants) -> None:
    guards_sockets = version() >= _NAMED_SOCKETS
    handled = (2 * _TRUNCATE - 1) | _CONNECT * guards_sockets
    attributes = struct.pack("QQQ", handled, 0, _SCOPES * (version() >= _SIGNALS))
    ruleset = _call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    try:
        rights = (_EXECUTE | _READ | _LIST, handled & ~_MAKE_DEVICES, _LIST)
        for paths, right in zip((grants.readable, grants.writable, grants.listable), rights, strict=True):
            for path in paths:
                _allow(ruleset, str(path), right)
        _call("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        _call("syscall", _RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)
    # Until this thread ends the command shares its confinement, and so could trace us through it.
    _call("prctl", _SET_DUMPABLE, 0, 0, 0, 0)
    header, held = struct.pack("Ii", _CAPABILITIES_VERSION, 0), ctypes.create_string_buffer(24)
    _call("capget", header, held)
    kept = struct.unpack_from("I", held)[0] & _ROOT_CAPABILITIES
    _call("capset", header, struct.pack("6I", kept, kept, 0, 0, 0, 0))
    internet = (socket.AF_INET, socket.AF_INET6) * grants.has_network
    steps = seccomp.program((*internet, *[socket.AF_UNIX] * guards_sockets))
    address = ctypes.cast(ctypes.c_char_p(steps), ctypes.c_void_p).value
    _call("prctl", _SET_SECCOMP, 2, struct.pack("HP", len(steps) // 8, address), 0, 0)


def _allow(ruleset: int, path: str, rights: int) -> None:
    # A path that has gone is simply not granted, and nor is what a link in its place leads to.
    with suppress(OSError):
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        try:
            rule = struct.pack("=Qi", rights if os.path.isdir(descriptor) else rights & _OF_FILES, descriptor)
            _call("syscall", _ADD_RULE, ruleset, 1, rule, 0)
        finally:
            os.close(descriptor)
