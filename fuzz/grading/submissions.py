"""The students' folders, and the terms on which all of them are built and run."""

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from fuzz.compilers.compiler import GRADER_SECONDS
from fuzz.errors import SetupError
from fuzz.process import Sandbox, scratch_root, split_command
from fuzz.process.grants import lies_in, real, refuse_exposed
from fuzz.process.sandbox import Unconfinable
from fuzz.text import one_line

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
    no_confine: bool = False
    allow: tuple[str, ...] = ()
    build_network: bool = False

    def sandbox(self, private: Sequence[Path], say: Callable[[str], None]) -> Sandbox:
        """For the whole class. A slip of the teacher's is refused now, and not held against every student."""
        for flag, command in (("--compiler", self.compiler), ("--build", self.build)):
            if command is not None:
                split_command(command, flag)
        sandbox = Sandbox.named(self.wrap).cleaned(self.env, self.allow, self.cc)
        if self.no_confine:
            return sandbox
        try:
            return replace(sandbox, private=tuple(map(real, private))).confined()
        except Unconfinable as error:
            if self.wrap is None:
                cure = "give --wrap a sandbox, or trust the class with --no-confine"
                raise SetupError(f"{error}; {cure}") from None
            say(f"{error}; only --wrap holds the submissions")
            return sandbox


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
    if len({path.anchor for path in paths}) > 1:
        raise SetupError("the submissions lie on several drives: copy them into one folder")
    names = [path.name for path in paths]
    if len(set(names)) < len(names):
        names = [path.relative_to(os.path.commonpath(paths)).as_posix() for path in paths]
    return sorted(map(Submission, names, paths), key=lambda submission: submission.name)


def named_as_before(submissions: Sequence[Submission], earlier: Sequence[str]) -> list[Submission]:
    """Where a class went by longer paths, such as ann/src, so does one who comes late, and alone."""
    depth = max((len(Path(name).parts) for name in earlier), default=1)
    longer = [replace(each, name=Path(*each.folder.parts[-depth:]).as_posix()) for each in submissions]
    return longer if depth > 1 and all("/" not in each.name for each in submissions) else [*submissions]


def keep_from_each_other(submissions: Sequence[Submission]) -> None:
    """Refuses a submission whose folder, which it may write to, would hold what is not its own."""
    folders = [real(submission.folder) for submission in submissions]
    top = Path(os.path.commonpath([submission.folder.parent for submission in submissions]))
    for at, submission in enumerate(submissions):
        if folders[at] != real(top) / submission.folder.relative_to(top):
            raise SetupError(f"{one_line(str(submission.folder))} is a link: name its target instead")
        refuse_exposed([*folders[:at], *folders[at + 1 :], scratch_root(), real(Path.home())], [folders[at]])


def keep_apart(submissions: Sequence[Submission], answers: Path, flag: str) -> None:
    """Refuses a folder of expected answers that lies in a submission's working folder."""
    for submission in submissions:
        if lies_in(real(answers), [real(submission.folder)]):
            where = one_line(f"{flag} {answers} lies in the submission {submission.name}")
            raise SetupError(f"{where}, which could read the expected answers: put it elsewhere")
