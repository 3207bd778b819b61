"""The compiler under test, and starting one as the course's grader does."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol

from fuzz.compilers.replies import Reply, read_verdicts
from fuzz.process import Finished, Limits, run, scratch_dir, split_command
from fuzz.source import Source
from oracle.dialect import Contract
from oracle.verdict import Judgement

GRADER_SECONDS = 10.0
# For one call, whose time limit the caller sets.
LIMITS = Limits()


class Program(Protocol):
    """What a compiler is handed.

    Only the built-in one looks at the judgement, to save reading the text again.
    """

    source: Source

    @property
    def judgement(self) -> Judgement: ...


class Compiler(ABC):
    """Whatever answers the commands. It is pickled for the workers."""

    command: str | None  # As the user typed it. None for the built-in compiler.
    # Calling the built-in compiler starts no process, and its failures are bugs in uirfuzz.
    is_built_in: ClassVar[bool] = False

    @abstractmethod
    def verdicts(self, contract: Contract, programs: Sequence[Program], seconds: float) -> list[Reply]:
        """From one call, so more than one program needs a contract that prints verdicts."""

    @abstractmethod
    def translate(self, command: str, program: Program, seconds: float) -> Finished:
        """What a command such as `render` printed, and how it ended."""


@dataclass(frozen=True)
class ProcessCompiler(Compiler):
    """The user's command, started afresh for each call. `argv` starts with the wrapper, if there is one."""

    command: str
    argv: tuple[str, ...]
    cwd: str | None = None

    @classmethod
    def named(cls, command: str, wrap: Sequence[str] = (), flag: str = "--compiler") -> "ProcessCompiler":
        return cls(command, (*wrap, *split_command(command, flag)))

    def verdicts(self, contract: Contract, programs: Sequence[Program], seconds: float) -> list[Reply]:
        finished = self.call(contract.verdict_command, [program.source for program in programs], seconds)
        return read_verdicts(finished, contract, len(programs))

    def translate(self, command: str, program: Program, seconds: float) -> Finished:
        return self.call([command], [program.source], seconds)

    def call(self, words: Sequence[str], sources: Sequence[Source], seconds: float) -> Finished:
        """Each source is `case.uir` in a new folder. In a call with several, the folders are 0, 1, 2..."""
        with scratch_dir() as folder:
            paths = [source.write(folder / str(at)) for at, source in enumerate(sources)]
            finished = run([*self.argv, *words, *paths], replace(LIMITS, seconds=seconds), cwd=self.cwd)
        # The scratch folder's name differs from call to call, and must not make two messages differ.
        stderr = finished.stderr.replace(os.fsencode(folder / "0") + os.fsencode(os.sep), b"")
        return replace(finished, stdout=finished.stdout.replace(b"\r\n", b"\n"), stderr=stderr)
