"""The error for a kernel, or an argument of one, that a family does not take."""

import re
from collections.abc import Callable
from typing import NamedTuple

from fuzz.errors import SetupError

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


class Refusal(SetupError, ValueError):
    """`argument` is the name of what is at fault, and the message starts with it."""

    def __init__(self, argument: str, reason: str) -> None:
        super().__init__(argument, reason)
        self.argument = argument
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.argument}: {self.reason}"


class Mistake(NamedTuple):
    """A call that must raise a Refusal of `argument`, with `phrase` in its reason."""

    argument: str
    phrase: str
    attempt: Callable[[], object]


def require_name(name: str) -> None:
    """Names become those of buffers. The writer keeps the leading underscore for itself."""
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise Refusal(str(name), "a name is a letter followed by letters, digits and underscores")
