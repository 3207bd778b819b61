"""The compiler under test, and starting one as the course's grader does."""

import locale
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Protocol

from fuzz.compilers.backtraces import switches
from fuzz.compilers.files import Stamps
from fuzz.compilers.replies import Reply, read_verdicts
from fuzz.errors import SetupError
from fuzz.process import Finished, Limits, Sandbox, scratch_dir, scratch_root, split_command, system
from fuzz.process.turns import one_at_a_time
from fuzz.source import Source
from oracle.dialect import Contract
from oracle.verdict import Judgement

GRADER_SECONDS = 10.0
# For one call, whose time limit the caller sets.
LIMITS = Limits(waits_for_output=True)
# For a compiler's first call, in which a build tool may have to build it.
BUILD_SECONDS = 120.0
# What a path of ours has beyond the scratch root.
_PATH_TAIL = 50


class Program(Protocol):
    """What a compiler is handed. Only the built-in one looks at the judgement, to save reading the text."""

    source: Source

    @property
    def judgement(self) -> Judgement: ...


class Compiler(ABC):
    """Whatever answers the commands. It is pickled for the workers."""

    command: str | None  # As the user typed it. None for the built-in compiler.
    # Calling the built-in compiler starts no process, and its failures are bugs in uirfuzz.
    is_built_in: ClassVar[bool] = False
    sandbox: Sandbox = Sandbox()

    @abstractmethod
    def verdicts(self, contract: Contract, programs: Sequence[Program], seconds: float) -> list[Reply]:
        """From one call, so more than one program needs a contract that prints verdicts."""

    @abstractmethod
    def translate(self, command: str, program: Program, seconds: float) -> Finished:
        """What a command such as `render` printed, and how it ended."""


@dataclass(frozen=True)
class ProcessCompiler(Compiler):
    """The user's command, started afresh for each call."""

    command: str
    argv: tuple[str, ...]
    cwd: str | None = None
    sandbox: Sandbox = field(default_factory=Sandbox)
    runs_alone: bool = False  # Whether each call waits until no other is running.
    # The doctor has seen these commands answer a trivial file, while the compiler's files had these stamps.
    working: frozenset[str] = frozenset()
    stamps: Stamps = field(default_factory=dict)

    @classmethod
    def named(cls, command: str, flag: str = "--compiler", **more: Any) -> "ProcessCompiler":
        return cls(command, split_command(command, flag), **more)

    def verdicts(self, contract: Contract, programs: Sequence[Program], seconds: float) -> list[Reply]:
        """More files than a command line holds get further calls, until one leaves a file unanswered."""
        most = system.LONGEST_COMMAND // (len(str(scratch_root())) + _PATH_TAIL)
        replies: list[Reply] = []
        while len(replies) < len(programs) and not (replies and replies[-1].verdict is None):
            sources = [program.source for program in programs[len(replies) :][:most]]
            replies += read_verdicts(
                self.call(contract.verdict_command, sources, seconds), contract, len(sources)
            )
        return replies + replies[-1:] * (len(programs) - len(replies))

    def translate(self, command: str, program: Program, seconds: float) -> Finished:
        return self.call([command], [program.source], seconds)

    def call(self, words: Sequence[str], sources: Sequence[Source], seconds: float) -> Finished:
        """Each source is `case.uir` in a new folder. In a call with several, the folders are 0, 1, 2..."""
        with scratch_dir() as folder:
            paths = [source.write(folder / str(at)) for at, source in enumerate(sources)]
            return tidied(self.start([*words, *paths], folder, seconds, {}), folder)

    def start(
        self, words: Sequence[str | Path], folder: Path, seconds: float, env: dict[str, str]
    ) -> Finished:
        limits, env = replace(LIMITS, seconds=seconds), switches(self.sandbox.variables) | env
        try:
            with one_at_a_time() if self.runs_alone else nullcontext():
                return self.sandbox.run([*self.argv, *words], limits, folder, cwd=self.cwd, env=env)
        except SetupError as error:
            if not self.working:
                raise
            return Finished(system.CANNOT_START[0], b"", str(error).encode(errors="backslashreplace"), 0.0)


def tidied(finished: Finished, folder: Path) -> Finished:
    """The scratch folder's name differs from call to call, and must not make two messages differ."""
    own, stderr = f"{folder / '0'}{os.sep}", finished.stderr
    # On Windows a compiler may print it in the system's code page.
    for spelling in {os.fsencode(own), own.encode(locale.getpreferredencoding(False), "backslashreplace")}:
        stderr = stderr.replace(spelling, b"")
    return replace(
        finished, stdout=finished.stdout.replace(b"\r\n", b"\n"), stderr=stderr.replace(b"\r\n", b"\n")
    )
