"""Spares the search the start of a Python compiler, for as long as warm and cold calls answer alike."""

import itertools
import re
import shutil
import threading
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from fuzz.compilers.backtraces import exception_line
from fuzz.compilers.compiler import ProcessCompiler
from fuzz.compilers.reach import Probe, Reach
from fuzz.compilers.replies import has_crashed
from fuzz.compilers.session import Session
from fuzz.process import Finished, system
from fuzz.process.turns import one_at_a_time
from fuzz.source import TRIVIAL, Source

# These calls of a server are made cold as well. The second is the first to find its modules imported.
_COLD_SAMPLE = (2, 34)
# Of so many commands the servers are kept, since a class has a compiler for each student.
_MOST_SERVED = 8
# A new server has a new seed for its hashes, and so meets what depends on the order of a set.
_MOST_CALLS = 256
_PYTHON = re.compile(r"(python|pypy)[\d.]*|uv|poetry|pipenv|.*\.py")
# A shell script that hands its arguments on, and has no other look at them or at the answer.
_HANDS_ON = re.compile(
    r"""\#!.*\b(?:ba|da|z)?sh\n
    (?: [ \t]* (?: \#.* | set\ [-\w ]+ | (?:cd\ |export\ |\w+=) (?:(?!\$\{?[1-9@*]|RANDOM)[^;\n])* )? \n )*
    (?:exec\ )? (?:\w+=\S*\ )* (?P<program>"[^"\n]*"|\S+) (?: '[^']*' | [^|;&<>`'\n] )* "\$@" \s*""",
    re.VERBOSE,
)
_SETS_VARIABLES = re.compile(r"(?:.*/)?env|\w+=.*")
_PARTICULARS = re.compile(rb"\S*case\.uir|\d+")


def starts_python_plainly(compiler: ProcessCompiler) -> bool:
    """A warm call goes round any wrapper, so one that might change an answer is always run."""
    # `env` only sets variables, which the server then has too.
    program = next(itertools.dropwhile(_SETS_VARIABLES.fullmatch, compiler.argv), "")
    if compiler.sandbox.wrap or not system.CAN_FORK:
        return False
    with suppress(OSError):
        if _PYTHON.fullmatch(Path(program).name):
            return True
        with open(shutil.which(program) or Path(compiler.cwd or "", program), errors="replace") as file:
            text = file.read(2000)
        wrapper = _HANDS_ON.fullmatch(text)
        return bool(
            _PYTHON.fullmatch(Path(wrapper["program"].strip('"')).name)
            if wrapper
            else re.match(r"#!.*\b(python|uv )", text)
        )
    return False


def has_cheap_calls(compiler: ProcessCompiler) -> bool:
    """Whether it is served warm, or is a native program by itself. A timing would differ from run to run."""
    with suppress(OSError), open(Path(compiler.cwd or "", compiler.argv[0]), "rb") as file:
        if len(compiler.argv) == 1 and b"\0" in file.read(64):
            return True
    return starts_python_plainly(compiler)


@dataclass
class _Served:
    """One command of one compiler, in one worker."""

    is_on: bool = True
    idle: list[Session] = field(default_factory=list)
    crashes: set[str] = field(default_factory=set)  # Those that a cold call has shown too.


class Sessions(ExitStack):
    """A worker's servers, which last from one task to the next."""

    def __init__(self) -> None:
        super().__init__()
        self._served: dict[tuple[str, ...], _Served] = {}  # The latest to be used comes last.
        self._plain: dict[tuple[str, ...], bool] = {}
        # None until a search asks what its calls reach. A shrink does not, and probes slow a server's start.
        self.skipped: frozenset[Probe] | None = None
        self._lock = threading.Lock()
        self.callback(self._close_all_but, 0)

    def _close_all_but(self, latest: int) -> None:
        for served in [*reversed(self._served.values())][latest:]:
            while served.idle:
                served.idle.pop().close()

    def skip(self, probes: frozenset[Probe]) -> None:
        """New servers go without these probes. An old one ends if it lacks others, or has most of these."""
        self.skipped = probes
        for served in self._served.values():
            for session in served.idle[:]:
                own = session.skipped
                if own is None or not (own <= probes and len(probes) <= 2 * len(own)):
                    served.idle.remove(session)
                    session.close()

    def _is_plain(self, compiler: ProcessCompiler) -> bool:
        key = (str(compiler.cwd), *compiler.argv)
        if key not in self._plain:
            self._plain[key] = starts_python_plainly(compiler)
        return self._plain[key]

    def serves(self, compiler: ProcessCompiler, words: Sequence[str]) -> bool:
        """Whether such a call will be warm."""
        return self._is_plain(compiler) and self.of(compiler, words).is_on

    def warmed(self, compiler: ProcessCompiler, reach: Reach) -> ProcessCompiler:
        """What its calls run is added to `reach`."""
        if not self._is_plain(compiler):
            return compiler
        return _WarmCompiler(**vars(compiler), sessions=self, reach=reach)

    def of(self, compiler: ProcessCompiler, words: Sequence[str]) -> _Served:
        with self._lock:
            key = (str(compiler.cwd), *compiler.argv, *words)
            self._served[key] = served = self._served.pop(key, _Served())
            self._close_all_but(_MOST_SERVED)
            return served


@dataclass(frozen=True, kw_only=True)
class _WarmCompiler(ProcessCompiler):
    """Any call that ends oddly is made again cold, so limits and crashes are always those of a real start."""

    sessions: Sessions
    reach: Reach

    def call(self, words: Sequence[str], sources: Sequence[Source], seconds: float) -> Finished:
        served = self.sessions.of(self, words)
        if not served.is_on:
            self.reach.is_whole = False
            return super().call(words, sources, seconds)
        try:
            session = served.idle.pop()
        except IndexError:
            session = Session(replace(self, runs_alone=False), words, skipped=self.sessions.skipped)
        with ExitStack() as ending:
            ending.push(session)
            with one_at_a_time() if self.runs_alone else nullcontext():
                # A script gets its probes only once a first call has shown which file it is.
                is_ready = session.calls or session.call([TRIVIAL], seconds)
                warm = session.call(sources, seconds) if is_ready else None
            if warm:
                self.reach.add(session.reach())
            crash = _crash_of(warm) if warm else None
            is_sampled = session.calls in _COLD_SAMPLE or (crash and crash not in served.crashes)
            if warm is None:
                served.is_on = session.calls > 1
            elif is_sampled and _gist(cold := super().call(words, sources, seconds)) != _gist(warm):
                served.is_on = False
                # One crash of a cold call is evidence. Any other answer may owe something to the server.
                if has_crashed(cold):
                    return cold
            else:
                served.crashes.update(filter(None, [crash]))
                if session.calls < _MOST_CALLS:
                    served.idle.append(session)
                    ending.pop_all()
                return warm
        return super().call(words, sources, seconds)


def _crash_of(finished: Finished) -> str | None:
    if not has_crashed(finished):
        return None
    return "crash " + exception_line(_PARTICULARS.sub(b"", finished.stderr).decode(errors="replace"))


def _gist(finished: Finished) -> tuple[int, list[bytes]]:
    """Less what may differ between two cold calls too: paths, numbered names, and their order."""
    return finished.code, sorted(_PARTICULARS.sub(b"", finished.stdout).split())
