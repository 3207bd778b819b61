"""A Python compiler that is started once, and forked for each call. hook.py is the half inside it."""

import itertools
import json
import os
import select
import shutil
import stat
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec

from fuzz.compilers.compiler import ProcessCompiler, tidied
from fuzz.compilers.reach import Probe, Reach, read_probes
from fuzz.errors import SetupError
from fuzz.process import Finished, scratch_dir
from fuzz.process.scope import remove_folder
from fuzz.source import TRIVIAL, Source

_LONGEST_SECONDS = 3600.0
_LOOK_SECONDS = 0.02


def hooked(compiler: ProcessCompiler, folder: Path) -> dict[str, str]:
    """Puts hook.py in a new folder, and gives the variable that makes any Python run it first."""
    folder.mkdir()
    shutil.copyfile(Path(__file__).with_name("hook.py"), folder / "sitecustomize.py")
    return {
        "PYTHONPATH": os.pathsep.join(
            filter(None, [str(folder), compiler.sandbox.variables.get("PYTHONPATH")])
        )
    }


class Session(ExitStack):
    """The server for one command. It is over after anything unusual, and at once if there is no Python.

    Given `skipped`, it has all the other probes.
    """

    def __init__(
        self,
        compiler: ProcessCompiler,
        words: Sequence[str],
        seconds: float = _LONGEST_SECONDS,
        *,
        skipped: frozenset[Probe] | None = None,
    ):
        super().__init__()
        self.calls, self.skipped = 0, skipped
        self._folder = folder = self.enter_context(scratch_dir())
        self.call_folder, hook, case = folder / "call", folder / "hook", TRIVIAL.write(folder / "first")
        env = hooked(compiler, hook) | {"UIRFUZZ_SERVE": str(folder), "UIRFUZZ_CASE": str(case)}
        self._probes: dict[str, list[Probe]] = {}
        if skipped is not None:
            (folder / "probes").mkdir()
            (folder / "probes" / "skipped").write_text(json.dumps([*skipped]))
            shutil.copyfile(Path(__file__).with_name("probes.py"), hook / "uirfuzz_probes.py")

        def serve() -> None:
            with suppress(SetupError):
                compiler.start([*words, case], folder, seconds, env)

        self._server = threading.Thread(target=serve, daemon=True)
        # The server leaves when the pipes are closed, which comes before this.
        self.callback(self._server.join, 1.0)
        self._requests, self._replies = self._pipe("requests"), self._pipe("replies")
        self._server.start()

    def _pipe(self, name: str) -> int:
        """Open at both ends, so that neither side waits for the other to open it."""
        os.mkfifo(self._folder / name)
        self.callback(os.close, pipe := os.open(self._folder / name, os.O_RDWR))
        return pipe

    def call(self, sources: Sequence[Source], seconds: float, *, traces: bool = False) -> Finished | None:
        """None if the session is over. The call's files stay in `call_folder` until the next."""
        folder, started = self.call_folder, time.monotonic()
        _clear(folder)
        for at, source in enumerate(sources):
            source.write(folder / str(at))
        request = {"folder": str(folder), "files": len(sources), "seconds": seconds, "traces": traces}
        os.write(self._requests, json.dumps(request).encode() + b"\n")
        self.calls += 1
        while not select.select([self._replies], [], [], _LOOK_SECONDS)[0]:
            if not self._server.is_alive():
                return None
        with suppress(OSError, ValueError):
            code, out, err = int(os.read(self._replies, 16)), self.read("out"), self.read("err")
            return tidied(Finished(code, out, err, time.monotonic() - started), folder)
        return None

    def read(self, name: str) -> bytes:
        return _read_plain_file(self.call_folder / name)

    def reach(self) -> Reach:
        """Of the last call. One that left by `os._exit` has told nothing."""
        reach = Reach()
        try:
            for key, passed in (line.split(":") for line in self.read("reached").decode().split()):
                if key not in self._probes:
                    self._probes[key] = read_probes(
                        _read_plain_file(self._folder / "probes" / f"{int(key, 16):08x}.json")
                    )
                reach.probes.update(self._probes[key])
                reach.passed.update(itertools.compress(self._probes[key], bytes.fromhex(passed)))
        except (OSError, ValueError, msgspec.DecodeError):
            reach.is_whole = False
        return reach


def _is_ordinary(folder: Path) -> bool:
    """A compiler may have put a link in its place, or locked it."""
    mode = folder.lstat().st_mode
    return stat.S_ISDIR(mode) and mode & stat.S_IRWXU == stat.S_IRWXU


def _clear(folder: Path) -> None:
    """Leaves only the empty folders of the cases, since making them anew takes as long as a small call."""
    try:
        if not _is_ordinary(folder):
            raise OSError
        for entry in [*folder.iterdir()]:
            if entry.name.isdigit() and _is_ordinary(entry):
                for file in [*entry.iterdir()]:
                    file.unlink()
            else:
                entry.unlink()
    except OSError:
        remove_folder(folder)


def _read_plain_file(path: Path) -> bytes:
    """A confined compiler could leave a link to what it may not read itself, or a pipe."""
    if path.resolve() != path or not path.is_file():
        raise OSError
    return path.read_bytes()
