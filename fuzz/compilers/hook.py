"""Runs inside the user's Python, as its `sitecustomize`, and serves calls of the compiler by forking.

It may meet any Python 3, so it needs only the standard library. session.py is the other half. Each line of
the pipe `requests` asks for one call, with its files, and whether to trace it. The call leaves the files
`out`, `err`, and `trace` or `reached` in the folder that it names. Its exit code goes down `replies`.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any, NoReturn

_MOST_BYTES = 16 << 20
_LIBRARY = os.path.dirname(os.__file__) + os.sep


def _is_own(file: str) -> bool:
    is_ours = os.path.dirname(file) == os.path.dirname(__file__)
    return not file.startswith((_LIBRARY, "<")) and "-packages" + os.sep not in file and not is_ours


def _run_the_shadowed() -> None:
    """Without this, our being first on the path would switch off the user's or the system's own."""
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this


class _Arguments(list):  # type: ignore[type-arg]
    """`sys.argv`, whose class is changed to `_Unknown` while modules are imported ahead of the calls."""


class _Unknown(list):  # type: ignore[type-arg]
    """A module that reads its arguments as it is imported fails on these, and is imported in each call."""

    def _refuse(self, *_: Any) -> NoReturn:
        raise SystemExit

    __getitem__ = __iter__ = __len__ = __contains__ = __add__ = copy = pop = _refuse


class _Server:
    """The first call starts as Python would. What any call imports is then imported here, for those after."""

    def __init__(self, folder: str, case: str, probes: Any) -> None:
        self._folder, self._case, self._probes = folder, case, probes
        self._main: dict[str, Any] = {}  # How the first call was started, once that is known.
        self._code: Any = None
        self._tried = {"__main__"}  # The modules that have been imported here, or could not be.
        self._stamps: dict[str, int] = {}

    def serve(self) -> None:
        """Returns only in a call that Python is to start in its own way."""
        import json
        import signal

        sys.argv = _Arguments(sys.argv)
        requests, replies = (os.path.join(self._folder, name) for name in ("requests", "replies"))
        with open(requests, "rb") as asked, open(replies, "wb", buffering=0) as answers:
            for line in asked:
                if self._stamps != _stamps_of(self._stamps):
                    break
                request = json.loads(line)
                if not (child := os.fork()):
                    asked.close()
                    answers.close()
                    return self._become_a_call(request)
                # A call that takes too long ends the server, and with it all that the call started.
                signal.setitimer(signal.ITIMER_REAL, request["seconds"])
                status = os.waitpid(child, 0)[1]
                signal.setitimer(signal.ITIMER_REAL, 0)
                if not os.WIFEXITED(status):
                    break
                answers.write(b"%d\n" % os.WEXITSTATUS(status))
                if os.path.exists(learnt := os.path.join(self._folder, "learnt")):
                    with open(learnt) as file:
                        self._load(json.load(file))
                    os.remove(learnt)
        os._exit(0)

    def _load(self, learnt: dict[str, Any]) -> None:
        import contextlib
        import gc
        import importlib

        own_path = sys.path[:] if self._main else [learnt["path"][0], *sys.path]
        self._main, sys.path[:] = self._main or learnt, learnt["path"]
        self._tried.update(learnt["modules"])
        # A module that has to be imported in each call is compiled once too, and not into the user's folder.
        if sys.dont_write_bytecode:
            sys.pycache_prefix, sys.dont_write_bytecode = os.path.join(self._folder, "cache"), False
        arguments, arguments.__class__ = sys.argv, _Unknown
        for name in learnt["modules"]:
            with contextlib.suppress(BaseException):
                importlib.import_module(name)
        arguments.__class__, sys.path[:] = _Arguments, own_path
        if learnt is self._main and learnt["file"] and not learnt["module"]:
            self._code = (self._probes.code_of if self._probes else _compiled)(learnt["file"])
        files = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
        self._stamps = _stamps_of(file for file in (self._main["file"], *files) if file and _is_own(file))
        gc.freeze()
        # A call is too short to gain by collecting garbage often.
        gc.set_threshold(100_000)

    def _become_a_call(self, request: dict[str, Any]) -> None:
        import atexit
        import resource

        for descriptor, name in ((1, "out"), (2, "err")):
            os.dup2(os.open(os.path.join(request["folder"], name), os.O_WRONLY | os.O_CREAT), descriptor)
        resource.setrlimit(resource.RLIMIT_FSIZE, (_MOST_BYTES, _MOST_BYTES))
        at, names = sys.argv.index(self._case), (str(number) for number in range(request["files"]))
        sys.argv[at : at + 1] = [os.path.join(request["folder"], name, "case.uir") for name in names]
        atexit.register(self._note_what_was_imported)
        if request["traces"]:
            os.environ["UIRFUZZ_TRACE"] = path = os.path.join(request["folder"], "trace")
            _trace(path)
        if self._probes:
            atexit.register(self._probes.write, os.path.join(request["folder"], "reached"))
        if self._main.get("file"):
            self._run_main()

    def _note_what_was_imported(self) -> None:
        import json

        # Python has forgotten the script's `__file__` by now, but not its loader.
        main = sys.modules["__main__"]
        spec, file = main.__spec__, getattr(main.__loader__, "path", None)
        facts = {"file": file, "module": spec and spec.name, "path": sys.path}
        if modules := [name for name in sys.modules if name not in self._tried]:
            with open(os.path.join(self._folder, "learnt"), "w") as out:
                json.dump({**facts, "modules": modules}, out)

    def _run_main(self) -> NoReturn:
        """As Python would, but from the code that is compiled already."""
        import atexit
        import runpy
        import traceback

        code: Any = 0
        try:
            if self._code is None:
                runpy._run_module_as_main(self._main["module"])  # type: ignore[attr-defined]
            else:
                sys.modules["__main__"].__file__ = self._main["file"]
                exec(self._code, vars(sys.modules["__main__"]))
        except SystemExit as leaving:
            code = leaving.code or 0
        except BaseException as error:
            own_frames = error.__traceback__ and error.__traceback__.tb_next
            code = "".join(traceback.format_exception(type(error), error, own_frames)).rstrip()
        try:
            if not isinstance(code, int):
                print(code, file=sys.stderr)
            if "threading" in sys.modules:
                sys.modules["threading"]._shutdown()
            atexit._run_exitfuncs()
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(code & 255 if isinstance(code, int) else 1)


def _compiled(path: str) -> Any:
    with open(path, "rb") as file:
        return compile(file.read(), path, "exec", dont_inherit=True)


def _stamps_of(files: Any) -> dict[str, int]:
    return {file: os.stat(file).st_ctime_ns for file in files if os.path.exists(file)}


def _trace(path: str) -> None:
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
        # A wrapper in Python ends after the compiler that it started, whose trace is the one to keep.
        if not os.path.exists(path):
            with open(path, "w") as out:
                facts = {"jumps": taken, "raised_at": raised_at, "cwd": os.getcwd()}
                out.write(json.dumps(facts))

    atexit.register(write)
    threading.settrace(on_call)
    sys.settrace(on_call)


def _start() -> None:
    # It lies beside this file, and only in a session that wants it.
    has_probes = os.path.exists(os.path.join(os.path.dirname(__file__), "uirfuzz_probes.py"))
    probes = __import__("uirfuzz_probes") if has_probes else None
    _run_the_shadowed()
    folder, case = os.environ.get("UIRFUZZ_SERVE"), os.environ.get("UIRFUZZ_CASE", "")
    if folder and case in sys.argv and hasattr(os, "fork"):
        del os.environ["UIRFUZZ_SERVE"]
        _Server(folder, case, probes and probes.Probes(os.path.join(folder, "probes"), _is_own)).serve()
    elif "UIRFUZZ_TRACE" in os.environ:
        # There is no server, or it was a wrapper, which has started the compiler proper.
        _trace(os.environ["UIRFUZZ_TRACE"])


if __name__ == "sitecustomize":
    _start()
