"""Shrinking with the user's own interestingness test, in C-Reduce's convention."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fuzz.checks.failure import shown_stderr
from fuzz.errors import SetupError
from fuzz.process import Finished, Limits, Sandbox, scratch_dir, split_command
from fuzz.source import Source
from oracle.dialect import Dialect
from shrinker import Shrunk, shrink

_LIMITS = Limits(seconds=60)


def shrink_with_script(
    command: str,
    sandbox: Sandbox,
    path: Path,
    source: Source,
    dialect: Dialect,
    jobs: int,
    on_progress: Callable[[bytes], object],
) -> Shrunk:
    """The test runs with no arguments in a new folder that holds the candidate under the file's own name."""
    # It runs elsewhere, where a relative path would be lost.
    words = split_command(command, "--test")
    argv = [os.path.abspath(word) if _names_a_script(word, path) else word for word in words]

    def attempt(data: bytes) -> Finished:
        with scratch_dir() as folder:
            source._replace(data=data).write(folder, path.name)
            return sandbox.run(argv, _LIMITS, folder, cwd=folder)

    def test(candidates: Sequence[bytes]) -> Iterable[bool]:
        for at in range(0, len(candidates), jobs):
            with ThreadPoolExecutor(jobs) as pool:
                outcomes = list(pool.map(attempt, candidates[at : at + jobs]))
            yield from (finished.code == 0 and finished.exceeded is None for finished in outcomes)

    def advice(finished: Finished) -> str:
        place = f"It runs in a new folder with only ./{path.name}, so name any other file by its full path"
        return f"{place}. Its stderr:\n{stderr}" if (stderr := shown_stderr(finished)) else place

    first = attempt(source.data)
    if first.code != 0 or first.exceeded is not None:
        cure = f"it must exit 0 when the candidate is interesting. {advice(first)}"
        raise SetupError(f"{path} is not interesting to begin with (the test {first.describe()}): {cure}")
    if (empty := attempt(b"")).code == 0:
        cure = f"it must read the candidate. {advice(empty)}"
        raise SetupError(f"the test exits 0 even on an empty file, so shrinking would show nothing: {cure}")
    return shrink(source.data, dialect, test, command=None, folder=path.parent, on_progress=on_progress)


def _names_a_script(word: str, program: Path) -> bool:
    return os.path.isfile(word) and os.path.basename(word) != program.name
