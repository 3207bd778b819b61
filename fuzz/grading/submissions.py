"""The students' folders, and the terms on which all of them are built and run."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from fuzz.compilers.compiler import GRADER_SECONDS
from fuzz.errors import SetupError
from fuzz.process import Sandbox, split_command
from fuzz.text import one_line

# Enough for a build tool to find itself. All else has to be named with --env.
_INHERITED = ("PATH", "HOME", "TMPDIR")
_FIXED = {"LANG": "C.UTF-8", "PYTHONHASHSEED": "0"}
_NOT_SOURCE = (".git", "__pycache__")

# Size and time of change, by relative path.
Stamps = dict[str, tuple[int, int]]


@dataclass(frozen=True)
class Terms:
    """The same for everyone. All but the limits are flags of `fuzz grade`."""

    compiler: str
    build: str | None = None
    strict: bool = False
    env: tuple[str, ...] = ()
    cc: str | None = None
    wrap: str | None = None
    seconds: float = GRADER_SECONDS
    build_seconds: float = 600.0

    def check(self) -> None:
        """A slip of the teacher's is refused at once, and not recorded against every student."""
        for flag, command in (("--compiler", self.compiler), ("--build", self.build), ("--wrap", self.wrap)):
            if command is not None:
                split_command(command, flag)
        for setting in self.env:
            if not re.match(r"[A-Za-z_]\w*(=|$)", setting):
                raise SetupError(f"cannot read --env {setting!r}: write NAME or NAME=VALUE")

    @property
    def sandbox(self) -> Sandbox:
        return Sandbox.named(self.wrap)

    @contextmanager
    def clean_environment(self) -> Iterator[None]:
        """For this whole process, so that builds, compilers and kernels all get it."""
        before = dict(os.environ)
        names = [*_INHERITED, *(setting for setting in self.env if "=" not in setting)]
        inherited = {name: before[name] for name in names if name in before}
        given = dict(setting.split("=", 1) for setting in self.env if "=" in setting)
        _set_environment({**_FIXED, **inherited, **given})
        try:
            yield
        finally:
            _set_environment(before)


def _set_environment(variables: Mapping[str, str]) -> None:
    os.environ.clear()
    os.environ.update(variables)


@dataclass(frozen=True)
class Submission:
    """One student's folder."""

    name: str
    folder: Path  # Absolute.

    @property
    def slug(self) -> str:
        """A file name that is safe anywhere, and no other student's."""
        plain = re.sub(r"[^A-Za-z0-9_-]+", "_", self.name).strip("_-")[:60]
        if plain == self.name:
            return plain
        return f"{plain or 'student'}.{hashlib.sha256(os.fsencode(self.name)).hexdigest()[:8]}"

    def stamps(self) -> Stamps:
        found = {}
        for parent, folders, names in os.walk(self.folder):
            folders[:] = [name for name in folders if name not in _NOT_SOURCE]
            for path in (Path(parent, name) for name in names):
                with suppress(OSError):
                    status = path.lstat()
                    found[path.relative_to(self.folder).as_posix()] = (status.st_size, status.st_mtime_ns)
        return found


def find_submissions(folders: Sequence[Path]) -> list[Submission]:
    """In order of name. Each goes by its folder's name, or by a longer path if two of those are equal."""
    for folder in folders:
        if not folder.is_dir():
            raise SetupError(f"{one_line(str(folder))} is not a folder: name one folder for each submission")
    paths = sorted({Path(os.path.abspath(folder)) for folder in folders})
    names = [path.name for path in paths]
    if len(set(names)) < len(names):
        names = [os.path.relpath(path, os.path.commonpath(paths)) for path in paths]
    return sorted(map(Submission, names, paths), key=lambda submission: submission.name)


def keep_apart(submissions: Sequence[Submission], answers: Path, flag: str) -> None:
    """Refuses a folder of expected answers that lies in a submission's working folder."""
    for submission in submissions:
        if answers.resolve().is_relative_to(submission.folder.resolve()):
            raise SetupError(
                f"{flag} {one_line(str(answers))} lies in the submission {one_line(submission.name)}, "
                "which could read the expected answers: put it elsewhere"
            )
