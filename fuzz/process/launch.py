"""What a back end is told about a process that it is to start."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

# Holds the mark of a process's owner. See `ProcessScope`.
MARK_VARIABLE = "UIRFUZZ_OWNER"


class Launch(NamedTuple):
    """One process, with all that it will start."""

    words: Sequence[str]
    variables: Mapping[str, str]
    mark: str
    folder: Path  # Its owner's scratch folder.
    cwd: str | os.PathLike[str] | None = None

    @property
    def environment(self) -> dict[str, str]:
        return {**self.variables, MARK_VARIABLE: self.mark}
