"""Reads what hooks.c and gpu.cuh say on a kernel's stderr."""

import re
from collections.abc import Callable
from typing import NamedTuple

from fuzz.native.kernel import KernelRun
from fuzz.text import printable

_FAULT = re.compile(rb"^uirfuzz-fault (\d{1,9}) ([\w-]+) (.*)$", re.MULTILINE)
_COPIED = re.compile(rb"^uirfuzz-copied (\d{1,20})$", re.MULTILINE)
_SITE = re.compile(r"\{(?:line (\d+)|address ([0-9a-f]+))\}")


class Fault(NamedTuple):
    """One thing that a kernel may not do."""

    row: int
    kind: str
    message: str
    lines: tuple[int, ...]  # Those of the text that the message names.


class WatchedRun(NamedTuple):
    """A run, with its first fault, the next if that was a read of unset memory, and any fatal one."""

    run: KernelRun
    faults: tuple[Fault, ...] = ()
    copied: int = 0  # The bytes that UIR_COPY moved.


def read(run: KernelRun, stderr: bytes, line_at: Callable[[str], int] = lambda address: 0) -> WatchedRun:
    """`line_at` gives the line of the text for an address in hex, or 0."""
    faults = []
    for row, kind, said in _FAULT.findall(stderr):
        words, *rest = _SITE.split(printable(said, 600))
        lines = [
            int(line) if line else line_at(address)
            for line, address in zip(rest[::3], rest[1::3], strict=True)
        ]
        words += "".join(
            f" on line {line}" * bool(line) + more for line, more in zip(lines, rest[2::3], strict=True)
        )
        faults.append(Fault(int(row), kind.decode(), words, tuple(filter(None, lines))))
    copied = _COPIED.search(stderr)
    return WatchedRun(run, tuple(faults), int(copied[1]) if copied else 0)
