"""The files that a compiler seems to be made of, so that an edit or a rebuild is not taken for a bug."""

import itertools
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from corpus.entry import RECORD_FILE
from fuzz.process import system

# When each file last changed, by path.
Stamps = dict[str, float]

_CODE = re.compile(
    r"\.(py|ml[ily]?|rs|go|java|jar|class|kt|scala|hs|[jt]s|rb|sh|zig|[ch]|cc|[ch]pp)$"
    r"|\b(dune|dune-project|Makefile|Cargo\.toml)$"
)
_MOST_ENTRIES = 2000


def stamps_of(argv: Sequence[str]) -> Stamps:
    """Of the files that the command names, and of the code nearest to them and to the working folder."""
    named = [Path(word).absolute() for word in argv if os.path.isfile(word)]
    near = itertools.islice(_below([Path.cwd(), *(path.parent for path in named)]), _MOST_ENTRIES)
    code = [path for path in near if path.is_file() and (_CODE.search(path.name) or system.is_program(path))]
    return {str(path): stamp for path in (*named, *code) if (stamp := _stamp(path))}


def changed(stamps: Stamps, since: float = 0) -> list[str]:
    """The files that have changed, at that time or later."""
    return [path for path, was in stamps.items() if (now := _stamp(path)) and was != now >= since]


class SourceFiles:
    """Tells when the user has saved, added or removed a file of the compiler."""

    def __init__(self, argv: Sequence[str]) -> None:
        self._argv = argv
        self._stamps: Stamps = {}
        self._built: set[str] = set()

    @contextmanager
    def building(self) -> Iterator[None]:
        """Code that changes meanwhile is taken for an edit, unless it did during the last build too."""
        before = stamps_of(self._argv)
        try:
            yield
        finally:
            touched = {path for path in changed(before) if _CODE.search(path)}
            self._stamps = stamps_of(self._argv) | {path: before[path] for path in touched - self._built}
            self._built = touched

    def changes(self) -> str:
        """Names a few. Empty if there are none."""
        paths = sorted({path for path, _ in stamps_of(self._argv).items() ^ self._stamps.items()})
        return naming_a_few(paths)


def naming_a_few(paths: Sequence[str]) -> str:
    return ", ".join([*map(_short, paths[:3]), *["..."] * (len(paths) > 3)])


def _short(path: str) -> str:
    """`relpath` would fail for another drive."""
    return str(Path(path).relative_to(Path.cwd())) if Path(path).is_relative_to(Path.cwd()) else path


def _stamp(path: str | Path) -> float | None:
    with suppress(OSError):
        # On Windows the first is when the file was made. Elsewhere a copy can keep an old time in the second.
        return max((status := os.stat(path)).st_ctime, status.st_mtime)
    return None


def _below(folders: list[Path]) -> Iterator[Path]:
    """Breadth first. A corpus holds C too, but it is ours."""
    for folder in folders:
        with suppress(OSError):
            paths = [] if (folder / RECORD_FILE).exists() else sorted(folder.glob("[!._]*"))
            yield from paths
            folders += [path for path in paths if path.is_dir() and path not in folders]
