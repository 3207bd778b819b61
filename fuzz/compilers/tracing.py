"""Seeing into a Python compiler with no change to it. tracer.py is the half that runs inside it."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec

from fuzz.compilers.backtraces import Frame
from fuzz.compilers.compiler import ProcessCompiler, tidied
from fuzz.process import Finished, scratch_dir
from fuzz.source import Source

_SECONDS_EACH = 0.5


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

    def call(self, words: Sequence[str], sources: Sequence[Source], seconds: float) -> Finished:
        known = self.runs.get((tuple(words), sources[0].data)) if len(sources) == 1 else None
        return known[0] if known else super().call(words, sources, seconds)

    def trace(self, words: Sequence[str], sources: Sequence[Source], seconds: float) -> None:
        """Runs them all from one start of the command. One that is not Python only answers the first."""
        with scratch_dir() as folder:
            hook, queue = folder / "hook", folder / "queue"
            for at, source in enumerate(sources):
                source._replace(files={}).write(queue, f"{at}.uir")
            files = {name: held for source in sources for name, held in source.files.items()}
            case = sources[0]._replace(files=files).write(folder / "0")
            hook.mkdir()
            shutil.copyfile(Path(__file__).with_name("tracer.py"), hook / "sitecustomize.py")
            search_path = os.pathsep.join(filter(None, [str(hook), self.sandbox.variables.get("PYTHONPATH")]))
            env = {"PYTHONPATH": search_path, "UIRFUZZ_TRACE": str(queue), "UIRFUZZ_CASE": str(case)}
            self.start([*words, case], folder, seconds + _SECONDS_EACH * len(sources), env)
            with suppress(OSError, ValueError, msgspec.DecodeError):
                for at, source in enumerate(sources):
                    finished, trace = _read(queue / str(at))
                    self.runs[tuple(words), source.data] = tidied(finished, folder), trace


def _read(stem: Path) -> tuple[Finished, Trace]:
    code, out, err, trace = (_bytes(stem.with_suffix(end)) for end in (".code", ".out", ".err", ".trace"))
    written = msgspec.json.decode(trace, type=_Written)
    paths = {file: os.path.normpath(os.path.join(written.cwd, file)) for file in written.jumps}
    jumps = {Jump(paths[file], start, end): at for file in paths for start, end, at in written.jumps[file]}
    stack = [Frame(paths[file], line) for file, line in written.raised_at if file in paths]
    return Finished(int(code), out, err, 0.0), Trace(jumps, stack)


def _bytes(path: Path) -> bytes:
    """A confined compiler could leave a link to what it may not read itself, or a pipe."""
    if path.resolve() != path.parent.parent.resolve() / path.parent.name / path.name or not path.is_file():
        raise OSError
    return path.read_bytes()
