"""From a command as the user typed it to the words that start it."""

import os
import shlex
from collections.abc import Sequence

from fuzz.errors import SetupError


def split_command(command: str, flag: str, folder: str | os.PathLike[str] = "") -> tuple[str, ...]:
    """The course's rule: one path if `folder` has that file, else words as a shell would split them."""
    if os.path.isfile(os.path.join(folder, command)):
        # A bare name would be looked for only on the PATH.
        return (command if os.path.dirname(command) else os.path.join(os.curdir, command),)
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise SetupError(f"cannot read {flag} {command!r} ({error}): check its quotes") from None
    if not words:
        raise SetupError(f"{flag} is empty: name a program")
    return tuple(words)


def anchored(words: Sequence[str]) -> tuple[str, ...]:
    """With relative paths made absolute, for a command that will run in another folder."""
    return tuple(os.path.abspath(word) if os.sep in word and os.path.isfile(word) else word for word in words)
