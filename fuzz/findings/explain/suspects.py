"""The lines of the compiler to look at: from its backtrace, or by ranking the evidence of its traces."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from corpus.explanation import Place
from fuzz.checks.failure import Failure
from fuzz.compilers.backtraces import Frame, own_frames
from fuzz.compilers.compiler import Compiler, ProcessCompiler
from fuzz.compilers.replies import CRASH_WORDS
from fuzz.findings.explain.python_source import lines_of
from fuzz.text import safe

MOST_SUSPECTS = 5


def from_backtrace(compiler: Compiler, failure: Failure) -> tuple[Place, ...]:
    if not isinstance(compiler, ProcessCompiler) or not CRASH_WORDS.search(failure.stderr.encode()):
        return ()
    return places(compiler, (_in_project(compiler, frame) for frame in own_frames(failure.stderr)))


def places(compiler: ProcessCompiler, frames: Iterable[Frame]) -> tuple[Place, ...]:
    """The first few that are apart from one another, each with its text."""
    kept: list[Place] = []
    for place in (_place(compiler, frame) for frame in frames):
        if len(kept) == MOST_SUSPECTS:
            break
        if not any(map(place.is_near, kept)):
            kept.append(place)
    return tuple(kept)


def still_read_so(compiler: Compiler, saved: Iterable[Place]) -> bool:
    return not isinstance(compiler, ProcessCompiler) or all(
        _place(compiler, _in_project(compiler, Frame(each.file, each.line))) == each for each in saved
    )


def may_show(compiler: ProcessCompiler, file: str) -> bool:
    """A confined compiler could name any file, and get its lines into a report."""
    own = compiler.sandbox.folder
    return not compiler.sandbox.denied or (own is not None and Path(file).resolve().is_relative_to(own))


def _root(compiler: ProcessCompiler) -> Path:
    return Path(compiler.cwd or "").resolve()


def _in_project(compiler: ProcessCompiler, frame: Frame) -> Frame:
    """A build's own paths start at its root, and Java gives bare names, so the file is looked for."""
    if (_root(compiler) / frame.file).is_file():
        return frame._replace(file=str(_root(compiler) / frame.file))
    roots = [found[1] for word in compiler.argv if (found := re.match(r"(.*?)_build[/\\]", word))]
    known = [*(str(_root(compiler) / root / frame.file) for root in roots), *compiler.stamps]
    fitting = (
        path
        for path in known
        if path.endswith(os.sep + os.path.normpath(frame.file)) and os.path.isfile(path)
    )
    return frame._replace(file=next(fitting, frame.file))


def _place(compiler: ProcessCompiler, frame: Frame) -> Place:
    path, root = Path(frame.file), _root(compiler)
    is_shown = path.is_absolute() and may_show(compiler, frame.file)
    text = "".join(lines_of(frame.file)[frame.line - 1 : frame.line]).strip() if is_shown else ""
    path = path.resolve() if is_shown else path
    return Place(
        (path.relative_to(root) if path.is_relative_to(root) else path).as_posix(),
        frame.line,
        safe(text, 160),
    )
