"""Seeing into a Python compiler with no change to it. hook.py is the half that runs inside it."""

import itertools
import os
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from fuzz.compilers.backtraces import Frame
from fuzz.compilers.compiler import ProcessCompiler, tidied
from fuzz.compilers.session import Session, hooked
from fuzz.process import Finished, scratch_dir, system
from fuzz.source import Source

_SESSION_SECONDS = 120.0


class Jump(NamedTuple):
    """From one line to the next that ran in the same function. Line 0 is outside the function."""

    file: str
    start: int
    end: int


class Trace(NamedTuple):
    """What one run of the compiler did."""

    jumps: dict[Jump, int]  # Each with its rank in the order in which they were first made.
    raised_at: list[Frame]  # The stack of the last exception that was raised afresh, innermost first.


class _Written(msgspec.Struct):
    jumps: dict[str, list[tuple[int, int, int]]]
    raised_at: list[Frame]
    cwd: str


@dataclass(frozen=True)
class TracedCompiler(ProcessCompiler):
    """Answers from the runs that `trace` has made, and starts the command afresh for any other program."""

    runs: dict[tuple[tuple[str, ...], bytes], tuple[Finished, Trace]] = field(default_factory=dict)
    _sessions: dict[tuple[tuple[str, ...], int], Session] = field(default_factory=dict)

    def close(self) -> None:
        while self._sessions:
            self._sessions.popitem()[1].close()

    def call(self, words: Sequence[str], sources: Sequence[Source], seconds: float) -> Finished:
        known = self.runs.get((tuple(words), sources[0].data)) if len(sources) == 1 else None
        return known[0] if known else super().call(words, sources, seconds)

    def trace(self, words: Sequence[str], sources: Sequence[Source], seconds: float, server: int = 0) -> None:
        """Runs them from one start of the command, through any wrapper. Without Python it runs none.

        Calls that name different servers may be made side by side.
        """
        if not system.CAN_FORK:
            self._trace_each_afresh(words, sources, seconds)
            return
        key = tuple(words)
        with ExitStack() as ending:
            session = self._sessions.pop((key, server), None)
            session = session or Session(self, words, seconds + _SESSION_SECONDS)
            ending.push(session)
            for source in sources:
                if (finished := session.call([source], seconds, traces=True)) is None:
                    return
                with suppress(OSError, msgspec.DecodeError):
                    self.runs[key, source.data] = finished, _read(session.read("trace"))
            # One that has to run alone would keep every other call waiting.
            if not self.runs_alone:
                self._sessions[key, server] = session
                ending.pop_all()

    def _trace_each_afresh(self, words: Sequence[str], sources: Sequence[Source], seconds: float) -> None:
        """As many as fit into `seconds`."""
        deadline = time.monotonic() + seconds
        for source in itertools.takewhile(lambda _: time.monotonic() < deadline, sources):
            with scratch_dir() as folder:
                env = hooked(self, folder / "hook") | {"UIRFUZZ_TRACE": str(folder / "trace")}
                finished = tidied(
                    self.start([*words, source.write(folder / "0")], folder, seconds, env), folder
                )
                try:
                    self.runs[tuple(words), source.data] = finished, _read((folder / "trace").read_bytes())
                except (OSError, msgspec.DecodeError):
                    return


def _read(trace: bytes) -> Trace:
    written = msgspec.json.decode(trace, type=_Written)
    paths = {file: os.path.normpath(os.path.join(written.cwd, file)) for file in written.jumps}
    jumps = {Jump(paths[file], start, end): at for file in paths for start, end, at in written.jumps[file]}
    return Trace(jumps, [Frame(paths[file], line) for file, line in written.raised_at if file in paths])
