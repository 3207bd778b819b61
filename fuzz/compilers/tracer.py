"""Runs inside the user's Python, as its `sitecustomize`, and notes which branches the compiler takes.

It may meet any Python 3, so it needs only the standard library. The folder that UIRFUZZ_TRACE names holds
the programs `0.uir`, `1.uir`... For each, a fork of this process runs the compiler on it, and leaves
`N.out`, `N.err`, `N.trace` and at last `N.code`. That saves starting Python and importing its library.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

_SECONDS = 5
_MOST_BYTES = 16 << 20
_LIBRARY = os.path.dirname(os.__file__) + os.sep


def _is_own(file: str) -> bool:
    return not file.startswith((_LIBRARY, "<")) and "-packages" + os.sep not in file and file != __file__


def _run_the_shadowed() -> None:
    """Without this, our being first on the path would switch off the user's or the system's own."""
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this


def _fork_for_each(folder: str, case: str) -> str:
    """Returns only in a child, with the stem of the files that it is to write."""
    import contextlib
    import gc
    import json
    import resource
    import shutil
    import signal

    number = 0
    while os.path.exists((stem := os.path.join(folder, str(number))) + ".uir"):
        shutil.copyfile(stem + ".uir", case)
        if not (child := os.fork()):
            for descriptor, suffix in ((1, ".out"), (2, ".err")):
                os.dup2(os.open(stem + suffix, os.O_WRONLY | os.O_CREAT), descriptor)
            resource.setrlimit(resource.RLIMIT_FSIZE, (_MOST_BYTES, _MOST_BYTES))
            signal.alarm(_SECONDS)
            return stem
        status = os.waitpid(child, 0)[1]
        if not os.WIFEXITED(status) or not os.path.exists(stem + ".trace"):
            break
        with open(stem + ".code", "w") as file:
            file.write(str(os.WEXITSTATUS(status)))
        if number == 0:
            with open(stem + ".trace") as file:
                for name in json.load(file)["libraries"]:
                    with contextlib.suppress(Exception):
                        __import__(name)
            # The user's modules are compiled once, and not into the user's folder.
            sys.pycache_prefix, sys.dont_write_bytecode = os.path.join(folder, "..", "cache"), False
            gc.freeze()
        number += 1
    os._exit(0)


def _trace(stem: str) -> None:
    import atexit
    import json
    import threading

    # For each file, the jumps from line to line, with when each was first made. 0 is outside the function.
    jumps: dict[str, dict[tuple[int, int], int] | None] = {}
    clock = iter(range(sys.maxsize))
    errors: list[BaseException] = []
    raised_at: list[tuple[str, int]] = []

    def note_error(frame: FrameType | None, error: BaseException) -> None:
        is_passed_on = any(known is error or known is error.__context__ for known in errors[-2:])
        errors.append(error)
        stack = []
        while frame is not None:
            stack += [(frame.f_code.co_filename, frame.f_lineno)] * _is_own(frame.f_code.co_filename)
            frame = frame.f_back
        # `sys.exit(main())` only hands on what was decided further in.
        if not is_passed_on and not (isinstance(error, SystemExit) and len(stack) <= 2):
            raised_at[:] = stack[:8]

    def on_call(frame: FrameType, event: str, argument: Any) -> Any:
        file, last = frame.f_code.co_filename, 0
        if file not in jumps:
            jumps[file] = {} if _is_own(file) else None
        made = jumps[file]
        is_function = frame.f_code.co_flags & 1
        if made is None or not (is_function or frame.f_globals.get("__name__") == "__main__"):
            return None

        def on_event(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal last
            if event != "exception":
                line = frame.f_lineno if event == "line" else 0
                if (last, line) not in made:
                    made[last, line] = next(clock)
                last = line
            elif not isinstance(argument[1], (StopIteration, GeneratorExit)):
                note_error(frame, argument[1])
            return on_event

        return on_event

    def write() -> None:
        sys.settrace(None)
        taken = {file: [(*jump, at) for jump, at in made.items()] for file, made in jumps.items() if made}
        files = {name: getattr(module, "__file__", None) or "<" for name, module in list(sys.modules.items())}
        libraries = [name for name, file in files.items() if not _is_own(file) and name != "__main__"]
        # A wrapper in Python ends after the compiler that it started, whose trace is the one to keep.
        if not os.path.exists(stem + ".trace"):
            with open(stem + ".trace", "w") as out:
                facts = {"jumps": taken, "raised_at": raised_at, "libraries": libraries, "cwd": os.getcwd()}
                out.write(json.dumps(facts))

    atexit.register(write)
    threading.settrace(on_call)
    sys.settrace(on_call)


def _start() -> None:
    _run_the_shadowed()
    folder, case = os.environ["UIRFUZZ_TRACE"], os.environ["UIRFUZZ_CASE"]
    if case in sys.argv and hasattr(os, "fork"):
        stem = os.environ.get("UIRFUZZ_STEM") or _fork_for_each(folder, case)
        os.environ["UIRFUZZ_STEM"] = stem
        _trace(stem)


if __name__ == "sitecustomize":
    _start()
