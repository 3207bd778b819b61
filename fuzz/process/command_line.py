"""From a command as the user typed it to the words that start it, and back."""

import os
from collections.abc import Sequence

from fuzz.errors import SetupError
from fuzz.process.backends import system


def split_command(command: str, flag: str, folder: str | os.PathLike[str] = "") -> tuple[str, ...]:
    """The course's rule: one path if `folder` has that file, else words as a shell would split them."""
    if os.path.isfile(os.path.join(folder, command)):
        # A bare name would be looked for only on the PATH.
        return (command if os.path.dirname(command) else os.path.join(os.curdir, command),)
    try:
        words = system.split(command)
    except ValueError as error:
        raise SetupError(f"cannot read {flag} {command!r} ({error}): check its quotes") from None
    if not words:
        raise SetupError(f"{flag} is empty: name a program")
    return tuple(words)


def anchored(words: Sequence[str]) -> tuple[str, ...]:
    """With relative paths made absolute, for a command that will run in another folder."""
    files = (system.find_program(word, None) if os.path.dirname(word) else None for word in words)
    pairs = zip(words, files, strict=True)
    return tuple(os.path.abspath(file) if file and os.path.isfile(file) else word for word, file in pairs)


def join_command(*words: str | os.PathLike[str]) -> str:
    """As they would be typed in this system's terminal."""
    return " ".join(system.quote(os.fspath(word)) for word in words)
