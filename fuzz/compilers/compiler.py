"""Starting a compiler as the course's grader does."""

import os
import shlex
import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from fuzz.errors import SetupError
from fuzz.process import Finished, Limits, run, scratch_dir
from fuzz.source import Source
from oracle.render import render
from oracle.simplify import NoOutput, simplify

if TYPE_CHECKING:
    from fuzz.checks.case import Case

GRADER_SECONDS = 10.0
# For one call, whose time limit the caller sets.
LIMITS = Limits()


def split_command(command: str, flag: str = "--compiler") -> tuple[str, ...]:
    """One path if that exists, else words as a shell would split them."""
    try:
        words = [command] if os.path.isfile(command) else shlex.split(command)
    except ValueError as error:
        raise SetupError(f"cannot read {flag} {command!r} ({error}): check its quotes") from None
    if not words:
        raise SetupError(f"{flag} is empty: name a program, such as ./mlc")
    # A bare name would be looked for only on the PATH.
    is_here = os.path.isfile(words[0]) and not os.path.dirname(words[0]) and words == [command]
    return (os.path.join(os.curdir, words[0]) if is_here else words[0], *words[1:])


@dataclass(frozen=True)
class Compiler:
    """An outside compiler. `argv` starts with the wrapper, if there is one."""

    command: str  # As the user typed it.
    argv: tuple[str, ...]
    cwd: str | None = None
    env: tuple[tuple[str, str], ...] = ()

    @classmethod
    def named(cls, command: str, wrap: Sequence[str] = ()) -> "Compiler":
        return cls(command, (*wrap, *split_command(command)))

    def call(self, words: Sequence[str], sources: Sequence[Source], seconds: float) -> Finished:
        """Each source is `case.uir` in a new folder. In a call with several, the folders are 0, 1, 2..."""
        with scratch_dir() as folder:
            paths = [source.write(folder / str(at)) for at, source in enumerate(sources)]
            finished = run(
                [*self.argv, *words, *paths],
                replace(LIMITS, seconds=seconds),
                cwd=self.cwd,
                env=dict(self.env),
            )
        stderr = finished.stderr.replace(os.fsencode(folder / "0") + os.fsencode(os.sep), b"")
        stdout = finished.stdout.replace(b"\r\n", b"\n")
        return Finished(finished.code, stdout, stderr, finished.seconds, finished.exceeded, finished.limits)


def translate_in_process(command: str, case: "Case", *, lean: bool = False) -> Finished:
    """What `fuzz oracle render` or `simplify` would answer, without the cost of starting it."""
    started = time.monotonic()
    code, stdout, stderr = 2, "", f"invalid: {case.judgement.diagnostic}"
    if case.graph is not None:
        try:
            graph = case.graph
            stdout = (
                render(graph, lean=lean) if command == "render" else graph.dialect.format(simplify(graph))
            )
            code, stderr = 0, ""
        except NoOutput as error:
            stderr = f"invalid: {error}"
        except Exception:
            code, stderr = 1, traceback.format_exc()
    return Finished(code, stdout.encode(), stderr.encode(), time.monotonic() - started)
